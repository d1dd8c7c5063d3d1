package custom

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

// followed is a check of /app.log, as an agent on a fake clock follows it.
type followed struct {
	t          *testing.T
	root, body string
	check      health.Check
	stop       func()

	mu         sync.Mutex
	checkpoint string
	count      int
}

func follow(t *testing.T, body string, test func(*followed)) {
	t.Helper()
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		f := &followed{t: t, root: root, body: body, stop: func() {}}
		f.write("an ERROR of long ago")
		f.restart()
		test(f)
		f.stop()
	})
}

func (f *followed) restart() {
	f.stop()
	h, err := host.New(f.root)
	hosttest.Must(f.t, err)
	f.check, err = declare(f.t, h, true, f.body)
	hosttest.Must(f.t, err)
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	stored := f.checkpoint
	running.Go(func() {
		f.check.Source.Follow(ctx, stored, func(batch health.Batch) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.checkpoint = batch.Checkpoint
			for _, o := range batch.Occurrences {
				f.count += o.Count
			}
		})
	})
	f.stop = func() { cancel(); running.Wait() }
	synctest.Wait()
}

func (f *followed) write(lines ...string) {
	file, err := os.OpenFile(f.root+"/app.log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	hosttest.Must(f.t, err)
	fmt.Fprintln(file, strings.Join(lines, "\r\n"))
	hosttest.Must(f.t, file.Close())
}

func (f *followed) after(d time.Duration, want string) {
	f.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	expect(f.t, f.check, want)
}

func TestACountWithinAWindowSurvivesARestartAndClearsByTime(t *testing.T) {
	follow(t, "log: {file: /app.log, pattern: ERROR, count: 3, window: 1m, clearAfter: 5m}", func(f *followed) {
		f.write("ERROR 1")
		f.after(90*time.Second, "pass")
		f.write("ERROR 2", "ERROR 3")
		f.after(5*time.Second, "pass")
		f.restart()
		f.write("ERROR 4 token=hunter2")
		f.after(5*time.Second, "had 3 matches within 60 seconds; the last says: ERROR 4")
		f.restart()
		f.after(4*time.Minute, "fail")
		f.after(time.Minute, "pass")
	})
}

func TestAFileIsFollowedAcrossRotationTruncationAndRestarts(t *testing.T) {
	follow(t, "log: {file: /app.log, pattern: ERROR, clearPattern: recovered}", func(f *followed) {
		f.after(2*time.Second, "pass")
		f.stop()
		f.write("ERROR before the rotation")
		hosttest.Must(f.t, os.Rename(f.root+"/app.log", f.root+"/app.log.1"))
		f.write("ERROR after it")
		f.restart()
		f.after(time.Hour/4, "fail MyCheckFailed: /app.log says: ERROR after it")
		hosttest.Must(f.t, os.Truncate(f.root+"/app.log", 0))
		f.write("recovered")
		f.after(2*time.Second, "pass")
		f.restart()
		f.after(2*time.Second, "pass")
		if f.stop(); f.count != 2 {
			f.t.Errorf("counted %d matches of 2", f.count)
		}
	})
}

func TestALineThatIsAddedWithAnOldTimeIsOld(t *testing.T) {
	follow(t, "log: {file: /app.log, pattern: ERROR}", func(f *followed) {
		f.write(time.Now().Add(-3*time.Hour).Format(time.DateTime) + " ERROR of three hours ago")
		f.after(2*time.Second, "pass")
		f.write(time.Now().Format(time.DateTime) + " ERROR of now")
		f.after(2*time.Second, "ERROR of now")
	})
}

func loadNPD(t *testing.T, h *host.Host, text string, own ...health.Check) ([]health.Check, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "monitor.json")
	hosttest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	all, notes, err := Attach(own, Declared{Host: h, NPDFiles: []string{path, path}, Runs: everything})
	return all[min(len(own), len(all)):], notes, err
}

func TestALogMonitorMatchesAsNodeProblemDetectorDoes(t *testing.T) {
	fixture := hosttest.New(t, hosttest.Files{"/dev/kmsg": "3,1,1000000,-;widget 9 jammed\n" +
		"3,2,900000000,-;widget 1 jammed for now\n14,3,900000001,-;widget 2 jammed\n3,4,900000002,-;spool: begin\n3,5,900000003,-;spool: torn\n"})
	all, notes, err := loadNPD(t, fixture.Host, "\ufeff"+`{"Plugin": "kmsg", "source": "widgets", "lookback": "5m", "colour": 1,
		"conditions": [{"type": "Torn", "reason": "Whole"}, {"type": "Idle", "reason": "Calm"}],
		"rules": [
			{"type": "temporary", "reason": "Jam", "pattern": "widget \\d+ jammed"},
			{"type": "temporary", "reason": "Jam", "pattern": "^spool: torn"},
			{"type": "permanent", "condition": "Torn", "reason": "Tear", "pattern": "begin\\nspool: torn", "patternGeneratedMessageSuffix": "call us"},
			{"type": "permanent", "condition": "Undeclared", "reason": "Lost", "pattern": "x"}]}`)
	hosttest.Must(t, err)
	var ids []health.ID
	for _, p := range all {
		ids = append(ids, p.ID)
	}
	if want := []health.ID{"npd.widgets.Jam", "npd.widgets.Jam.2", "npd.widgets.Tear", "npd.widgets.Idle"}; !slices.Equal(ids, want) {
		t.Fatalf("got %v", ids)
	}
	expect(t, all[2], "fail Tear: spool: begin spool: torn; call us")
	if past := all[0].Source.Past(t.Context()); len(past) != 1 || past[0].Message != "widget 2 jammed" || past[0].Origin != "widgets" {
		t.Errorf("got %+v", past)
	}
	if len(notes) != 2 || !strings.Contains(notes[0], "colour") || !strings.Contains(notes[1], "Undeclared") {
		t.Errorf("got %q", notes)
	}
}

