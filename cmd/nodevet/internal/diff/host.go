// Package diff finds where a node departs from what its peers agree on.
package diff

import (
	"cmp"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/probes/description"
	"nodevet/probes/words"
)

// Host is one side of a comparison.
type Host struct {
	Name     string
	Settings description.Description
	Changes  []changes.Change
	// Silent is when the agent last reported, if it has stopped.
	Silent time.Time
}

// OfNode reads what the agent has stored on a Node. An error says why there is nothing to compare.
func OfNode(node *corev1.Node, now time.Time) (*Host, error) {
	stored, err := findings.FromNode(node)
	if stored == nil {
		return nil, cmp.Or(err, errors.New("no agent has reported from it"))
	}
	settings, err := stored.Description.Unpack()
	if len(settings) == 0 {
		return nil, cmp.Or(err, errors.New("its agent has stored no description: it is of an older release, or the findings fill the annotation"))
	}
	h := &Host{Name: node.Name, Settings: settings, Changes: changes.Printable(stored.Changes)}
	if stored.Stale(now) {
		h.Silent = stored.Time
	}
	return h, nil
}

// doubts says what keeps a comparison with this host from being whole.
func (h *Host) doubts() (doubts []string) {
	if !h.Silent.IsZero() {
		doubts = append(doubts, "the agent of "+h.Name+" is silent, so its settings are those of "+words.Moment(h.Silent))
	}
	for _, s := range h.Settings {
		if s.Name == "" {
			doubts = append(doubts, "the "+string(s.Section)+" settings of "+h.Name+" were not compared: "+s.Unread)
		}
	}
	return doubts
}

// changedAt returns when a setting last changed, if the history has that.
func (h *Host) changedAt(key description.Key) (at time.Time) {
	for _, c := range h.Changes {
		if c.Key == key {
			at = c.Time
		}
	}
	return at
}
