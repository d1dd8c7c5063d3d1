package custom

import (
	"context"
	"errors"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// ServiceSpec checks that a systemd unit is active, or that a Windows service runs.
type ServiceSpec struct {
	Name string `json:"name"`
}

func (s *ServiceSpec) attach(p *health.Check, h *host.Host) error {
	if s.Name == "" || strings.Contains(s.Name, "/") {
		return errors.New("service.name must be that of a systemd unit or a Windows service")
	}
	p.Reads = "the state of " + s.Name
	p.Run = func(ctx context.Context) health.Result {
		services, err := h.Services(ctx, strings.TrimSuffix(s.Name, ".service"))
		if err != nil {
			return health.Unreadable("the state of "+s.Name, err)
		}
		return judgeService(s.Name, services[0])
	}
	return nil
}

func judgeService(name string, service host.Service) health.Result {
	switch {
	case service.State == host.ServiceRunning:
		return health.Passed("%s is running", name)
	case service.State == host.ServiceStarting && service.Restarts == 0:
		return health.Warned(health.ReasonStarting, "%s is starting", name)
	case service.ExitStatus != 0:
		return failing("%s is %s, and last exited with status %d", name, service.State, service.ExitStatus)
	default:
		return failing("%s is %s", name, service.State)
	}
}
