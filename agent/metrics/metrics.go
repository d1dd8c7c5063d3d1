// Package metrics exports the agent's latest snapshot to Prometheus.
package metrics

import (
	"net/http"
	"runtime"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/health"
)

// maxTaints bounds the series that someone else's taints can create.
const maxTaints = 50

// Handler serves the metrics. scrape is called once for each request.
func Handler(version string, scrape func() Scrape) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		&collector{families: newFamilies(), version: version, scrape: scrape},
		newProcessCollector(),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_goroutines", Help: "Number of goroutines that currently exist."},
			func() float64 { return float64(runtime.NumGoroutine()) }),
	)
	// A compressor takes more memory than the whole page.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true, ErrorHandling: promhttp.ContinueOnError})
}

type collector struct {
	families
	version  string
	scrape   func() Scrape
	statuses statusSeries
}

// Describe sends nothing, which leaves the collector unchecked: most series exist only while they have a value.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	out, s := sink(metrics), c.scrape()
	out.gauge(c.buildInfo, 1, c.version, runtime.Version(), s.Profile)
	for i, result := range s.Results {
		for _, series := range c.statuses.of(c.checkStatus, result) {
			out <- series
		}
		if result.Status != health.Skip {
			c.collectCheck(out, result)
			out.gauge(c.probeDuration, s.Took[i].Seconds(), string(result.ID))
		}
	}
	for _, verdict := range s.Conditions {
		for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
			out.gauge(c.condition, oneIf(verdict.Status == status), string(verdict.Type), strings.ToLower(string(status)))
		}
		if verdict.Status == corev1.ConditionTrue {
			out.gauge(c.conditionReason, 1, string(verdict.Type), verdict.Reason, string(verdict.Check))
		}
	}
	for reason, total := range s.Occurrences {
		out.counter(c.occurrences, float64(total), string(reason))
	}
	for _, incident := range s.Incidents {
		out.gauge(c.incidentFailures, float64(incident.Count), string(incident.Check), string(incident.Reason))
	}
	for reason, count := range s.ProblemCounts {
		out.counter(c.problemCounter, float64(count), string(reason))
	}
	for problem, present := range s.Problems {
		out.gauge(c.problemGauge, oneIf(present), string(problem.Condition), string(problem.Reason))
	}
	if s.Publishing != nil {
		c.collectCluster(out, s)
	}
}

func (c *collector) collectCheck(out sink, result health.Result) {
	id, facts := string(result.ID), result.Facts
	if result.Status.IsProblem() {
		out.gauge(c.checkReason, 1, id, string(result.Status), string(result.Reason))
	}
	if result.CausedBy != "" {
		out.gauge(c.checkCausedBy, 1, id, string(result.CausedBy))
	}
	if result.Silenced {
		out.gauge(c.checkSilenced, 1, id)
	}
	if signal := facts.Signal; signal != nil {
		out.gauge(c.signalAvailable, float64(signal.Available), id)
		out.gauge(c.signalCapacity, float64(signal.Capacity), id)
		out.gauge(c.signalThreshold, float64(signal.Threshold), id)
		out.gauge(c.signalFloor, float64(signal.Floor), id)
		if signal.TimeToThresholdSeconds > 0 {
			out.gauge(c.signalTimeLeft, float64(signal.TimeToThresholdSeconds), id)
		}
	}
	for _, path := range facts.Paths {
		out.gauge(c.pathLoss, float64(path.Lost)/float64(path.Sent), path.Test, path.Family)
		if path.Lost < path.Sent {
			out.gauge(c.pathLatency, path.LatencySeconds, path.Test, path.Family)
		}
	}
	if result.ID == health.KubeletCertificate && !facts.NotAfter.IsZero() {
		out.gauge(c.certificateExpiry, float64(facts.NotAfter.Unix()))
	}
	if result.ID == health.DockerEdition && facts.Edition != "" {
		out.gauge(c.dockerEdition, 1, facts.Edition, facts.Version)
	}
}

func (c *collector) collectCluster(out sink, s Scrape) {
	for _, taint := range s.Taints[:min(len(s.Taints), maxTaints)] {
		out.gauge(c.taint, 1, taint.Key, string(taint.Effect), string(taint.Class), taint.Reason)
	}
	for _, name := range s.Silences {
		out.gauge(c.silence, 1, name)
	}
	for _, kind := range s.Publishing.Refused {
		out.gauge(c.publishRefused, 1, string(kind))
	}
	out.gauge(c.silenceInvalid, oneIf(s.SilenceInvalid))
	out.counter(c.taintReverts, float64(s.TaintReverts))
	out.counter(c.publishWrites, float64(s.Publishing.Writes))
	out.counter(c.eventsDropped, float64(s.Publishing.DroppedEvents))
	out.gauge(c.publishFailing, oneIf(s.Publishing.Failing))
	for failure, count := range s.Publishing.Failures {
		out.counter(c.publishErrors, float64(count), string(failure))
	}
}

type sink chan<- prometheus.Metric

func (s sink) gauge(family *prometheus.Desc, value float64, labels ...string) {
	s.send(family, prometheus.GaugeValue, value, labels)
}

func (s sink) counter(family *prometheus.Desc, value float64, labels ...string) {
	s.send(family, prometheus.CounterValue, value, labels)
}

func (s sink) send(family *prometheus.Desc, kind prometheus.ValueType, value float64, labels []string) {
	s <- newSeries(family, kind, value, labels...)
}

func newSeries(family *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) prometheus.Metric {
	metric, err := prometheus.NewConstMetric(family, kind, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(family, err)
	}
	return metric
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
