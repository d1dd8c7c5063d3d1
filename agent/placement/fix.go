package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/probes/words"
)

// ranked returns the nodes that a fix may aim at, easiest first. The pod's own choice of nodes
// is overruled only when it leaves none.
func (q *inquiry) ranked() []*candidate {
	list := q.where(func(c *candidate) bool { return c.runs && c.selected })
	if len(list) == 0 {
		list = q.where(func(c *candidate) bool { return c.runs })
	}
	slices.SortStableFunc(list, func(a, b *candidate) int { return cmp.Compare(a.effort(), b.effort()) })
	return list
}

func (q *inquiry) fixes(ranked []*candidate) []Fix {
	best := ranked[0]
	fixes := []Fix{q.fixFor(best)}
	if q.workerless(best) && fixes[0].Node != "" {
		return q.withoutWorkers(best, fixes[0])
	}
	if len(best.obstacles) == 1 && best.effort() == effortCustom && unknown(best.obstacles[0].taint) {
		fixes = append(fixes, untaint(best.Name, best.obstacles, "remove the taint from "+best.Name+", if it is only left over"))
	}
	// A second way out is worth reading only if it is different, and needs no reserved node either.
	i := slices.IndexFunc(ranked, func(c *candidate) bool { return c.shape() != best.shape() })
	if i > 0 && best.effort() > effortIntended && ranked[i].effort() < effortReserved {
		fixes = append(fixes, q.fixFor(ranked[i]))
	}
	return fixes
}

// fixFor clears every obstacle of one node.
func (q *inquiry) fixFor(c *candidate) Fix {
	// Nothing else is worth doing to a node that is leaving, or that can never hold the pod.
	if i := slices.IndexFunc(c.obstacles, func(o obstacle) bool { return o.effort == effortLeaving || o.effort == effortNewMachine }); i >= 0 {
		return Fix{Steps: []Step{c.obstacles[i].step}}
	}
	return Fix{Node: c.Name, Steps: q.steps(c.obstacles)}
}

// steps gathers the tolerations into one step, and keeps the pod off other operating systems first.
func (q *inquiry) steps(obstacles []obstacle) []Step {
	var steps []Step
	var tolerations []corev1.Toleration
	var texts []string
	for _, o := range obstacles {
		if o.toleration == nil {
			steps = append(steps, o.step)
		} else if !slices.Contains(tolerations, *o.toleration) {
			tolerations, texts = append(tolerations, *o.toleration), append(texts, o.step.Text)
		}
	}
	if len(q.strays(tolerations)) > 0 {
		text := "keep the pod on " + osName(q.os) + " nodes"
		if q.osAssumed {
			text += ", if that is all that its images are built for"
		}
		steps = append(steps, q.target.reselect(text, "", corev1.LabelOSStable, q.os))
	}
	if len(tolerations) > 0 {
		steps = append(steps, q.target.tolerate(joinAdvice(texts), tolerations))
	}
	return steps
}

func joinAdvice(texts []string) string {
	const most = 3
	if len(texts) > most {
		return "tolerate these taints, as far as the pod belongs on their nodes"
	}
	for i := range texts[:len(texts)-1] {
		if strings.HasSuffix(texts[len(texts)-1], ifItBelongs) {
			texts[i] = strings.TrimSuffix(texts[i], ifItBelongs)
		}
	}
	return strings.ReplaceAll(strings.Join(texts, " and "), " and tolerate ", " and ")
}

// strays returns the nodes of another operating system that the pod could land on, given more tolerations.
func (q *inquiry) strays(added []corev1.Toleration) []*candidate {
	return q.where(func(c *candidate) bool {
		return !c.runs && !slices.ContainsFunc(c.obstacles, func(o obstacle) bool {
			return o.Kind != Taint || !tolerates(added, *o.asTaint())
		})
	})
}

func (o obstacle) asTaint() *corev1.Taint {
	return &corev1.Taint{Key: o.Key, Value: o.Value, Effect: o.Effect}
}

func (c *candidate) isWorker() bool {
	return !slices.ContainsFunc(c.taints, func(e taints.Explanation) bool {
		return (e.Reason == "ControlPlane" || e.Reason == "Etcd") && e.Effect != corev1.TaintEffectPreferNoSchedule
	})
}

// workerless reports whether best is blocked by its role, in a cluster that has no other kind of node.
func (q *inquiry) workerless(best *candidate) bool {
	return !slices.ContainsFunc(q.candidates, (*candidate).isWorker) &&
		best.selected && slices.ContainsFunc(best.obstacles, obstacle.isRole)
}

func (o obstacle) isRole() bool { return o.Class == taints.Role }

// meantForRole reports whether the pod shows that it wants a node of this role.
func (c *candidate) meantForRole() bool {
	return !slices.ContainsFunc(c.obstacles, func(o obstacle) bool { return o.isRole() && o.effort > effortIntended })
}

// withoutWorkers adds the ways out that change the cluster rather than the pod.
func (q *inquiry) withoutWorkers(best *candidate, tolerate Fix) []Fix {
	roles := slices.DeleteFunc(slices.Clone(best.obstacles), func(o obstacle) bool { return !o.isRole() })
	others := slices.DeleteFunc(slices.Clone(best.obstacles), obstacle.isRole)
	open := untaint(best.Name, roles, "let "+best.Name+" run ordinary pods, if it is meant to")
	if slices.ContainsFunc(roles, func(o obstacle) bool { return o.taint.Returns }) {
		open = Fix{Steps: []Step{{Text: "give " + best.Name + " the worker role in the cluster's configuration; removing its taints by hand does not last"}}}
	}
	if len(others) > 0 {
		open.Steps = append(q.steps(others), open.Steps...)
	}
	join := Fix{Steps: []Step{{Text: "join a worker node; with kubeadm, that is `kubeadm join` without --control-plane"}}}
	switch meant, single := best.meantForRole(), len(q.candidates) == 1; {
	case meant && single:
		return []Fix{tolerate, open}
	case meant:
		return []Fix{tolerate}
	case slices.ContainsFunc(others, func(o obstacle) bool { return o.Kind == Taint && o.toleration == nil }):
		return []Fix{open, tolerate} // What ails these nodes, such as a missing network plugin, may ail a new one.
	case single:
		return []Fix{open, join, tolerate}
	}
	return []Fix{join, open, tolerate}
}

// untaint removes the obstacles' taints from the node.
func untaint(node string, obstacles []obstacle, text string) Fix {
	command := []string{"kubectl taint node", words.Shell(node)}
	for _, o := range obstacles {
		command = append(command, words.Shell(o.Key+":"+string(o.Effect)+"-"))
	}
	return Fix{Node: node, Steps: []Step{{Text: text, Commands: []string{strings.Join(command, " ")}}}}
}
