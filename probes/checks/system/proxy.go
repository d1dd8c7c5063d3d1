package system

import (
	"context"
	"os"

	"nodevet/probes/apiserver"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const reasonProxyCaptures health.Reason = "ProxyCapturesServer"

// Proxy is the check network.proxy.
func Proxy(env *node.Env) health.Check {
	return health.Check{
		ID: "network.proxy", Area: health.Precondition, ForPods: true,
		Reads: "HTTPS_PROXY and NO_PROXY of this shell (in preflight), the kubelet and the runtime, from their processes or services, and Docker's own proxy settings",
		Why:   "A proxy meant for pulling images also captures the API server's address, unless NO_PROXY names it.",
		Run:   checks{env}.proxy,
	}
}

// environment is the variables of something that will talk to the API server, or sits beside what does.
type environment struct {
	owner     string
	variables []string
}

func (s checks) proxy(ctx context.Context) health.Result {
	server, known := s.Kubelet.Server(ctx)
	if s.Server != nil {
		server, known = s.Server.URL, true
	}
	if !known {
		return health.Skipped("the API server's address is not known; preflight takes it from --server")
	}
	var captured []string
	for _, env := range s.environments(ctx) {
		if proxy := apiserver.ProxyFor(server, env.variables); proxy != "" {
			captured = append(captured, env.owner+" ("+proxy+")")
		}
	}
	if len(captured) == 0 {
		return health.Passed("no proxy variable captures %s", server.Host)
	}
	return health.Warned(reasonProxyCaptures, "NO_PROXY misses %s, so it is reached through the proxy of %s", server.Hostname(), words.List(captured)).
		WithRemedy("add %s to NO_PROXY %s, with the cluster's Service and pod ranges", server.Hostname(), s.Advice().ProxyPlace()).
		WithFacts(health.Facts{Items: captured, Wanted: server.Hostname()})
}

func (s checks) environments(ctx context.Context) []environment {
	var all []environment
	if s.Stage == health.BeforeJoin {
		all = append(all, environment{"this shell", os.Environ()})
	}
	all = append(all, environment{"the kubelet", s.environmentOf(s.Kubelet.Look(ctx).Process, s.Profile.Kubelet.Service)})
	// Docker is asked, since daemon.json can set its proxy without any variable.
	if s.Profile.Docker.Required || !s.Runtime.IndependentOfDocker(ctx) {
		if engine, err := s.Docker.Engine(ctx); err == nil {
			return append(all, environment{"Docker", []string{
				"HTTP_PROXY=" + engine.HTTPProxy, "HTTPS_PROXY=" + engine.HTTPSProxy, "NO_PROXY=" + engine.NoProxy,
			}})
		}
	}
	if service := s.Runtime.Service(ctx); service != s.Profile.Kubelet.Service {
		var process *host.Process
		if running, _ := s.Host.FindProcesses(s.Runtime.Program(ctx)); len(running) > 0 {
			process = &running[0]
		}
		all = append(all, environment{"the runtime", s.environmentOf(process, service)})
	}
	return all
}

// environmentOf prefers what a daemon runs with to what its unit will give it.
func (s checks) environmentOf(process *host.Process, service string) []string {
	if process != nil {
		// k3s blanks its variables together with its command line.
		if variables, err := s.Host.Environment(process); err == nil && len(systemd.Values(variables)) > 0 {
			return variables
		}
	}
	return s.Host.ServiceEnvironment(service)
}
