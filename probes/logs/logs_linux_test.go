package logs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		`E1226 08:29:10.929864     122 run.go:72] "command failed" err="unknown flag: \"x\"" pod="a/b"`: `3 122 command failed: unknown flag: "x" a/b`,
		`F1226 08:29:21.981147     219 server.go:156] unknown flag: --foo`:                              "4 219 unknown flag: --foo ",
		`time="2026-12-26T08:29:22Z" level=warning msg="failed to load" error="invalid database"`:       "2 0 failed to load: invalid database ",
		`{"ts":1.7e12,"msg":"Error syncing","err":"no","pod":{"name":"b","namespace":"a"}}`:             "3 0 Error syncing: no a/b",
		`{"ts":1.7e12,"msg":"Started","v":0}`:                                                           "1 0 Started ",
		`{"level":"fatal","msg":"gave up"}`:                                                             "4 0 gave up ",
		`containerd: failed to load TOML`:                                                               "0 0 containerd: failed to load TOML ",
	} {
		r := Parse(text)
		if got := fmt.Sprint(int(r.Level), " ", r.PID, " ", r.Sentence(), " ", r.Field("pod")); got != want {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

func FuzzOutsideText(f *testing.F) {
	f.Add(`E1226 08:29:10.929864 1 a.go:1] "m" err="\x1b[2J` + strings.Repeat("é", 600))
	f.Add(`time="x" level=error msg="a` + "\n\u202e")
	f.Fuzz(func(t *testing.T, text string) {
		(&fileClock{zone: time.UTC}).line(text)
		if quote := Quote(Parse(text).Sentence()); len(quote) > maxQuote || strings.ContainsAny(quote, "\x1b\n\u202e") {
			t.Errorf("%q", quote)
		}
	})
}

func TestQuoteKeepsTheEndOfALongErrorAndNoSecret(t *testing.T) {
	quote := Quote("failed with --token=abc: rpc error: code = Unknown desc = " + strings.Repeat("wrapped: ", 200) + "the root cause")
	if !strings.HasPrefix(quote, "failed with --token=xxxxx wrapped") || !strings.HasSuffix(quote, "the root cause") {
		t.Error(quote)
	}
}

func TestParseLocation(t *testing.T) {
	for text, want := range map[string]Location{
		"": {}, "/var/log/k.log": {File, "/var/log/k.log"}, `C:\k\k.log`: {File, `C:\k\k.log`},
		"unit:k3s.service": {Unit, "k3s"}, "identifier:kubelet": {Identifier, "kubelet"}, "eventlog:docker": {EventLog, "docker"},
	} {
		if got, err := ParseLocation(text); got != want || err != nil {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"kubelet.log", "unit:", "journal:kubelet"} {
		if _, err := ParseLocation(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func klog(at time.Time, text string) string {
	return "E" + at.Format(klogTime) + " 7 a.go:1] " + text + "\n"
}

func TestOneReadingServesEveryReaderInTheDaemonsOwnZone(t *testing.T) {
	now := time.Now().In(time.FixedZone("", -(9*60+30)*60))
	h := hosttest.New(t, hosttest.Files{"/k.log": klog(now.Add(-time.Hour), "too old") +
		klog(now.Add(-time.Minute), `"mount failed" err=<`) + "\tone\n\ttwo\n > pod=\"a/b\"\n" + klog(now, "last")})
	hub := NewHub(h.Host)
	hosttest.Must(t, os.Symlink("/k.log", h.Prepare("/proc/7/fd/2")))
	hosttest.Must(t, os.Chtimes(h.Prepare("/k.log"), now, now))
	var first, second []Line
	hub.Log(Location{File, "/k.log"}).Subscribe(func(l Line) { first = append(first, l) })
	hub.Log(Location{File, "/k.log"}).Subscribe(func(l Line) { second = append(second, l) })
	hosttest.Must(t, hub.Log(Location{File, "/k.log"}).Poll())
	if len(first) != 2 || !slices.Equal(first, second) {
		t.Fatalf("%v and %v", first, second)
	}
	if r := Parse(first[0].Text); r.Err != "one two" || r.Field("pod") != "a/b" || now.Sub(first[0].Time).Round(time.Second) != time.Minute {
		t.Errorf("%+v at %s", r, first[0].Time)
	}
}

func TestTailGetsPastADumpOfEveryGoroutine(t *testing.T) {
	dump := strings.Repeat("goroutine 1 [running]:\nmain.(*T).f(0x1, 0x2)\n\t/src/main.go:1 +0x1\n\n", 30_000)
	h := hosttest.New(t, hosttest.Files{"/k.log": "fatal error: out of memory\n" + dump})
	lines, err := NewHub(h.Host).Log(Location{File, "/k.log"}).Tail(10)
	if err != nil || len(lines) != 1+traceKept || lines[0].Text != "fatal error: out of memory" {
		t.Errorf("%d lines, %v", len(lines), err)
	}
}

func TestADaemonsLogIsFound(t *testing.T) {
	named := func(hub *Hub, program, service string) *Daemon {
		return hub.Add(&Daemon{Identify: func(context.Context) Identity { return Identity{Program: program, Service: service} }})
	}
	for name, c := range map[string]struct {
		files            hosttest.Files
		service, stderr  string
		want             Location
		containerdStderr string
	}{
		"its standard error":  {files: hosttest.Files{"/var/log/kubelet.log": "x"}, stderr: "/srv/k.log", want: Location{File, "/srv/k.log"}},
		"the unit that it is": {files: hosttest.Files{"/proc/9/cgroup": "0::/system.slice/k3s.service\n"}, stderr: "socket:[1]", want: Location{Unit, "k3s"}},
		"its unit's file": {
			files:   hosttest.Files{"/etc/systemd/system/kubelet.service": "[Service]\nStandardError=append:/srv/k.log\n", "/srv/k.log": "x"},
			service: "kubelet", want: Location{File, "/srv/k.log"},
		},
		"beside containerd's": {files: hosttest.Files{"/srv/kubelet.log": "x"}, containerdStderr: "/srv/containerd.log", want: Location{File, "/srv/kubelet.log"}},
	} {
		h := hosttest.New(t, c.files)
		for pid, stderr := range map[int]string{9: c.stderr, 10: c.containerdStderr} {
			if stderr != "" {
				h.Write(hosttest.Process(pid, time.Hour, map[int]string{9: "kubelet", 10: "containerd"}[pid]))
				hosttest.Must(t, os.Symlink(stderr, h.Prepare(fmt.Sprintf("/proc/%d/fd/2", pid))))
			}
		}
		hub := NewHub(h.Host)
		kubelet := named(hub, "kubelet", c.service)
		named(hub, "containerd", "")
		for _, when := range []string{"while it runs", "once it has gone"} {
			file, service := kubelet.Places(t.Context())
			if file == nil {
				file = service
			}
			if file == nil || file.Location != c.want {
				t.Errorf("%s, %s: %v", name, when, file)
			}
			h.Remove("/proc/9")
		}
	}
	if _, err := named(NewHub(hosttest.New(t).Host), "kubelet", "kubelet").Poll(t.Context()); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no log: %v", err)
	}
}

func TestChecksThatStartTogetherLoseNoLine(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/var/log/kubelet.log": klog(time.Now().UTC(), "one")})
	hosttest.Must(t, os.Chtimes(h.Prepare("/var/log/kubelet.log"), time.Now(), time.Now()))
	for range 20 {
		daemon := NewHub(h.Host).Add(&Daemon{Identify: func(context.Context) Identity { return Identity{Program: "kubelet"} }})
		var lines atomic.Int32
		daemon.Subscribe(func(Line) { lines.Add(1) })
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				if _, err := daemon.Poll(t.Context()); err != nil || lines.Load() != 1 {
					t.Errorf("%d lines, %v", lines.Load(), err)
				}
			})
		}
		group.Wait()
	}
}
