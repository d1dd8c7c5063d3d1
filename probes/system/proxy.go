package system

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/systemd"
	"nodevet/probes/words"
)

const reasonProxyCaptures probes.Reason = "ProxyCapturesServer"

func (s *Sources) proxyProbes() []probes.Probe {
	return []probes.Probe{{
		ID:    "network.proxy",
		Reads: "HTTPS_PROXY and NO_PROXY of this shell (in preflight), the kubelet and the runtime, from their processes or services, and Docker's own proxy settings",
		Why:   "A proxy meant for pulling images also captures the API server's address, unless NO_PROXY names it.",
		Run:   s.proxy,
	}}
}

// environment is the variables of something that will talk to the API server, or sits beside what does.
type environment struct {
	owner     string
	variables []string
}

// proxyFor returns the proxy that a Go program with these variables sends a request through, without its credentials.
func proxyFor(server *url.URL, variables []string) string {
	values := systemd.Values(variables)
	either := func(name string) string { return cmp.Or(values[name], values[strings.ToLower(name)]) }
	config := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	if proxy, _ := config.ProxyFunc()(server); proxy == nil {
		return ""
	}
	if server.Scheme == "http" {
		return words.WithoutCredentials(config.HTTPProxy)
	}
	return words.WithoutCredentials(config.HTTPSProxy)
}

func (s *Sources) proxy(ctx context.Context) probes.Result {
	server, known := s.Kubelet.Server(ctx)
	if s.Server != nil {
		server, known = s.Server.url, true
	}
	if !known {
		return probes.Skipped("the API server's address is not known; preflight takes it from --server")
	}
	var captured []string
	for _, env := range s.environments(ctx) {
		if proxy := proxyFor(server, env.variables); proxy != "" {
			captured = append(captured, env.owner+" ("+proxy+")")
		}
	}
	if len(captured) == 0 && s.kubeletEnvironmentHidden(ctx) {
		return probes.Skipped("no proxy was found for %s, but the running kubelet's variables cannot be read", server.Host)
	}
	if len(captured) == 0 {
		return probes.Passed("no proxy variable captures %s", server.Host)
	}
	return probes.Warned(reasonProxyCaptures, "NO_PROXY misses %s, so it is reached through the proxy of %s", server.Hostname(), words.List(captured)).
		WithRemedy("add %s to NO_PROXY %s, with the cluster's Service and pod ranges", server.Hostname(), s.advice().ProxyPlace()).
		WithFacts(probes.Facts{Items: captured, Wanted: server.Hostname()})
}

func (s *Sources) kubeletEnvironmentHidden(ctx context.Context) bool {
	process := s.Kubelet.Look(ctx).Process
	if process == nil {
		return false
	}
	_, err := s.Host.Environment(process)
	return err != nil
}

func (s *Sources) environments(ctx context.Context) []environment {
	var all []environment
	if s.Stage == probes.BeforeJoin {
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
func (s *Sources) environmentOf(process *host.Process, service string) []string {
	if process != nil {
		// k3s blanks its variables together with its command line.
		if variables, err := s.Host.Environment(process); err == nil && len(systemd.Values(variables)) > 0 {
			return variables
		}
	}
	return s.Host.ServiceEnvironment(service)
}
