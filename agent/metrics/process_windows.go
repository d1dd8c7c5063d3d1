package metrics

import "github.com/prometheus/client_golang/prometheus"

func newProcessCollector() prometheus.Collector {
	// The collectors package has the same function, and links database/sql for another.
	return prometheus.NewProcessCollector(prometheus.ProcessCollectorOpts{}) //nolint:staticcheck // See above.
}
