package kubectl

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Operation is one part of a JSON patch.
type Operation struct {
	Op    string          `json:"op"`
	From  string          `json:"from,omitempty"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Add sets a field, or inserts into a list.
func Add[T any](path string, value T) Operation {
	return Operation{Op: "add", Path: path, Value: json.RawMessage(encode(value))}
}

// Remove drops a field.
func Remove(path string) Operation { return Operation{Op: "remove", Path: path} }

// Move takes a field elsewhere.
func Move(from, path string) Operation { return Operation{Op: "move", From: from, Path: path} }

// Escape makes a map's key into a part of a path.
func Escape(key string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }

// Patch is the command that applies a JSON patch to an object, given as KIND/NAME.
func Patch(namespace, object string, operations ...Operation) string {
	return Command(namespace, "patch", object, "--type=json", "-p", encode(operations))
}

// Merge is the command that sets one field, whose path is given with slashes, by a merge patch.
func Merge[T any](namespace, object, path string, value T) string {
	patch := encode(value)
	for _, field := range slices.Backward(strings.Split(path, "/")[1:]) {
		patch = fmt.Sprintf("{%q:%s}", field, patch)
	}
	return Command(namespace, "patch", object, "--type=merge", "-p", patch)
}

// Edit changes the pod's spec, from which the operations' paths start. With none, it only says where.
func (t Target) Edit(text string, operations ...Operation) Step {
	step := Step{Text: text + ". Change it " + t.Place()}
	if t.editable && len(operations) > 0 {
		step.Commands = t.andRestart(Patch(t.Namespace, t.String(), under(t.specPath(), operations)...))
	}
	return t.conclude(step)
}

func under(prefix string, operations []Operation) []Operation {
	operations = slices.Clone(operations)
	for i := range operations {
		operations[i].Path = prefix + operations[i].Path
		if operations[i].From != "" {
			operations[i].From = prefix + operations[i].From
		}
	}
	return operations
}

func (t Target) conclude(step Step) Step {
	switch {
	case len(step.Commands) > 0:
		step.Text += ", or run the command"
		if t.Kind == objects.StatefulSet && t.Pod == "" {
			step.Text += ", then delete any of its pods that is Pending"
		}
	case t.applied && !t.editable:
		step.Text += ", and create it again"
	}
	return step
}

// Tolerate adds tolerations.
func (t Target) Tolerate(text string, tolerations []corev1.Toleration) Step {
	step := Step{Text: text + ". Put this " + t.Place(), YAML: snippet("tolerations", tolerations)}
	switch {
	case t.editable:
		step.Commands = t.andRestart(Patch(t.Namespace, t.String(), under(t.specPath(), appending(t.listed, tolerations))...))
	case t.Pod != "": // Adding tolerations is one of the few changes that a pod accepts.
		step.Text += "; the command adds it to the waiting pod"
		step.Commands = []string{Patch(t.Namespace, "pod/"+t.Pod, under("/spec", appending(t.podListed, tolerations))...)}
		return step
	}
	return t.conclude(step)
}

// appending is a JSON patch, because every other kind replaces the whole list.
func appending(listed bool, tolerations []corev1.Toleration) []Operation {
	if !listed {
		return []Operation{Add("/tolerations", tolerations)}
	}
	var operations []Operation
	for _, toleration := range tolerations {
		operations = append(operations, Add("/tolerations/-", toleration))
	}
	return operations
}

// Reselect sets one key of the node selector, in place of another if stale is not empty.
func (t Target) Reselect(text, stale, key, value string) Step {
	step := Step{Text: text + ". Put this " + t.Place(), YAML: snippet("nodeSelector", map[string]string{key: value})}
	if t.editable {
		selector := map[string]*string{stale: nil}
		delete(selector, "")
		selector[key] = &value
		step.Commands = t.andRestart(Merge(t.Namespace, t.String(), t.specPath()+"/nodeSelector", selector))
	}
	return t.conclude(step)
}

// SetRequest returns the commands that set one container's request, if the target can be patched.
func (t Target) SetRequest(container string, name corev1.ResourceName, amount string) []string {
	if !t.editable || name != corev1.ResourceCPU && name != corev1.ResourceMemory {
		return nil
	}
	return t.andRestart(Command(t.Namespace, "set", "resources", t.String(), "-c", container, fmt.Sprintf("--requests=%s=%s", name, amount)))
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

// Test makes a patch fail unless a field has the value.
func Test(path, value string) Operation {
	return Operation{Op: "test", Path: path, Value: json.RawMessage(encode(value))}
}
