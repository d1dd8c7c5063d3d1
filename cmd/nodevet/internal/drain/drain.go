// Package drain says what `kubectl drain` would do, from the cluster's objects alone.
package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Report is the answer to `preflight --for drain`.
type Report struct {
	APIVersion string        `json:"apiVersion"`
	Status     health.Status `json:"status"`
	// AsOf is now or, with FromFiles, the newest time in them.
	AsOf      time.Time `json:"asOf"`
	FromFiles bool      `json:"fromFiles,omitempty"`
	Drains    []Drain   `json:"drains"`
	// Unread names what the caller was not allowed to read.
	Unread []string `json:"unread,omitempty"`
}

// Drain is the outcome of draining some nodes together.
type Drain struct {
	Nodes  []string      `json:"nodes"`
	Status health.Status `json:"status"`
	// Evicts counts the pods that would have to leave.
	Evicts int `json:"evicts"`
	// Command is the drain that was judged.
	Command string `json:"command"`
	// Findings are worst first.
	Findings []Finding `json:"findings"`
}

// Finding is one thing that would hold the drain up, or that it would cost.
type Finding struct {
	Status health.Status `json:"status"`
	Reason string        `json:"reason"`
	// Blocks is true if kubectl would refuse, or wait for ever.
	Blocks  bool     `json:"blocks,omitempty"`
	Message string   `json:"message"`
	Remedy  string   `json:"remedy"`
	Pods    []string `json:"pods,omitempty"`

	// subject names the workloads of those pods.
	subject string
}

// Blocked reports whether the drain would not finish.
func (d *Drain) Blocked() bool {
	return slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.Blocks })
}

// Judge judges each set of nodes as a drain of its own. The inventory must have those nodes' pods in full.
func Judge(cluster *filter.Cluster, sets [][]*corev1.Node) Report {
	report := Report{APIVersion: health.APIVersion, Status: health.Pass, AsOf: cluster.Now, FromFiles: !cluster.Live, Unread: cluster.Unread}
	byNode, ready := podsByNode(cluster.Inventory), readyReplicas(cluster)
	for _, nodes := range sets {
		r := newRehearsal(cluster.Inventory, cluster.Now, nodes, byNode)
		r.unread()
		r.obstacles()
		r.reschedule(cluster.Cordoned(r.names()))
		r.reportBudgets()
		r.localData()
		r.interruptions(ready)
		r.quorum(cluster)
		drain := r.outcome()
		report.Drains, report.Status = append(report.Drains, drain), worse(report.Status, drain.Status)
	}
	return report
}

// Obstacles returns what keeps a drain of the node from finishing, as things stand.
func Obstacles(inv *objects.Inventory, node *corev1.Node, now time.Time) []Finding {
	r := newRehearsal(inv, inv.AsOf(now), []*corev1.Node{node}, podsByNode(inv))
	r.obstacles()
	r.evict(func(*pod) {}, func(*pod) bool { return true })
	r.reportBudgets()
	return slices.DeleteFunc(r.findings, func(f Finding) bool { return !f.Blocks })
}

// rehearsal is one drain, as it is worked out.
type rehearsal struct {
	*objects.Inventory
	now   time.Time
	nodes []*corev1.Node
	// leaving are the pods that kubectl waits for, in order of name.
	leaving    []*pod
	allowances []*allowance
	findings   []Finding
}

// pod is one that must leave, with what is learnt of its fate.
type pod struct {
	*corev1.Pod
	// unowned is true if no controller would make another, and stranded if that other would get no node.
	unowned, stranded bool
	// allowance is that of its budget, if it has one. held is true if its eviction is refused to the end.
	allowance *allowance
	held      bool
}

func (p *pod) id() string { return p.Namespace + "/" + p.Name }

func (p *pod) terminating() bool { return p.DeletionTimestamp != nil }

// workload names what the pod is a replica of.
func (p *pod) workload() string { return workloadName(p.Namespace, p.Name, objects.OwnerOf(p.Pod)) }

func workloadName(namespace, pod string, owner objects.Owner) string {
	return cmp.Or(owner.Kind, "pod") + " " + namespace + "/" + cmp.Or(owner.Name, pod)
}

func podsByNode(inv *objects.Inventory) map[string][]*corev1.Pod {
	byNode, seen := map[string][]*corev1.Pod{}, map[objects.Ref]bool{}
	for _, w := range inv.Workloads {
		if w.Kind == objects.Pod && !seen[w.Ref] {
			w.Pod.Namespace = cmp.Or(w.Pod.Namespace, metav1.NamespaceDefault)
			byNode[w.Pod.Spec.NodeName], seen[w.Ref] = append(byNode[w.Pod.Spec.NodeName], w.Pod), true
		}
	}
	return byNode
}

