package network

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"nodevet/probes/apiserver"
	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/node"
)

const (
	// traceEvery keeps the nodes of a cluster from crowding an API server that is coming back.
	traceEvery   = 15 * time.Second
	traceTimeout = 3 * time.Second

	askPeers = "if other nodes reach the API server, "
)

// ending is where the path to the API server stops. The zero value says nothing.
type ending struct {
	where, remedy string
	// reason is set only where this host is proven to be at fault.
	reason health.Reason
}

// tracer tries the kubelet's way to the API server, without credentials, and only while the kubelet fails on it.
type tracer struct {
	*node.Env
	tracing bounded.Single[ending]
}

func (t *tracer) trace(ctx context.Context) ending {
	server, known := t.Kubelet.Server(ctx)
	if !known || server.Scheme != "https" || !t.Host.Within("net") {
		return ending{}
	}
	found, _ := t.tracing.Do(ctx, func() (ending, error) {
		var variables []string
		if process := t.Kubelet.Last().Process; process != nil {
			variables, _ = t.Host.Environment(process)
		}
		direct := &apiserver.Server{URL: &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path}, Timeout: traceTimeout}
		return t.follow(direct, direct.Talk(context.WithoutCancel(ctx)), apiserver.ProxyFor(server, variables)), nil
	})
	return found
}

func (t *tracer) follow(server *apiserver.Server, talk *apiserver.Contact, proxy string) ending {
	answers := talk.Reached == apiserver.Finished && talk.Status < http.StatusInternalServerError
	switch {
	case proxy != "" && answers:
		return ending{
			fmt.Sprintf("%s does not carry its calls, while %s answers directly", proxy, talk.Peer),
			"add " + server.URL.Hostname() + " to NO_PROXY in the kubelet's environment and restart it, or fix the proxy", reasonProxy,
		}
	case proxy != "":
		return ending{where: "its calls go through the proxy " + proxy + ", and this host has no direct way either", remedy: askPeers + "check that proxy"}
	case answers:
		return ending{
			where:  "its own calls are slow or stuck, while a new connection from this host to " + talk.Peer + " is answered",
			remedy: "see whether the API server is overloaded; if other nodes report on time, restart the kubelet",
		}
	case talk.Reached == apiserver.Resolving:
		return t.atName(server.URL.Hostname(), talk.Err)
	case talk.Reached == apiserver.Connecting:
		return t.beforeServer(server, talk)
	case talk.Reached == apiserver.Handshaking:
		return ending{
			where:  fmt.Sprintf("the path ends at TLS: %s accepts connections, and the handshake fails (%v)", talk.Peer, talk.Err),
			remedy: "check that the load balancer there has a healthy backend; " + askPeers + "check this host's MTU",
		}
	default:
		return ending{where: "the path is open, and the server at " + talk.Peer + " fails or does not answer", remedy: "check the API server and its etcd"}
	}
}

func (t *tracer) atName(name string, err error) ending {
	servers, _ := t.Host.NameServers("/etc/resolv.conf")
	if found := t.onEveryWay(servers, 53, true); found.reason != "" {
		found.where = name + " does not resolve: " + found.where
		return found
	}
	return ending{
		where:  fmt.Sprintf("the path ends at the name: %s does not resolve (%v)", name, err),
		remedy: askPeers + "compare their name servers and hosts file with this host's",
	}
}

func (t *tracer) beforeServer(server *apiserver.Server, talk *apiserver.Contact) ending {
	port, err := strconv.ParseUint(server.URL.Port(), 10, 16)
	if err != nil {
		port = 443
	}
	var targets []netip.Addr
	for _, text := range talk.Addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			targets = append(targets, address)
		}
	}
	if found := t.onEveryWay(targets, uint16(port), false); found.where != "" {
		return found
	}
	failure := talk.Err
	if call, ok := errors.AsType[*os.SyscallError](failure); ok {
		failure = call.Err
	}
	return ending{
		where:  fmt.Sprintf("a new connection to %s fails too (%v)", server.Address(), failure),
		remedy: askPeers + "check the firewalls and routes between this host and it",
	}
}

// onEveryWay blames this host only if it keeps the kubelet from each of the addresses.
func (t *tracer) onEveryWay(targets []netip.Addr, port uint16, udp bool) (found ending) {
	for _, target := range targets {
		if found = onThisHost(t.Host, netip.AddrPortFrom(target, port), udp); found.reason == "" {
			break
		}
	}
	return found
}
