package windows

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonNotElevated     health.Reason = "NotAdministrator"
	reasonNoContainers    health.Reason = "ContainersFeatureMissing"
	reasonRestartPending  health.Reason = "RebootPending"
	reasonLinuxContainers health.Reason = "DockerInLinuxMode"

	networkService, computeService = "hns", "vmcompute"
)

// Administrator is the check windows.administrator.
func Administrator(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.administrator", Area: health.Precondition, Stage: health.BeforeJoin, OS: health.Windows,
		Reads: "this process's access token",
		Why:   "Every installer refuses a shell that is not elevated, and the runtime's pipe is closed to one.",
		Run:   checksOf(env).administrator,
	}
}

func (c checks) administrator(context.Context) health.Result {
	if c.machine.Elevated() {
		return health.Passed("this shell is elevated")
	}
	return health.Failed(reasonNotElevated, "this shell is not elevated, and a join needs an Administrator").
		WithRemedy("open an elevated one with `Start-Process powershell -Verb RunAs`, and run nodevet and the join there")
}

// Containers is the check windows.containers.
func Containers(env *node.Env) health.Check {
	return health.Check{
		ID: containersID, Area: health.Precondition, OS: health.Windows,
		Problems: health.Problems{{Reason: reasonNoContainers, Causes: []health.Effect{{ID: networkID}}}},
		Reads:    "the Containers feature in the registry, and the services that it installs",
		Why:      "No container starts without the feature, and installing it takes a restart.",
		Run:      checksOf(env).containers,
	}
}

// containers needs the record as well as the services, since Hyper-V alone brings the services too.
func (c checks) containers(ctx context.Context) health.Result {
	enabled, err := c.machine.ContainersFeature()
	unrecorded := errors.Is(err, fs.ErrNotExist)
	if err != nil && !unrecorded {
		return health.Unreadable("the Containers feature", err)
	}
	services, err := c.machine.Services(ctx, networkService, computeService)
	if err != nil {
		return health.Unreadable("the container services", err)
	}
	var missing []string
	for _, service := range services {
		if service.State == host.ServiceMissing {
			missing = append(missing, service.Name)
		}
	}
	var result health.Result
	switch {
	case len(missing) == 0 && (enabled || unrecorded):
		return health.Passed("the Containers feature is installed, with its services %s and %s", networkService, computeService)
	case enabled:
		result = health.Failed(reasonNoContainers, "the Containers feature is half installed: the host lacks %s", words.List(missing)).
			WithRemedy("finish the installation with `Restart-Computer`")
	default:
		result = health.Failed(reasonNoContainers, "the Containers feature is not installed").
			WithRemedy("run `Install-WindowsFeature Containers`, then `Restart-Computer`")
	}
	return result.WithFacts(health.Facts{Items: missing})
}

const (
	reasonRenamePending health.Reason = "RenamePending"
	// newName starts the cause of a restart that renames the computer.
	newName = "the new computer name "
)

// PendingRestart is the check windows.reboot.
func PendingRestart(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.reboot", Area: health.Precondition, OS: health.Windows,
		Problems: health.Problems{{Reason: reasonRenamePending, AtRestart: true}},
		Reads:    "the registry's marks of servicing, Windows Update and a changed computer name",
		Why:      "A feature, an update or a new name takes effect only at the restart, which may come unannounced.",
		Run:      checksOf(env).reboot,
	}
}

func (c checks) reboot(ctx context.Context) health.Result {
	causes, err := c.machine.PendingRestart()
	switch {
	case err != nil:
		return health.Unreadable("the marks of a pending restart", err)
	case len(causes) == 0:
		return health.Passed("nothing waits for a restart")
	}
	renamed := slices.IndexFunc(causes, func(cause string) bool { return strings.HasPrefix(cause, newName) })
	if renamed >= 0 && c.Stage != health.BeforeJoin && c.Kubelet.Look(ctx).Settings.HostnameOverride == "" {
		return health.Warned(reasonRenamePending, "a restart is pending for %s, under which the kubelet may not touch its Node", causes[renamed]).
			WithRemedy("give the computer its old name back with `Rename-Computer`").WithFacts(health.Facts{Items: causes})
	}
	when := "drain the node, then"
	if c.Stage == health.BeforeJoin {
		when = "before the join,"
	}
	return health.Warned(reasonRestartPending, "a restart is pending for %s", words.List(causes)).
		WithRemedy("%s run `Restart-Computer`", when).WithFacts(health.Facts{Items: causes})
}

// DockerMode is the check docker.mode.
func DockerMode(env *node.Env) health.Check {
	return health.Check{
		ID: "docker.mode", Area: health.Precondition, Pace: health.Steady, OS: health.Windows,
		Reads: "the Docker pipe: the kind of container that the engine runs",
		Why:   "An engine in Linux-container mode answers as usual, and cannot pull a Windows image.",
		Run:   checksOf(env).dockerMode,
	}
}

func (c checks) dockerMode(ctx context.Context) health.Result {
	engine, err := c.engine(ctx)
	if err != nil {
		return health.Skipped("no Docker engine answers")
	}
	facts := health.Facts{Path: engine.Endpoint, Found: engine.OS, Wanted: string(health.Windows)}
	switch {
	case engine.OS == facts.Wanted:
		return health.Passed("Docker runs Windows containers").WithFacts(facts)
	case !c.Profile.Docker.Required && c.runtimeServiceName(ctx) != dockerService && c.runtimeServiceName(ctx) != dockerShimService:
		return health.Skipped("Docker runs %s containers, but pods do not run on Docker here", engine.OS)
	}
	return health.Failed(reasonLinuxContainers, "Docker runs %s containers, and a Windows node needs Windows ones", engine.OS).
		WithRemedy("on Docker Desktop, choose `Switch to Windows containers`; otherwise point --docker-host at this host's own engine").WithFacts(facts)
}
