package windows

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"nodevet/probes"
	"nodevet/probes/host"
)

const (
	reasonServiceDisabled probes.Reason = "ServiceDisabled"
	reasonServicePaused   probes.Reason = "ServicePaused"
	reasonServiceStopped  probes.Reason = "ServiceStopped"
	reasonServiceManual   probes.Reason = "ServiceNotAutomatic"

	dockerService, dockerShimService = "docker", "cri-docker"
)

// hostServices accepts a stopped service, since Windows starts both of these on demand.
func (c checks) hostServices(ctx context.Context) probes.Result {
	services, err := c.machine.Services(ctx, networkService, computeService)
	if err != nil {
		return probes.Unreadable("the container services", err)
	}
	var states, faults, commands []string
	var reason probes.Reason
	for _, s := range services {
		switch {
		case s.State == host.ServiceMissing:
			return probes.Skipped("the service %s is not installed: see %s", s.Name, containersID)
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
		return probes.Passed("%s", strings.Join(states, " and "))
	}
	return probes.Failed(reason, "no pod can start while the service %s", strings.Join(faults, " and ")).
		WithRemedy("run `%s`", strings.Join(commands, "; ")).Explaining(probes.Effect{ID: networkID})
}

func (c checks) runtimeService(ctx context.Context) probes.Result {
	name := c.RuntimeService(ctx)
	if name == c.Profile.Kubelet.Service {
		return probes.Skipped("the service %s runs the runtime along with the kubelet", name)
	}
	program, effects := name, []probes.Effect{{ID: probes.RuntimeHealth}}
	if name == dockerService {
		program, effects = "dockerd", append(effects, probes.Effect{ID: probes.DockerEngine})
	}
	return c.daemonService(ctx, name, program).Explaining(effects...)
}

func (c checks) kubeletService(ctx context.Context) probes.Result {
	name, effects := c.Profile.Kubelet.Service, probes.KubeletCannotStart()
	if name == c.Profile.Runtime.Service {
		effects = append(effects, probes.Effect{ID: probes.RuntimeHealth})
	}
	return c.daemonService(ctx, name, "kubelet").Explaining(effects...)
}

// daemonService leaves it to the daemon's own check to say that there is none.
func (c checks) daemonService(ctx context.Context, name, program string) probes.Result {
	services, err := c.machine.Services(ctx, name)
	if err != nil {
		return probes.Unreadable("the service "+name, err)
	}
	service := services[0]
	if service.State == host.ServiceMissing {
		return probes.Skipped("there is no service %s", name)
	}
	result := c.judgeService(service)
	if result.Reason == reasonServiceStopped || result.Reason == reasonServiceDisabled {
		if running, _ := c.machine.FindProcesses(program); len(running) > 0 {
			result.Status = probes.Warn
			result.Message += fmt.Sprintf(", though %s runs outside it (pid %d)", program, running[0].PID)
		}
	}
	return result.WithFacts(probes.Facts{Name: name, Found: string(service.State), PID: service.PID})
}

func (c checks) judgeService(s host.Service) probes.Result {
	subject := "the service " + s.Name
	automatic := fmt.Sprintf("Set-Service %s -StartupType Automatic", s.Name)
	startsAtBoot := s.Enabled || c.Profile.Windows.StartsServices && !s.Disabled
	switch {
	case s.State == host.ServicePaused:
		return probes.Failed(reasonServicePaused, "%s is paused, by hand or by NSSM because its program keeps exiting", subject).
			WithRemedy("%s", host.RestartAdvice(s.Name))
	case s.State == host.ServiceRunning && startsAtBoot:
		return probes.Passed("%s is running, and starts at boot", subject)
	case s.State == host.ServiceRunning:
		return probes.Warned(reasonServiceManual, "%s is running, but will not start at boot", subject).WithRemedy("run `%s`", automatic)
	case s.State == host.ServiceStarting, startsAtBoot && c.machine.Booting():
		return probes.Warned(probes.ReasonStarting, "%s is starting", subject)
	case s.Disabled:
		return probes.Failed(reasonServiceDisabled, "%s is disabled", subject).WithRemedy("run `%s; Start-Service %s`", automatic, s.Name)
	case s.State == host.ServiceFailed:
		return probes.Failed(reasonServiceStopped, "%s stopped with error %d", subject, s.ExitStatus).WithRemedy("%s", host.RestartAdvice(s.Name))
	case !startsAtBoot:
		return probes.Failed(reasonServiceStopped, "%s is stopped, and is not set to start at boot", subject).
			WithRemedy("run `%s; Start-Service %s`", automatic, s.Name)
	default:
		return probes.Failed(reasonServiceStopped, "%s is stopped", subject).WithRemedy("run `Start-Service %s`", s.Name)
	}
}
