package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"nodevet/probes/health"
)

// statusSeries keeps the series of each check's status from one scrape to the next. They are most of the page,
// and seldom change.
type statusSeries struct {
	mu    sync.Mutex
	built map[health.ID]builtStatus
}

type builtStatus struct {
	status health.Status
	series []prometheus.Metric
}

func (s *statusSeries) of(family *prometheus.Desc, result health.Result) []prometheus.Metric {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.built[result.ID]; last.status == result.Status {
		return last.series
	}
	var series []prometheus.Metric
	for _, status := range health.Statuses() {
		// A third of the checks skip on any one host, and their zeros would be a quarter of each scrape.
		if result.Status != health.Skip || status == health.Skip {
			series = append(series, newSeries(family, prometheus.GaugeValue, oneIf(result.Status == status), string(result.ID), string(status)))
		}
	}
	if s.built == nil {
		s.built = map[health.ID]builtStatus{}
	}
	s.built[result.ID] = builtStatus{result.Status, series}
	return series
}
