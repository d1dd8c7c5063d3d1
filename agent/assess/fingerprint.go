package assess

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// Fingerprint is findings without their figures, times and wording. Two are compared part by part, since each part
// is written to the Node with its own urgency.
type Fingerprint struct {
	checks []checkKey
	// settings is the silences, the overrides and the number of checks left out, joined so that it is comparable.
	settings string
	causes   []causeKey
	taints   []taintKey
	history  []findings.TaintChange
	counts   []countKey
	// changes is the news of the host's settings, and what the peers show of each failure.
	changes string
}

type checkKey struct {
	id, causedBy health.ID
	status       health.Status
	reason       health.Reason
	silenced     bool
}

// causeKey is what can change in a problem while its status and reason stay.
type causeKey struct {
	cause, path, device, found, wanted, thresholdSource string
	threshold                                           int64
	// items and consumers are lists, joined so that the key is comparable.
	items, consumers string
}

type taintKey struct {
	key, reason string
	effect      corev1.TaintEffect
}

type countKey struct {
	subject string
	reason  health.Reason
	count   int
}

func causeOf(result health.Result) causeKey {
	facts := result.Facts
	key := causeKey{
		cause: result.Cause, path: facts.Path, device: facts.Device, found: facts.Found, wanted: facts.Wanted,
		items: strings.Join(facts.Items, "\n"),
	}
	if facts.Signal != nil {
		key.threshold, key.thresholdSource = facts.Threshold, facts.ThresholdSource
	}
	if facts.Usage != nil {
		var consumers strings.Builder
		for _, consumer := range facts.Usage.Consumers {
			fmt.Fprintln(&consumers, consumer.Kind, consumer.Name, consumer.Earlier, len(consumer.Parts))
		}
		fmt.Fprintln(&consumers, facts.Usage.OOMKilled, facts.Usage.Incomplete != "")
		key.consumers = consumers.String()
	}
	return key
}

// FingerprintOf leaves out the recovered checks: they expire by themselves, and that is no reason to write.
func FingerprintOf(f *findings.Findings) Fingerprint {
	p := Fingerprint{history: f.History, settings: fmt.Sprint(f.Silences, f.SilenceError, f.SilenceEnds, f.Overrides, f.Omitted.Checks)}
	p.changes = fmt.Sprint(f.Description != "", changes.Digest(f.Changes))
	for _, check := range f.Checks {
		if check.Peers != nil {
			p.changes += fmt.Sprint(check.ID, check.Peers.Own, check.Peers.Sharing > 0)
		}
		p.checks = append(p.checks, checkKey{check.ID, check.CausedBy, check.Status, check.Reason, check.Silenced})
		p.causes = append(p.causes, causeOf(check.Result))
	}
	for _, taint := range f.Taints {
		p.taints = append(p.taints, taintKey{taint.Key, taint.Reason, taint.Effect})
	}
	for _, o := range f.Occurrences {
		p.counts = append(p.counts, countKey{o.Subject, o.Reason, o.Count})
	}
	for _, i := range f.Incidents {
		p.counts = append(p.counts, countKey{string(i.Check), i.Reason, i.Count})
	}
	return p
}

// Same reports whether every part is the same.
func (p Fingerprint) Same(other Fingerprint) bool {
	return p.SameChecks(other) && p.SameCauses(other) && p.SameTaints(other) && p.SameCounts(other)
}

// SameChecks reports whether the same checks have the same statuses and reasons, under the same settings.
func (p Fingerprint) SameChecks(other Fingerprint) bool {
	return slices.Equal(p.checks, other.checks) && p.settings == other.settings
}

// SameCauses reports whether the problems have the same causes and consumers.
func (p Fingerprint) SameCauses(other Fingerprint) bool { return slices.Equal(p.causes, other.causes) }

// SameTaints reports whether the taints have the same reasons and history.
func (p Fingerprint) SameTaints(other Fingerprint) bool {
	return slices.Equal(p.taints, other.taints) && slices.Equal(p.history, other.history)
}

// SameCounts reports whether the occurrences and incidents have the same counts, and the host the same history.
func (p Fingerprint) SameCounts(other Fingerprint) bool {
	return slices.Equal(p.counts, other.counts) && p.changes == other.changes
}
