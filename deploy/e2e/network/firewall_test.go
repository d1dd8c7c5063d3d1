//go:build e2e && linux

package network

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/firewall"
	"nodevet/probes/host"
)

const inScratchNetwork = "NODEVET_TEST_SCRATCH_NETWORK"

// traceAgreesWithTheKernel runs this program again on the node, in a network namespace whose firewall it may ruin.
func traceAgreesWithTheKernel(t *testing.T, node *lab.Node) {
	self, err := os.Executable()
	lab.Must(t, err)
	lab.Run(t, exec.Command("install", self, node.Dir+"/network.test")).OK(t)
	t.Log(node.Exec(t, "unshare", "--net", "env", inScratchNetwork+"=1", "/lab/network.test").OK(t))
}

func TestMain(m *testing.M) {
	if os.Getenv(inScratchNetwork) == "" {
		m.Run()
	} else if err := compareFirewalls(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// dialect is a way to write a firewall.
type dialect struct {
	load     []string
	from, to netip.Addr
	write    func(d dialect, pick func(...string) string) string
}

// compareFirewalls loads seeded rules, and holds each prediction against the fate of a real packet.
func compareFirewalls() error {
	const rulesets = 25
	if out, err := exec.Command("sh", "-c", "ip link set lo up && ip address add fd00::2/128 dev lo nodad").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	from4, to4, from6, to6 := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2"), netip.IPv6Loopback(), netip.MustParseAddr("fd00::2")
	for _, d := range []dialect{
		{[]string{"iptables-legacy-restore"}, from4, to4, iptablesRules}, {[]string{"ip6tables-legacy-restore"}, from6, to6, iptablesRules},
		{[]string{"iptables-nft-restore"}, from4, to4, iptablesRules}, {[]string{"ip6tables-nft-restore"}, from6, to6, iptablesRules},
		{[]string{"nft", "-f", "-"}, from4, to4, nftRules}, {[]string{"nft", "-f", "-"}, from6, to6, nftRules},
	} {
		fates := map[uint16]int{}
		for seed := range uint64(rulesets) {
			random := rand.New(rand.NewPCG(seed, 0))
			rules := d.write(d, func(options ...string) string { return options[random.IntN(len(options))] })
			if err := d.compare(rules, fates); err != nil {
				return fmt.Errorf("%s: %w, with:\n%s", d.load[0], err, rules)
			}
		}
		if fmt.Printf("%s to %s: packets by the port that they reached, or 0: %v\n", d.load[0], d.to, fates); len(fates) < 3 {
			return fmt.Errorf("the rules of %s do too little", d.load[0])
		}
		if err := d.apply(d.write(d, nil)); err != nil {
			return err
		}
	}
	return nil
}

func (d dialect) apply(rules string) error {
	load := exec.Command(d.load[0], d.load[1:]...)
	load.Stdin = strings.NewReader(rules)
	if out, err := load.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// nextPort gives each packet a connection of its own.
var nextPort = uint16(20000)

func (d dialect) compare(rules string, fates map[uint16]int) error {
	if err := d.apply(rules); err != nil {
		return err
	}
	ruleset, err := firewall.Read(&host.Host{}, d.to.Is6())
	if err != nil {
		return err
	}
	for _, port := range []uint16{53, 8472} {
		nextPort++
		packet := firewall.Packet{Protocol: firewall.UDP, From: netip.AddrPortFrom(d.from, nextPort), To: netip.AddrPortFrom(d.to, port), Out: "lo"}
		reached, err := send(packet)
		if err != nil {
			return err
		}
		verdict, err := ruleset.Trace(&packet, firewall.Output, firewall.Postrouting)
		if err == nil && verdict.Blocked == nil {
			packet.In, packet.Out = "lo", ""
			verdict, err = ruleset.Trace(&packet, firewall.Input)
		}
		predicted := packet.To.Port()
		if verdict.Blocked != nil {
			predicted = 0
		}
		if fates[reached]++; err != nil || predicted != reached || predicted == 0 && !verdict.Blocked.Certain {
			return fmt.Errorf("a packet for %d reached %d, and %d was predicted (%v): %w", port, reached, predicted, verdict.Blocked, err)
		}
	}
	return nil
}

// send returns the port at which the packet arrived, or 0.
func send(p firewall.Packet) (uint16, error) {
	listeners := map[uint16]*net.UDPConn{}
	for _, port := range []uint16{p.From.Port(), p.To.Port(), 9000} {
		address := p.To.Addr()
		if port == p.From.Port() {
			address = p.From.Addr()
		}
		conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, port)))
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		listeners[port] = conn
	}
	// A rule in OUTPUT makes this fail. Otherwise the loopback link has delivered the packet by the time that it returns.
	_, _ = listeners[p.From.Port()].WriteToUDPAddrPort([]byte("x"), p.To)
	for range 3 {
		for _, port := range []uint16{p.To.Port(), 9000} {
			_ = listeners[port].SetReadDeadline(time.Now().Add(5 * time.Millisecond))
			if _, err := listeners[port].Read(make([]byte, 1)); err == nil {
				return port, nil
			}
		}
	}
	return 0, nil
}

