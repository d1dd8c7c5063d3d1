// Package findings defines what the agent stores on its Node, and reads it back.
package findings

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/changes"
	"nodevet/probes/description"
	"nodevet/probes/health"
)

// Heartbeat is the longest that a running agent leaves its findings unwritten, unless it is configured otherwise.
const Heartbeat = 5 * time.Minute

// Findings is the host's evidence, as it reaches someone with no access to the host.
type Findings struct {
	Version int `json:"version"`
	// Time is when the agent last vouched for the rest.
	Time time.Time `json:"time"`
	// HeartbeatSeconds is how often the agent renews Time.
	HeartbeatSeconds int `json:"heartbeatSeconds,omitempty"`
	// RunsAs is "pod" or "service".
	RunsAs string `json:"runsAs,omitempty"`
	// PressureLingerSeconds is the kubelet's evictionPressureTransitionPeriod.
	PressureLingerSeconds int `json:"pressureLingerSeconds,omitempty"`
	// Checks holds the results that are warn, fail or unknown, worst first.
	Checks []Finding `json:"checks,omitempty"`
	// Recovered holds the last failure of each check that has stopped failing lately, since a taint outlives its cause.
	Recovered []Finding `json:"recovered,omitempty"`
	Taints    []Taint   `json:"taints,omitempty"`
	// History holds the latest changes to the Node's taints, oldest first.
	History []TaintChange `json:"history,omitempty"`
	// Occurrences and Incidents are the latest ones, oldest first.
	Occurrences []health.Occurrence `json:"occurrences,omitempty"`
	Incidents   []health.Incident   `json:"incidents,omitempty"`
	// OccurrenceTotals counts all occurrences, those no longer listed too.
	OccurrenceTotals map[health.Reason]int `json:"occurrenceTotals,omitempty"`
	// Checkpoints says, for each source, how far the counts reach.
	Checkpoints map[string]string `json:"checkpoints,omitempty"`
	// Silences are those in force, and SilenceError says what is wrong with the annotation that holds them.
	Silences     []health.Silence `json:"silences,omitempty"`
	SilenceError string           `json:"silenceError,omitempty"`
	// SilenceEnds has the end of each silence that was given as a duration, past ones too, so that none starts again.
	SilenceEnds map[string]time.Time `json:"silenceEnds,omitempty"`
	// Overrides names those of the config that apply, in order.
	Overrides []string `json:"overrides,omitempty"`
	// Description holds the host's settings, and Changes their history, oldest first.
	Description description.Packed `json:"description,omitempty"`
	Changes     []changes.Change   `json:"changes,omitempty"`
	// Worked says, for each problem that nodes can share, when this one last showed that it is free of it.
	Worked map[health.Reason]time.Time `json:"worked,omitempty"`
	// CustomConditions lists the user's own conditions that an agent has put on this Node.
	CustomConditions []corev1.NodeConditionType `json:"customConditions,omitempty"`
	Omitted          Omitted                    `json:"omitted,omitzero"`
}

// Finding is a result and the time for which it held.
type Finding struct {
	health.Result
	Area  health.Area `json:"area"`
	Since time.Time   `json:"since"`
	// Until is when the host recovered. It is zero while the problem lasts.
	Until time.Time `json:"until,omitzero"`
	// Relapsed marks a failure that came back within minutes, and so must stay away for longer to clear.
	Relapsed bool `json:"relapsed,omitempty"`
	// AfterChange is a fact and no cause, such as "began 40 seconds after kubelet maxPods changed from 110 to 37".
	AfterChange string `json:"afterChange,omitempty"`
	// Peers is set for a failure that a shared service could cause, once other nodes have been looked at.
	Peers *Peers `json:"peers,omitempty"`
}

// Stale reports whether the agent has missed its heartbeat, so that the findings may no longer be true.
func (f *Findings) Stale(now time.Time) bool {
	heartbeat := max(time.Duration(f.HeartbeatSeconds)*time.Second, Heartbeat)
	return now.Sub(f.Time) > heartbeat+heartbeat/2
}

// Taint is the agent's explanation of one taint.
type Taint struct {
	Key    string             `json:"key"`
	Effect corev1.TaintEffect `json:"effect"`
	Class  string             `json:"class"`
	Reason string             `json:"reason"`
	Cause  string             `json:"cause"`
	Remedy string             `json:"remedy,omitempty"`
}

// TaintChange is one taint being added to the Node or removed from it.
type TaintChange struct {
	Time    time.Time          `json:"time"`
	Key     string             `json:"key"`
	Value   string             `json:"value,omitempty"`
	Effect  corev1.TaintEffect `json:"effect"`
	Removed bool               `json:"removed,omitempty"`
	// Manager is the field manager that the API server recorded for the write, if it recorded one.
	Manager string `json:"manager,omitempty"`
	// Reverts marks a change that undid another within seconds.
	Reverts bool `json:"reverts,omitempty"`
}
