package daemon

import (
	"cmp"

	"nodevet/probes/host"
)

// Advice words the next step for a daemon. A distribution's own advice comes before the service manager's commands.
type Advice struct{ Service, Own string }

// ReadLog says how to find out why the daemon misbehaves.
func (a Advice) ReadLog() string { return cmp.Or(a.Own, host.LogAdvice(a.Service)) }

// Restart says how to bring the daemon back.
func (a Advice) Restart() string { return cmp.Or(a.Own, host.RestartAdvice(a.Service)) }