// newRehearsal chooses the pods as kubectl does with --ignore-daemonsets.
func newRehearsal(inv *objects.Inventory, now time.Time, nodes []*corev1.Node, byNode map[string][]*corev1.Pod) *rehearsal {
	r := &rehearsal{Inventory: inv, now: now, nodes: nodes}
	for _, node := range nodes {
		for _, p := range byNode[node.Name] {
			_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
			owner := objects.OwnerOf(p)
			perNode := owner.Kind == string(objects.DaemonSet)
			if mirror || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed || perNode && !r.daemonSetIsGone(p.Namespace, owner) {
				continue
			}
			r.leaving = append(r.leaving, &pod{Pod: p, unowned: owner.Kind == "" || perNode})
		}
	}
	slices.SortFunc(r.leaving, func(a, b *pod) int { return cmp.Compare(a.id(), b.id()) })
	return r
}

func (r *rehearsal) daemonSetIsGone(namespace string, owner objects.Owner) bool {
	all, known := r.Controllers(owner.Kind, namespace)
	// A few DaemonSets in a file do not show that there are no others.
	return r.Live && known && !slices.ContainsFunc(all, func(c *objects.Controller) bool { return c.Name == owner.Name })
}

func (r *rehearsal) names() (names []string) {
	for _, node := range r.nodes {
		names = append(names, node.Name)
	}
	return names
}

func (r *rehearsal) drains(node string) bool {
	return slices.ContainsFunc(r.nodes, func(n *corev1.Node) bool { return n.Name == node })
}

func (r *rehearsal) where(is func(*pod) bool) (pods []*pod) {
	for _, p := range r.leaving {
		if is(p) {
			pods = append(pods, p)
		}
	}
	return pods
}

// add records a finding about some pods.
func (r *rehearsal) add(f Finding, pods ...*pod) {
	f.Pods, f.subject = ids(pods), workloads(pods)
	r.findings = append(r.findings, f)
}

func ids(pods []*pod) (list []string) {
	for _, p := range pods {
		list = append(list, p.id())
	}
	return list
}

// groups splits pods by a key, in order of first appearance. A pod with an empty key is left out.
func groups(pods []*pod, key func(*pod) string) (all [][]*pod) {
	index := map[string]int{}
	for _, p := range pods {
		if k := key(p); k != "" {
			if _, seen := index[k]; !seen {
				index[k], all = len(all), append(all, nil)
			}
			all[index[k]] = append(all[index[k]], p)
		}
	}
	return all
}

// workloads names those of some pods, each once.
func workloads(pods []*pod) string {
	var names []string
	for _, group := range groups(pods, (*pod).workload) {
		names = append(names, group[0].workload())
	}
	return words.Few(names)
}

func (r *rehearsal) unread() {
	switch {
	case r.PodsUnread:
		r.add(Finding{Status: health.Unknown, Reason: "PodsNotRead", Message: "some pods could not be read, and they may hold the drain up", Remedy: "run this as someone who may list every pod"})
	case !r.Live && r.PodCount() == 0:
		r.add(Finding{Status: health.Unknown, Reason: "PodsNotRead", Message: "the input holds no pod", Remedy: r.howToRead(nil)})
	case r.partial():
		r.add(Finding{Status: health.Unknown, Reason: "PodsNotRead", Message: "the input shows only some pods, or only a part of each", Remedy: r.howToRead(nil)})
	}
}

// partial is true for kubectl's text, and for one namespace of a real cluster.
func (r *rehearsal) partial() bool {
	return slices.ContainsFunc(r.Workloads, func(w *objects.Workload) bool { return w.Detail != objects.Complete }) ||
		r.OnlyNamespace() != "" && !r.Whole() && r.nodes[0].Status.NodeInfo.KubeletVersion != ""
}

// howToRead is the next step when some kinds of object are missing.
func (r *rehearsal) howToRead(kinds []*objects.Kind) string {
	if r.Live {
		return "run this as someone who may list them"
	}
	return fmt.Sprintf("give the output of `%s`", objects.CollectCommand(append(slices.Clip(kinds), budgetKind())))
}

func (r *rehearsal) outcome() Drain {
	command := []string{"kubectl", "drain"}
	for _, name := range r.names() {
		command = append(command, words.Shell(name))
	}
	command = append(command, "--ignore-daemonsets")
	if slices.ContainsFunc(r.leaving, (*pod).hasEmptyDir) {
		command = append(command, "--delete-emptydir-data")
	}
	d := Drain{Nodes: r.names(), Status: health.Pass, Evicts: len(r.leaving), Command: strings.Join(command, " "), Findings: append([]Finding{}, r.findings...)}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return b.Status.Severity() - a.Status.Severity() })
	if len(d.Findings) > 0 {
		d.Status = d.Findings[0].Status
	}
	return d
}

func worse(a, b health.Status) health.Status {
	if b.Severity() > a.Severity() {
		return b
	}
	return a
}
