package status

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/kube"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// verdictLasts is how soon a node that has not changed is judged again. No event tells of an agent that falls silent.
const verdictLasts = 20 * time.Second

// Fleet is the Nodes and the agents' pods as a watch has reported them.
type Fleet struct {
	// AllPods is true if the pods come from every namespace.
	AllPods bool

	mu       sync.Mutex
	nodes    map[string]*corev1.Node
	pods     map[string]*corev1.Pod
	verdicts map[string]*Node
	judged   time.Time
	// agents is nil once a pod has changed.
	agents          *objects.Agents
	nodeErr, podErr error
}

// NewFleet returns one with no nodes.
func NewFleet() *Fleet {
	return &Fleet{nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}, verdicts: map[string]*Node{}}
}

func (f *Fleet) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// Nodes returns the observer that keeps the wanted Nodes.
func (f *Fleet) Nodes(wanted func(name string) bool) kube.Observer[*corev1.Node] {
	forget := func(key string) {
		if node := f.nodes[key]; node != nil {
			delete(f.verdicts, node.Name)
			delete(f.nodes, key)
		}
	}
	return kube.Observer[*corev1.Node]{
		Changed: func(key string, node *corev1.Node) {
			if wanted(node.Name) {
				node.Status.Images = nil // They are the largest part.
				f.locked(func() { forget(key); f.nodes[key] = node })
			}
		},
		Gone:   func(key string) { f.locked(func() { forget(key) }) },
		Listed: func(err error) { f.locked(func() { f.nodeErr = err }) },
	}
}

// Pods returns the observer that keeps the agents' pods.
func (f *Fleet) Pods() kube.Observer[*corev1.Pod] {
	touch := func(pod *corev1.Pod) {
		if pod != nil {
			delete(f.verdicts, pod.Spec.NodeName)
			f.agents = nil
		}
	}
	return kube.Observer[*corev1.Pod]{
		Changed: func(key string, pod *corev1.Pod) {
			pod.Spec, pod.ManagedFields = corev1.PodSpec{NodeName: pod.Spec.NodeName, HostPID: pod.Spec.HostPID, SecurityContext: pod.Spec.SecurityContext}, nil
			f.locked(func() { touch(pod); f.pods[key] = pod })
		},
		Gone:   func(key string) { f.locked(func() { touch(f.pods[key]); delete(f.pods, key) }) },
		Listed: func(err error) { f.locked(func() { f.podErr = err }) },
	}
}

// Report judges the nodes that have changed, and now and then all of them. It fails while the cluster cannot be read,
// when every agent would seem to have fallen silent.
func (f *Fleet) Report(judge Judge) (Report, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := cmp.Or(f.nodeErr, f.podErr); err != nil {
		return Report{}, err
	}
	if judge.Now.Sub(f.judged) >= verdictLasts {
		clear(f.verdicts)
		f.judged = judge.Now
	}
	if f.agents == nil {
		f.agents = &objects.Agents{Complete: f.AllPods}
		for _, key := range slices.Sorted(maps.Keys(f.pods)) {
			f.agents.Add(f.pods[key])
		}
	}
	judge.Inventory = objects.New()
	judge.Inventory.Live, judge.Inventory.Agents = true, *f.agents
	for _, node := range f.nodes {
		if f.verdicts[node.Name] == nil {
			f.verdicts[node.Name] = judge.Node(node)
		}
	}
	return NewReport(slices.Collect(maps.Values(f.verdicts)), judge.Now, false), nil
}
