package kernelfault

import (
	"context"
	"strings"
	"testing"
	"time"

	"nodevet/probes/internal/hosttest"
	"nodevet/probes/internal/kernlog"
)

func TestOnlyAFaultThatIsWhollyToldIsHurried(t *testing.T) {
	const (
		hung      = "INFO: task touch:1464 blocked for more than 5 seconds.| <TASK>| mnt_want_write+0x8f/0xc0"
		ext4Error = "EXT4-fs error (device sdb): ext4_lookup:1: comm ls: bad"
		oom       = "oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),task=java,pid=7,uid=0"
	)
	for records, want := range map[string]bool{
		"eth0: renamed from veth1":                  false,
		"memory: usage 20kB, limit 20kB, failcnt 1": false,
		oom:                   true,
		hung:                  false,
		hung + "| </TASK>":    true,
		" </TASK>|" + hung:    false,
		ext4Error:             false,
		ext4Error + "|" + oom: false,
		ext4Error + "|Aborting journal on device sdb-8.": true,
	} {
		m := newMonitor(Sources{Host: hosttest.New(t, node).Host})
		for text := range strings.SplitSeq(records, "|") {
			m.Read(kernlog.Record{Text: text, At: time.Now()})
		}
		if got := m.Hurry(); got != want {
			t.Errorf("after %q, Hurry is %t", records, got)
		}
	}
}

func TestAHurriedFaultWakesTheChecksWithTheNextFlush(t *testing.T) {
	m := newMonitor(Sources{
		Host:        hosttest.New(t, node).Host,
		KubeletDirs: func(context.Context) (string, string) { return "/var/lib/kubelet", "/var/log/pods" },
		ImageDir:    func(context.Context) string { return "" },
	})
	m.Read(kernlog.Record{Text: "Aborting journal on device sda1-8.", At: time.Now()})
	m.Hurry()
	first, second := m.Flush(t.Context(), kernlog.Access{}, false), m.Flush(t.Context(), kernlog.Access{}, false)
	if len(first.Occurrences) != 1 || first.Recheck || len(second.Occurrences) != 0 || !second.Recheck {
		t.Errorf("the flushes were %+v and %+v", first, second)
	}
}

func TestAHurriedFaultStillHasTheCountersReadSoon(t *testing.T) {
	withAgent(t, hosttest.Files{"/proc/vmstat": "oom_kill 0\n"}, func(_ *testing.T, a *agent) {
		a.Write(hosttest.Files{"/proc/vmstat": "oom_kill 2\n"})
		a.logs("oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),task=java,pid=7,uid=0")
		a.wait(time.Second)
		a.expectCounted("OOMKill java, OOMKill unknown process")
	})
}
