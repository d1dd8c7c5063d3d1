package windows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonServiceDisabled health.Reason = "ServiceDisabled"
	reasonServicePaused   health.Reason = "ServicePaused"
	reasonServiceStopped  health.Reason = "ServiceStopped"
	reasonDependency      health.Reason = "ServiceDependencyBroken"
	reasonServiceManual   health.Reason = "ServiceNotAutomatic"

	dockerService, dockerShimService = "docker", "cri-docker"
)

// HostServices is the check windows.services.
func HostServices(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.services", Area: health.Runtime, Pace: health.Steady, OS: health.Windows,
		Problems: serviceProblems(health.Effect{ID: networkID}),
		Reads:    "the state and start type of the hns and vmcompute services",
		Why:      "The runtime keeps answering while these are disabled or paused, but no pod starts.",
		Run:      checksOf(env).hostServices,
	}
}

// hostServices accepts a stopped service, since Windows starts both of these on demand.
func (c checks) hostServices(ctx context.Context) health.Result {
	services, err := c.machine.Services(ctx, networkService, computeService)
	if err != nil {
		return health.Unreadable("the container services", err)
	}
	var states, faults, commands []string
	var reason health.Reason
	for _, s := range services {
		switch {
		case s.State == host.ServiceMissing:
			return health.Skipped("the service %s is not installed: see %s", s.Name, containersID)
		case s.Disabled:
			reason, faults = cmp.Or(reason, reasonServiceDisabled), append(faults, s.Name+" is disabled")
			commands = append(commands, fmt.Sprintf("Set-Service %[1]s -StartupType Manual; Start-Service %[1]s", s.Name))
		case s.State == host.ServicePaused:
			reason, faults = cmp.Or(reason, reasonServicePaused), append(faults, s.Name+" is paused")
			commands = append(commands, "Resume-Service "+s.Name)
		case s.State == host.ServiceRunning:
			states = append(states, s.Name+" is running")
		default:
			states = append(states, s.Name+" starts on demand")
		}
	}
	if len(faults) == 0 {
		return health.Passed("%s", strings.Join(states, " and "))
	}
	return health.Failed(reason, "no pod can start while the service %s", strings.Join(faults, " and ")).
		WithRemedy("run `%s`", strings.Join(commands, "; "))
}

// RuntimeService is the check windows.runtimeService.
func RuntimeService(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.runtimeService", Area: health.Runtime, Pace: health.Steady, OS: health.Windows,
		Problems: serviceProblems(health.Effect{ID: health.RuntimeHealth}, health.Effect{ID: health.DockerEngine}),
		Reads:    "the state and start type of the container runtime's service",
		Why:      "A service that is not set to start works until the next restart.",
		Run:      checksOf(env).runtimeService,
	}
}

func (c checks) runtimeService(ctx context.Context) health.Result {
	name := c.runtimeServiceName(ctx)
	if name == c.Profile.Kubelet.Service {
		return health.Skipped("the service %s runs the runtime along with the kubelet", name)
	}
	if name == dockerService {
		return c.daemonService(ctx, name, "dockerd")
	}
	return c.daemonService(ctx, name, name).Sparing(health.DockerEngine)
}

// KubeletService is the check windows.kubeletService.
func KubeletService(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.kubeletService", Area: health.Kubelet, Pace: health.Steady, Stage: health.AfterJoin, OS: health.Windows,
		Problems: serviceProblems(append(health.KubeletCannotStart(), health.Effect{ID: health.RuntimeHealth})...),
		Reads:    "the state and start type of the service that runs the kubelet",
		Why:      "NSSM shows a kubelet that keeps exiting as a paused service, and a Manual one stays down after a restart.",
		Run:      checksOf(env).kubeletService,
	}
}

func (c checks) kubeletService(ctx context.Context) health.Result {
	result := c.daemonService(ctx, c.Profile.Kubelet.Service, "kubelet")
	if c.Profile.Kubelet.Service != c.Profile.Runtime.Service {
		return result.Sparing(health.RuntimeHealth)
	}
	return result
}

