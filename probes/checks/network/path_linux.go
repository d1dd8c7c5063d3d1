package network

import (
	"errors"
	"fmt"
	"net/netip"

	"nodevet/probes/firewall"
	"nodevet/probes/host"
	"nodevet/probes/routes"
	"nodevet/probes/words"
)

// onThisHost takes a packet and its reply through the kernel's routes and firewall. It sends nothing.
func onThisHost(h *host.Host, to netip.AddrPort, udp bool) ending {
	query := routes.Query{To: to.Addr()}
	route, err := routes.Lookup(query)
	if _, refused := errors.AsType[routes.Refusal](err); refused {
		if barriers, _ := routes.Barriers(query); len(barriers) > 0 {
			return ending{fmt.Sprintf("%s discards packets for %s", words.Few(barriers), to.Addr()), "remove it; `ip route show table all` and `ip rule` show it", reasonBlocked}
		}
		return ending{fmt.Sprintf("it has no route to %s", to.Addr()), "restore this host's default route", reasonBlocked}
	} else if err != nil {
		return ending{}
	}
	found, err := inFirewall(h, route, to, udp)
	if found.where != "" || route.Local {
		return found
	}
	next := to.Addr()
	if route.Gateway.IsValid() {
		next = route.Gateway
	}
	if neighbor, _ := routes.NeighborOn(route.Link, next); neighbor.Silent {
		return ending{
			where:  fmt.Sprintf("the path ends on the link %s, where nothing answers for the next hop, %s", route.Link.Name, next),
			remedy: askPeers + "check this host's route, VLAN and switch port",
		}
	}
	if err != nil {
		return ending{where: fmt.Sprintf("nothing gets through to %s, and this host's firewall cannot be read (%v)", to, err), remedy: askPeers + "look at that firewall"}
	}
	return ending{
		where:  fmt.Sprintf("the path ends beyond this host: no rule here stops packets for %s, which leave by %s for %s", to, route.Link.Name, next),
		remedy: askPeers + "check the firewalls and routes between this host and it",
	}
}

func inFirewall(h *host.Host, route routes.Route, to netip.AddrPort, udp bool) (ending, error) {
	const anyPort = 40000
	rules, err := firewall.Read(h, to.Addr().Is6())
	if err != nil {
		return ending{}, err
	}
	call := firewall.Packet{Protocol: firewall.TCP, From: netip.AddrPortFrom(route.Source, anyPort), To: to, Out: route.Link.Name}
	if udp {
		call.Protocol = firewall.UDP
	}
	reply := firewall.Packet{Protocol: call.Protocol, From: to, To: call.From, In: route.Link.Name, Reply: true}
	verdict, err := rules.Trace(&call, firewall.Output, firewall.Postrouting)
	switch {
	case err != nil:
		return ending{}, err
	case verdict.Redirected != nil: // A pod's hostPort or a Service can do that.
		return ending{
			where:  fmt.Sprintf("%s sends packets for %s on to %s, where nothing answers", verdict.Redirected, to, call.To),
			remedy: "see who wrote that rule; `" + verdict.Redirected.Command() + "` shows it",
		}, nil
	case verdict.Blocked != nil:
		return blockedBy(verdict.Blocked, "packets for "+to.String()), nil
	}
	if verdict, err = rules.Trace(&reply, firewall.Prerouting, firewall.Input); verdict.Blocked != nil {
		return blockedBy(verdict.Blocked, "the replies from "+to.String()), nil
	}
	return ending{}, err
}

func blockedBy(rule *firewall.Rule, what string) ending {
	shown := "; `" + rule.Command() + "` shows it"
	switch {
	case rule.OfServices():
		return ending{where: fmt.Sprintf("%s drops %s, which is a Service's doing", rule, what), remedy: "correct the Service that claims that address" + shown}
	case !rule.Certain:
		return ending{where: fmt.Sprintf("%s may drop %s", rule, what), remedy: "see whether that rule's counters rise" + shown}
	case rule.Number == 0:
		return ending{fmt.Sprintf("%s drops %s", rule, what), "accept that traffic in the chain" + shown, reasonBlocked}
	default:
		return ending{fmt.Sprintf("%s drops %s", rule, what), "remove that rule, or accept that traffic before it" + shown, reasonBlocked}
	}
}
