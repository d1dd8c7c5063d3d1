package kernel

import (
	"strings"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
)

func TestAFaultIsHurriedAtTheFirstLineThatNamesIt(t *testing.T) {
	const (
		hung      = "INFO: task touch:1464 blocked for more than 5 seconds."
		oops      = "BUG: kernel NULL pointer dereference, address: 0"
		ext4Error = "EXT4-fs error (device sdb): ext4_lookup:1: comm ls: bad"
		oom       = "oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),task=java,pid=7,uid=0"
	)
	for records, want := range map[string]bool{
		"eth0: renamed from veth1":                  false,
		"memory: usage 20kB, limit 20kB, failcnt 1": false,
		oom:                                 true,
		hung:                                true,
		ext4Error:                           true,
		oops:                                false,
		oops + "|RIP: 0010:memcpy+0xc/0x20": true,
		"Buffer I/O error on dev sda1, logical block 5, async page read": false,
	} {
		m := newMonitor(&node.Env{Host: hosttest.New(t, nodeFiles).Host})
		for text := range strings.SplitSeq(records, "|") {
			m.Read(kernlog.Record{Text: text, At: time.Now()})
		}
		if got := m.Hurry(); got != want {
			t.Errorf("after %q, Hurry is %t", records, got)
		}
	}
}

func TestAHurriedFaultWakesTheChecksWithTheNextFlush(t *testing.T) {
	m := newMonitor(envOf(t, hosttest.New(t, nodeFiles), false))
	m.Read(kernlog.Record{Text: "Aborting journal on device sda1-8.", At: time.Now()})
	m.Hurry()
	first, second := m.Flush(t.Context(), kernlog.Access{}, false), m.Flush(t.Context(), kernlog.Access{}, false)
	if len(first.Occurrences) != 1 || first.Recheck || len(second.Occurrences) != 0 || !second.Recheck {
		t.Errorf("the flushes were %+v and %+v", first, second)
	}
}

func TestLaterLinesRefineAFaultThatWasHurried(t *testing.T) {
	withAgent(t, blockedTask(1464, "touch", podCgroup, 1), func(t *testing.T, a *agent) {
		a.logs("INFO: task touch:1464 blocked for more than 5 seconds.")
		a.logs(" mnt_want_write+0x8f/0xc0")
		a.expectCounted("TaskHung shop/cart-7d9f")
		if len(a.occurrences) != 2 || !strings.Contains(a.occurrences[1].Message, "a frozen filesystem") {
			t.Errorf("got %+v", a.occurrences)
		}
		a.logs("EXT4-fs error (device sda1): ext4_lookup:1: comm ls: bad")
		a.logs("Aborting journal on device sda1-8.")
		a.expectCounted("FilesystemError sda1, FilesystemFailed sda1, TaskHung shop/cart-7d9f")
		a.logs("EXT4-fs (sda1): mounted filesystem with ordered data mode. Opts: (null)")
		a.expect("")
	})
}

func TestAHurriedFaultStillHasTheCountersReadSoon(t *testing.T) {
	withAgent(t, hosttest.Files{"/proc/vmstat": "oom_kill 0\n"}, func(_ *testing.T, a *agent) {
		a.Write(hosttest.Files{"/proc/vmstat": "oom_kill 2\n"})
		a.logs("oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),task=java,pid=7,uid=0")
		a.wait(time.Second)
		a.expectCounted("OOMKill java, OOMKill unknown process")
	})
}
