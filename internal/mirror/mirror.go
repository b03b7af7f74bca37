// Package mirror follows a Kubernetes resource without keeping its objects, and knows whether it is up to date.
//
// An informer would decode a whole list before trimming it, and goes on answering when its watch is cut.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const pageSize = 100

// Client is a typed or dynamic client of one resource.
type Client[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Options says what to follow and where its changes go. The functions are called from one goroutine at a time.
type Options[Object runtime.Object] struct {
	// Resource names what is followed, in errors.
	Resource      string
	LabelSelector string
	FieldSelector string
	// Put takes a new or changed object, and Remove the key of a deleted one. A key is NAME or NAMESPACE/NAME.
	Put    func(key string, object Object)
	Remove func(key string)
	// Current, if set, learns when the mirror catches up or falls behind.
	Current func(bool)
}

// Mirror follows one resource.
type Mirror struct {
	resource string
	selector metav1.ListOptions
	list     func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch    func(context.Context, metav1.ListOptions) (watch.Interface, error)
	put      func(string, runtime.Object)
	remove   func(string)
	notify   func(bool)
	keyOf    func(metav1.Object) string
	keys     sets.Set[string]

	mu sync.Mutex
	// fault says why the mirror is behind.
	fault error
}

// New returns a mirror that has read nothing yet.
func New[List, Object runtime.Object](client Client[List], options Options[Object]) *Mirror {
	return &Mirror{
		resource: options.Resource,
		selector: metav1.ListOptions{LabelSelector: options.LabelSelector, FieldSelector: options.FieldSelector},
		list: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, o)
		},
		watch: client.Watch,
		put: func(key string, object runtime.Object) {
			if typed, ok := object.(Object); ok {
				options.Put(key, typed)
			}
		},
		remove: options.Remove,
		notify: options.Current,
		keyOf:  func(object metav1.Object) string { return cache.MetaObjectToName(object).String() },
		keys:   sets.New[string](),
		fault:  errors.New("not read yet"),
	}
}

// Load reads the resource once.
func (m *Mirror) Load(ctx context.Context) error {
	if _, err := m.load(ctx); err != nil {
		return fmt.Errorf("listing %s: %w", m.resource, err)
	}
	return nil
}

// Run follows the resource until the context ends.
func (m *Mirror) Run(ctx context.Context) {
	// Approvals wait while a mirror is behind, so it retries far sooner than client-go's 30 s.
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: time.Second, Steps: math.MaxInt32}
	cache.NewReflectorWithOptions(m.source(), nil, sink{m}, cache.ReflectorOptions{
		Name: m.resource, TypeDescription: m.resource, Backoff: &backoff,
	}).RunWithContext(ctx)
}

// Err says why the mirror may be behind the cluster, or is nil while a watch keeps it current.
func (m *Mirror) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault != nil {
		return fmt.Errorf("csrgate is not up to date on %s: %w", m.resource, m.fault)
	}
	return nil
}

// Clear removes every object that the mirror has handed on. It must not be running.
func (m *Mirror) Clear() {
	for key := range m.keys {
		m.forget(key)
	}
}

func (m *Mirror) setFault(fault error) {
	m.mu.Lock()
	changed := (fault == nil) != (m.fault == nil)
	m.fault = fault
	m.mu.Unlock()
	if changed && m.notify != nil {
		m.notify(fault == nil)
	}
}

// load hands on the objects a page at a time, and returns the version to watch from.
func (m *Mirror) load(ctx context.Context) (string, error) {
	options := m.selector
	options.Limit = pageSize
	stale := m.keys.Clone()
	for {
		page, err := m.list(ctx, options)
		if err != nil {
			return "", err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error {
			key, err := m.store(object)
			stale.Delete(key)
			return err
		})
		if err != nil {
			return "", err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			for key := range stale {
				m.forget(key)
			}
			return position.GetResourceVersion(), nil
		}
	}
}

func (m *Mirror) store(object any) (string, error) {
	typed, ok := object.(interface {
		runtime.Object
		metav1.Object
	})
	if !ok {
		return "", fmt.Errorf("a %T among %s", object, m.resource)
	}
	key := m.keyOf(typed)
	m.keys.Insert(key)
	m.put(key, typed)
	return key, nil
}

func (m *Mirror) forget(key string) {
	m.keys.Delete(key)
	m.remove(key)
}
