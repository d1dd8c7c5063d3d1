package podnetwork

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"nodevet/probes/firewall"
	"nodevet/probes/words"
)

const proxyRemedy = "restart kube-proxy on this node, and read its log"

// kubeProxy is its health port. Many nodes have none: Cilium does without it, and the port can be moved.
type kubeProxy struct {
	address string
	asked   time.Time
	// answered is whether it ever has, and failures counts the answers in a row that were no good.
	answered bool
	failures int
}

// fault says what is wrong with kube-proxy, if anything. That is proven if this node is known to have one.
func (k *kubeProxy) fault(ctx context.Context) (text string, proven bool) {
	k.asked = time.Now()
	if text = k.ask(ctx); text == "" {
		k.failures = 0
		return "", false
	}
	k.failures++
	return text, k.answered
}

func (k *kubeProxy) ask(ctx context.Context) string {
	client := &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+k.address+"/healthz", nil)
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "kube-proxy is not running: nothing listens on " + k.address
	} else if err != nil {
		return "kube-proxy does not answer on " + k.address
	}
	defer response.Body.Close()
	var health struct {
		LastUpdated  string
		NodeEligible *bool
	}
	const longest = 4096
	_ = json.NewDecoder(io.LimitReader(response.Body, longest)).Decode(&health)
	// It also says 503 while its Node is being removed.
	if k.answered = true; response.StatusCode != http.StatusServiceUnavailable || health.NodeEligible != nil && !*health.NodeEligible {
		return ""
	}
	updated, _, _ := strings.Cut(health.LastUpdated, ".")
	return "kube-proxy cannot write its rules, which it last did at " + words.Line(updated, 40)
}

// untranslated reports a Service's address that leaves the host as it is.
func (j *journey) untranslated(ctx context.Context) {
	text := fmt.Sprintf("no rule of kube-proxy's translates the Service's address %s", j.probe.To.Addr())
	if j.firewalls[j.probe.IPv6] == nil {
		return
	}
	if fault, _ := j.proxy.fault(ctx); fault != "" {
		text += ", and " + fault
	}
	if j.proxy.answered {
		j.found(proof, text, proxyRemedy)
	} else {
		j.found(hint, text, "restart kube-proxy on this node, or what takes its place")
	}
}

// bridgeFilter judges a Service whose server is on this node.
func (j *journey) bridgeFilter() {
	const setting = "net.bridge.bridge-nf-call-iptables"
	// The reply of a pod on the same bridge has to pass the firewall, to be given the Service's address again.
	if filtered, err := j.Host.Sysctl(setting); j.home.Kind == "bridge" && !j.probe.IPv6 {
		if errors.Is(err, fs.ErrNotExist) {
			j.found(proof, "the module br_netfilter is not loaded, and the server is on the pods' own bridge", j.Advice().LoadModule("br_netfilter"))
		} else if err == nil && filtered == 0 {
			j.found(proof, "br_netfilter is off ("+setting+" is 0), and the server is on the pods' own bridge", j.Advice().Sysctls(setting+"=1"))
		}
	}
}

// services looks at what only Services and DNS depend on.
func (j *journey) services(ctx context.Context) {
	if fault, proven := j.proxy.fault(ctx); proven {
		// A pod's hostPort can take the health port.
		port := netip.MustParseAddrPort(j.proxy.address)
		j.trace(ctx, &firewall.Packet{Protocol: firewall.TCP, From: netip.AddrPortFrom(port.Addr(), anyPort), To: port, Out: "lo"}, firewall.Output)
		j.found(proof, fault, proxyRemedy)
	}
	if j.probe.Test.IsDNS() {
		j.resolver(ctx)
	}
}

// resolver reads the file to which a DNS pod on this node forwards. CoreDNS exits if that is empty, or leads back to itself.
func (j *journey) resolver(ctx context.Context) {
	file := j.Kubelet.Look(ctx).Settings.ResolvConf
	servers, err := j.Host.NameServers(file)
	if file == "" || err != nil {
		return
	}
	fault := "has no name server"
	if i := slices.IndexFunc(servers, func(s netip.Addr) bool { return s.IsLoopback() || s == j.probe.To.Addr() }); i >= 0 {
		fault = fmt.Sprintf("names %s, which loops", servers[i])
	} else if len(servers) > 0 {
		return
	}
	// It goes first, since a DNS pod that has exited is why its Service has no endpoint.
	j.findings = slices.Insert(j.findings, 0, cause{
		weight: hint, text: fmt.Sprintf("the kubelet hands DNS pods the resolv.conf %s, which %s", file, fault),
		remedy: "list the upstream name servers in that file, or set resolvConf in " + j.Advice().KubeletConfig(),
	})
}
