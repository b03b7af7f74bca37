package watcher

import (
	"bufio"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Source reads a resource whose objects others can make large. It holds one object at a time, and decodes only some of
// its fields. Object is a pointer to the resource's Go type, or to an Unstructured.
type Source[Object runtime.Object] struct {
	// Client can be that of any API group.
	Client    rest.Interface
	Resource  schema.GroupVersionResource
	Namespace string
	// Fields are the ones to decode, such as "status.conditions.type". The name, namespace, uid and resource version are
	// always decoded. Without Fields, the whole object is.
	Fields []string
	// MaxEntries, if set, cuts every list among the Fields to that length.
	MaxEntries int
}

// protobufMessage is implemented by the types of Kubernetes' own resources.
type protobufMessage interface{ Unmarshal(data []byte) error }

// Watcher returns a watcher that has read nothing yet.
func (s Source[Object]) Watcher(options Options[Object]) *Watcher {
	return newWatcher(s.list, s.watch, streamedPageSize, options)
}

// Get reads one object.
func (s Source[Object]) Get(ctx context.Context, name string) (object Object, _ error) {
	result := s.request().Name(name).Do(ctx)
	if err := result.Error(); err != nil {
		return object, err
	}
	response, _ := result.Raw()
	found, err := unwrap(response)
	if err != nil {
		return object, err
	}
	return s.decode(s.selection(), found)
}

func (s Source[Object]) request() *rest.Request {
	root, accept := "/apis", runtime.ContentTypeJSON
	if s.Resource.Group == "" {
		root = "/api"
	}
	if reflect.TypeFor[Object]().Implements(reflect.TypeFor[protobufMessage]()) {
		accept = runtime.ContentTypeProtobuf + "," + accept
	}
	return s.Client.Get().AbsPath(root, s.Resource.Group, s.Resource.Version).NamespaceIfScoped(s.Namespace, s.Namespace != "").
		Resource(s.Resource.Resource).SetHeader("Accept", accept)
}

func (s Source[Object]) stream(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
	return s.request().SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

func (s Source[Object]) list(ctx context.Context, options metav1.ListOptions, each func(runtime.Object) error) (metav1.ListMeta, error) {
	response, err := s.stream(ctx, options)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = response.Close() }()
	selected := s.selection()
	position, err := readList(response, func(item encoded) error {
		object, err := s.decode(selected, item)
		if err != nil {
			return err
		}
		return each(object)
	})
	if err == nil { // Reading to the end lets the connection be used again.
		_, _ = io.Copy(io.Discard, response)
	}
	return position, err
}

func (s Source[Object]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	response, err := s.stream(ctx, options)
	if err != nil {
		return nil, err
	}
	decoder := &eventDecoder[Object]{source: s, selected: s.selection(), response: response, events: eventReader{in: bufio.NewReader(response)}}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(0, "watch", "ClientWatchDecoding")), nil
}

func (s Source[Object]) selection() *selection {
	selected := &selection{}
	if len(s.Fields) == 0 {
		return selected
	}
	always := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion"}
	for _, field := range slices.Concat(always, s.Fields) {
		selected.add(strings.Split(field, "."), reflect.TypeFor[Object]())
	}
	return selected
}

func (s Source[Object]) decode(selected *selection, whole encoded) (object Object, err error) {
	object, _ = reflect.TypeAssert[Object](reflect.New(reflect.TypeFor[Object]().Elem()))
	prune := selected.pruneProtobuf
	if whole.isJSON {
		prune = selected.pruneJSON
	}
	if whole.data, err = prune(whole.data, s.MaxEntries); err != nil {
		return object, err
	}
	return object, whole.decodeInto(object)
}

func (e encoded) decodeInto(object runtime.Object) error {
	if e.isJSON {
		return json.Unmarshal(e.data, object)
	}
	if message, ok := object.(protobufMessage); ok {
		return message.Unmarshal(e.data)
	}
	return errors.New("the API server sent protobuf, though it was asked for JSON")
}

// eventDecoder is a watch.Decoder.
type eventDecoder[Object runtime.Object] struct {
	source   Source[Object]
	selected *selection
	response io.Closer
	events   eventReader
}

func (d *eventDecoder[Object]) Decode() (watch.EventType, runtime.Object, error) {
	eventType, whole, err := d.events.next()
	if err != nil {
		return "", nil, err
	}
	if watch.EventType(eventType) == watch.Error {
		status := &metav1.Status{}
		return watch.Error, status, whole.decodeInto(status)
	}
	object, err := d.source.decode(d.selected, whole)
	return watch.EventType(eventType), object, err
}

func (d *eventDecoder[Object]) Close() { _ = d.response.Close() }
