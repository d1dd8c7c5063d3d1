package pressure

import (
	"context"
	"fmt"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
)

// tasks counts threads as well as processes, since each takes a PID.
func (s gauges) tasks(_ context.Context, settings kubelet.Settings) (reading, *health.Result) {
	tasks, err := s.Host.Tasks()
	if err != nil {
		return unreadable("the number of tasks", err)
	}
	limit, setting := tasks.PIDMax, "kernel.pid_max"
	if tasks.ThreadsMax > 0 && tasks.ThreadsMax < limit && settings.Version.AtLeast(24) {
		limit, setting = tasks.ThreadsMax, "kernel.threads-max"
	}
	return reading{
		subject: "the host", noun: fmt.Sprintf("PIDs free (%s)", setting), spell: plainCount,
		available: max(0, limit-tasks.Count), capacity: limit,
		relief: "end at least %s processes or threads, and set the kubelet's podPidsLimit so that one pod cannot take them all",
	}, nil
}
