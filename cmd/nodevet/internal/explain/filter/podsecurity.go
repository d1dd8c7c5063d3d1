package filter

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

func (c *Cycle) checkPodSecurity() {
	namespace, presence := objects.Get[corev1.Namespace](c.Store, "", c.Pod.Namespace)
	if presence == objects.Unknown && c.Live {
		c.skip(unread[corev1.Namespace](creation))
	}
	if namespace == nil || namespace.Labels[security.EnforceLevelLabel] == "" {
		return
	}
	// OpenShift fills in a pod's security context first. And a workload's own pod shows that it is let through.
	if namespace.Annotations["openshift.io/sa.scc.uid-range"] != "" || c.Pod.Workload.Applied && c.findPod(c.Pod.IsSibling) != nil {
		return
	}
	open := security.LevelVersion{Level: security.LevelPrivileged, Version: security.LatestVersion()}
	levels, _ := security.PolicyToEvaluate(namespace.Labels, security.Policy{Enforce: open, Audit: open, Warn: open}) // A bad label is enforced as restricted.
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		c.skip(Gap{Rule: "Pod Security"})
		return
	}
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(levels.Enforce, &c.Pod.ObjectMeta, &c.Pod.Spec)); !result.Allowed {
		c.add(&insecure{Cause{Kind: KindPodSecurity, Key: string(levels.Enforce.Level)}, result})
	}
}

type insecure struct {
	Cause
	result policy.AggregateCheckResult
}

func (r *insecure) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    "Pod Security refuses the pod",
		Message:  fmt.Sprintf("namespace %s enforces the Pod Security level %s, which forbids: %s", c.Pod.Namespace, r.Key, r.result.ForbiddenDetail()),
		Remedies: c.securityRemedies(),
	}
}

func (c *Cycle) securityRemedies() []kubectl.Step {
	return append([]kubectl.Step{c.Pod.Target.Edit("set or drop the fields that Pod Security names")},
		advise("if the pod needs those privileges, run it in a namespace of its own, with a looser %s label", security.EnforceLevelLabel)...)
}
