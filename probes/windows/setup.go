package windows

import (
	"context"
	"errors"
	"io/fs"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonNotElevated     probes.Reason = "NotAdministrator"
	reasonNoContainers    probes.Reason = "ContainersFeatureMissing"
	reasonRestartPending  probes.Reason = "RebootPending"
	reasonLinuxContainers probes.Reason = "DockerInLinuxMode"

	networkService, computeService = "hns", "vmcompute"
)

func (c checks) administrator(context.Context) probes.Result {
	if c.machine.Elevated() {
		return probes.Passed("this shell is elevated")
	}
	return probes.Failed(reasonNotElevated, "this shell is not elevated, and a join needs an Administrator").
		WithRemedy("open an elevated one with `Start-Process powershell -Verb RunAs`, and run nodevet and the join there")
}

// containers needs the record as well as the services, since Hyper-V alone brings the services too.
func (c checks) containers(ctx context.Context) probes.Result {
	enabled, err := c.machine.ContainersFeature()
	unrecorded := errors.Is(err, fs.ErrNotExist)
	if err != nil && !unrecorded {
		return probes.Unreadable("the Containers feature", err)
	}
	services, err := c.machine.Services(ctx, networkService, computeService)
	if err != nil {
		return probes.Unreadable("the container services", err)
	}
	var missing []string
	for _, service := range services {
		if service.State == host.ServiceMissing {
			missing = append(missing, service.Name)
		}
	}
	var result probes.Result
	switch {
	case len(missing) == 0 && (enabled || unrecorded):
		return probes.Passed("the Containers feature is installed, with its services %s and %s", networkService, computeService)
	case enabled:
		result = probes.Failed(reasonNoContainers, "the Containers feature is half installed: the host lacks %s", words.List(missing)).
			WithRemedy("finish the installation with `Restart-Computer`")
	default:
		result = probes.Failed(reasonNoContainers, "the Containers feature is not installed").
			WithRemedy("run `Install-WindowsFeature Containers`, then `Restart-Computer`")
	}
	return result.WithFacts(probes.Facts{Items: missing}).Explaining(probes.Effect{ID: networkID})
}

func (c checks) reboot(context.Context) probes.Result {
	causes, err := c.machine.PendingRestart()
	switch {
	case err != nil:
		return probes.Unreadable("the marks of a pending restart", err)
	case len(causes) == 0:
		return probes.Passed("nothing waits for a restart")
	}
	when := "drain the node, then"
	if c.Stage == probes.BeforeJoin {
		when = "before the join,"
	}
	return probes.Warned(reasonRestartPending, "a restart is pending for %s", words.List(causes)).
		WithRemedy("%s run `Restart-Computer`", when).WithFacts(probes.Facts{Items: causes})
}

func (c checks) dockerMode(ctx context.Context) probes.Result {
	engine, err := c.Engine(ctx)
	if err != nil {
		return probes.Skipped("no Docker engine answers")
	}
	facts := probes.Facts{Path: engine.Endpoint, Found: engine.OS, Wanted: string(probes.Windows)}
	switch {
	case engine.OS == facts.Wanted:
		return probes.Passed("Docker runs Windows containers").WithFacts(facts)
	case !c.Profile.Docker.Required && c.RuntimeService(ctx) != dockerService && c.RuntimeService(ctx) != dockerShimService:
		return probes.Skipped("Docker runs %s containers, but pods do not run on Docker here", engine.OS)
	}
	return probes.Failed(reasonLinuxContainers, "Docker runs %s containers, and a Windows node needs Windows ones", engine.OS).
		WithRemedy("on Docker Desktop, choose `Switch to Windows containers`; otherwise point --docker-host at this host's own engine").WithFacts(facts)
}
