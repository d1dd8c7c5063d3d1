package filter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindTaint is a taint that the pod does not tolerate. A cordon is one too.
const KindTaint Kind = "taint"

// Taint is a taint that the pod does not tolerate.
type Taint struct {
	Cause
	Taint corev1.Taint
	Info  taints.Explanation
	// Toleration is set where tolerating is a safe way past the taint.
	Toleration *corev1.Toleration
	// MayBeAdded is true if an admission plugin, where it is on, gives a new pod that toleration.
	MayBeAdded bool

	miss miss
	// deadlock is true if the pod is itself what lifts the taint.
	deadlock bool
}

// Tolerates counts Gt and Lt, since an API server that has them switched off refuses the pod.
func Tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(klog.Logger{}, tolerations, &taint, true)
}

func taintToleration(c *Cycle) check {
	tolerations := c.Pod.Spec.Tolerations
	meant := make([]bool, len(tolerations))
	for _, node := range c.Nodes {
		for _, taint := range node.Spec.Taints {
			for i := range tolerations {
				meant[i] = meant[i] || Tolerates(tolerations[i:i+1], taint)
			}
		}
	}
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		var withheld []string
		for i, taint := range taints.Effective(node.Node.Node) {
			// NoSchedule is only for the scheduler, and does not move a DaemonSet's pod that is there already.
			blocks := taint.Effect == corev1.TaintEffectNoExecute || taint.Effect == corev1.TaintEffectNoSchedule && c.Pod.PinnedTo() == "" && !node.hasReplica
			if !blocks || Tolerates(tolerations, taint) || slices.Contains(withheld, taint.Key) {
				continue
			}
			r := c.weighTaint(node, taint, node.Taints[i], nearMiss(tolerations, meant, taint))
			if result.add(r); r.Toleration == nil {
				withheld = append(withheld, taint.Key)
			}
		}
	}
}

func (c *Cycle) weighTaint(node *Candidate, taint corev1.Taint, info taints.Explanation, miss miss) *Taint {
	r := &Taint{Cause: Cause{Kind: KindTaint, Key: taint.Key}, Taint: taint, Info: info, miss: miss, deadlock: c.lifts(info)}
	if !r.deadlock && (!info.Class.Tolerable() || info.SoundsUnwell() && !miss.likelyTypo) {
		r.Effort = effortToLift(node, info)
		r.Final = r.Effort == EffortLeaving
		return r
	}
	r.Toleration = &corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	if taint.Value == "" || miss.wantsExists || r.deadlock {
		r.Toleration.Operator, r.Toleration.Value = corev1.TolerationOpExists, ""
	}
	usesDevice := slices.ContainsFunc(c.Pod.Usage.Requests, func(asked objects.Request) bool { return string(asked.Name) == taint.Key && isExtended(asked.Name) })
	// The DaemonSet controller decides from the template, before any admission.
	r.MayBeAdded = usesDevice && taint.Effect == corev1.TaintEffectNoSchedule && !c.Pod.Exists() && !c.Pod.PerNode()
	switch {
	case miss.likelyTypo:
		r.Effort = EffortTypo
	case info.Reason == "OperatingSystem", usesDevice, r.deadlock, c.Pod.asksFor(taint.Key, taint.Value):
		r.Effort = EffortIntended
	case info.Class == taints.Role:
		r.Effort = EffortRole
	case info.Class == taints.Dedicated:
		r.Effort = EffortReserved
	default:
		r.Effort = EffortCustom
	}
	return r
}

// effortToLift weighs a taint that no ordinary pod should get past: the node must change, not the pod.
func effortToLift(node *Candidate, info taints.Explanation) Effort {
	switch {
	case isUnknown(info), info.Key == corev1.TaintNodeUnreachable:
		return EffortRevive
	case isCordon(node, info):
		return EffortUncordon
	case info.Class == taints.Lifecycle && info.Overdue:
		return EffortReserved
	case info.Class == taints.Lifecycle:
		return EffortLeaving
	case info.Class == taints.Startup && !info.Overdue, info.Reason == "Starting", info.Reason == "Recovered":
		return EffortIntended
	}
	return EffortRepair
}

