package changes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/description"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// host takes settings such as "kubelet maxPods=110". A value that starts with ? is why it is unread.
func host(lines ...string) description.Description {
	settings := []description.Setting{{Key: description.Boot, Value: "a"}}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		section, name, _ := strings.Cut(key, " ")
		s := description.Setting{Key: description.Key{Section: description.Section(section), Name: name}, Value: value}
		if why, unread := strings.CutPrefix(value, "?"); unread {
			s.Value, s.Unread = "", why
		}
		settings = append(settings, s)
	}
	return description.New(settings...)
}

// follow describes a host again and again, a minute apart, as the agent does.
func follow(hosts ...description.Description) (history []Change, writes int) {
	var last description.Description
	for i, next := range hosts {
		now := noon.Add(time.Duration(i) * time.Minute)
		next = next.Carrying(last)
		written := Digest(history)
		if history = Record(history, Between(last, next, Window{now.Add(-time.Minute), now})); Digest(history) != written {
			writes++
		}
		last = next
	}
	return history, writes
}

func TestWhatCountsAsAChange(t *testing.T) {
	type hosts = []description.Description
	for name, c := range map[string]struct {
		hosts hosts
		want  string
	}{
		"a value":    {hosts{host("kubelet maxPods=110"), host("kubelet maxPods=37")}, "[kubelet maxPods changed from 110 to 37]"},
		"a lost CA":  {hosts{host("trust CA Corp=present"), host()}, "[CA Corp disappeared]"},
		"a new key":  {hosts{host(), host("runtime root=/data")}, "[runtime root was set to /data]"},
		"an address": {hosts{host("identity address=10.0.0.1"), host("identity address=10.0.0.2")}, "[address changed from 10.0.0.1 to 10.0.0.2]"},
		"a restart":  {hosts{host("start kubelet=1"), host("start kubelet=2")}, "[the kubelet restarted]"},
		"a reboot is no restart": {
			hosts{host("start kubelet=1", "os kernel=6.1"), host("start host=b", "start last shutdown=unclean", "start kubelet=2", "os kernel=6.12")},
			"[kernel changed from 6.1 to 6.12 the host booted without a clean shutdown]",
		},
		"nor is a daemon's late start": {
			hosts{host("start kubelet=1"), host("start host=b", "start kubelet=?down"), host("start host=b", "start kubelet=2")}, "[the host booted]",
		},
		"a failed read":            {hosts{host("cni mtu=1450"), host("cni=?denied"), host("cni mtu=1450")}, "[]"},
		"a change behind one":      {hosts{host("cni mtu=1450"), host("cni=?denied"), host("cni mtu=1400")}, "[cni mtu changed from 1450 to 1400]"},
		"a first good read":        {hosts{host("cni=?denied", "runtime version=?down"), host("cni mtu=1450", "runtime version=2")}, "[]"},
		"an upgrade while down":    {hosts{host("runtime version=1"), host("runtime version=?down"), host("runtime version=2")}, "[runtime version changed from 1 to 2]"},
		"a module for a pod":       {hosts{host(), host("loaded-module nfs=present", "sysctl fs.nfs.nlm_timeout=10")}, "[]"},
		"a reboot's jitter":        {hosts{host("sysctl kernel.threads-max=61000"), host("sysctl kernel.threads-max=61012")}, "[]"},
		"a config that is damaged": {hosts{host("kubelet maxPods=110"), host("kubelet=?syntax", "syntax /k.yaml=present")}, "[a syntax error in /k.yaml appeared]"},
	} {
		if history, _ := follow(c.hosts...); fmt.Sprint(history) != c.want {
			t.Errorf("%s: got %v, want %s", name, history, c.want)
		}
	}
}

func TestAFlappingSettingFloodsNothing(t *testing.T) {
	hosts := []description.Description{host("kubelet maxPods=110", "sysctl a=0")}
	for i := 1; i <= 500; i++ {
		hosts = append(hosts, host("kubelet maxPods=37", fmt.Sprint("sysctl a=", i%2)))
	}
	history, writes := follow(hosts...)
	total := 0
	for _, c := range history[1:] {
		total += max(c.Count, 1)
	}
	if history[0].Name != "maxPods" || len(history) != 1+mostPerSetting || total != 500 || writes != mostPerSetting {
		t.Errorf("got %d writes and %d counted in %v", writes, total, history)
	}
}

func TestAnUpgradeKeepsWhatMattersAndCountsTheRest(t *testing.T) {
	before, after := []string{"os kernel=5.15", "sysctl net.ipv4.ip_forward=1"}, []string{"os kernel=6.8", "sysctl net.ipv4.ip_forward=0"}
	for i := range 40 {
		before, after = append(before, fmt.Sprintf("sysctl a%d=0", i)), append(after, fmt.Sprintf("sysctl a%d=1", i))
	}
	history, _ := follow(host(before...), host(after...))
	if len(history) != mostAtOnce+1 || history[0].Kind != Upgrade || history[1].Name != "net.ipv4.ip_forward" ||
		history[mostAtOnce].String() != "34 more settings changed, in sysctl" {
		t.Errorf("got %v", history)
	}
}

func TestAChangeTakesItsFilesTimeOnlyIfThatIsPossible(t *testing.T) {
	window := Window{noon.Add(-time.Minute), noon}
	for age, exact := range map[time.Duration]bool{20 * time.Second: true, time.Hour: false, -time.Hour: false} {
		after := host("kubelet maxPods=37")
		after[0].Modified = noon.Add(-age)
		c := Between(host("kubelet maxPods=110"), after, window)[0]
		if exact && (!c.Time.Equal(after[0].Modified) || !c.After.IsZero()) || !exact && (!c.Time.Equal(noon) || !c.After.Equal(window.Since)) {
			t.Errorf("a file of the age %s gave %+v", age, c)
		}
	}
}

func TestPreceding(t *testing.T) {
	maxPods := Change{Kind: Setting, Key: description.Key{Section: description.Kubelet, Name: "maxPods"}, Time: noon, From: new("110"), To: new("37")}
	restart := Change{Kind: Restart, Key: description.Key{Section: description.Start, Name: "kubelet"}, Time: noon}
	earlier := Change{Kind: Upgrade, Key: description.Kernel, Time: noon.Add(-5 * time.Minute), From: new("6.1"), To: new("6.8")}
	vague, longAgo := maxPods, maxPods
	vague.After, longAgo.After = noon.Add(-time.Minute), noon.Add(-9*time.Hour)
	for _, c := range []struct {
		history []Change
		began   time.Duration
		want    string
	}{
		{[]Change{maxPods, restart}, 40 * time.Second, "began 40 seconds after kubelet maxPods changed from 110 to 37"},
		{[]Change{earlier, maxPods}, 40 * time.Second, "began 40 seconds after kubelet maxPods changed from 110 to 37 (one of 2 recent changes)"},
		{[]Change{vague}, -10 * time.Second, "began within 50 seconds of when kubelet maxPods changed from 110 to 37"},
		{[]Change{maxPods}, -10 * time.Second, ""},
		{[]Change{maxPods}, time.Hour, ""},
		{[]Change{longAgo}, time.Second, ""},
		{[]Change{restart}, time.Second, ""},
	} {
		if got := Preceding(slices.Clone(c.history), noon.Add(c.began)); got != c.want {
			t.Errorf("%v and a failure %s later: got %q", c.history, c.began, got)
		}
	}
}
