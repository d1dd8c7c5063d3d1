package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// obstacles finds what makes kubectl refuse, or wait for ever, before any pod has moved.
func (r *rehearsal) obstacles() {
	if unowned := r.where(func(p *pod) bool { return p.unowned }); len(unowned) > 0 {
		r.block("NoController", unowned, "add --force if they may be lost; otherwise create them on another node first",
			"kubectl refuses to evict %s, which no controller would make again", words.Few(ids(unowned)))
	}
	r.undeletable()
	r.findBudgets()
}

func (r *rehearsal) block(reason string, pods []*pod, remedy, format string, args ...any) {
	r.add(Finding{Status: health.Fail, Reason: reason, Blocks: true, Message: fmt.Sprintf(format, args...), Remedy: remedy}, pods...)
}

func (r *rehearsal) undeletable() {
	const overdue = time.Minute
	for _, node := range r.nodes {
		here := r.where(func(p *pod) bool { return p.Spec.NodeName == node.Name })
		if ready := findings.Condition(node, corev1.NodeReady); len(here) > 0 && ready != nil && ready.Status == corev1.ConditionUnknown {
			r.block("NodeUnreachable", here, "bring the kubelet back or, once the machine is surely off, delete its Node",
				"the kubelet of %s does not report, and only it can confirm that an evicted pod has ended", node.Name)
			continue
		}
		for _, p := range here {
			if !p.terminating() || r.now.Sub(p.DeletionTimestamp.Time) < overdue {
				continue
			}
			message := fmt.Sprintf("%s should have ended %s ago", p.id(), words.Span(r.now.Sub(p.DeletionTimestamp.Time)))
			if len(p.Finalizers) > 0 {
				message += ", and still has the finalizer " + words.Few(p.Finalizers)
			}
			r.block("PodNotEnding", []*pod{p}, fmt.Sprintf("see why with `nodevet explain pod -n %s %s`", words.Shell(p.Namespace), words.Shell(p.Name)), "%s", message)
		}
	}
}
