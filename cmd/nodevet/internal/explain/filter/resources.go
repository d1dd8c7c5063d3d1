package filter

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// KindResources is a request that a node has no room for.
const KindResources Kind = "resources"

func nodeResources(c *Cycle) check {
	plugins := map[corev1.ResourceName]*devicePlugins{}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		if !c.Live && len(node.Status.Allocatable) == 0 {
			result.skip(Gap{Rule: "resources of nodes given without status.allocatable"})
			return
		}
		if int64(len(pods)) >= node.Status.Allocatable.Pods().Value() {
			result.add(&noSlot{Cause{Kind: KindResources, Key: string(corev1.ResourcePods), Effort: EffortFree, Evictable: true}, len(pods)})
		}
		for _, request := range c.Pod.Usage.Requests {
			allocatable := objects.Amount(request.Name, node.Status.Allocatable[request.Name])
			switch {
			case allocatable > 0 || !isExtended(request.Name):
				if r := newShortage(request, allocatable, pods); r != nil {
					result.add(r)
				}
			case c.classServing(request.Name) == nil: // Otherwise it is for resourceClaims to judge.
				if plugins[request.Name] == nil {
					plugins[request.Name] = c.findDevicePlugins(request.Name)
				}
				result.add(plugins[request.Name].notOffered(node, request))
			}
		}
	}
}

type noSlot struct {
	Cause
	taken int
}

func (r *noSlot) Explain(c *Cycle, node *Candidate) Wording {
	return Wording{
		Brief: "a lack of pod slots", Predicate: fmt.Sprintf("has no free pod slot: %d of %d are taken", r.taken, node.Status.Allocatable.Pods().Value()),
		Remedies: advise("move a pod off %s or raise its kubelet's maxPods%s", node.Name, c.orAddNode()),
	}
}

// shortage is one of the pod's requests, against what a node has left.
type shortage struct {
	Cause
	objects.Request
	allocatable, free int64
	// holder is the pod that has the most of it, and held how much.
	holder string
	held   int64
}

// newShortage returns nil if there is room.
func newShortage(request objects.Request, allocatable int64, pods []*objects.Tenant) *shortage {
	r := shortage{Request: request, allocatable: allocatable, free: allocatable}
	for _, pod := range pods {
		for _, other := range pod.Requests {
			if other.Name != r.Name {
				continue
			}
			if r.free = max(0, r.free-other.Amount); other.Amount > r.held {
				r.holder, r.held = pod.ID, other.Amount
			}
		}
	}
	if r.Amount <= r.free {
		return nil
	}
	r.Cause = Cause{Kind: KindResources, Key: string(r.Name), Effort: Effort(1 - float64(r.free)/float64(r.Amount)), Evictable: r.Amount <= allocatable}
	switch {
	case r.Evictable:
		r.Effort += EffortFree
	case allocatable > 0 || isHugePages(r.Name):
		r.Effort += EffortGrow
	default:
		r.Effort, r.Final = EffortNewMachine, true
	}
	return new(r)
}

func (r *shortage) Explain(c *Cycle, node *Candidate) Wording {
	noun, asked := resourceNoun(r.Name), amount(r.Name, r.Amount)
	w := Wording{Brief: "a lack of " + noun}
	var otherwise string
	switch {
	case r.allocatable == 0:
		w.Predicate, otherwise = fmt.Sprintf("offers no %s, and the pod asks for %s", noun, asked), "add a node that offers "+noun
	case !r.Evictable:
		w.Predicate = fmt.Sprintf("has only %s of %s for all its pods, and the pod asks for %s", amount(r.Name, r.allocatable), noun, asked)
		otherwise = "add a node with more " + noun
	default:
		w.Predicate = fmt.Sprintf("has %s of its %s of %s unrequested (%s holds %s), and the pod asks for %s",
			amount(r.Name, r.free), amount(r.Name, r.allocatable), noun, r.holder, amount(r.Name, r.held), asked)
		otherwise = fmt.Sprintf("free %s of requested %s on %s%s", amount(r.Name, r.Amount-r.free), noun, node.Name, c.orAddNode())
	}
	if !r.Evictable && c.Pod.PerNode() {
		otherwise = fmt.Sprintf("give %s more %s, or leave it out with a node selector", node.Name, noun)
	}
	w.Predicate += r.origin(c.Pod)
	w.Remedies = advise("%s", otherwise)
	if isHugePages(r.Name) {
		w.Remedies = advise("%s", r.reserveHugePages(node))
	} else if most := roundDown(r.Name, r.free); most > 0 {
		step, spec := &w.Remedies[0], &c.Pod.Spec
		step.Text = fmt.Sprintf("lower the pod's %s request to %s or less, if it can do with that; otherwise %s", noun, amount(r.Name, most), otherwise)
		// A cut of more than half is no small fix, and deserves no ready-made command.
		if most >= r.Amount/2 && len(c.Pod.containers()) == 1 && len(spec.Overhead) == 0 && spec.Resources == nil {
			step.Commands = c.Pod.Target.SetRequest(spec.Containers[0].Name, r.Name, amount(r.Name, most))
		}
	}
	return w
}

func (r *shortage) reserveHugePages(node *Candidate) string {
	size := strings.TrimPrefix(string(r.Name), corev1.ResourceHugePagesPrefix)
	how := "with the kernel arguments hugepagesz and hugepages"
	if page := map[string]int64{"2Mi": 2 * mebibyte, "1Gi": 1024 * mebibyte}[size]; page > 0 {
		pages := (r.allocatable + r.Amount - r.free + page - 1) / page
		how = fmt.Sprintf("with the kernel arguments hugepagesz=%s hugepages=%d", strings.TrimSuffix(size, "i"), pages)
		if size == "2Mi" {
			how = fmt.Sprintf("by setting the sysctl vm.nr_hugepages to %d", pages)
		}
	}
	return fmt.Sprintf("reserve %s more of %s huge pages on %s, %s; then restart its kubelet, which counts them only when it starts", amount(r.Name, r.Amount-r.free), size, node.Name, how)
}
