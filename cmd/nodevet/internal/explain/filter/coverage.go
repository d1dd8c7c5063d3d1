package filter

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// inputCoverage records what files show themselves to lack.
func inputCoverage(c *Cycle) check {
	if c.Pod.Workload.Detail == objects.Described {
		c.skip(Gap{Rule: "the pod's affinities and spread, which `kubectl describe` leaves out", Kinds: []*objects.Kind{objects.Lookup("pods")}})
	}
	namespace := c.OnlyNamespace()
	if namespace == "" || len(c.Pod.Usage.Requests) == 0 {
		return nil
	}
	gap := Gap{Rule: "the room taken by pods in other namespaces than " + namespace, Kinds: []*objects.Kind{objects.Lookup("pods")}}
	if refused := c.refusedDespiteRoom(); refused != nil {
		if refused.ID != c.Pod.Usage.ID {
			gap.Rule += " (the scheduler found too little for " + refused.ID + ")"
		}
		c.skip(gap)
	} else if !c.Whole() && !c.LacksPods() && namespace != metav1.NamespaceSystem && namespace != metav1.NamespaceDefault {
		c.skip(gap) // Someone gave -n.
	}
	return nil
}

// refusedDespiteRoom finds a pod for which the scheduler counts more full nodes than the known pods account for.
func (c *Cycle) refusedDespiteRoom() *objects.RefusedPod {
	for _, pod := range c.RefusedPods() {
		refusal := ParseRefusal(pod.Message, c.Now)
		for _, count := range refusal.Counts {
			request := objects.Request{Name: corev1.ResourceName(count.Key), Amount: pod.Requested(corev1.ResourceName(count.Key))}
			full := c.Where(func(n *Candidate) bool {
				return newShortage(request, objects.Amount(request.Name, n.Status.Allocatable[request.Name]), n.Pods) != nil
			})
			if request.Amount > 0 && count.Nodes > len(full) && refusal.Nodes <= len(c.Nodes) {
				return &pod
			}
		}
	}
	return nil
}

var quotaRefusal = regexp.MustCompile(`(?:exceeded|failed) quota: ([^,:]+)`)

// noticeQuota looks for signs of a quota in files that have none.
func (c *Cycle) noticeQuota() {
	for _, kind := range []objects.WorkloadKind{objects.Deployment, objects.ReplicaSet, objects.StatefulSet, objects.DaemonSet, objects.Job} {
		controllers, _ := c.Controllers(string(kind), c.Pod.Namespace)
		for _, controller := range controllers {
			if match := quotaRefusal.FindStringSubmatch(c.ownCreationError(kind, controller)); match != nil && controller.Name != c.Pod.Workload.Name {
				c.skip(unread[corev1.ResourceQuota](fmt.Sprintf("the ResourceQuota %s, which has refused a pod of %s %s", match[1], kind, controller.Name)))
				return
			}
		}
	}
}
