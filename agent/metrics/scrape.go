package metrics

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/publish"
	"nodevet/agent/taints"
	"nodevet/probes/health"
)

// Scrape is everything that one request for the metrics shows.
type Scrape struct {
	Profile string
	Results []health.Result
	// Took is how long each of the results' checks last ran.
	Took         []time.Duration
	Conditions   []findings.Verdict
	Taints       []taints.Explanation
	TaintReverts int
	Occurrences  map[health.Reason]int
	Incidents    []health.Incident
	// Silences holds each name once.
	Silences       []string
	SilenceInvalid bool
	// ProblemCounts and Problems are node-problem-detector's metrics.
	ProblemCounts map[health.Reason]int
	Problems      map[assess.Problem]bool
	// Publishing is nil for an agent with no cluster.
	Publishing *publish.Stats
}

// ScrapeOf picks from a snapshot what the metrics may claim.
func ScrapeOf(s *assess.Snapshot, profile string, publishing *publish.Stats) Scrape {
	scrape := Scrape{Profile: profile, Taints: s.Taints, TaintReverts: s.TaintReverts, Publishing: publishing}
	scrape.Results, scrape.Took = s.Latest()
	scrape.ProblemCounts, scrape.Problems = s.ProblemMetrics()
	scrape.SilenceInvalid = s.Findings.SilenceError != ""
	for _, silence := range s.Findings.Silences {
		if !slices.Contains(scrape.Silences, silence.Name) {
			scrape.Silences = append(scrape.Silences, silence.Name)
		}
	}
	blind := publishing != nil && publishing.Blind
	for _, condition := range s.Conditions {
		if condition.Type != conditions.Tainted || s.Node != nil && !blind {
			scrape.Conditions = append(scrape.Conditions, condition.Verdict)
		}
	}
	if blind {
		scrape.Taints = nil
		scrape.Conditions = append(scrape.Conditions, findings.Verdict{Type: conditions.Tainted, Status: corev1.ConditionUnknown})
	}
	for i, past := range s.Findings.Incidents {
		if incident.Current(past, s.Findings.Time) && incident.Latest(s.Findings.Incidents, past.Check) == i && !s.Silenced(past.Check, past.Reason) {
			scrape.Incidents = append(scrape.Incidents, past)
		}
	}
	// A counter that showed zero before it was read back from the Node would seem to have jumped.
	if s.Complete {
		scrape.Occurrences = map[health.Reason]int{}
		for _, reason := range s.Reasons() {
			scrape.Occurrences[reason] = 0
		}
		maps.Copy(scrape.Occurrences, s.Findings.OccurrenceTotals)
	}
	return scrape
}
