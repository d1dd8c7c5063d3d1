package filter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// devicePlugins follows the trail from an extended resource that a node does not offer to the DaemonSet that should.
type devicePlugins struct {
	// marks are the words of the resource's name: nvidia and gpu for nvidia.com/gpu.
	marks []string
	// plugin offers the resource, and labeller labels nodes by their hardware. Either may be nil.
	plugin, labeller *objects.Controller
	// known is false if DaemonSets were not read.
	known bool
	// anyHardware is true if some node shows a sign of the devices.
	anyHardware bool
}

func (c *Cycle) findDevicePlugins(name corev1.ResourceName) *devicePlugins {
	domain := strings.Split(path.Dir(string(name)), ".")
	d := &devicePlugins{marks: []string{domain[max(0, len(domain)-2)], path.Base(string(name))}}
	var daemonSets []*objects.Controller
	daemonSets, d.known = c.Controllers(string(objects.DaemonSet), "")
	d.anyHardware = slices.ContainsFunc(c.Candidates, func(n *Candidate) bool { return d.hasHardware(n, name) })
	best := 0
	for _, set := range daemonSets {
		if set.Spec.Template == nil {
			continue
		}
		text := searchText(set)
		if mentions(text, "feature-discovery", "feature-worker", "nfd-worker") && (d.labeller == nil || !mentions(text, "gpu-feature")) {
			d.labeller = set
		} else if score := d.score(set, text); score > best && mentions(text, "device-plugin", "deviceplugin") {
			d.plugin, best = set, score
		}
	}
	return d
}

// score prefers the vendor's plugin, and of a vendor's several the one that has pods.
func (d *devicePlugins) score(set *objects.Controller, text string) (score int) {
	if mentions(text, d.marks[0]) {
		score += 4
	}
	if mentions(text, d.marks[1]) {
		score += 2
	}
	if score > 0 && set.Status.DesiredNumberScheduled > 0 {
		score++
	}
	return score
}

// searchText is what shows a DaemonSet's purpose: its name, images and host paths.
func searchText(set *objects.Controller) string {
	parts := []string{set.Name}
	for _, container := range set.Spec.Template.Spec.Containers {
		parts = append(parts, container.Image)
	}
	for _, volume := range set.Spec.Template.Spec.Volumes {
		if volume.HostPath != nil {
			parts = append(parts, volume.HostPath.Path)
		}
	}
	return strings.Join(parts, " ")
}

func mentions(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// hasHardware reports whether the node shows any sign of the devices.
func (d *devicePlugins) hasHardware(node *Candidate, name corev1.ResourceName) bool {
	if _, listed := node.Status.Capacity[name]; listed || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return mentions(t.Key+"="+t.Value, d.marks...) }) {
		return true
	}
	for key, value := range node.Labels {
		if mentions(key+"="+value, d.marks...) || mentions(key, "accelerator", "pci-10de") {
			return true
		}
	}
	return false
}

type notOffered struct {
	Cause
	objects.Request
	*devicePlugins
}

func (d *devicePlugins) notOffered(node *Candidate, request objects.Request) *notOffered {
	r := &notOffered{Cause{Kind: KindResources, Key: string(request.Name), Effort: EffortNewMachine, Final: true}, request, d}
	if d.hasHardware(node, request.Name) {
		if r.Effort, r.Final = EffortReserved, d.plugin == nil; d.plugin != nil {
			r.Effort = EffortRevive
		}
	}
	return r
}

func (r *notOffered) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{Brief: "a lack of " + r.Key, Predicate: fmt.Sprintf("offers no %s, and the pod asks for %d", r.Key, r.Amount)}
	capacity := node.Status.Capacity[r.Name]
	switch {
	case !capacity.IsZero():
		w.Predicate += fmt.Sprintf("; it has %s, but its device plugin reports none as healthy", &capacity)
		w.Remedies = advise("read the log of the device plugin on %s, and check the devices and their driver", node.Name)
	case r.plugin != nil && (r.Effort < EffortNewMachine || !r.anyHardware):
		why, remedies := r.follow(c, r.plugin, node)
		w.Predicate += "; the device plugin, " + why
		w.Remedies = remedies
	case r.plugin == nil && r.known:
		w.Predicate += "; no DaemonSet here looks like its device plugin"
		w.Remedies = advise("install the driver and the device plugin for %s, if a node has the hardware; otherwise add a node that has", r.Key)
	default:
		w.Remedies = advise("add a node that offers %s; if one has the hardware, check that its device plugin is running", r.Key)
	}
	return w
}

// follow says why a DaemonSet does not do its job on a node, and what to do about that.
func (d *devicePlugins) follow(c *Cycle, set *objects.Controller, node *Candidate) (string, []kubectl.Step) {
	id := set.Namespace + "/" + set.Name
	named := "DaemonSet " + id + ", "
	if i := slices.IndexFunc(node.Pods, func(t *objects.Tenant) bool { return t.DaemonSet == id }); i >= 0 {
		name := node.Pods[i].Name()
		if !node.Pods[i].Traits.Running {
			return named + "has a pod there that does not run", []kubectl.Step{run("see why that pod does not run", kubectl.Explain(set.Namespace, name))}
		}
		return named + "runs there but has found no device", []kubectl.Step{run(
			"read its log; the usual causes are a missing driver, a container runtime that is not set up for the devices, or a machine that has none",
			kubectl.Command(set.Namespace, "logs", name))}
	}
	cycle := c.runDaemonSet(set)
	if cycle == nil || cycle.Candidates[node.index].Passes() {
		return named + "has no pod there", []kubectl.Step{run("see why it has no pod on "+node.Name, kubectl.Explain(set.Namespace, "ds/"+set.Name))}
	}
	there := cycle.Candidates[node.index]
	reason := there.Reasons[0]
	w := reason.Explain(cycle, there)
	switch r := reason.(type) {
	case *Taint:
		if r.Toleration != nil {
			r.Toleration.Operator, r.Toleration.Value = corev1.TolerationOpExists, "" // It must run wherever the devices are.
			text := fmt.Sprintf("let DaemonSet %s tolerate %s with the operator Exists, so that it runs on %s", id, r.Key, node.Name)
			w.Remedies = []kubectl.Step{cycle.Pod.Target.Tolerate(text, []corev1.Toleration{*r.Toleration})}
		}
	case *unmetLabel:
		w.Remedies = advise("give %s the label %s, which DaemonSet %s waits for; such labels usually come from Node Feature Discovery or the vendor's operator", node.Name, wants(r.rule), id)
		if d.labeller != nil && set != d.labeller && mentions(r.Key, "feature.node.kubernetes.io/", d.marks[0]+".") {
			why, remedies := d.follow(c, d.labeller, node)
			return named + "waits for the label " + r.Key + "; the source of that label, " + why, remedies
		}
	}
	return named + "does not run there, as the node " + w.Predicate, w.Remedies
}

// runDaemonSet judges another DaemonSet, once. It returns nil for the one that is being judged.
func (c *Cycle) runDaemonSet(set *objects.Controller) *Cycle {
	if c.Pod.PerNode() && c.Pod.Namespace == set.Namespace && c.Pod.Target.Name == set.Name || c.nested {
		return nil
	}
	if c.daemonSets[set] == nil {
		c.daemonSets[set] = c.Run(objects.TemplateOf(set))
		c.daemonSets[set].nested = true
	}
	return c.daemonSets[set]
}