// iptablesRules, like nftRules, gives an empty firewall if it has nothing to pick with.
func iptablesRules(d dialect, pick func(...string) string) string {
	if pick == nil {
		return "*filter\n:INPUT ACCEPT\n:OUTPUT ACCEPT\nCOMMIT\n*nat\nCOMMIT\n"
	}
	match := func() string {
		return pick("", "", "-d "+d.to.String(), "! -d "+d.to.String(), "-s "+netip.PrefixFrom(d.from, 8).Masked().String(), "-s "+d.to.String()) + " " +
			pick("", "", "-p tcp", "! -p tcp", "-p udp --dport 53", "-p udp ! --dport 8000:9000", "-p udp -m multiport --dports 1,8000:8500") + " " +
			pick("", "", "", "-m conntrack --ctstate NEW", "-m conntrack --ctstate ESTABLISHED,RELATED", "-m state ! --state NEW", "-m conntrack --ctstate DNAT",
				"-m mark --mark 4/4", "-m mark ! --mark 4/4", "-m addrtype --dst-type LOCAL", "-m addrtype ! --src-type LOCAL", "-m comment --comment why", "-m length --length 1000:2000")
	}
	var rules strings.Builder
	rules.WriteString("*filter\n:INPUT " + pick("ACCEPT", "ACCEPT", "DROP") + "\n:OUTPUT ACCEPT\n:A -\n:B -\n")
	for range 3 {
		rules.WriteString("-A OUTPUT " + pick("", "-o lo", "! -o l+", "-o eth0") + " " + match() + pick(" -j A", " -g B", " -j ACCEPT", " -j MARK --or-mark 4", "") + "\n" +
			"-A INPUT " + pick("", "-i l+", "! -i lo") + " " + match() + pick(" -j A", " -g A", " -j ACCEPT", " -j DROP", " -j RETURN") + "\n" +
			"-A A " + match() + pick(" -j B", " -g B", " -j RETURN", " -j ACCEPT", " -j REJECT") + "\n" +
			"-A B " + match() + pick(" -j RETURN", " -j ACCEPT", " -j DROP", " -j MARK --or-mark 4") + "\n")
	}
	return rules.String() + "COMMIT\n*nat\n-A OUTPUT -p udp --dport " + pick("53", "54") + " -j DNAT --to-destination " + netip.AddrPortFrom(d.to, 9000).String() + "\nCOMMIT\n"
}

func nftRules(d dialect, pick func(...string) string) string {
	if pick == nil {
		return "flush ruleset\n"
	}
	ip := "ip"
	if d.to.Is6() {
		ip = "ip6"
	}
	match := func() string {
		return pick("", "", ip+" daddr "+d.to.String(), ip+" saddr != { "+netip.PrefixFrom(d.from, 8).Masked().String()+", "+d.to.Next().String()+" }") + " " +
			pick("", "", "meta l4proto tcp", "udp dport { 53, 80 }", "udp dport != { 1-100, 8000-8471 }", "udp dport 8000-9000", "udp dport < 100",
				ip+" daddr . meta l4proto . th dport { "+d.to.String()+" . udp . 53 }", ip+" daddr . th dport { "+netip.PrefixFrom(d.to, 8).Masked().String()+" . 8000-8500 }") + " " +
			pick("", "", "", "ct state new", "ct state { established, related }", "ct status dnat", "meta mark & 4 == 4", "fib daddr type local", "counter")
	}
	chain := func(header string, rule func() string) string {
		return "chain " + header + "\n" + rule() + "\n" + rule() + "\n" + rule() + "\n}\n"
	}
	return "flush ruleset\ntable inet t {\n" +
		chain("b {", func() string { return match() + pick(" return", " accept", " drop", " meta mark set meta mark | 4") }) +
		chain("a {", func() string {
			return match() + pick(" jump b", " goto b", " return", " reject", " th dport vmap { 53 : jump b, 8472 : accept, 9000 : drop }")
		}) +
		chain("out { type filter hook output priority 0;", func() string { return pick("", "oif lo ", "oifname \"e*\" ") + match() + pick(" jump a", " accept") }) +
		chain("in { type filter hook input priority 0; policy "+pick("accept", "accept", "drop")+";", func() string {
			return pick("", "iifname { lo, eth0 } ") + match() + pick(" goto a", " accept", " drop")
		}) +
		"chain translate { type nat hook output priority -100;\nudp dport " + pick("53", "54") + " dnat " + ip + " to " + netip.AddrPortFrom(d.to, 9000).String() + "\n}\n}\n"
}
