package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/cmd/nodevet/internal/explain/stuck"
)

// decide answers for a pod of the workload that does not run, if it has one, and otherwise for one more.
func decide(cluster *filter.Cluster, workload *objects.Workload, named bool) *plan.Plan {
	if workload.Kind == objects.Pod && workload.Applied && workload.Pod.Spec.NodeName != "" && !named {
		return plan.Make(cluster.Prepare(workload)) // Among many pods, nobody asks where else each would fit.
	}
	own := plan.Make(cluster.Run(workload))
	if workload.Kind == objects.Pod || !workload.Applied || own.Outcome == plan.PerNode && len(own.Missed()) > 0 {
		return own
	}
	if workload.Kind == objects.CronJob && own.Verdict == plan.Blocked { // Its next Job matters more than its last.
		return own
	}
	switch replica := worstReplica(cluster, workload); {
	case replica == nil:
	// Starting is a workload's everyday life, and matters less than pods that cannot be created, or that fit only another
	// operating system.
	case replica.Verdict == plan.Starting && (!own.Passes() || own.Outcome != plan.SomeNode && own.Outcome != plan.PerNode && len(own.Passing) > 0):
	case replica.Outcome == plan.Bound:
		return plan.Make(cluster.Run(replica.Pod.Workload))
	default:
		return replica
	}
	if reason := stuck.FailedJob(own.Cycle); reason != nil && own.Passes() {
		own.Reasons, own.Verdict = []filter.Reason{reason}, plan.Blocked
	}
	return own
}

// worstReplica returns nil if all the workload's pods run, are on their way out, or have been made up for.
func worstReplica(cluster *filter.Cluster, workload *objects.Workload) (worst *plan.Plan) {
	const mostTried = 50
	madeUpFor := stuck.MadeUpFor(cluster, workload)
	replicas := slices.DeleteFunc(cluster.Replicas(workload), func(w *objects.Workload) bool {
		return w.Pod.Status.Phase == corev1.PodFailed && w.Pod.DeletionTimestamp == nil && madeUpFor(w.Pod)
	})
	if i := slices.IndexFunc(replicas, func(w *objects.Workload) bool { return w.Pod.Spec.NodeName == "" && w.Pod.DeletionTimestamp == nil }); i >= 0 {
		return plan.Make(cluster.Run(replicas[i]))
	}
	for _, replica := range replicas[:min(len(replicas), mostTried)] {
		p := plan.Make(cluster.Prepare(replica))
		if p.Verdict == plan.Stuck {
			return p
		}
		if severity(p.Verdict) >= severity(plan.Starting) && (worst == nil || severity(p.Verdict) > severity(worst.Verdict)) {
			worst = p
		}
	}
	return worst
}
