package objects

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/ephemeral"
)

// Traits are what one pod means to the rules of another, beyond its requests and ports. There is one for every
// pod of a cluster, so what replicas have in common is shared.
type Traits struct {
	Namespace    string
	Labels       Labels
	AntiAffinity []*AffinityTerm
	// Claims are the names of its PersistentVolumeClaims, and Disks the disks that it names itself.
	Claims      []string
	Disks       []Disk
	Terminating bool
	// Running is true if it has started, and none of its containers is waiting.
	Running bool
	// Ready is true if it also passes its probes. StateUnknown is true if the input names it, and says no more.
	Ready, StateUnknown bool
	// Created is in Unix seconds, and negative if unknown.
	Created int64

	origin unique.Handle[origin]
}

type origin struct {
	owner     Owner
	scheduler string
	// images and hostPaths are joined by spaces, so that the whole can be shared.
	images, hostPaths string
	hostNetwork       bool
}

func originOf(pod *corev1.Pod) origin {
	var images, hostPaths []string
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			images = append(images, list[i].Image)
		}
	}
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].HostPath; source != nil {
			hostPaths = append(hostPaths, source.Path)
		}
	}
	return origin{OwnerOf(pod), cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName), strings.Join(images, " "), strings.Join(hostPaths, " "), pod.Spec.HostNetwork}
}

// Images are those of the pod's containers.
func (t *Traits) Images() []string { return strings.Fields(t.origin.Value().images) }

// HostPaths are the node's directories that the pod mounts, as one text.
func (t *Traits) HostPaths() string { return t.origin.Value().hostPaths }

// HostNetwork reports whether the pod does without the network plugin.
func (t *Traits) HostNetwork() bool { return t.origin.Value().hostNetwork }

// Owner is the object that makes the pod.
func (t *Traits) Owner() Owner { return t.origin.Value().owner }

// Scheduler is the name of the pod's scheduler.
func (t *Traits) Scheduler() string { return t.origin.Value().scheduler }

// TraitsOf reduces a pod to its traits.
func (s *Store) TraitsOf(pod *corev1.Pod) Traits {
	t := Traits{
		Namespace: pod.Namespace, Labels: make(Labels, 0, len(pod.Labels)), Terminating: pod.DeletionTimestamp != nil, Running: Runs(pod),
		Ready: Ready(pod), StateUnknown: pod.Status.Phase == "", Created: pod.CreationTimestamp.Unix(), origin: unique.Make(originOf(pod)),
	}
	for key, value := range pod.Labels {
		t.Labels = append(t.Labels, unique.Make(label{key, value}))
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		t.AntiAffinity = s.Terms(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if name := ClaimName(pod, volume); name != "" {
			t.Claims = append(t.Claims, name)
		} else if disk, ok := inlineDisk(volume); ok {
			t.Disks = append(t.Disks, disk)
		}
	}
	return t
}

// Runs reports whether the pod has started, and none of its containers is waiting.
func Runs(pod *corev1.Pod) bool {
	waits := func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil }
	return pod.Status.Phase == corev1.PodRunning &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, waits) && !slices.ContainsFunc(pod.Status.InitContainerStatuses, waits)
}

// Ready reports whether the pod runs, and nothing says that it is not ready.
func Ready(pod *corev1.Pod) bool {
	ready := Condition(pod, corev1.PodReady)
	return Runs(pod) && (ready == nil || ready.Status != corev1.ConditionFalse)
}

// Condition returns one of a pod's conditions, or nil.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &pod.Status.Conditions[i]
	}
	return nil
}

// ClaimName is the name of the claim behind one of a pod's volumes, or empty.
func ClaimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

type label struct{ key, value string }

// Labels are a pod's labels, at a tenth of the size of a map. They implement labels.Labels.
type Labels []unique.Handle[label]

// Lookup returns a label's value, and whether it is there.
func (l Labels) Lookup(key string) (string, bool) {
	for _, handle := range l {
		if pair := handle.Value(); pair.key == key {
			return pair.value, true
		}
	}
	return "", false
}

// Has reports whether the label is there.
func (l Labels) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

// Get returns a label's value.
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// AffinityTerm is a term of a pod affinity or anti-affinity, with its selectors parsed.
type AffinityTerm struct {
	TopologyKey string
	Pods        labels.Selector
	// Namespaces and NamespaceSelector add up. With neither, the term is about its own pod's namespace.
	Namespaces        []string
	NamespaceSelector labels.Selector
}

// Terms parses affinity terms, each distinct one once.
func (s *Store) Terms(terms []corev1.PodAffinityTerm) []*AffinityTerm {
	parsed := make([]*AffinityTerm, len(terms))
	for i, term := range terms {
		encoded, _ := term.Marshal() // It holds only strings, which always marshal.
		if parsed[i] = s.terms[string(encoded)]; parsed[i] != nil {
			continue
		}
		parsed[i] = &AffinityTerm{TopologyKey: term.TopologyKey, Pods: Selector(term.LabelSelector), Namespaces: term.Namespaces}
		if term.NamespaceSelector != nil {
			parsed[i].NamespaceSelector = Selector(term.NamespaceSelector)
		}
		s.terms[string(encoded)] = parsed[i]
	}
	return parsed
}

// Selector parses a label selector. One that is absent or invalid matches nothing.
func Selector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
