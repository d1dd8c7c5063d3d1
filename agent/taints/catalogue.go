// Package taints says why a node has each of its taints, and what to do about it.
// It is pure: the agent and the CLI give it a Node, the agent's findings and the time.
package taints

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Class is what a taint is for.
type Class string

// The classes of taint.
const (
	Fault     Class = "fault"     // the node is unwell
	Startup   Class = "startup"   // the node is not set up yet
	Lifecycle Class = "lifecycle" // cordon, drain, scale-down
	Role      Class = "role"      // the node runs the cluster itself
	Dedicated Class = "dedicated" // GPU, spot, operating system
	Custom    Class = "custom"
)

// Tolerable reports whether it can be right for an ordinary pod to tolerate a taint of this class.
func (c Class) Tolerable() bool { return c == Role || c == Dedicated || c == Custom }

func (c Class) valid() bool { return c.Tolerable() || c == Fault || c == Startup || c == Lifecycle }

// Entry describes one kind of taint.
type Entry struct {
	// Key may hold one *, which stands for any text.
	Key string `json:"key"`
	// Value limits the entry to taints with this value, in any case.
	Value string `json:"value,omitempty"`
	Class Class  `json:"class"`
	Owner string `json:"owner,omitempty"`
	// Meaning and Remedy are clauses; in Remedy, {node} and {taint} are filled in.
	Meaning string `json:"meaning,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Returns is true if the owner puts the taint back when someone removes it.
	Returns bool `json:"returns,omitempty"`
	// OverdueAfter is how long the taint may stay before it counts as stuck; zero is for ever.
	OverdueAfter metav1.Duration `json:"overdueAfter,omitzero"`

	reason      string
	stuckRemedy string
}

// Catalogue is a user's own entries, which come before the built-in ones. The zero value has only those.
type Catalogue []Entry

// Validate reports the first entry that cannot be used.
func (c Catalogue) Validate() error {
	for i, entry := range c {
		if err := entry.validate(); err != nil {
			return fmt.Errorf("taints[%d]: %w", i, err)
		}
	}
	return nil
}

func (e Entry) validate() error {
	switch {
	case strings.Trim(e.Key, "*") == "" || strings.Count(e.Key, "*") > 1 || strings.ContainsAny(e.Key, "=: "):
		return fmt.Errorf("key %q must be a taint's key alone, with at most one *", e.Key)
	case !e.Class.valid():
		return fmt.Errorf("class %q must be fault, startup, lifecycle, role, dedicated or custom", e.Class)
	case e.OverdueAfter.Duration < 0:
		return errors.New("overdueAfter must not be negative")
	}
	return nil
}

// lookup returns the entry for a taint. An unknown taint gets one of class Custom.
func (c Catalogue) lookup(taint corev1.Taint) Entry {
	matches := func(e Entry) bool { return e.matches(taint) }
	builtIn := slices.IndexFunc(known, matches)
	// A wide pattern of the user's must not turn one of Kubernetes' own faults into something to tolerate.
	if i := slices.IndexFunc(c, matches); i >= 0 && (builtIn < 0 || !strings.HasPrefix(taint.Key, "node.kubernetes.io/")) {
		entry := c[i]
		entry.reason = reasonConfigured
		entry.Owner = cmp.Or(entry.Owner, "unknown")
		entry.Meaning = cmp.Or(entry.Meaning, "nodevet's config lists it as a "+string(entry.Class)+" taint")
		entry.Remedy = cmp.Or(entry.Remedy, defaultRemedy(entry.Class))
		return entry
	}
	if builtIn >= 0 {
		return known[builtIn]
	}
	return Entry{
		Key: taint.Key, Class: Custom, Owner: "unknown", reason: reasonCustom,
		Meaning: "someone reserved or held back this node with a taint that nodevet does not know",
		Remedy:  defaultRemedy(Custom),
	}
}

func defaultRemedy(class Class) string {
	if class.Tolerable() {
		return "ask whoever set it; pods that belong on this node need a toleration for {taint}"
	}
	return "leave it to its owner, which lifts it; if it stays, read the owner's log"
}

func (e Entry) matches(taint corev1.Taint) bool {
	if e.Value != "" && !strings.EqualFold(e.Value, taint.Value) {
		return false
	}
	prefix, suffix, wild := strings.Cut(e.Key, "*")
	if !wild {
		return e.Key == taint.Key
	}
	rest, ok := strings.CutPrefix(taint.Key, prefix)
	return ok && strings.HasSuffix(rest, suffix)
}

// Effective returns the taints that the scheduler acts on: a cordon counts even before the
// controller has written its taint.
func Effective(node *corev1.Node) []corev1.Taint {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&cordon) }) {
		return append(slices.Clone(node.Spec.Taints), cordon)
	}
	return node.Spec.Taints
}
