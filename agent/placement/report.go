// Package placement says which nodes a pod fits, what blocks it on the others, and the
// smallest safe change that lets it run. It is pure.
package placement

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/inventory"
	"nodevet/agent/taints"
)

// Report is the answer to `explain pod`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// Pod is the namespace and name of what was asked about, and Kind its kind.
	Pod  string         `json:"pod"`
	Kind inventory.Kind `json:"kind"`
	// Fits lists the nodes with no blocker.
	Fits    []string `json:"fits"`
	Summary string   `json:"summary"`
	// Remedy is Fixes as one text.
	Remedy string `json:"remedy"`
	// Fixes are ways out, best first. Any one is enough.
	Fixes []Fix    `json:"fixes,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// NotEvaluated names what may also keep the pod off a node, but nodevet does not judge.
	NotEvaluated []string `json:"notEvaluated"`
	// Unread names what the caller was not allowed to read.
	Unread           []string `json:"unread,omitempty"`
	BoundTo          string   `json:"boundTo,omitempty"`
	SchedulingGates  []string `json:"schedulingGates,omitempty"`
	SchedulerMessage string   `json:"schedulerMessage,omitempty"`
	// AsOf is the time that ages are counted from: now, or with FromFiles the newest time in a dump.
	AsOf      time.Time `json:"asOf"`
	FromFiles bool      `json:"fromFiles,omitempty"`
	Nodes     []Node    `json:"nodes"`
}

// Node is one node and everything that keeps the pod off it.
type Node struct {
	Name     string    `json:"name"`
	Blockers []Blocker `json:"blockers"`
}

// Kind is a kind of blocker.
type Kind string

// The kinds of blocker.
const (
	Taint        Kind = "taint"
	NodeSelector Kind = "nodeSelector"
	NodeAffinity Kind = "nodeAffinity"
	NodeName     Kind = "nodeName"
	Resources    Kind = "resources"
	HostPort     Kind = "hostPort"
)

// Blocker is one reason that a pod does not fit a node.
type Blocker struct {
	Kind Kind `json:"kind"`
	// Key is the taint's key, the label, the resource or the port.
	Key    string             `json:"key"`
	Value  string             `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect,omitempty"`
	Class  taints.Class       `json:"class,omitempty"`
	// NearMiss says how a toleration or selector of the pod's only just fails to match.
	NearMiss string `json:"nearMiss,omitempty"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy"`
}

// Fix is a list of steps that together let the pod run.
type Fix struct {
	// Node is a node that the pod then fits, where the fix is aimed at one.
	Node  string `json:"node,omitempty"`
	Steps []Step `json:"steps"`
}

// Step is one thing to do. YAML is for the manifest, and Commands do the same to the cluster.
type Step struct {
	Text     string   `json:"text"`
	YAML     string   `json:"yaml,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// Placed reports whether the pod has a node or fits one.
func (r *Report) Placed() bool { return len(r.Fits) > 0 || r.BoundTo != "" }

func remedyOf(fixes []Fix) string {
	var lines []string
	for i, fix := range fixes {
		for j, step := range fix.Steps {
			text := step.Text
			if i > 0 && j == 0 {
				text = "Or: " + text
			}
			lines = append(lines, text)
			if step.YAML != "" {
				lines = append(lines, strings.TrimSpace(step.YAML))
			}
			lines = append(lines, step.Commands...)
		}
	}
	return strings.Join(lines, "\n")
}
