// Package render says why a pod does not run, and the smallest safe change that lets it. It is pure.
//
// The rules are in filter, and the verdict and the choice of fixes in plan. This package puts
// what they decided into words.
package render

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/health"
)

// Report is the answer to `explain pod`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// Pod is the namespace and name of what was asked about, and Kind its kind.
	Pod  string               `json:"pod"`
	Kind objects.WorkloadKind `json:"kind"`
	// Via is the pod that the answer is about, if a workload was asked about and one of its pods does not run.
	Via     string       `json:"via,omitempty"`
	Verdict plan.Verdict `json:"verdict"`
	// Fits lists the nodes with no blocker. It is empty when the verdict is Blocked.
	Fits []string `json:"fits"`
	// Headline is the verdict in one short sentence, Details the evidence for it, and Summary both as one text.
	Headline string   `json:"headline"`
	Details  []string `json:"details,omitempty"`
	Summary  string   `json:"summary"`
	// Blockers are those that belong to no node, such as an unbound claim, or why a bound pod does not run.
	Blockers []Blocker `json:"blockers"`
	// Remedy is Fixes as one text.
	Remedy string `json:"remedy"`
	// Fixes are ways out, best first. Any one is enough.
	Fixes []Fix    `json:"fixes,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// NotEvaluated names what may also keep the pod off a node, but could not be judged.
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
	// Log is what a daemon's log in the input shows.
	Log []health.Result `json:"log,omitempty"`

	retellsScheduler bool
}

// Node is one node and everything that keeps the pod off it.
type Node struct {
	Name     string    `json:"name"`
	Blockers []Blocker `json:"blockers"`
	// Preempts are the pods of lower priority that the scheduler would evict to make room.
	Preempts []string `json:"preempts,omitempty"`
}

// Blocker is one reason that a pod does not fit a node.
type Blocker struct {
	Kind filter.Kind `json:"kind"`
	// Key is the taint's key, the label, the resource, the port or the claim.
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
	Node  string         `json:"node,omitempty"`
	Steps []kubectl.Step `json:"steps"`
}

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
