package windows

import (
	"context"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
)

const reasonNoTimeSource health.Reason = "ClockNotSynchronised"

// Clock is the check windows.clock.
func Clock(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.clock", Area: health.Precondition, OS: health.Windows,
		Reads: "the start type and the source of the Windows Time service, and whether Hyper-V or ntpd stands in for it",
		Why:   "A clock that nothing steers drifts until certificates and tokens are refused.",
		Run:   checksOf(env).clock,
	}
}

// clock accepts a stopped time service: outside a domain, Windows starts it from a scheduled task.
func (c checks) clock(ctx context.Context) health.Result {
	services, err := c.machine.Services(ctx, "w32time", "vmictimesync", "NTP")
	if err != nil {
		return health.Unreadable("the time services", err)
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
		return health.Passed("the Windows Time service is set to steer the clock").WithFacts(health.Facts{Found: source})
	}
	for _, other := range services[1:] {
		if other.State == host.ServiceRunning {
			return health.Passed("the service %s steers the clock", other.Name)
		}
	}
	const configure = "Set-Service w32time -StartupType Automatic; Start-Service w32time; w32tm /config /syncfromflags:ALL /update"
	commands := configure
	if own.State == host.ServiceMissing {
		commands = "w32tm /register; " + configure
	}
	return health.Warned(reasonNoTimeSource, "the Windows Time service is %s, and nothing else is seen to steer the clock", fault).
		WithRemedy("run `%s`", commands)
}