func TestAPluginMonitorRunsProgramsAndStandsInForHealthChecker(t *testing.T) {
	runtime := health.Failed(health.ReasonNetworkNotReady, "no pod network")
	all, notes, err := loadNPD(t, &host.Host{}, `{"plugin": "custom", "source": "s", "pluginConfig": {"max_output_length": 4, "timeout": "1m"},
		"conditions": [{"type": "C", "reason": "Fine"}],
		"rules": [
			{"type": "permanent", "condition": "C", "reason": "Bad", "path": "/bin/sh", "args": ["-c", "echo ' truncated'; exit 1"]},
			{"type": "temporary", "reason": "Odd", "path": "/bin/false"},
			{"type": "permanent", "condition": "C", "reason": "Down", "path": "/absent/health-checker", "args": ["--component", "cri", "--cooldown-time=2m"]}]}`,
		health.Check{ID: health.RuntimeHealth, Run: func(context.Context) health.Result { return runtime }})
	hosttest.Must(t, err)
	expect(t, all[0], "fail Bad: trun;")
	expect(t, all[1], "warn Odd")
	expect(t, all[2], "pass")
	runtime = health.Failed("RuntimeDown", "containerd is down")
	expect(t, all[2], "fail Down: containerd is down")
	if said := strings.Join(notes, "\n"); !strings.Contains(said, "--cooldown-time") || !strings.Contains(said, "repair") {
		t.Errorf("got %q", notes)
	}
}

func TestAKubeProxyBefore128IsAskedForHealthz(t *testing.T) {
	for want, pages := range map[string]map[string]int{
		"pass OK: http://%s/healthz":   {"/healthz": 200, "/livez": 404},
		"fail Down: http://%s/healthz": {"/healthz": 503, "/livez": 404},
		"pass OK: http://%s/livez":     {"/healthz": 503, "/livez": 200},
	} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(pages[r.URL.Path]) }))
		t.Cleanup(proxy.Close)
		address := proxy.Listener.Addr().String()
		name, port, _ := net.SplitHostPort(address)
		t.Setenv("HOST_ADDRESS", name)
		t.Setenv("KUBEPROXY_PORT", port)
		all, _, err := loadNPD(t, &host.Host{}, `{"plugin": "custom", "conditions": [{"type": "C"}],
			"rules": [{"condition": "C", "reason": "Down", "path": "health-checker", "args": ["--component=kube-proxy"]}]}`)
		hosttest.Must(t, err)
		expect(t, all[0], fmt.Sprintf(want, address))
	}
}

func TestLogCounterSubtractsRevertsAndForgets(t *testing.T) {
	started, _ := npdPattern("", "Started it.")
	stopping, _ := npdPattern("", "Stopping it...")
	r, recent, now := &rule{pattern: started, revert: stopping, effect: whileFrequent, count: 2, window: time.Minute}, &recentLines{lines: make([]string, 2)}, time.Now()
	for i, line := range []string{"Stopping it...", "Started it.", "Started it.", "Started it."} {
		recent.add(line)
		r.take(recent, now)
		if r.age(now); r.failing != (i == 3) {
			t.Errorf("after line %d, failing is %t", i, r.failing)
		}
	}
	if r.age(now.Add(2 * time.Minute)); r.failing {
		t.Error("it still fails after its window")
	}
}

func TestMistakesInAnNPDFileAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n,}": "line 2",
		`{"plugin": "kmsg", "rules": [{}` + strings.Repeat(`,{"type":"temporary"}`, 40_000) + "]}":                                    "there are 40001 checks",
		`{"plugin": "custom", "rules": [{"type": "temporary", "path": "log-counter", "args": ["--journald-source=a", "--count=0"]}]}`: "--count from 1",
		"{}":                     "no plugin",
		`{"plugin": "kmesg"}`:    "kmsg",
		`{"plugin": "journald"}`: "pluginConfig.source",
		`{"plugin": "kmsg", "lookback": "5 minutes"}`:                                          "5 minutes",
		`{"plugin": "kmsg", "rules": [{"pattern": "("}]}`:                                      "rule 1",
		`{"plugin": "custom", "rules": [{"type": "permanent", "condition": "C"}]}`:             "not under conditions",
		`{"plugin": "custom", "rules": [{"type": "temporary", "path": "x", "timeout": "9s"}]}`: "within that of",
	} {
		if _, _, err := loadNPD(t, &host.Host{}, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %s", text, err, want)
		}
	}
}

func TestNotesAreBounded(t *testing.T) {
	var keys strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&keys, `"k%d": 0,`, i)
	}
	_, notes, err := loadNPD(t, &host.Host{}, "{"+keys.String()+`"plugin": "custom"}`)
	if err != nil || len(notes) != 101 || !strings.Contains(notes[100], "more settings") {
		t.Errorf("got %d notes and %v", len(notes), err)
	}
}

func TestAFailureKnownOnlyFromACheckpointSaysWhenItMatched(t *testing.T) {
	follow(t, "log: {file: /app.log, pattern: ERROR}", func(f *followed) {
		f.write("a new ERROR")
		f.after(2*time.Second, "says: a new ERROR")
		f.restart()
		f.after(2*time.Second, "fail MyCheckFailed: /app.log last matched at")
	})
}
