package suite

import (
	"context"

	"nodevet/probes/health"
	"nodevet/probes/runner"
)

// Once runs every check once, and adds what their sources have of this boot.
func (s *Suite) Once(ctx context.Context) health.Report {
	s.Kubelet.Look(ctx) // Nearly every check waits for this, so it goes first and alone.
	report := s.Header.WithChecks(runner.All(ctx, s.Checks))
	for _, source := range health.SourcesOf(s.Checks) {
		if source.Past != nil {
			report.Occurrences = append(report.Occurrences, source.Past(ctx)...)
		}
	}
	return report
}