// lifts reports whether the pod is, by its name, the add-on that a start-up taint waits for.
func (c *Cycle) lifts(info taints.Explanation) bool {
	p := c.Pod
	if info.Class != taints.Startup {
		return false
	}
	if info.Key == taints.Uninitialized {
		return p.PerNode() && strings.Contains(p.Target.Name, "cloud-controller") || slices.ContainsFunc(c.CloudControllers(), func(pod *corev1.Pod) bool {
			return pod.Namespace == p.Namespace && (pod.Name == p.Name || strings.HasPrefix(pod.Name, p.Name+"-"))
		})
	}
	// node.cilium.io/agent-not-ready waits for cilium, and startup-taint.cluster-autoscaler.kubernetes.io/gpu-driver for gpu-driver.
	addOn := path.Base(info.Key)
	if addOn == "agent-not-ready" {
		addOn, _, _ = strings.Cut(strings.TrimPrefix(info.Key, "node."), ".")
	}
	return (p.PerNode() || p.Target.Name == addOn+"-operator") && strings.Contains("-"+p.Target.Name+"-", "-"+addOn+"-")
}

func isUnknown(info taints.Explanation) bool { return info.Reason == "Custom" }

func isCordon(node *Candidate, info taints.Explanation) bool {
	return info.Key == corev1.TaintNodeUnschedulable && node.Spec.Unschedulable
}

// MayBeLeftOver reports whether nothing is known of the taint, so that removing it may be as right as tolerating it.
func (r *Taint) MayBeLeftOver() bool { return r.Effort == EffortCustom && isUnknown(r.Info) }

// Explain implements Reason.
func (r *Taint) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{Brief: "the taint " + r.Key}
	if r.Toleration == nil {
		return r.explainWithheld(c, node, w)
	}
	w.Message, w.Predicate, w.NearMiss = "the taint "+r.Taint.ToString()+" is not tolerated", "has the taint "+r.Taint.ToString(), r.miss.what
	switch {
	case r.miss.what != "":
		w.Message += ": " + r.miss.what
		w.Predicate += ", but " + r.miss.what
	case isUnknown(r.Info):
		w.Predicate += ", which the pod does not tolerate"
	default:
		w.Predicate += ", which the pod does not tolerate (" + r.Info.Cause + ")"
	}
	w.Remedies = []kubectl.Step{{Text: TolerationAdvice([]*Taint{r})}}
	return w
}

// TolerationAdvice says in one clause how to get past several taints.
func TolerationAdvice(list []*Taint) string {
	const most = 3
	if len(list) > most {
		return "tolerate these taints, as far as the pod belongs on their nodes"
	}
	var clauses, plain []string
	proviso := ""
	for _, r := range list {
		switch {
		case r.miss.likelyTypo:
			clauses = append(clauses, r.miss.correction)
		case r.deadlock:
			clauses = append(clauses, "tolerate "+r.Key+", if this pod is what lifts it, as its name suggests: the node is then deadlocked until the pod runs")
		default:
			if plain = append(plain, r.Taint.ToString()); r.Effort > EffortIntended {
				proviso = ", if the pod belongs on such nodes"
			}
		}
	}
	if len(plain) > 0 {
		clauses = append(clauses, "tolerate "+words.List(plain)+proviso)
	}
	return strings.Join(clauses, " and ")
}

func (r *Taint) explainWithheld(c *Cycle, node *Candidate, w Wording) Wording {
	info := r.Info
	w.Message, w.Predicate, w.Remedies = "taint "+info.Key+": "+info.Cause, "has the taint "+info.Key+": "+info.Cause, advise("%s", info.Remedy)
	switch remedy := &w.Remedies[0].Text; {
	case isUnknown(info):
		w.Message = "the taint " + r.Taint.ToString() + " is not tolerated, and its name says that the node is not fit for use"
		w.Predicate = "has the taint " + r.Taint.ToString() + ", whose name says that the node is not fit for use"
		*remedy = fmt.Sprintf("ask whoever set %s on %s (owner: %s) to lift it when the repair or maintenance is over", info.Key, node.Name, info.Owner)
	case isCordon(node, info):
		w.Brief, w.Predicate = "a cordon", "is cordoned"
		if !info.Since.IsZero() {
			w.Predicate += " (since " + words.Moment(info.Since) + ")"
		}
		w.Remedies[0] = run(fmt.Sprintf("check that the maintenance of %s is over, then uncordon it", node.Name), kubectl.Command("", "uncordon", node.Name))
	case info.Class == taints.Startup && c.Pod.PerNode():
		*remedy += "; if this DaemonSet is itself what lifts " + info.Key + ", the node is deadlocked, and the DaemonSet alone needs to tolerate that taint"
	case r.Final && c.Pod.PerNode():
		*remedy = "leave " + node.Name + " alone: it is on its way out"
	case r.Final:
		*remedy = "add a node, or wait for the replacement of " + node.Name
	case info.Class == taints.Fault && info.Returns && !info.Overdue && r.Effort == EffortRepair:
		*remedy += "; the taint then lifts by itself"
	case info.Reason == "Configured", r.Effort == EffortIntended:
		*remedy += " (the taint " + info.Key + " is on " + node.Name + ")"
	}
	return w
}
