package windows

import (
	"context"
	"strings"

	"nodevet/probes"
	"nodevet/probes/host"
)

const reasonNoTimeSource probes.Reason = "ClockNotSynchronised"

// clock accepts a stopped time service: outside a domain, Windows starts it from a scheduled task.
func (c checks) clock(ctx context.Context) probes.Result {
	services, err := c.machine.Services(ctx, "w32time", "vmictimesync", "NTP")
	if err != nil {
		return probes.Unreadable("the time services", err)
	}
	own, source := services[0], c.machine.TimeSource()
	var fault string
	switch {
	case own.State == host.ServiceMissing:
		fault = "not installed"
	case own.Disabled:
		fault = "disabled"
	case strings.EqualFold(source, "NoSync"):
		fault = "set to NoSync"
	default:
		return probes.Passed("the Windows Time service is set to steer the clock").WithFacts(probes.Facts{Found: source})
	}
	for _, other := range services[1:] {
		if other.State == host.ServiceRunning {
			return probes.Passed("the service %s steers the clock", other.Name)
		}
	}
	const configure = "Set-Service w32time -StartupType Automatic; Start-Service w32time; w32tm /config /syncfromflags:ALL /update"
	commands := configure
	if own.State == host.ServiceMissing {
		commands = "w32tm /register; " + configure
	}
	return probes.Warned(reasonNoTimeSource, "the Windows Time service is %s, and nothing else is seen to steer the clock", fault).
		WithRemedy("run `%s`", commands)
}
