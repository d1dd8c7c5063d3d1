package filter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// origin explains a request that is a sum, that the pod's author did not write, or that they did not mean.
func (r *shortage) origin(p *Pod) string {
	const core, unlikelyCores = 1000, 50
	if p.Spec.Resources != nil {
		return ""
	}
	parts := p.shares(r.Name)
	if len(parts) == 1 {
		parts = nil
	}
	if p.limitRange != "" && !statesRequest(p.Workload.Pod, r.Name) {
		parts = append(parts, "the LimitRange "+p.limitRange+" sets this for a container that has no request")
	} else if slices.ContainsFunc(strings.Split(p.Annotations["kubernetes.io/limit-ranger"], ";"), func(set string) bool {
		return strings.Contains(set, string(r.Name)) && strings.Contains(set, " request for ")
	}) {
		parts = append(parts, "a LimitRange of namespace "+p.Namespace+" set this for a container that had no request")
	}
	if cores := r.Amount / core; r.Name == corev1.ResourceCPU && r.Amount%core == 0 && cores >= unlikelyCores && r.Amount > 2*r.allocatable && cores <= r.allocatable {
		parts = append(parts, fmt.Sprintf("whole cores; was %dm meant?", cores))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + words.Clip(strings.Join(parts, "; "), maxText/4) + ")"
}

func statesRequest(pod *corev1.Pod, name corev1.ResourceName) bool {
	return !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		_, stated := withDefaults(c.Resources.Requests, c.Resources.Limits)[name]
		return !stated
	})
}

// shares lists what each part of the pod asks of a resource.
func (p *Pod) shares(name corev1.ResourceName) (parts []string) {
	add := func(list corev1.ResourceList, format, who string) {
		if n := objects.Amount(name, list[name]); n > 0 {
			parts = append(parts, fmt.Sprintf(format, amount(name, n), who))
		}
	}
	for _, c := range p.Spec.Containers {
		add(c.Resources.Requests, "%s for container %s", c.Name)
	}
	if len(parts) == 0 {
		parts = []string{"none for its containers"}
	}
	for _, c := range p.Spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c.Resources.Requests, "%s for sidecar %s", c.Name)
		} else {
			add(c.Resources.Requests, "%s for init container %s, which runs before the others", c.Name)
		}
	}
	if class := p.Spec.RuntimeClassName; class != nil {
		add(p.Spec.Overhead, "%s for the overhead of RuntimeClass %s", *class)
	} else {
		add(p.Spec.Overhead, "%s for %s", "overhead")
	}
	return parts
}