// daemonService leaves it to the daemon's own check to say that there is none.
func (c checks) daemonService(ctx context.Context, name, program string) health.Result {
	services, err := c.machine.Services(ctx, name)
	if err != nil {
		return health.Unreadable("the service "+name, err)
	}
	service := services[0]
	if service.State == host.ServiceMissing {
		return health.Skipped("there is no service %s", name)
	}
	result := c.judgeService(service)
	if result.Status == health.Pass {
		result = c.judgeDependencies(ctx, service, result)
	}
	if result.Reason == reasonServiceStopped || result.Reason == reasonServiceDisabled {
		if running, _ := c.machine.FindProcesses(program); len(running) > 0 {
			result = result.AsWarning().Noting("%s runs outside it (pid %d)", program, running[0].PID)
		}
	}
	return result.WithFacts(health.Facts{Name: name, Found: string(service.State), PID: service.PID})
}

// judgeDependencies follows what a service depends on, which Windows looks at only as it starts one.
func (c checks) judgeDependencies(ctx context.Context, service host.Service, sound health.Result) health.Result {
	names := slices.Clone(service.Needs)
	for i := 0; i < len(names); i++ {
		found, err := c.machine.Services(ctx, names[i])
		switch {
		case err != nil: // Some of the system's own are closed to other users.
		case found[0].State == host.ServiceMissing:
			return health.Warned(reasonDependency, "the service %s will not start again, since it depends on %s, which is not installed", service.Name, names[i]).
				WithRemedy("install that, or change the dependencies with `sc.exe config`")
		case found[0].Disabled:
			return health.Warned(reasonDependency, "the service %s will not start again, since it depends on %s, which is disabled", service.Name, names[i]).
				WithRemedy("run `Set-Service %s -StartupType Manual`", words.Shell(names[i]))
		default:
			names = append(names, slices.DeleteFunc(slices.Clone(found[0].Needs), func(name string) bool { return slices.Contains(names, name) })...)
		}
	}
	return sound
}

func (c checks) judgeService(s host.Service) health.Result {
	subject := "the service " + s.Name
	automatic := fmt.Sprintf("Set-Service %s -StartupType Automatic", s.Name)
	startsAtBoot := s.Enabled || c.Profile.Windows.StartsServices && !s.Disabled
	switch {
	case s.State == host.ServicePaused:
		return health.Failed(reasonServicePaused, "%s is paused, by hand or by NSSM because its program keeps exiting", subject).
			WithRemedy("%s", host.RestartAdvice(s.Name))
	case s.State == host.ServiceRunning && startsAtBoot:
		return health.Passed("%s is running, and starts at boot", subject)
	case s.State == host.ServiceRunning:
		return health.Warned(reasonServiceManual, "%s is running, but will not start at boot", subject).WithRemedy("run `%s`", automatic)
	case s.State == host.ServiceStarting, startsAtBoot && c.machine.Booting():
		return health.Warned(health.ReasonStarting, "%s is starting", subject)
	case s.Disabled:
		return health.Failed(reasonServiceDisabled, "%s is disabled", subject).WithRemedy("run `%s; Start-Service %s`", automatic, s.Name)
	case s.State == host.ServiceFailed:
		return health.Failed(reasonServiceStopped, "%s stopped with error %d", subject, s.ExitStatus).WithRemedy("%s", host.RestartAdvice(s.Name))
	case !startsAtBoot:
		return health.Failed(reasonServiceStopped, "%s is stopped, and is not set to start at boot", subject).
			WithRemedy("run `%s; Start-Service %s`", automatic, s.Name)
	default:
		return health.Failed(reasonServiceStopped, "%s is stopped", subject).WithRemedy("run `Start-Service %s`", s.Name)
	}
}

// serviceProblems declares the ways in which a service is not running.
func serviceProblems(causes ...health.Effect) health.Problems {
	return health.Problems{
		{Reason: reasonServiceStopped, Repair: health.Restart, Causes: causes},
		{Reason: reasonServicePaused, Repair: health.Restart, Causes: causes},
		{Reason: reasonServiceDisabled, Repair: health.Replace, Causes: causes, AtRestart: true},
		{Reason: reasonServiceManual, AtRestart: true},
		{Reason: reasonDependency, AtRestart: true},
	}
}
