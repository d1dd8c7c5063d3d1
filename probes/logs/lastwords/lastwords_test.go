package lastwords

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs"
)

const (
	banner  = `I1226 08:29:21.000000     202 server.go:529] "Kubelet version" kubeletVersion="v1.34.3"` + "\n"
	noise   = `E1226 08:29:21.100000     202 eviction_manager.go:292] "Eviction manager: failed to get summary stats" err="node not found"` + "\n"
	badFlag = `E1226 08:29:10.929864     122 run.go:72] "command failed" err="failed to parse kubelet flag: unknown flag: --network-plugin"` + "\n"
	started = `time="2026-12-26T08:29:22.5Z" level=info msg="starting containerd" version=1.6.20` + "\n"
	crash   = started + "panic: invalid freelist page: 0, page type is unknown<00>\n\ngoroutine 40 [running]:\n" +
		"panic({0x1, 0x2})\n\truntime/panic.go:884 +0x212\ngo.etcd.io/bbolt.(*freelist).read(0x226cc86?, 0x7fb658bb5000)\n\tgo.etcd.io/bbolt/freelist.go:266 +0x22e\n" +
		"github.com/containerd/containerd/services/server.LoadPlugins.func2(0xc000334380)\n\tserver.go:473 +0x94e\n"
)

func fromFile(t *testing.T, log string, state State) Words {
	t.Helper()
	h := hosttest.New(t, hosttest.Files{"/var/log/kubelet.log": log})
	daemon := logs.NewHub(h.Host).Add(&logs.Daemon{Identify: func(context.Context) logs.Identity { return logs.Identity{Program: "kubelet"} }})
	found, err := Read(t.Context(), daemon, state)
	hosttest.Must(t, err)
	return found
}

func TestTheLineThatSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		log   string
		state State
		want  string
	}{
		"a fatal error":                     {badFlag, Down, "failed to parse kubelet flag: unknown flag: --network-plugin"},
		"an earlier run's error":            {badFlag + banner + noise, Down, ""},
		"the run before, in a loop":         {badFlag + banner + noise, Looping, "failed to parse kubelet flag: unknown flag: --network-plugin"},
		"two runs before, in a loop":        {badFlag + banner + noise + banner + noise, Looping, ""},
		"an earlier run's panic":            {crash + started, Down, ""},
		"a panic":                           {crash, Down, "panic: invalid freelist page: 0, page type is unknown<00>, in go.etcd.io/bbolt.(*freelist).read"},
		"plain text after an earlier panic": {crash + "containerd: failed to load TOML: /c.toml\n", Down, "containerd: failed to load TOML: /c.toml"},
		"a shell's error":                   {banner + noise + "setsid: failed to execute kubelet: Permission denied\n", Down, "setsid: failed to execute kubelet: Permission denied"},
		"usage text":                        {"Error: unknown flag: --x\nUsage:\n  kubelet [flags]\n\nFlags:\n      --fail-swap-on  fail if on\n", Down, "unknown flag: --x"},
		"an old kubelet":                    {"F1226 08:29:21.981147     219 server.go:156] no swap\ngoroutine 1 [running]:\n", Down, "no swap"},
		"other threads after the end": {
			banner + `E1226 08:29:21.050000     202 server.go:199] "Failed to listen and serve" err="in use"` + "\n" + noise, Down, "Failed to listen and serve: in use",
		},
		"Docker's several lines": {
			"failed to start daemon: iptables failed: can't initialize\nPerhaps your kernel needs to be upgraded.\n (exit status 3)\n", Down,
			"failed to start daemon: iptables failed: can't initialize Perhaps your kernel needs to be upgraded. (exit status 3)",
		},
		"under k0s": {
			`time="2026-12-26 08:29:22" level=info msg="F1226 08:29:21.981147 9 a.go:1] gave up" component=kubelet stream=stderr` + "\n" +
				`time="2026-12-26 08:29:22" level=info msg="panic: no" component=etcd stream=stderr` + "\n" +
				`time="2026-12-26 08:29:23" level=warning msg="exit status 1" component=kubelet` + "\n", Down, "gave up",
		},
		"a secret and a control code": {"error: proxy http://bob:pw@p:1 \x1b[2J\n", Down, `error: proxy http://xxxxx@p:1 \x1b[2J`},
		"a plugin that did not load": {
			started + `time="2026-12-26T08:29:22.6Z" level=warning msg="failed to load plugin io.containerd.snapshotter.v1.devmapper" error="not configured"` + "\n" +
				`time="2026-12-26T08:29:22.6Z" level=warning msg="failed to load plugin" error="bad mirrors" id=io.containerd.grpc.v1.cri` + "\n",
			Unwell, "failed to load plugin io.containerd.grpc.v1.cri: bad mirrors",
		},
	} {
		if got := fromFile(t, c.log, c.state).Quote; got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestWhatSystemdAdds(t *testing.T) {
	// A line is "RUN text" from the daemon, or "RUN> text" from systemd.
	for name, c := range map[string]struct {
		log     string
		speaker Speaker
		want    string
	}{
		"any last error, with a status": {"a " + noise + "a> k.service: Main process exited, code=exited, status=1/FAILURE", Daemon, "Eviction manager: failed to get summary stats: node not found"},
		"a kill":                        {"a " + noise + "a> k.service: Main process exited, code=killed, status=9/KILL", Systemd, "Main process exited, code=killed, status=9/KILL"},
		"a stop":                        {"a " + badFlag + "b " + noise + "b> Stopping k.service...\nb> k.service: Deactivated successfully.", Operator, ""},
		"no program": {
			"a " + badFlag + "b> k.service: Failed to locate executable /k: No such file or directory\nb> k.service: Main process exited, code=exited, status=203/EXEC",
			Systemd, "Failed to locate executable /k: No such file or directory",
		},
		"a dependency": {"a " + badFlag + "> Dependency failed for k.service.", Systemd, "Dependency failed for k.service"},
	} {
		var lines []logs.Line
		for text := range strings.SplitSeq(c.log, "\n") {
			id, text, _ := strings.Cut(text, " ")
			lines = append(lines, logs.Line{Text: text, Time: time.Now(), Run: strings.TrimSuffix(id, ">"), Manager: strings.HasSuffix(id, ">")})
		}
		runs := split(lines, "kubelet")
		if got := runs[len(runs)-1].words(Down, logs.Location{}); got.Quote != c.want || got.Speaker != c.speaker {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestWellKnownErrors(t *testing.T) {
	for log, want := range map[string]string{
		badFlag: "this version has no flag --network-plugin|remove --network-plugin from FILE, then run `R`",
		crash:   "containerd's metadata database, meta.db, is damaged|drain",
		`error: please drain this node and delete the CPU manager checkpoint file "/var/lib/kubelet/cpu_manager_state" before`: "|drain the node, delete /var/lib/kubelet/cpu_manager_state, then",
		"failed to load kubelet config file, path: /k.yaml, error: failed to decode: yaml: line 17":                            "its config file /k.yaml is invalid|",
		"failed to load kubelet config file, path: /k.yaml, error: open /k.yaml: no such file or directory":                    "its config file /k.yaml is missing|",
		"containerd: failed to load TOML: /c.toml: (2, 1): unterminated array":                                                 "its config file /c.toml is invalid|",
		"unable to configure the Docker daemon with file /d.json: invalid character":                                           "its config file /d.json is invalid|",
		"failed: listen tcp 0.0.0.0:10250: bind: address already in use":                                                       "port 10250 is in use|",
		`failed: kubelet cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"`:                          "is systemd and Docker's is cgroupfs|",
		"error: raft_start(): io: load closed segment 0000000000001201-0000000000001244: corrupt":                              "segment 0000000000001201-0000000000001244 is damaged|",
		"failed: inotify_add_watch /sys/fs/cgroup: no space left on device":                                                    "no disk is full|",
	} {
		known, _ := Recognise(fromFile(t, log, Down), "R", func(string) string { return "FILE" })
		if got := known.Cause + "|" + known.Remedy; !strings.Contains(got, want) {
			t.Errorf("%.60s: %s", log, got)
		}
	}
	if known, found := Recognise(Words{Quote: "something new"}, "R", nil); found {
		t.Errorf("an unlisted error is %+v", known)
	}
}

// deploy/e2e/deaths saves these logs, one for each wording, from real daemons.
func TestTheRealWordsOfEveryReleaseAreUnderstood(t *testing.T) {
	saved, err := os.ReadFile("testdata/deaths.txt")
	hosttest.Must(t, err)
	for _, sample := range strings.Split(string(saved), "=== ")[1:] {
		title, log, _ := strings.Cut(sample, "\n")
		name, want, _ := strings.Cut(title, ": ")
		found := fromFile(t, log, Down)
		known, _ := Recognise(found, "R", func(string) string { return "FILE" })
		if got := known.Cause + "; " + known.Remedy; !strings.Contains(got, want) {
			t.Errorf("%s: %q is understood as %q", name, found.Quote, got)
		}
	}
}

func FuzzAnyLogGivesWordsThatAreFitToShow(f *testing.F) {
	f.Add(badFlag + banner + noise)
	f.Add(crash)
	f.Fuzz(func(t *testing.T, log string) {
		var lines []logs.Line
		for line := range strings.SplitSeq(log, "\n") {
			lines = append(lines, logs.Line{Text: line})
		}
		for _, r := range split(lines, "kubelet") {
			for _, state := range []State{Down, Looping, Unwell} {
				found := r.words(state, logs.Location{})
				known, _ := Recognise(found, "restart", func(string) string { return "there" })
				if strings.ContainsAny(found.Quote+known.Cause+known.Remedy, "\x1b\n\r") {
					t.Errorf("%q, %q", found.Quote, known)
				}
			}
		}
	})
}
