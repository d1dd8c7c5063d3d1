package taints

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/words"
)

const (
	historyLength = 20
	revertWindow  = 30 * time.Second
)

// History follows one Node's taints through successive versions. It is not safe for concurrent use.
type History struct {
	changes []findings.TaintChange
	taints  []corev1.Taint
	started bool
	// against holds the controller's own taints whose last change went against their condition.
	against map[string]bool
}

// Revert is a change to a taint that undid another within seconds.
type Revert struct {
	findings.TaintChange
	// Message tells the story, for an Event.
	Message string
}

// NewHistory continues from the changes that an earlier agent stored, if any.
func NewHistory(earlier []findings.TaintChange) *History {
	return &History{changes: newest(slices.Clone(earlier)), against: map[string]bool{}}
}

// Changes returns the latest changes, oldest first.
func (h *History) Changes() []findings.TaintChange { return slices.Clone(h.changes) }

// Observe records how node's taints differ from the last version's, and returns the reverts among the changes.
// The first version is only the baseline.
func (h *History) Observe(node *corev1.Node, now time.Time) []Revert {
	before, started := h.taints, h.started
	h.taints, h.started = slices.Clone(node.Spec.Taints), true
	if !started {
		return nil
	}
	var reverts []Revert
	record := func(from, to []corev1.Taint, removed bool) {
		for _, taint := range from {
			if !slices.ContainsFunc(to, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value }) {
				reverts = append(reverts, h.record(node, taint, removed, now)...)
			}
		}
	}
	record(before, h.taints, true)
	record(h.taints, before, false)
	return reverts
}

func (h *History) record(node *corev1.Node, taint corev1.Taint, removed bool, now time.Time) (reverts []Revert) {
	manager, _ := lastWriter(node)
	change := findings.TaintChange{
		Time: now.UTC().Truncate(time.Second), Key: taint.Key, Value: taint.Value, Effect: taint.Effect, Removed: removed, Manager: manager,
	}
	if last := lastChange(h.changes, taint); last != nil && last.Removed != removed && now.Sub(last.Time) <= revertWindow && h.contested(*last, change) {
		change.Reverts = true
		reverts = []Revert{{change, revertStory(node, *last, change)}}
	}
	if m, mirrored := mirrorOf(taint.Key); mirrored {
		h.against[taint.Key+string(taint.Effect)] = m.due(node) == removed
	}
	h.changes = newest(append(h.changes, change))
	return reverts
}

// contested tells one writer overruling another from an owner that sets and lifts its own taint.
func (h *History) contested(first, second findings.TaintChange) bool {
	if _, mirrored := mirrorOf(first.Key); mirrored {
		return h.against[first.Key+string(first.Effect)]
	}
	if first.Manager == second.Manager {
		return false
	}
	class := Catalogue{}.lookup(taintOf(first)).Class
	passing := class == Startup || class == Lifecycle
	return !passing || !second.Removed || strings.HasPrefix(first.Manager, "kubectl")
}

func revertStory(node *corev1.Node, first, second findings.TaintChange) string {
	taint := taintOf(second)
	story := fmt.Sprintf("taint %s was %s, and %s later %s", taint.ToString(), deed(first), words.Span(second.Time.Sub(first.Time)), deed(second))
	if second.Manager == "" {
		story += ". The API server records no field manager for a write that empties the list; a guess is " + likelyOwner(node, taint) +
			", and the audit log has the answer"
	}
	return words.Line(story, maxText)
}

func deed(change findings.TaintChange) string {
	verb := "added"
	if change.Removed {
		verb = "removed"
	}
	if change.Manager == "" {
		return verb
	}
	return verb + " by " + change.Manager
}

// likelyOwner guesses who rewrites the node's taints, from the marks that such controllers leave.
func likelyOwner(node *corev1.Node, taint corev1.Taint) string {
	if entry := (Catalogue{}).lookup(taint); entry.Returns {
		return entry.Owner
	}
	for _, suspect := range [...]struct{ mark, name string }{
		{"machine.openshift.io/machine", "OpenShift's nodelink controller, which copies the Machine's taints"},
		{"cluster.x-k8s.io/machine", "Cluster API"},
		{"rke.cattle.io/internal-ip", "Rancher"},
		{"kubernetes.azure.com/agentpool", "AKS, which applies the node pool's taints"},
		{"eks.amazonaws.com/nodegroup", "EKS, which applies the node group's taints"},
		{"cloud.google.com/gke-nodepool", "GKE, which applies the node pool's taints"},
	} {
		_, annotated := node.Annotations[suspect.mark]
		if _, labelled := node.Labels[suspect.mark]; annotated || labelled {
			return suspect.name
		}
	}
	return "a controller or script that manages this node's taints"
}

// lastWriter returns the field manager that owns the taints. The list is atomic, so that is whoever last changed it.
func lastWriter(node *corev1.Node) (manager string, at time.Time) {
	if len(node.Spec.Taints) == 0 {
		return "", at
	}
	for _, entry := range node.ManagedFields {
		if entry.FieldsV1 == nil || !bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:taints"`)) {
			continue
		}
		if entry.Time != nil && !entry.Time.Time.Before(at) {
			manager, at = entry.Manager, entry.Time.UTC()
		} else if manager == "" {
			manager = entry.Manager
		}
	}
	return words.Line(manager, maxName), at
}

func lastChange(changes []findings.TaintChange, taint corev1.Taint) *findings.TaintChange {
	for _, change := range slices.Backward(changes) {
		if change.Key == taint.Key && change.Value == taint.Value && change.Effect == taint.Effect {
			return &change
		}
	}
	return nil
}

func taintOf(change findings.TaintChange) corev1.Taint {
	return corev1.Taint{Key: change.Key, Value: change.Value, Effect: change.Effect}
}

func newest(changes []findings.TaintChange) []findings.TaintChange {
	return slices.Delete(changes, 0, max(0, len(changes)-historyLength))
}
