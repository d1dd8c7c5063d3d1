package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nodevet/agent/inventory"
	"nodevet/probes/words"
)

// neighbours returns the pods that the subject must share the node with.
func (q *inquiry) neighbours(node *corev1.Node) []inventory.Tenant {
	return slices.DeleteFunc(slices.Clone(q.inv.Tenants(node.Name)), func(t inventory.Tenant) bool {
		return q.owns(t) || t.Nominated && t.Priority < q.claims.Priority
	})
}

// trimmed reports whether someone cut the node's status out of a file.
func (q *inquiry) trimmed(node *corev1.Node) bool {
	return !q.inv.Live && len(node.Status.Allocatable) == 0
}

func (q *inquiry) resourceObstacles(node *corev1.Node, tenants []inventory.Tenant) []obstacle {
	if q.trimmed(node) {
		return nil
	}
	var list []obstacle
	if slots := node.Status.Allocatable.Pods().Value(); int64(len(tenants)) >= slots {
		full := fmt.Sprintf("has no free pod slot: %d of %d are taken", len(tenants), slots)
		list = append(list, obstacle{
			Blocker: Blocker{Kind: Resources, Key: string(corev1.ResourcePods), Message: "the node " + full}, predicate: full, effort: effortFree,
			step: Step{Text: fmt.Sprintf("move a pod off %s or raise its kubelet's maxPods%s", node.Name, q.orAddNode())},
		})
	}
	for _, request := range q.claims.Requests {
		s := shortage{Request: request, allocatable: inventory.Amount(request.Name, node.Status.Allocatable[request.Name])}
		s.subtract(tenants)
		if request.Amount > s.free {
			list = append(list, q.short(node, s))
		}
	}
	return list
}

// shortage is one of the pod's requests, against what a node has left.
type shortage struct {
	inventory.Request
	allocatable, free int64
	// holder is the pod that has the most of it, and held how much.
	holder string
	held   int64
}

func (s *shortage) subtract(tenants []inventory.Tenant) {
	s.free = s.allocatable
	for _, tenant := range tenants {
		for _, request := range tenant.Requests {
			if request.Name != s.Name {
				continue
			}
			s.free = max(0, s.free-request.Amount)
			if request.Amount > s.held {
				s.holder, s.held = tenant.ID, request.Amount
			}
		}
	}
}

func (q *inquiry) short(node *corev1.Node, s shortage) obstacle {
	noun, asked := resourceNoun(s.Name), amount(s.Name, s.Amount)
	o := obstacle{Blocker: Blocker{Kind: Resources, Key: string(s.Name)}, effort: 1 - float64(s.free)/float64(s.Amount)}
	var otherwise string
	switch {
	case s.allocatable == 0:
		o.effort, o.predicate = effortNewMachine, fmt.Sprintf("offers no %s, and the pod asks for %s", noun, asked)
		otherwise = "add a node that offers " + noun
		if strings.Contains(noun, "/") {
			otherwise += "; if one has the hardware, check that its device plugin is running"
		}
	case s.Amount > s.allocatable:
		o.effort += effortGrow
		o.predicate = fmt.Sprintf("has only %s of %s for all its pods, and the pod asks for %s", amount(s.Name, s.allocatable), noun, asked)
		otherwise = "add a node with more " + noun
	default:
		o.effort += effortFree
		o.predicate = fmt.Sprintf("has %s of its %s of %s unrequested (%s holds %s), and the pod asks for %s",
			amount(s.Name, s.free), amount(s.Name, s.allocatable), noun, s.holder, amount(s.Name, s.held), asked)
		otherwise = fmt.Sprintf("free %s of requested %s on %s%s", amount(s.Name, s.Amount-s.free), noun, node.Name, q.orAddNode())
	}
	if s.Amount > s.allocatable && q.perNode() {
		otherwise = fmt.Sprintf("give %s more %s, or leave it out with a node selector", node.Name, noun)
	}
	o.predicate += q.origin(s)
	o.Message, o.step.Text = "the node "+o.predicate, otherwise
	if most := roundDown(s.Name, s.free); most > 0 {
		o.step.Text = fmt.Sprintf("lower the pod's %s request to %s or less, if it can do with that; otherwise %s", noun, amount(s.Name, most), otherwise)
		if most >= s.Amount/2 { // A deeper cut is no small fix, and deserves no ready-made command.
			o.step.Commands = q.target.lower(&q.pod.Spec, s.Name, most)
		}
	}
	return o
}

// origin explains a request that a reader would not find in the pod's containers, or did not mean.
func (q *inquiry) origin(s shortage) string {
	const core, unlikelyCores = 1000, 50
	var plain int64
	for _, c := range q.pod.Spec.Containers {
		plain += inventory.Amount(s.Name, c.Resources.Requests[s.Name])
	}
	switch cores := s.Amount / core; {
	case plain < s.Amount && q.pod.Spec.Resources == nil:
		return fmt.Sprintf(" (its containers ask for %s; the rest is for init containers, sidecars or overhead)", amount(s.Name, plain))
	case s.Name == corev1.ResourceCPU && s.Amount%core == 0 && cores >= unlikelyCores && s.Amount > 2*s.allocatable && cores <= s.allocatable:
		return fmt.Sprintf(" (whole cores; was %dm meant?)", cores)
	}
	return ""
}

const mebibyte = 1 << 20

func inBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func roundDown(name corev1.ResourceName, n int64) int64 {
	if inBytes(name) {
		return n - n%mebibyte
	}
	return n
}

// amount spells a quantity as a manifest would, so that it can be pasted into one.
func amount(name corev1.ResourceName, n int64) string {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(n, resource.DecimalSI).String()
	case inBytes(name) && n >= mebibyte:
		return resource.NewQuantity(roundDown(name, n), resource.BinarySI).String()
	}
	return fmt.Sprint(n)
}

func resourceNoun(name corev1.ResourceName) string {
	switch name {
	case corev1.ResourceCPU:
		return "CPU"
	case corev1.ResourcePods:
		return "pod slots"
	default:
		return string(name)
	}
}

func (q *inquiry) portObstacles(node *corev1.Node, tenants []inventory.Tenant) []obstacle {
	var list []obstacle
	for _, port := range q.claims.Ports {
		i := slices.IndexFunc(tenants, func(t inventory.Tenant) bool { return slices.ContainsFunc(t.Ports, port.Clashes) })
		if i < 0 {
			continue
		}
		key := fmt.Sprintf("%d/%s", port.Port, port.Protocol)
		list = append(list, obstacle{
			Blocker:   Blocker{Kind: HostPort, Key: key, Message: fmt.Sprintf("host port %s is taken by %s", key, tenants[i].ID)},
			predicate: fmt.Sprintf("has given host port %s to %s", key, tenants[i].ID), effort: effortFree,
			step: Step{Text: fmt.Sprintf("use a Service or another host port instead of %s, or move %s off %s%s", key, tenants[i].ID, node.Name, q.orAddNode())},
		})
	}
	return list
}

// lower returns the commands that set a request, where one container makes the whole of it.
func (t target) lower(spec *corev1.PodSpec, name corev1.ResourceName, to int64) []string {
	simple := len(spec.Containers) == 1 && len(spec.InitContainers) == 0 && spec.Overhead == nil && spec.Resources == nil
	if !simple || !t.editable || name != corev1.ResourceCPU && name != corev1.ResourceMemory {
		return nil
	}
	return t.andRestart(fmt.Sprintf("%s set resources %s -c %s --requests=%s=%s",
		t.kubectl(), words.Shell(t.String()), words.Shell(spec.Containers[0].Name), name, amount(name, to)))
}
