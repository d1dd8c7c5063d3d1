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
	"nodevet/probes/kubelet"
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
	// The agent learns the kubelet's version from the Node, and may have described the host before that.
	if own := settings.Find(description.Key{Section: description.Kubelet, Name: description.Version}); own != nil && own.Unread != "" {
		if version, _ := kubelet.ParseVersion(node.Status.NodeInfo.KubeletVersion); version.Known() {
			own.Value, own.Unread = version.String(), ""
		}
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
	for _, s := range h.gaps() {
		doubts = append(doubts, notCompared(s, h.Name))
	}
	return doubts
}

// gaps returns the sections that could not be read, and the other such settings that could make a difference.
func (h *Host) gaps() (gaps []description.Setting) {
	for _, s := range h.Settings {
		if s.Name == "" || s.Unread != "" && !s.Own() && !s.Minor() && !h.Settings.Unread(description.Key{Section: s.Section}) {
			gaps = append(gaps, s)
		}
	}
	return gaps
}

func notCompared(s description.Setting, whose string) string {
	if s.Name == "" {
		return "the " + string(s.Section) + " settings of " + whose + " were not compared: " + s.Unread
	}
	return "the " + s.String() + " was not compared for " + whose + ": " + s.Unread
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
