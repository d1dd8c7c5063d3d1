package kernel

import (
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
)

func FuzzSavedStateAndHostFiles(f *testing.F) {
	f.Add(`{"faults": [{"reason": "TaskHung", "applies": true, "seen": {"key": "7", "process": "a"}}], "accounted": {"OOMKill": 1}}`, "Name:\ta\nState:\tD\noom_kill 2\n")
	f.Add(`{"faults": [{"reason": "DiskError", "applies": true, "seen": {"key": "sda"}}]}`, "entries drop\n1 a\n")
	f.Add("", "<0>[1.0] Kernel panic\n"+strings.Repeat("\x02\x00", 400))
	h := hosttest.New(f, nodeFiles)
	var files []string
	for _, name := range []string{"/proc/7/status", "/proc/vmstat", conntrackStats, "/var/log/wtmp", "/sys/fs/pstore/dmesg-1"} {
		files = append(files, h.Prepare(name))
	}
	f.Fuzz(func(t *testing.T, state, text string) {
		for _, file := range files {
			hosttest.Must(t, os.WriteFile(file, []byte(text), 0o600))
		}
		m := newMonitor(&node.Env{Host: h.Host})
		m.layout.Store(&layout{})
		m.Start(kernlog.Access{}, time.Now(), []byte(state))
		for _, o := range m.Flush(t.Context(), kernlog.Access{}, true).Occurrences {
			if o.Count < 1 || strings.ContainsAny(o.Subject+o.Message, "\n\x1b") {
				t.Errorf("%+v", o)
			}
		}
		for _, k := range kinds {
			if k.rule != nil {
				m.worst(m.newLookup(t.Context(), false), k.rule.check)
			}
		}
		if saved := m.State(health.MaxCheckpoint); len(saved) > health.MaxCheckpoint {
			t.Errorf("the state has %d bytes", len(saved))
		}
	})
}
