// Package kubectl writes the commands and manifest snippets of a fix. It runs nothing.
package kubectl

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// Step is one thing to do. YAML is for the manifest, and Commands do the same to the cluster.
type Step struct {
	Text     string   `json:"text"`
	YAML     string   `json:"yaml,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// Command quotes a kubectl command for a POSIX shell. The namespace is empty for an object of the whole cluster.
func Command(namespace string, args ...string) string {
	line := []string{"kubectl"}
	if namespace != "" {
		line = append(line, "-n", words.Shell(namespace))
	}
	for _, arg := range args {
		line = append(line, words.Shell(arg))
	}
	return strings.Join(line, " ")
}

// Explain is nodevet's own command for a pod or a workload.
func Explain(namespace, name string) string {
	return "nodevet explain pod -n " + words.Shell(namespace) + " " + words.Shell(name)
}

// Target is the object that a change to a pod must be made in for it to last.
type Target struct {
	objects.Ref
	// Pod is the name of the pod that was asked about, if it is in the cluster.
	Pod string

	applied bool
	// editable is true if the target has a pod template that may be patched.
	editable bool
	// listed is true if the target's template has tolerations to append to, and podListed if the pod has.
	listed, podListed bool
}

// TargetOf finds a workload's target. added reports whether a pod got a toleration without its template asking.
func TargetOf(workload *objects.Workload, namespace string, added func(corev1.Toleration) bool) Target {
	t := Target{Ref: objects.Ref{Kind: workload.Kind, Namespace: namespace, Name: workload.Name}, applied: workload.Applied}
	own := workload.Pod.Spec.Tolerations
	t.listed, t.podListed = len(own) > 0, len(own) > 0
	if workload.Kind == objects.Pod && workload.Applied {
		t.Pod = workload.Name
		if owner := objects.OwnerOf(workload.Pod); owner.Kind != "" {
			t.Kind, t.Name = objects.WorkloadKind(owner.Kind), owner.Name
			t.listed = slices.ContainsFunc(own, func(mine corev1.Toleration) bool { return !added(mine) })
			if !strings.HasPrefix(owner.APIVersion, "apps/") {
				return t
			}
		}
	}
	t.editable = t.applied && t.Kind != objects.Pod && t.Kind != objects.Job
	return t
}

// specPath is where the target keeps its pod spec.
func (t Target) specPath() string {
	switch t.Kind {
	case objects.Pod:
		return "/spec"
	case objects.CronJob:
		return "/spec/jobTemplate/spec/template/spec"
	default:
		return "/spec/template/spec"
	}
}

// Place says where a change goes.
func (t Target) Place() string {
	if t.Kind == objects.Pod {
		return "in the pod's spec"
	}
	return fmt.Sprintf("in the pod template of %s %s", t.Kind, t.Name)
}

// andRestart follows a change to a template with whatever else gets a waiting pod replaced.
func (t Target) andRestart(command string) []string {
	if t.Pod != "" && (t.Kind == objects.StatefulSet || t.Kind == objects.ReplicaSet) {
		return []string{command, Command(t.Namespace, "delete", "pod", t.Pod)}
	}
	return []string{command}
}

// Recreate follows a change that only a new pod picks up. It deletes the pod only if its owner will make another.
func (t Target) Recreate(text, command string) Step {
	step := Step{Text: text, Commands: []string{command}}
	if t.Pod != "" {
		step.Text += ", and have the pod created again"
		if t.editable {
			step.Commands = append(step.Commands, Command(t.Namespace, "delete", "pod", t.Pod))
		}
	}
	return step
}
