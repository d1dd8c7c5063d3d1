package placement

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodevet/agent/inventory"
	"nodevet/probes/words"
)

// target is the object that a change must be made in for it to last.
type target struct {
	inventory.Ref
	applied bool
	// editable is true if the target has a pod template that may be patched.
	editable bool
	// pending is the name of the subject, if it is a pod in the cluster.
	pending string
	// listed is true if the target's template has tolerations to append to, and podListed if the pod has.
	listed, podListed bool
}

func targetOf(workload *inventory.Workload, pod *corev1.Pod) target {
	t := target{Ref: inventory.Ref{Kind: workload.Kind, Namespace: pod.Namespace, Name: pod.Name}, applied: workload.Applied}
	own := workload.Pod.Spec.Tolerations
	t.listed, t.podListed = len(own) > 0, len(own) > 0
	if workload.Kind == inventory.Pod && workload.Applied {
		t.pending = pod.Name
		if owner := metav1.GetControllerOf(pod); owner != nil {
			t.Kind, t.Name = inventory.Kind(owner.Kind), owner.Name
			if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"]); ok && t.Kind == inventory.ReplicaSet {
				t.Kind, t.Name = inventory.Deployment, name
			}
			automatic := automaticTolerations(t.Kind, pod.Spec.HostNetwork)
			t.listed = slices.ContainsFunc(own, func(mine corev1.Toleration) bool { return !isAutomatic(mine, automatic) })
			if !strings.HasPrefix(owner.APIVersion, "apps/") {
				return t
			}
		}
	}
	t.editable = t.applied && t.Kind != inventory.Pod && t.Kind != inventory.Job
	return t
}

// isAutomatic errs towards false: appending to a list that is not there fails, where replacing one would lose entries.
func isAutomatic(t corev1.Toleration, automatic []corev1.Toleration) bool {
	const defaultSeconds = 300
	return slices.ContainsFunc(automatic, func(a corev1.Toleration) bool { return a.MatchToleration(&t) }) &&
		(t.TolerationSeconds == nil || *t.TolerationSeconds == defaultSeconds)
}

func (t target) kubectl() string { return "kubectl -n " + words.Shell(t.Namespace) }

// specPath is where the target keeps its pod spec.
func (t target) specPath() string {
	switch t.Kind {
	case inventory.Pod:
		return "/spec"
	case inventory.CronJob:
		return "/spec/jobTemplate/spec/template/spec"
	default:
		return "/spec/template/spec"
	}
}

// place says where a snippet goes.
func (t target) place() string {
	if t.Kind == inventory.Pod {
		return "in the pod's spec"
	}
	return fmt.Sprintf("in the pod template of %s %s", t.Kind, t.Name)
}

// andRestart follows a change to a template with whatever else gets a waiting pod replaced.
func (t target) andRestart(command string) []string {
	if t.pending != "" && (t.Kind == inventory.StatefulSet || t.Kind == inventory.ReplicaSet) {
		return []string{command, t.kubectl() + " delete pod " + words.Shell(t.pending)}
	}
	return []string{command}
}

func (t target) tolerate(text string, tolerations []corev1.Toleration) Step {
	step := Step{Text: text + ". Put this " + t.place(), YAML: snippet("tolerations", tolerations)}
	switch {
	case t.editable:
		step.Text += ", or run the command"
		step.Commands = t.andRestart(t.patch(t.String(), "json", appendPatch(t.specPath(), t.listed, tolerations)))
		if t.Kind == inventory.StatefulSet && t.pending == "" {
			step.Text += ", then delete any of its pods that is Pending"
		}
	case t.pending != "": // Adding tolerations is one of the few changes that a pod accepts.
		step.Text += "; the command adds it to the waiting pod"
		step.Commands = []string{t.patch("pod/"+t.pending, "json", appendPatch("/spec", t.podListed, tolerations))}
	case t.applied:
		step.Text += ", and create it again"
	}
	return step
}

// reselect sets one key of the node selector, in place of another if stale is not empty.
func (t target) reselect(text, stale, key, value string) Step {
	step := Step{Text: text + ". Put this " + t.place(), YAML: snippet("nodeSelector", map[string]string{key: value})}
	if !t.editable {
		if t.applied {
			step.Text += ", and create it again"
		}
		return step
	}
	selector := map[string]*string{stale: nil}
	delete(selector, "")
	selector[key] = &value
	patch := encode(map[string]map[string]*string{"nodeSelector": selector})
	for _, field := range slices.Backward(strings.Split(t.specPath(), "/")[1:]) {
		patch = fmt.Sprintf("{%q:%s}", field, patch)
	}
	step.Text += ", or run the command"
	step.Commands = t.andRestart(t.patch(t.String(), "merge", patch))
	return step
}

func (t target) patch(object, kind, patch string) string {
	return fmt.Sprintf("%s patch %s --type=%s -p %s", t.kubectl(), words.Shell(object), kind, words.Shell(patch))
}

// appendPatch is a JSON patch, because every other kind replaces the whole list.
func appendPatch(spec string, listed bool, tolerations []corev1.Toleration) string {
	if !listed {
		return fmt.Sprintf(`[{"op":"add","path":"%s/tolerations","value":%s}]`, spec, encode(tolerations))
	}
	var operations []string
	for _, toleration := range tolerations {
		operations = append(operations, fmt.Sprintf(`{"op":"add","path":"%s/tolerations/-","value":%s}`, spec, encode(toleration)))
	}
	return "[" + strings.Join(operations, ",") + "]"
}

// encode and snippet take plain strings and structs of them, which always marshal.
func encode[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func snippet[T any](field string, value T) string {
	data, _ := yaml.Marshal(map[string]T{field: value})
	return string(data)
}
