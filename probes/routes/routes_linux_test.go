package routes

import (
	"net"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

var query = Query{From: netip.MustParseAddr("10.244.1.2"), To: netip.MustParseAddr("10.244.2.2"), In: "cni0", Mark: 0x4080}

func network(cidr string) *net.IPNet {
	_, parsed, _ := net.ParseCIDR(cidr)
	return parsed
}

func TestWhichRoutesDiscardAPacket(t *testing.T) {
	for _, c := range []struct {
		kind      int
		dst, want string
	}{
		{unix.RTN_BLACKHOLE, "10.244.2.0/24", "blackhole"},
		{unix.RTN_UNREACHABLE, "0.0.0.0/0", "unreachable"},
		{unix.RTN_BLACKHOLE, "10.244.1.0/24", ""},
		{unix.RTN_UNICAST, "10.244.2.0/24", ""},
	} {
		if got := query.discardedBy(netlink.Route{Type: c.kind, Dst: network(c.dst)}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhichRulesSingleAPacketOut(t *testing.T) {
	for name, c := range map[string]struct {
		rule netlink.Rule
		want bool
	}{
		"the main table":      {netlink.Rule{Table: unix.RT_TABLE_MAIN}, false},
		"every packet":        {netlink.Rule{Table: 100}, true},
		"its source":          {netlink.Rule{Table: 30400, Src: network("10.244.1.0/24")}, true},
		"another destination": {netlink.Rule{Table: 100, Dst: network("10.9.0.0/16")}, false},
		"all but that":        {netlink.Rule{Table: 100, Dst: network("10.9.0.0/16"), Invert: true}, true},
		"another link":        {netlink.Rule{Table: 100, IifName: "eth1"}, false},
		"a bit of its mark":   {netlink.Rule{Table: 100, Mark: 0x80, Mask: new(uint32(0x80))}, true},
		"another whole mark":  {netlink.Rule{Table: 100, Mark: 0x80, Mask: new(^uint32(0))}, false},
		"a bit that is clear": {netlink.Rule{Table: 100, Mask: new(uint32(0x4000))}, false},
	} {
		if query.singledOutBy(c.rule) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestATunnelIsDescribedWithItsPortAndOverhead(t *testing.T) {
	got := describe(&netlink.Vxlan{LinkAttrs: netlink.LinkAttrs{Name: "flannel.1", MTU: 1450, Flags: net.FlagUp}, Port: 8472, VxlanId: 1})
	if want := (Link{Name: "flannel.1", Kind: "vxlan", MTU: 1450, Up: true, Port: 8472, ID: 1}); got != want || got.Overhead() != 50 {
		t.Errorf("got %+v, with an overhead of %d", got, got.Overhead())
	}
}
