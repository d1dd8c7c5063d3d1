package metrics

import (
	"math"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestTheProcessFiguresAgreeWithTheLibrarys(t *testing.T) {
	gather := func(collector prometheus.Collector) map[string]float64 {
		registry, values := prometheus.NewRegistry(), map[string]float64{}
		registry.MustRegister(collector)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			values[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue() + family.GetMetric()[0].GetCounter().GetValue()
		}
		return values
	}
	ours := gather(newProcessCollector())
	theirs := gather(prometheus.NewProcessCollector(prometheus.ProcessCollectorOpts{})) //nolint:staticcheck // Its successor is the same function.
	for name, slack := range map[string]float64{"process_cpu_seconds_total": 1, "process_resident_memory_bytes": 8 << 20, "process_start_time_seconds": 1} {
		if got, found := ours[name]; !found || math.Abs(got-theirs[name]) > slack {
			t.Errorf("%s is %v, want %v", name, got, theirs[name])
		}
	}
}
