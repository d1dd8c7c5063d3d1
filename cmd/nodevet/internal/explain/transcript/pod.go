package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// pod is all that the text says of one pod.
type pod struct {
	// Either is empty if the text does not show it.
	namespace, name string
	described       *description
	row             *podRow
	events          []*event
	// node and requests are from a node's list of pods.
	node     string
	requests corev1.ResourceList
	// logs are by container.
	logs map[string]string
}

// pod finds or adds a pod. One that shows no namespace is taken for its namesake.
func (t *Transcript) pod(namespace, name string) *pod {
	for _, p := range t.byName[name] {
		if p.namespace == "" || namespace == "" || p.namespace == namespace {
			p.namespace = cmp.Or(p.namespace, namespace)
			return p
		}
	}
	if t.byName == nil {
		t.byName = map[string][]*pod{}
	}
	p := &pod{namespace: namespace, name: name}
	t.pods, t.byName[name] = append(t.pods, p), append(t.byName[name], p)
	return p
}

func (t *Transcript) addPodBlock(b block) {
	if command := t.command; b.name == "" && command.verb == "describe" && command.kind != "" && command.kind != "Pod" && b.kind() == "" {
		for _, e := range b.events {
			e.kind, e.namespace, e.name = command.kind, command.namespace, command.name
			t.fileEvent(e)
		}
		return
	}
	var described *description
	namespace, name := podNamedBy(b.events)
	if b.kind() == "Pod" {
		described, t.found = t.describePod(b), t.found+1
		namespace = cmp.Or(described.Namespace, namespace)
	}
	p := t.pod(cmp.Or(namespace, t.command.namespace), cmp.Or(b.name, name, t.command.nameOf("Pod")))
	if p.events = append(p.events, b.events...); described != nil && (p.described == nil || described.whole || !p.described.hasStates()) {
		p.described = described
	}
}

// AddStatus takes a pod's status without its pod, and reports whether it shows anything.
func (t *Transcript) AddStatus(status *corev1.PodStatus) bool {
	d := &description{Pod: corev1.Pod{Status: *status}, terminating: unknownAge}
	if !d.hasStates() && status.Phase != corev1.PodFailed {
		return false
	}
	t.pod(t.command.namespace, t.command.nameOf("Pod")).described = d
	t.found++
	return true
}

func (t *Transcript) addLog(lines []string) {
	const most = 40
	if name := t.command.nameOf("Pod"); name != "" && len(lines) > 0 {
		p := t.pod(t.command.namespace, name)
		if p.logs == nil {
			p.logs = map[string]string{}
		}
		p.logs[t.command.container] = strings.Join(lines[max(0, len(lines)-most):], "\n")
	}
}

func (d *description) hasStates() bool {
	return slices.ContainsFunc(slices.Concat(d.Status.InitContainerStatuses, d.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.State != corev1.ContainerState{} || c.LastTerminationState.Terminated != nil
	})
}

// savedAt is the earliest that the text can have been saved: the pod's start, and then the age of its oldest Event since.
func (p *pod) savedAt() (at time.Time) {
	if p.described == nil || p.described.Status.StartTime == nil {
		return at
	}
	var oldest time.Duration
	for _, e := range p.events {
		if e.reason != "FailedScheduling" && !strings.Contains(e.reason, "ScaleUp") {
			oldest = max(oldest, e.span)
		}
	}
	return p.described.Status.StartTime.Add(oldest)
}

// replicaName has the hash of a Deployment's template, which Kubernetes writes without vowels.
var replicaName = regexp.MustCompile(`^(.+-([bcdfghjklmnpqrstvwxz2456789]{8,10}))-[a-z0-9]{5}$`)

// object makes a pod of the best source of each fact. It is nil for one that the Events show to be gone.
func (p *pod) object(now time.Time, youngest time.Duration) (object *corev1.Pod, detail objects.Detail) {
	object, detail = &corev1.Pod{}, objects.StatusOnly
	d := cmp.Or(p.described, &description{terminating: unknownAge})
	if d.DeepCopyInto(object); d.whole {
		detail = objects.Described
	}
	object.Namespace, object.Name, object.Spec.NodeName = p.namespace, p.name, cmp.Or(object.Spec.NodeName, p.node)
	if d.terminating != unknownAge {
		if object.DeletionTimestamp = new(metav1.NewTime(now.Add(-d.terminating))); d.undated {
			object.DeletionGracePeriodSeconds = nil // As in a table, nothing shows whether it has run out.
		}
	}
	if p.row != nil {
		if object.Spec.NodeName = cmp.Or(object.Spec.NodeName, p.row.node); p.row.age != unknownAge {
			object.CreationTimestamp = metav1.NewTime(now.Add(-p.row.age))
		}
	}
	if !p.setStatus(object, d, replay(p.events, youngest), now) {
		return nil, detail
	}
	if len(object.Spec.Containers) == 0 {
		object.Spec.Containers = []corev1.Container{{}}
	}
	if !d.whole && p.requests != nil {
		object.Spec.Containers, object.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: p.requests}}}, nil
	}
	if match := replicaName.FindStringSubmatch(p.name); match != nil && !d.whole && strings.Trim(match[2], "0123456789") != "" {
		setOwner(object, string(objects.ReplicaSet), match[1])
		metav1.SetMetaDataLabel(&object.ObjectMeta, "pod-template-hash", match[2])
	}
	return object, detail
}

func (p *pod) setStatus(object *corev1.Pod, d *description, history *history, now time.Time) (exists bool) {
	object.Spec.NodeName = cmp.Or(object.Spec.NodeName, history.node)
	switch {
	case d.hasStates(), d.Status.Phase == corev1.PodFailed:
		object.Spec.NodeName, object.Status.Phase = cmp.Or(object.Spec.NodeName, objects.UnnamedNode), cmp.Or(object.Status.Phase, corev1.PodRunning)
		fillCutStates(object)
	case d.whole:
	case p.row != nil:
		p.row.apply(object, now)
	case len(p.events) > 0:
		if history.gone {
			return false
		}
		history.apply(object, now)
	}
	if history.addDetail(object); object.Spec.NodeName == "" && history.refusal != "" {
		object.Status.ContainerStatuses, object.Status.InitContainerStatuses = nil, nil
		setCondition(object, corev1.PodScheduled, corev1.ConditionFalse)
		objects.Condition(object, corev1.PodScheduled).Message = history.refusal
	}
	return true
}

// fillCutStates is for a paste that starts at a container's last state.
func fillCutStates(p *corev1.Pod) {
	for i := range p.Status.ContainerStatuses {
		if c := &p.Status.ContainerStatuses[i]; c.State == (corev1.ContainerState{}) {
			c.State = c.LastTerminationState
		} else if c.State.Running != nil && !c.Ready && len(p.Status.Conditions) == 0 && c.RestartCount > 0 {
			setCondition(p, corev1.PodReady, corev1.ConditionFalse)
		}
	}
}
