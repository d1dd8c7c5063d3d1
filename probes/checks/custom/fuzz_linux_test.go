package custom

import (
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

// The checks are built and never run, since one may name a program or an address.
func FuzzDeclarations(f *testing.F) {
	for _, seed := range []string{
		`{"plugin": "kmsg", "conditions": [{"type": "C"}], "rules": [{"type": "permanent", "condition": "C", "pattern": "a\\nb"}]}`,
		`{"plugin": "filelog", "logPath": "/a", "pluginConfig": {"timestamp": "^.{15}", "timestampFormat": "Jan _2 15:04:05"}, "rules": [{"type": "temporary"}]}`,
		`{"plugin": "custom", "rules": [{"type": "temporary", "path": "log-counter", "args": ["--journald-source=a", "--count=2", "--lookback=1m"]}]}`,
		`{"plugin": "custom", "rules": [{"type": "temporary", "path": "health-checker", "args": ["--component=kubelet"]}]}`,
		"{log: {unit: a, pattern: b, count: 2, window: 1m}, holds: {fail: 1s}}", "sysctl: {name: a.b/c, min: 1}", "file: {path: /a, matches: b}",
		"{program: {command: [./a]}, id: a-b.c}", "http: {url: 'https://a/b'}", "tcp: {address: 'a:1'}",
	} {
		f.Add(seed)
	}
	h := hosttest.New(f).Host
	f.Fuzz(func(t *testing.T, text string) {
		all, notes, _ := loadNPD(t, h, text, health.Check{ID: health.KubeletHealth})
		if p, err := declare(t, h, false, text); err == nil {
			all = append(all, p)
		}
		for _, p := range all {
			notes = append(notes, string(p.ID), string(p.Custom.Reason), p.Reads, p.Why)
		}
		if said := strings.Join(notes, " "); strings.ContainsAny(said, "\n\x1b") {
			t.Errorf("%q gave %q", text, said)
		}
	})
}

func FuzzPatternsAndCheckpoints(f *testing.F) {
	f.Add(`^a\nb`, "a\nb\nc", `{"rules": {"": {"failing": 1, "matches": [2, 1]}}}`)
	f.Fuzz(func(t *testing.T, expression, log, state string) {
		found, err := npdPattern("pattern", expression)
		if err != nil {
			return
		}
		s := newScanner(3, time.Hour, 0)
		s.rules = []*rule{{pattern: found, effect: untilCleared, count: 2, window: time.Minute}}
		reader := &feed{scanners: []*scanner{s}}
		reader.start(time.Time{}, []byte(state))
		for line := range strings.SplitSeq(log, "\n") {
			reader.take(entry{line, time.Now()})
		}
		reader.flush()
		if saved := reader.state(100); len(saved) > 100 {
			t.Errorf("the state is %s", saved)
		}
	})
}
