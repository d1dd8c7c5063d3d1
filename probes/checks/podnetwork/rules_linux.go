package podnetwork

import (
	"context"
	"fmt"
	"net/netip"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/firewall"
	"nodevet/probes/witness"
)

const serviceRemedy = "find the Service that claims the address with `kubectl get services -A -o wide`, and correct it"

// trace takes a packet through the firewall, and notes whose rule stops it.
func (j *journey) trace(ctx context.Context, packet *firewall.Packet, hooks ...firewall.Hook) {
	ipv6, sent := packet.To.Addr().Is6(), *packet
	var verdict firewall.Verdict
	var err error
	if j.firewalls[ipv6] == nil {
		j.firewalls[ipv6], err = firewall.Read(j.Host, ipv6)
	}
	if err == nil {
		verdict, err = j.firewalls[ipv6].Trace(packet, hooks...)
	}
	if err != nil {
		j.findings = append(j.findings, unreadable("the firewall", err))
		return
	}
	if verdict.Redirected != nil {
		j.redirected(ctx, verdict.Redirected, sent, packet.To)
	}
	if verdict.Blocked != nil {
		other, _ := j.firewalls[ipv6].Trace(new(j.ofAnotherPod(sent)), hooks...)
		j.blocked(verdict.Blocked, sent, !verdict.Blocked.Is(other.Blocked))
	}
}

// beside returns the address next to one, which is in the same subnet.
func beside(address netip.Addr) netip.Addr {
	bytes := address.AsSlice()
	bytes[len(bytes)-1] ^= 1
	other, _ := netip.AddrFromSlice(bytes)
	return other
}

// ofAnotherPod returns the packet as it would be between two pods that are no witnesses. Whatever implements
// NetworkPolicy, its rules single out a pod's address, link or port.
func (j *journey) ofAnotherPod(p firewall.Packet) firewall.Packet {
	for _, end := range []*netip.AddrPort{&p.From, &p.To} {
		if end.Port() == witness.Port {
			*end = netip.AddrPortFrom(beside(end.Addr()), witness.Port+1)
		} else if end.Addr() == j.pod {
			*end = netip.AddrPortFrom(beside(end.Addr()), end.Port())
		}
	}
	for _, link := range []*string{&p.In, &p.Out} {
		if *link == j.home.Name && j.home.Kind == "veth" {
			*link = j.home.Name[:len(j.home.Name)-1] + "_"
		}
	}
	return p
}

func describe(p firewall.Packet) string {
	switch {
	case p.Reply:
		return "the replies from " + p.From.Addr().String()
	case p.Protocol == firewall.IPIP:
		return "IPIP to " + p.To.Addr().String()
	case p.Protocol == firewall.TCP:
		return "TCP to " + p.To.String()
	default:
		return "UDP to " + p.To.String()
	}
}

// byClusterIP reports whether kube-proxy takes a packet for what it is, and not for another Service's external address.
func (j *journey) byClusterIP(rule *firewall.Rule, p firewall.Packet) bool {
	return !j.probe.Test.BetweenPeers() && p.To == j.probe.To && !rule.Under("kube-ext", "external-", "kube-fw-", "firewall", "nodeports")
}

func (j *journey) claimed(text, remedy string) {
	j.findings = append(j.findings, cause{weight: excuse, reason: reasonClaimed, text: text, remedy: remedy})
}

func (j *journey) blocked(rule *firewall.Rule, p firewall.Packet, singledOut bool) {
	verb, sure, meant := "may drop", hint, doubt
	if rule.Certain {
		verb, sure, meant = "drops", proof, excuse
	}
	text := fmt.Sprintf("%s %s %s", rule, verb, describe(p))
	switch {
	case rule.OfServices() && j.byClusterIP(rule, p):
		j.noEndpoint = true
		j.found(hint, fmt.Sprintf("kube-proxy knows no ready endpoint for %s", p.To), "see the Service's endpoints, and if it has some, restart kube-proxy on this node")
	case rule.OfServices():
		j.claimed(text+", which is a Service's doing", serviceRemedy)
	case singledOut:
		j.findings = append(j.findings, cause{
			weight: meant, reason: reasonPolicy, text: text + " for the witness and not for every pod, as a network policy does",
			remedy: "let the witnesses reach each other on UDP port 20261, the cluster's DNS and the API server",
		})
	case rule.Number == 0:
		j.found(sure, text, fmt.Sprintf("accept the pods' traffic in that chain, or set its policy to ACCEPT; `%s` shows it", rule.Command()))
	default:
		j.found(sure, text, fmt.Sprintf("remove that rule, or accept the pods' traffic before it; `%s` shows it", rule.Command()))
	}
}

func (j *journey) redirected(ctx context.Context, rule *firewall.Rule, p firewall.Packet, to netip.AddrPort) {
	text := fmt.Sprintf("%s sends %s on to %s", rule, describe(p), to)
	if rule.OfServices() {
		if !j.byClusterIP(rule, p) {
			j.claimed(text+", which is a Service's doing", serviceRemedy)
		}
		return
	}
	owner := ""
	err := j.pods(ctx, func(pod *runtimeapi.PodSandboxStatus, address netip.Addr) bool {
		if address == to.Addr() {
			owner = pod.GetMetadata().GetNamespace() + "/" + pod.GetMetadata().GetName()
		}
		return owner == ""
	})
	switch {
	case owner != "":
		j.claimed(fmt.Sprintf("the pod %s has taken the host's port %d: %s", owner, p.To.Port(), text), "give that pod another hostPort")
	case err != nil:
		j.findings = append(j.findings, unreadable("the runtime's pods", err))
	case rule.Under("hostport"):
		j.found(proof, "the hostPort rule of a pod that is gone remains: "+text, fmt.Sprintf("remove that rule; `%s` shows it", rule.Command()))
	default:
		j.found(hint, text, fmt.Sprintf("see who wrote that rule; `%s` shows it", rule.Command()))
	}
}
