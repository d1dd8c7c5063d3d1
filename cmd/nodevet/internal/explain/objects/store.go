package objects

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Presence is what is known of an object that was looked up.
type Presence int

// The ways that a lookup can end.
const (
	Unknown Presence = iota // its kind was not read
	Absent
	Found
)

// Read is a read of one object, of one namespace's objects, or of a whole kind.
type Read struct {
	Kind      *Kind
	Namespace string
	// Name is, for Events, that of the object that they are about.
	Name string
	// Container is set for a log.
	Container string
}

type key struct{ namespace, name string }

// Store holds objects other than nodes and pods, and tells "there is none" from "it was not read".
//
// For a cluster it records each lookup that it could not answer, so that only those are read.
//
// kubectl's output shows no trace of a kind that has no objects. So files are taken to hold a kind in full if they
// have one object of it, or if they are plainly a wide collection: they have namespaces, and either a related kind
// or priority classes.
type Store struct {
	// Live is true once an API server is the source.
	Live bool

	tables map[*Kind]map[key]metav1.Object
	sorted map[*Kind][]metav1.Object
	events map[EventTarget][]*Event
	logs   map[Read]string
	// answered says of each read whether it was allowed.
	answered map[Read]bool
	wanted   []Read
	terms    map[string]*AffinityTerm
}

// add keeps one object. A later copy replaces an earlier one.
func (s *Store) add(kind *Kind, object metav1.Object) {
	object.SetManagedFields(nil)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	s.Include(kind)
	switch typed := object.(type) {
	case *Event:
		s.addEvent(typed)
		return
	case *Controller:
		typed.trim(kind)
	}
	at := key{name: object.GetName()}
	if kind.Namespaced {
		at.namespace = object.GetNamespace()
	}
	s.tables[kind][at] = object
	delete(s.sorted, kind)
}

// Include records that the files hold the kind, even if as an empty list.
func (s *Store) Include(kind *Kind) {
	if s.tables[kind] == nil {
		s.tables[kind] = map[key]metav1.Object{}
	}
}

// Holds reports whether the kind itself was in the input.
func (s *Store) Holds(kind *Kind) bool { return s.tables[kind] != nil }

// Wanted returns the reads that lookups have missed since the last call. Many of one kind become one list.
func (s *Store) Wanted() []Read {
	const mostByName = 8
	counts := map[*Kind]int{}
	for _, r := range s.wanted {
		counts[r.Kind]++
	}
	var requests []Read
	listed := map[Read]bool{}
	for _, r := range s.wanted {
		if counts[r.Kind] > mostByName && !r.Kind.byName {
			r.Name = ""
		}
		if !listed[r] {
			requests, listed[r] = append(requests, r), true
		}
	}
	s.wanted = nil
	return requests
}

// Answer records how a read ended.
func (s *Store) Answer(r Read, allowed bool) { s.answered[r] = allowed }

func (s *Store) knows(r Read) bool {
	if !s.Live {
		return s.Holds(r.Kind) || s.collected(r.Kind)
	}
	if s.answered[r] || s.answered[Read{Kind: r.Kind, Namespace: r.Namespace}] || s.answered[Read{Kind: r.Kind}] {
		return true
	}
	if _, tried := s.answered[r]; !tried {
		s.answered[r] = false
		s.wanted = append(s.wanted, r)
	}
	return false
}

// Whole reports whether the files look like the output of CollectCommand.
func (s *Store) Whole() bool {
	return s.Holds(KindOf[corev1.Namespace]()) && s.Holds(KindOf[schedulingv1.PriorityClass]())
}

func (s *Store) collected(kind *Kind) bool {
	if !s.Holds(KindOf[corev1.Namespace]()) {
		return false
	}
	if s.Whole() && (kind.family == storage || kind == KindOf[nodev1.RuntimeClass]()) {
		return true
	}
	return kind.family >= storage && slices.ContainsFunc(Kinds, func(k *Kind) bool { return k.family == kind.family && s.Holds(k) })
}

func (s *Store) get(kind *Kind, namespace, name string) (metav1.Object, Presence) {
	known := s.knows(Read{Kind: kind, Namespace: namespace, Name: name})
	// A manifest that states no namespace can be applied to any.
	if object := cmp.Or(s.tables[kind][key{namespace, name}], s.tables[kind][key{"", name}]); object != nil {
		return object, Found
	}
	if known {
		return nil, Absent
	}
	return nil, Unknown
}

func list[T any](s *Store, kind *Kind, namespace string) (found []*T, known bool) {
	if s.sorted[kind] == nil {
		s.sorted[kind] = slices.SortedFunc(maps.Values(s.tables[kind]), func(a, b metav1.Object) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
	}
	for _, object := range s.sorted[kind] {
		if typed, ok := any(object).(*T); ok && (namespace == "" || cmp.Or(object.GetNamespace(), namespace) == namespace) {
			found = append(found, typed)
		}
	}
	return found, s.knows(Read{Kind: kind, Namespace: namespace})
}

// KindOf returns the kind that decodes into T.
func KindOf[T any]() *Kind {
	return find(func(k *Kind) bool {
		_, is := any(k.sample).(*T)
		return is
	})
}

// Get looks up one object. The namespace is empty for a kind of the whole cluster.
func Get[T any](s *Store, namespace, name string) (*T, Presence) {
	object, presence := s.get(KindOf[T](), namespace, name)
	typed, _ := any(object).(*T)
	return typed, presence
}

// List returns the objects of a namespace, or with none given of all, in order of name.
func List[T any](s *Store, namespace string) (found []*T, known bool) {
	return list[T](s, KindOf[T](), namespace)
}

// Controller looks up an object that makes pods. It returns nil if there is none, or if nodevet does not read its kind.
func (s *Store) Controller(kindName, namespace, name string) *Controller {
	kind := Lookup(kindName)
	if kind == nil || !kind.IsWorkload() || kind.sample == nil {
		return nil
	}
	object, _ := s.get(kind, namespace, name)
	controller, _ := object.(*Controller)
	return controller
}

// Controllers lists one kind of object that makes pods.
func (s *Store) Controllers(kindName, namespace string) (found []*Controller, known bool) {
	return list[Controller](s, Lookup(kindName), namespace)
}
