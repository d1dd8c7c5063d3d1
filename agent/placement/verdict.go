package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/inventory"
	"nodevet/agent/taints"
	"nodevet/probes/words"
)

// conclude writes the summary, the fixes and the notes.
func (q *inquiry) conclude(r *Report) {
	ranked := q.ranked()
	switch {
	case r.BoundTo != "":
		q.concludeBound(r)
		return
	case len(q.candidates) == 0:
		q.concludeNodeless(r)
	case len(ranked) == 0:
		q.concludeNoOS(r)
	case q.Kind == inventory.DaemonSet && ranked[0].selected:
		q.concludeDaemonSet(r)
	case ranked[0].fits():
		q.concludeFits(r)
	default:
		r.Summary = q.verdict(r) + ": " + q.cause(ranked[0])
		r.Fixes = q.fixes(ranked)
		r.Notes = q.deadEnds(ranked[0])
		q.addRollout(r, ranked)
	}
	q.addGates(r)
	r.Notes = append(r.Notes, q.caveats(r)...)
}

func only(text string, commands ...string) []Fix {
	return []Fix{{Steps: []Step{{Text: text, Commands: commands}}}}
}

func (q *inquiry) concludeBound(r *Report) {
	r.Summary = fmt.Sprintf("%s is already bound to %s, so scheduling is done; its phase is %s", q.title(), r.BoundTo, cmp.Or(string(q.pod.Status.Phase), "Pending"))
	if said := strings.Trim(q.pod.Status.Reason+": "+q.pod.Status.Message, ":. "); said != "" {
		r.Summary += " (" + said + ")"
	}
	r.Fixes = only("if it is not working, read its events", "kubectl -n "+words.Shell(q.pod.Namespace)+" describe pod "+words.Shell(q.pod.Name))
	home := q.where(func(c *candidate) bool { return c.Name == r.BoundTo })
	if len(home) == 0 && len(q.candidates) > 0 {
		r.Notes = append(r.Notes, "there is no node named "+r.BoundTo+" here")
	}
	for _, c := range home {
		if !c.runs && !q.osAssumed {
			r.Notes = append(r.Notes, fmt.Sprintf("its node runs %s, and this is a %s pod: give it the node selector kubernetes.io/os=%s", osName(osOf(c.Node)), osName(q.os), q.os))
		}
		if fault := c.find(isFault); fault != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("its node has the taint %s: %s. Next: %s", fault.Key, fault.Cause, fault.Remedy))
		}
	}
}

func (q *inquiry) concludeNodeless(r *Report) {
	if len(r.Unread) > 0 {
		r.Summary = q.title() + " cannot be judged, because the nodes could not be read"
		r.Fixes = only("ask for the right to list nodes, or for the output of `kubectl get nodes,pods -A -o json` to give to -f")
		return
	}
	r.Summary, r.Fixes = q.title()+" fits no node: the cluster has none", only("join a node")
}

func (q *inquiry) concludeNoOS(r *Report) {
	os := osName(q.os)
	r.Summary = fmt.Sprintf("%s: it needs a %s node, and no %s node has joined the cluster", q.verdict(r), os, os)
	r.Fixes = only(fmt.Sprintf("join a %s worker; if one should be there already, run `nodevet preflight` on it to see why it has not joined", os))
	r.Notes = q.deadEnds(nil)
}

func (q *inquiry) concludeFits(r *Report) {
	r.Summary = fmt.Sprintf("%s fits %s", q.title(), q.share(r.Fits))
	if len(r.NotEvaluated) > 0 {
		r.Summary += " as far as nodevet can tell, but " + words.List(r.NotEvaluated) + " may still hold it back"
	}
	advice := "leave the pod as it is"
	switch unwell := q.unwellFit(); {
	case unwell != nil:
		r.Summary += fmt.Sprintf(", but only by tolerating a fault, so it may not run there: %s has the taint %s", unwell.node, unwell.Key)
		advice = unwell.Remedy
	case len(r.NotEvaluated) > 0 && q.target.pending != "":
		advice = "if it stays Pending, look into " + words.List(r.NotEvaluated) + "; the scheduler's message in `kubectl describe pod` says which"
	case r.SchedulerMessage != "" && q.neighbourless():
		advice = "run this again with the cluster's other pods, as in `kubectl get nodes,pods -A -o json`, if the scheduler's message is about resources or ports; otherwise it is stale"
	case r.SchedulerMessage != "":
		r.Summary += ", so the scheduler's message is stale"
		advice += "; the scheduler tries again within 5 minutes, and if the pod stays Pending, check that kube-scheduler is running"
	case q.target.pending != "":
		advice += "; the scheduler has not tried it yet, and if it stays Pending, check that kube-scheduler is running"
	}
	steps := q.steps(nil)
	if len(steps) == 0 {
		steps = []Step{{Text: advice}}
	}
	if stuck := q.stuck(); stuck != nil {
		steps = append(steps, Step{Text: fmt.Sprintf("apart from that, %s has had the taint %s for too long: %s", stuck.node, stuck.Key, stuck.Remedy)})
	}
	r.Fixes = []Fix{{Steps: steps}}
	r.Notes = q.evictions()
}

