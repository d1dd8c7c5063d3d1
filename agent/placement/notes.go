package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/inventory"
	"nodevet/agent/taints"
	"nodevet/probes/words"
)

const mostNotes = 3

// deadEnds warns off the usual advice, to delete or tolerate a taint, wherever that is wrong. best may be nil.
func (q *inquiry) deadEnds(best *candidate) []string {
	var notes, keys []string
	if best != nil {
		notes = dangers(best)
	}
	why := map[string]string{} // empty for a taint that is worth tolerating somewhere
	for _, c := range q.candidates {
		for _, o := range c.obstacles {
			if o.toleration == nil {
				continue
			}
			_, seen := why[o.Key]
			futile := q.futile(c)
			if !seen {
				keys, why[o.Key] = append(keys, o.Key), futile
			}
			if futile == "" || c == best {
				why[o.Key] = ""
			}
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return why[key] == "" })
	for _, key := range keys[:min(len(keys), mostNotes)] {
		notes = append(notes, fmt.Sprintf("removing or tolerating the taint %s would not help: %s", key, why[key]))
	}
	return notes
}

// dangers says what goes wrong if someone forces the pod past the node's taints.
func dangers(c *candidate) []string {
	var notes []string
	for _, o := range c.obstacles {
		switch {
		case o.Key == corev1.TaintNodeUnschedulable && c.Spec.Unschedulable:
			notes = append(notes, "removing "+o.Key+" would not help: it comes back for as long as the node is cordoned")
		case o.Class == taints.Fault && o.taint.Returns && !o.taint.Overdue:
			notes = append(notes, fmt.Sprintf("removing or tolerating %s would not help: it comes straight back, and the pod would be refused, evicted or never started", o.Key))
		case o.Class == taints.Startup:
			notes = append(notes, fmt.Sprintf("do not remove or tolerate %s: the node would run pods while it is only half set up", o.Key))
		case o.toleration != nil && o.taint.Returns && o.Class != taints.Role:
			notes = append(notes, fmt.Sprintf("removing %s would not help: %s puts it back", o.Key, o.taint.Owner))
		}
	}
	return notes
}

// unwellFit returns a fault of the first node that the pod fits, if every such node has one.
func (q *inquiry) unwellFit() *nodeTaint {
	fitting := q.where(func(c *candidate) bool { return c.fits() && c.runs })
	if slices.ContainsFunc(fitting, func(c *candidate) bool { return c.find(isFault) == nil }) {
		return nil
	}
	return fitting[0].find(isFault)
}

// evictions warns of a toleration that runs out.
func (q *inquiry) evictions() []string {
	var notes []string
	first := q.where(func(c *candidate) bool { return c.fits() && c.runs })[0]
	for _, taint := range first.Spec.Taints {
		i := slices.IndexFunc(q.pod.Spec.Tolerations, func(t corev1.Toleration) bool { return tolerates([]corev1.Toleration{t}, taint) })
		if taint.Effect == corev1.TaintEffectNoExecute && i >= 0 && q.pod.Spec.Tolerations[i].TolerationSeconds != nil {
			notes = append(notes, fmt.Sprintf("on %s it would be evicted after %d seconds, the tolerationSeconds for %s", first.Name, *q.pod.Spec.Tolerations[i].TolerationSeconds, taint.Key))
		}
	}
	return notes
}

type nodeTaint struct {
	taints.Explanation
	node string
}

func isFault(e taints.Explanation) bool { return e.Fault }

func (c *candidate) find(is func(taints.Explanation) bool) *nodeTaint {
	if i := slices.IndexFunc(c.taints, is); i >= 0 {
		return &nodeTaint{c.taints[i], c.Name}
	}
	return nil
}

// silentlyUnready reports whether the node is not ready, and no taint has followed.
func (c *candidate) silentlyUnready() bool {
	ready := findings.Condition(c.Node, corev1.NodeReady)
	return ready != nil && ready.Status != corev1.ConditionTrue && c.find(func(e taints.Explanation) bool { return e.Class == taints.Fault }) == nil
}

// stuck finds an overdue taint, which costs the cluster a node whether or not this pod needs it.
func (q *inquiry) stuck() *nodeTaint {
	for _, c := range q.candidates {
		if found := c.find(func(e taints.Explanation) bool { return e.Overdue }); found != nil {
			return found
		}
	}
	return nil
}

// neighbourless reports whether the files hold no pod but the subject, so that every node looks empty.
func (q *inquiry) neighbourless() bool {
	return !q.inv.Live && !slices.ContainsFunc(q.candidates, func(c *candidate) bool { return len(q.neighbours(c.Node)) > 0 })
}

// caveats are limits on the verdict.
func (q *inquiry) caveats(r *Report) []string {
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	mixed := slices.ContainsFunc(q.candidates, func(c *candidate) bool { return !c.runs && c.selected })
	add(mixed && q.osAssumed, "the pod does not say which operating system it needs, so it is taken for a "+osName(q.os)+" pod")
	add(len(r.Fits) > 0 && !slices.ContainsFunc(q.candidates, func(c *candidate) bool { return c.fits() && !c.silentlyUnready() }),
		"every node that it fits is not ready, yet has no taint to say so, and the pod may not start there: see `nodevet explain node`")
	add(len(r.Fits) > 0 && q.neighbourless(), "the input has no other pods, so every node is taken to be empty")
	add(len(r.Fits) == 0 && len(r.NotEvaluated) > 0, "even after the fix, "+words.List(r.NotEvaluated)+" may hold it back")
	add(len(r.Fits) == 0 && q.mayPreempt(), "the pod outranks others on a full node, so the scheduler may evict them to make room")
	counted, _, _ := strings.Cut(strings.TrimPrefix(r.SchedulerMessage, "0/"), " ")
	if n, err := strconv.Atoi(counted); err == nil && len(q.candidates) > 0 {
		add(n != len(q.candidates), fmt.Sprintf("the scheduler's message counts %s, not %d, so it is stale or some nodes are missing here", words.Count(n, "node"), len(q.candidates)))
	}
	return notes
}

func (q *inquiry) mayPreempt() bool {
	if policy := q.pod.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return false
	}
	return slices.ContainsFunc(q.candidates, func(c *candidate) bool {
		onlyFull := !slices.ContainsFunc(c.obstacles, func(o obstacle) bool { return o.Kind != Resources && o.Kind != HostPort || o.effort >= effortGrow })
		return onlyFull && slices.ContainsFunc(q.neighbours(c.Node), func(t inventory.Tenant) bool { return t.Priority < q.claims.Priority })
	})
}
