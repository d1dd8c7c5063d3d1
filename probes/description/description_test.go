package description

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func setting(section Section, name, value string) Setting {
	return Setting{Key: Key{section, name}, Value: value}
}

// Every stored description refers to this list by position.
func TestStockIsSortedAndNeverChanges(t *testing.T) {
	if !slices.IsSortedFunc(stock(), stockSetting.compare) {
		t.Error("stock.txt is not sorted")
	}
	const want = "1af19d4613317754"
	if got := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, stock())))[:16]; got != want {
		t.Errorf("stock.txt has changed to %s, so descriptions in the format %s no longer open", got, packedFormat)
	}
}

func randomHost(random *rand.Rand) Description {
	var settings []Setting
	for _, usual := range stock() {
		s := Setting{Key: usual.Key, Value: usual.value, Source: usual.source}
		switch random.IntN(40) {
		case 0:
			continue
		case 1:
			s.Value = fmt.Sprint(random.IntN(1 << 20))
		case 2:
			s.Source = "/etc/sysctl.d/99-k8s.conf"
		case 3:
			s.Name += "_new"
		}
		settings = append(settings, s)
	}
	return New(append(settings, Setting{Key: Key{Section: CNI}, Unread: "permission denied"}, setting(DNS, "search", ""))...)
}

func TestPackingLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		d := randomHost(random)
		got, err := d.Pack().Unpack()
		if err != nil || !slices.Equal(got, d) {
			t.Fatalf("got %d settings of %d, and %v", len(got), len(d), err)
		}
	}
}

func TestAnOversizedSectionIsGivenUpAndSaysSo(t *testing.T) {
	settings := []Setting{setting(Kubelet, "maxPods", "37")}
	for i := range 2000 {
		settings = append(settings, setting(Registry, fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i), byte(i >> 8)})), "x"))
	}
	packed := New(settings...).Pack()
	got, err := packed.Unpack()
	if err != nil || len(packed) > MaxPacked || !got.Unread(Key{Registry, "any"}) || got.Value(Key{Kubelet, "maxPods"}) != "37" {
		t.Errorf("%d bytes gave %v, %v", len(packed), got, err)
	}
}

func FuzzUnpack(f *testing.F) {
	good := string(randomHost(rand.New(rand.NewPCG(3, 4))).Pack())
	for _, seed := range []string{good, good[:len(good)/2], "2:" + good[2:], "1:", "1:!!"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Packed(text).Unpack(); err == nil && !slices.Equal(d, New(d...)) || err != nil && d != nil {
			t.Errorf("the result is out of order, or comes with the error %v", err)
		}
	})
}

func TestSame(t *testing.T) {
	type machine struct{ name, address, memory, cpus string }
	small, twin, large := machine{"w1", "10.0.0.1", "7800", "2"}, machine{"w22", "10.0.0.2", "7650", "2"}, machine{"w3", "10.0.0.3", "64000", "16"}
	watches, reserved := Key{Sysctl, "fs.inotify.max_user_watches"}, Key{Kubelet, "kubeReserved.memory"}
	for name, c := range map[string]struct {
		key    Key
		a, b   string
		ofB    machine
		differ bool
	}{
		"the node's own name":            {Key{CNI, "nodename"}, "w1", "w22", twin, false},
		"another node's name":            {Key{CNI, "nodename"}, "w1", "w9", twin, true},
		"its own address in a list":      {Key{Proxy, "NO_PROXY"}, ".svc,10.0.0.1,10.0.0.15", ".svc,10.0.0.15,10.0.0.2", twin, false},
		"a list of all nodes":            {Key{Proxy, "NO_PROXY"}, "10.0.0.1,10.0.0.2", "10.0.0.1,10.0.0.2", twin, false},
		"an address that is no node's":   {Key{Kubelet, "clusterDNS"}, "10.96.0.10", "10.96.0.11", twin, true},
		"firmware's share of memory":     {watches, "60100", "58900", twin, false},
		"a table on a larger machine":    {watches, "60100", "494000", large, false},
		"a table cut down":               {watches, "60100", "8192", twin, true},
		"a table cut on a larger one":    {watches, "60100", "8192", large, true},
		"a reserve that goes by size":    {reserved, "574Mi", "2829Mi", large, false},
		"a reserve on equal machines":    {reserved, "574Mi", "2829Mi", twin, true},
		"a mask of CPUs":                 {Key{Sysctl, "kernel.watchdog_cpumask"}, "0-1", "0-15", large, false},
		"a mask of CPUs on equal ones":   {Key{Sysctl, "kernel.watchdog_cpumask"}, "0-1", "0", twin, true},
		"a setting that ignores size":    {Key{Sysctl, "net.core.somaxconn"}, "4096", "8192", large, true},
		"several numbers that go by it":  {Key{Sysctl, "net.ipv4.tcp_mem"}, "90 120 180", "760 1010 1520", large, false},
		"a sysctl of an unloaded module": {Key{Sysctl, "sunrpc.min_resvport"}, "665", "", twin, false},
		"a CA that one lacks":            {Key{Trust, "CA Corp"}, Present, "", twin, true},
	} {
		describe := func(m machine, value string) Description {
			settings := []Setting{
				setting(Identity, "host name", m.name), setting(Identity, "address", m.address),
				{Key: MemoryMiB, Value: m.memory}, {Key: CPUs, Value: m.cpus},
			}
			if value != "" {
				settings = append(settings, Setting{Key: c.key, Value: value})
			}
			return New(settings...)
		}
		a, b := describe(small, c.a), describe(c.ofB, c.b)
		if Same(c.key, a, b) == c.differ || Same(c.key, b, a) == c.differ {
			t.Errorf("%s: want a difference to be %v", name, c.differ)
		}
	}
}

func TestContrastKeepsWhatDiffers(t *testing.T) {
	long := strings.Repeat("a.example.com,", 6)
	for _, c := range [][4]string{
		{"110", "37", "110", "37"},
		{long + "x,10.0.0.0/8,y," + long, long + "x,y," + long, "...x,10.0.0.0/8,y,...", "...x,y,..."},
		{long + "last", long + "lost", "...a.example.com,last", "...a.example.com,lost"},
	} {
		a, b := Contrast(c[0], c[1])
		if a == b || len(a) > len(c[2])+20 || !strings.Contains(a, strings.TrimPrefix(strings.Trim(c[2], ".,"), "a.example.com,")) {
			t.Errorf("got %q and %q, want about %q and %q", a, b, c[2], c[3])
		}
	}
}