// share spells a list of nodes as a part of the cluster.
func (q *inquiry) share(nodes []string) string {
	if len(q.candidates) == 1 && len(nodes) == 1 {
		return "the only node (" + nodes[0] + ")"
	}
	return fmt.Sprintf("%d of %d nodes (%s)", len(nodes), len(q.candidates), words.Few(nodes))
}

func (q *inquiry) verdict(r *Report) string {
	switch {
	case len(r.Fits) > 0:
		return fmt.Sprintf("%s fits only nodes that do not run %s (%s)", q.title(), osName(q.os), words.Few(r.Fits))
	case len(q.candidates) == 1:
		return q.title() + " does not fit the only node"
	case len(q.candidates) == 2:
		return q.title() + " fits neither node"
	}
	return fmt.Sprintf("%s fits none of the %d nodes", q.title(), len(q.candidates))
}

// cause says what stands between the pod and the node that it comes closest to.
func (q *inquiry) cause(best *candidate) string {
	obstacles := slices.Clone(best.obstacles)
	slices.SortStableFunc(obstacles, func(a, b obstacle) int { return cmp.Compare(b.effort, a.effort) })
	slices.SortStableFunc(obstacles, func(a, b obstacle) int { return cmp.Compare(a.rank(), b.rank()) })
	first, lead := obstacles[0], ""
	switch shared := func(c *candidate) bool { return c.runs && c.selected && !c.has(first) }; {
	case !best.selected:
		lead = "no node matches " + first.noun() + "; "
	case q.workerless(best) && !best.meantForRole() && len(q.candidates) > 1:
		lead = "the cluster has no worker; "
	case first.Kind == Resources && len(q.candidates) > 1 && !slices.ContainsFunc(q.candidates, shared):
		lead = "none that it may use has enough " + resourceNoun(corev1.ResourceName(first.Key)) + " to spare; "
	}
	text := lead + q.introduce(best) + " " + first.predicate
	if len(obstacles) > 1 {
		var nouns []string
		for _, o := range obstacles[1:] {
			nouns = append(nouns, o.noun())
		}
		text += "; it is also stopped there by " + words.Few(slices.Compact(nouns))
	}
	return text
}

// rank puts the pod's own choice of nodes before all else, and then a node that is unwell or not set up.
func (o obstacle) rank() int {
	if o.Kind == NodeSelector || o.Kind == NodeAffinity || o.Kind == NodeName {
		return 0
	}
	if o.Class == taints.Fault || o.Class == taints.Startup {
		return 1
	}
	return 2
}

func (c *candidate) has(wanted obstacle) bool {
	return slices.ContainsFunc(c.obstacles, func(o obstacle) bool { return o.Kind == wanted.Kind && o.Key == wanted.Key })
}

// introduce names a node and says why it is the one that matters.
func (q *inquiry) introduce(best *candidate) string {
	sole := func(is func(*candidate) bool) bool { return is(best) && len(q.where(is)) == 1 }
	shape := best.shape()
	alike := len(q.where(func(c *candidate) bool { return c.shape() == shape })) - 1
	switch {
	case len(q.candidates) == 1:
		return best.Name
	case sole(func(c *candidate) bool { return c.runs }):
		return fmt.Sprintf("%s, the only %s node,", best.Name, osName(q.os))
	case sole(func(c *candidate) bool { return c.selected }):
		return best.Name + ", the only node that the pod selects,"
	case sole((*candidate).isWorker):
		return best.Name + ", the only worker,"
	case alike == 0 || best.obstacles[0].Kind != Taint:
		return "the closest, " + best.Name + ","
	case alike == len(q.candidates)-1:
		return best.Name + ", like every other node,"
	}
	return fmt.Sprintf("%s, like %s,", best.Name, words.Count(alike, "other node"))
}

func (q *inquiry) addGates(r *Report) {
	if len(r.SchedulingGates) == 0 {
		return
	}
	rest := strings.TrimPrefix(r.Summary, q.title())
	r.Summary = fmt.Sprintf("%s is held by the scheduling gate %s, so the scheduler has not tried it; once released, it%s", q.title(), words.Few(r.SchedulingGates), rest)
	wait := Step{Text: "find out what the controller that set the gate is waiting for; it removes the gate itself"}
	if len(r.Fits) > 0 {
		r.Fixes = []Fix{{}}
	}
	for i := range r.Fixes {
		r.Fixes[i].Steps = append(r.Fixes[i].Steps, wait)
	}
}
