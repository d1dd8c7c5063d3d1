package daemon

import (
	"cmp"

	"nodevet/probes/host"
	"nodevet/probes/logs"
)

// Advice words the next step for a daemon. A distribution's own advice comes before the service manager's commands.
type Advice struct {
	Service, Own string
	// log is where the daemon's output was found, if it was.
	log logs.Location
}

// ReadLog says how to find out why the daemon misbehaves.
func (a Advice) ReadLog() string {
	if a.log.Kind != "" && a.log.Name != a.Service {
		return cmp.Or(a.Own, "read its log with `"+a.log.Command()+"`")
	}
	return cmp.Or(a.Own, host.LogAdvice(a.Service))
}

// Restart says how to bring the daemon back.
func (a Advice) Restart() string {
	return cmp.Or(a.Own, a.ReadLog()+", then run `"+host.RestartCommand(a.Service)+"`")
}
