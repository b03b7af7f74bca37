// Package watcher follows a Kubernetes resource without keeping its objects, and knows whether it is up to date.
//
// An informer is no substitute: it decodes a whole list before it trims the objects, and it goes on answering from its
// cache when its watch is cut.
package watcher

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// A Source holds one object at a time, so its pages are as large as kubectl's. Each page takes a round trip.
const decodedPageSize, streamedPageSize = 100, 500

// ErrNotRead is the cause in Watcher.Err until the watcher has first succeeded or failed.
var ErrNotRead = errors.New("not read yet")

// Client is a typed or dynamic client of one resource.
type Client[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Options says what to follow and where its changes go. The functions are called on the goroutine that called Load or Run.
type Options[Object runtime.Object] struct {
	// Resource names what is followed, in errors.
	Resource      string
	LabelSelector string
	FieldSelector string
	// Put takes a new or changed object, and Remove the key of a deleted one. A key is NAME or NAMESPACE/NAME.
	Put    func(key string, object Object)
	Remove func(key string)
	// Current, if set, is called when the watcher catches up or falls behind.
	Current func(bool)
}

// listFunc reads one page of a list, and calls each for every object on it.
type listFunc func(ctx context.Context, options metav1.ListOptions, each func(runtime.Object) error) (metav1.ListMeta, error)

type watchFunc func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)

// Watcher follows one resource.
type Watcher struct {
	resource string
	selector metav1.ListOptions
	pageSize int64
	list     listFunc
	watch    watchFunc
	put      func(string, runtime.Object)
	remove   func(string)
	notify   func(bool)
	keyOf    func(metav1.Object) string

	// keys are those of the objects that were put and not removed.
	keys sets.Set[string]
	// version is the resource version up to which every change is known. It is empty when a list is needed.
	version string
	// relist holds a request from Relist.
	relist chan struct{}

	mu sync.Mutex
	// staleErr says why the watcher is behind.
	staleErr error
}

// New returns a watcher that has read nothing yet. It decodes a page of whole objects at a time, so a replica uses a Source
// instead for objects that others can make large.
func New[List, Object runtime.Object](client Client[List], options Options[Object]) *Watcher {
	list := func(ctx context.Context, o metav1.ListOptions, each func(runtime.Object) error) (metav1.ListMeta, error) {
		page, err := client.List(ctx, o)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		return metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}, meta.EachListItem(page, each)
	}
	return newWatcher(list, client.Watch, decodedPageSize, options)
}

func newWatcher[Object runtime.Object](list listFunc, watch watchFunc, pageSize int64, options Options[Object]) *Watcher {
	return &Watcher{
		resource: options.Resource,
		selector: metav1.ListOptions{LabelSelector: options.LabelSelector, FieldSelector: options.FieldSelector},
		pageSize: pageSize,
		list:     list,
		watch:    watch,
		put: func(key string, object runtime.Object) {
			if typed, ok := object.(Object); ok {
				options.Put(key, typed)
			}
		},
		remove:   options.Remove,
		notify:   options.Current,
		keyOf:    func(object metav1.Object) string { return cache.MetaObjectToName(object).String() },
		relist:   make(chan struct{}, 1),
		keys:     sets.New[string](),
		staleErr: ErrNotRead,
	}
}

// Load reads the resource once.
func (w *Watcher) Load(ctx context.Context) error {
	unlisted := w.keys.Clone()
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		position, err := w.list(ctx, options, func(object runtime.Object) error {
			key, err := w.store(object)
			unlisted.Delete(key)
			return err
		})
		// The page is returned without its objects, so that the pager does not collect them.
		return &metav1.List{ListMeta: position}, err
	})
	pages.PageSize, pages.FullListIfExpired = w.pageSize, false
	list, _, err := pages.List(ctx, w.selector)
	if err != nil {
		return fmt.Errorf("listing %s: %w", w.resource, err)
	}
	for key := range unlisted {
		w.forget(key)
	}
	w.version, err = meta.NewAccessor().ResourceVersion(list)
	return err
}

// Relist asks Run to list the resource again, and so to put every object again. It never waits.
func (w *Watcher) Relist() {
	select {
	case w.relist <- struct{}{}:
	default:
	}
}

// Err says why the watcher may be behind the cluster. It is nil while a watch keeps it current.
func (w *Watcher) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.staleErr != nil {
		return fmt.Errorf("csrgate is not up to date on %s: %w", w.resource, w.staleErr)
	}
	return nil
}

// Clear removes every object that the watcher has put. Run must have returned.
func (w *Watcher) Clear() {
	for key := range w.keys {
		w.forget(key)
	}
	w.version = ""
}

func (w *Watcher) setStale(staleErr error) {
	w.mu.Lock()
	changed := (staleErr == nil) != (w.staleErr == nil)
	w.staleErr = staleErr
	w.mu.Unlock()
	if changed && w.notify != nil {
		w.notify(staleErr == nil)
	}
}

func (w *Watcher) store(object runtime.Object) (key string, _ error) {
	metadata, err := meta.Accessor(object)
	if err != nil {
		return "", err
	}
	key = w.keyOf(metadata)
	w.keys.Insert(key)
	w.put(key, object)
	return key, nil
}

func (w *Watcher) forget(key string) {
	w.keys.Delete(key)
	w.remove(key)
}
