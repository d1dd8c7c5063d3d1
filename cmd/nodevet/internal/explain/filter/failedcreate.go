package filter

import (
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// KindWebhook is an admission webhook that refuses the pod, or does not answer.
const KindWebhook Kind = "webhook"

// failedCreate quotes a controller that cannot make its pods. It alone knows of webhooks and policies.
func failedCreate(c *Cycle) check {
	w := c.Pod.Workload
	if w.Controller == nil || !w.Applied || !c.needsCreating() {
		return nil
	}
	said := c.creationError(w.Kind, w.Controller)
	if said == "" {
		return nil
	}
	r := &notCreated{Cause: Cause{Kind: KindAdmission}, said: said}
	for _, known := range [...]struct {
		kind    Kind
		pattern string
	}{{KindWebhook, `webhook "([^"]+)"`}, {KindPodSecurity, `violates PodSecurity "([^":]+)`}, {KindQuota, quotaRefusal.String()}} {
		if match := regexp.MustCompile(known.pattern).FindStringSubmatch(said); match != nil && r.Key == "" {
			r.Kind, r.Key = known.kind, match[1]
		}
	}
	r.unanswered = strings.Contains(said, "failed calling webhook")
	for _, found := range c.Reasons {
		if found.Why().Kind == r.Kind { // The rule itself has more to say.
			return nil
		}
	}
	c.add(r)
	return nil
}

// ownCreationError is why the controller itself says that it cannot create a pod, if it does.
func (c *Cycle) ownCreationError(kind objects.WorkloadKind, controller *objects.Controller) string {
	for _, condition := range controller.Status.Conditions {
		if condition.Type == "ReplicaFailure" && condition.Status == metav1.ConditionTrue {
			return condition.Message
		}
	}
	if hasItsPods(kind, controller) { // Events outlive the failure.
		return ""
	}
	events, _ := c.Events(objects.EventTarget{Kind: string(kind), Namespace: c.Pod.Namespace, Name: controller.Name}, controller.UID)
	if event := objects.Newest(events, "FailedCreate"); event != nil {
		return event.Message
	}
	return ""
}

func hasItsPods(kind objects.WorkloadKind, controller *objects.Controller) bool {
	status := controller.Status
	return kind == objects.Job && status.Active != nil || kind != objects.DaemonSet && status.Replicas+status.Succeeded >= ptr.Deref(controller.Spec.Replicas, 1)
}

// creationError asks the controller, and then the newest of those that it makes its pods through.
func (c *Cycle) creationError(kind objects.WorkloadKind, controller *objects.Controller) string {
	if said := c.ownCreationError(kind, controller); said != "" || hasItsPods(kind, controller) {
		return said
	}
	child, delegates := map[objects.WorkloadKind]objects.WorkloadKind{objects.Deployment: objects.ReplicaSet, objects.CronJob: objects.Job}[kind]
	if !delegates {
		return ""
	}
	children, _ := c.Controllers(string(child), c.Pod.Namespace)
	var newest *objects.Controller
	for _, other := range children {
		owner := metav1.GetControllerOfNoCopy(other)
		if owner != nil && owner.Kind == string(kind) && owner.Name == controller.Name && (newest == nil || newest.CreationTimestamp.Before(&other.CreationTimestamp)) {
			newest = other
		}
	}
	if newest == nil {
		return ""
	}
	return c.creationError(child, newest)
}

type notCreated struct {
	Cause
	said       string
	unanswered bool
}

func (r *notCreated) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{
		Brief: "the API server refuses its pods", Message: "its controller cannot create a pod, and says: " + objects.Excerpt(r.said),
		Remedies: []kubectl.Step{c.Pod.Target.Edit("create the object that the message says is missing, or correct the field that it names")},
	}
	switch {
	case r.unanswered:
		w.Brief = "the webhook " + r.Key + " does not answer"
		w.Remedies = []kubectl.Step{run(
			fmt.Sprintf("get the service behind the webhook %s running and reachable; if its add-on was uninstalled, remove the configuration that was left behind", r.Key),
			kubectl.Command("", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"))}
	case r.Kind == KindWebhook:
		w.Brief = "the webhook " + r.Key + " refuses its pods"
		w.Remedies = []kubectl.Step{c.Pod.Target.Edit("meet the rule that the webhook " + r.Key + " names, or ask its owner for an exception")}
	case r.Kind == KindPodSecurity:
		w.Brief, w.Remedies = "Pod Security refuses its pods", c.securityRemedies()
	case r.Kind == KindQuota:
		w.Brief = "the ResourceQuota " + r.Key + " refuses its pods"
		w.Remedies = []kubectl.Step{run("bring the pod within the quota, or have the quota raised; the controller then tries again by itself",
			kubectl.Command(c.Pod.Namespace, "describe", "resourcequota/"+r.Key))}
	}
	return w
}
