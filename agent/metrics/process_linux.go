package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/procfs"
)

// process gives the usual figures of this process from one file. The library's collector reads five more, and on the
// host's network would report all of the host's traffic as the agent's.
type process struct {
	cpu, resident, start *prometheus.Desc
	started              float64
}

func newProcessCollector() prometheus.Collector {
	p := &process{
		cpu:      prometheus.NewDesc("process_cpu_seconds_total", "CPU time that the agent has used.", nil, nil),
		resident: prometheus.NewDesc("process_resident_memory_bytes", "The agent's resident memory.", nil, nil),
		start:    prometheus.NewDesc("process_start_time_seconds", "When the agent started.", nil, nil),
	}
	if stat, err := ownStat(); err == nil {
		p.started, _ = stat.StartTime()
	}
	return p
}

func (*process) Describe(chan<- *prometheus.Desc) {}

func (p *process) Collect(metrics chan<- prometheus.Metric) {
	if stat, err := ownStat(); err == nil {
		out := sink(metrics)
		out.counter(p.cpu, stat.CPUTime())
		out.gauge(p.resident, float64(stat.ResidentMemory()))
		out.gauge(p.start, p.started)
	}
}

func ownStat() (procfs.ProcStat, error) {
	self, err := procfs.Self()
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return self.Stat()
}
