package starvation_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/checks/daemon"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/wait"
)

// The files are laid out as in the kernel's cgroup-v2.rst, sched-bwc.rst, blkio-controller.rst, iostats.rst and psi.rst.
const (
	slice    = "/sys/fs/cgroup/system.slice/"
	unit     = slice + "kubelet.service/"
	podUID   = "0b1c2d3e-0000-4000-8000-123456789abc"
	podGroup = "/sys/fs/cgroup/kubepods.slice/kubepods-pod0b1c2d3e_0000_4000_8000_123456789abc.slice"
	inV1     = "4:cpu,cpuacct:/system.slice/kubelet.service\n3:blkio:/system.slice/kubelet.service\n2:memory:/system.slice/kubelet.service\n0::/\n"
)

// scene is a host whose counters rise at steady rates.
type scene struct {
	// threads has a letter for the state of each of the kubelet's.
	threads string
	// cpu is in CPUs, and the next three are for each second.
	cpu, faults, podCPU, podIO float64
	// answer is how long the kubelet takes. From silence on, it gives none.
	answer time.Duration
	disk   diskRates
	// files may hold {N}, for a counter that rises by N each second.
	files hosttest.Files
}

type diskRates struct{ requests, mebibytes, milliseconds, inFlight float64 }

const silence = 6 * time.Second

func stat(pid int, name, state string, faults, ticks float64, pages int) string {
	return fmt.Sprintf("%d (%s) %s 1 0 0 0 0 0 0 0 %.0f 0 %.0f 0 0 0 20 0 1 0 100 0 %d\n", pid, name, state, faults, ticks, pages)
}

// at returns the files that change, as they are after some seconds. The disk has done 2,000 requests and 100 MiB in each
// second that it was busy.
func (s scene) at(t float64) hosttest.Files {
	d := s.disk
	files := hosttest.Files{
		"/proc/7/stat": stat(7, "kubelet", s.threads[:1], s.faults*t, 100*s.cpu*t, 10_000),
		"/proc/9/stat": stat(9, "miner", "R", 0, 100*s.podCPU*t, 1<<30/os.Getpagesize()),
		"/proc/9/io":   fmt.Sprintf("read_bytes: 0\nwrite_bytes: %.0f\n", s.podIO*t),
		"/sys/block/sda/stat": fmt.Sprintf("0 0 0 0 %.0f 0 %.0f %.0f %.0f %.0f 0\n",
			2e6+d.requests*t, 2048*(1e5+d.mebibytes*t), d.milliseconds*d.requests*t, d.inFlight, 1e6+1000*t),
	}
	for name, text := range s.files {
		for strings.Contains(text, "{") {
			before, rest, _ := strings.Cut(text, "{")
			var rate float64
			number, after, _ := strings.Cut(rest, "}")
			_, _ = fmt.Sscan(number, &rate)
			text = fmt.Sprintf("%s%.0f%s", before, rate*t, after)
			files[name] = text
		}
	}
	return files
}

func (s scene) build(tb testing.TB, continuous bool) (*hosttest.Fixture, *node.Env) {
	tb.Helper()
	files := hosttest.Files{
		"/proc/7/cgroup":     "0::/system.slice/kubelet.service\n",
		"/proc/9/cgroup":     "0::/kubepods.slice/kubepods-pod" + strings.ReplaceAll(podUID, "-", "_") + ".slice/a.scope\n",
		"/proc/1/mountinfo":  "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n",
		"/proc/meminfo":      "MemTotal: 8388608 kB\nMemFree: 4194304 kB\nMemAvailable: 4194304 kB\n",
		"/sys/block/sda/dev": "8:0\n", "/sys/block/sda/sda1/partition": "1\n", "/var/lib/kubelet/x": "",
		"/var/log/pods/shop_miner_" + podUID + "/c/0.log": "",
	}
	for i, state := range s.threads {
		files[fmt.Sprintf("/proc/7/task/%d/stat", 100+i)] = stat(100+i, "kubelet", string(state), 0, 0, 0)
	}
	maps.Copy(files, s.files)
	h := hosttest.New(tb, hosttest.Process(7, time.Hour, "kubelet"), files, s.at(0))
	hosttest.Must(tb, os.Symlink("../../block/sda/sda1", h.Prepare("/sys/dev/block/8:1")))
	hosttest.Must(tb, os.Symlink("../../block/sdb", h.Prepare("/sys/dev/block/8:16")))
	profile := distro.Profile{Kubelet: distro.Kubelet{Service: "kubelet", RootDir: "/var/lib/kubelet"}}
	return h, nodetest.OpenAs(tb, h.Host, profile, node.Options{Continuous: continuous})
}

// play keeps the counters rising until the test ends, or until they are stopped.
func (s scene) play(t *testing.T, h *hosttest.Fixture) (stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		// The odd period keeps the writes from falling on the same instant as a read.
		for began := time.Now(); wait.Sleep(ctx, 200*time.Millisecond+time.Microsecond); {
			for name, text := range s.at(time.Since(began).Seconds()) {
				_ = os.WriteFile(h.Root+name, []byte(text), 0o600)
			}
		}
	}()
	return stop
}

// kubelet is a daemon's check with nothing but its question.
func (s *scene) kubelet(env *node.Env) health.Check {
	w := daemon.NewWatcher(env, daemon.Daemon{
		Check: health.KubeletHealth, Log: env.Logs.Kubelet, Down: "Down", Restarting: "Looping", Hung: health.ReasonKubeletHung, Starved: health.ReasonKubeletStarved,
		Find:     func(ctx context.Context) *host.Process { return env.Kubelet.Look(ctx).Process },
		Identify: func(context.Context) (string, daemon.Advice) { return "the kubelet", daemon.Advice{Service: "kubelet"} },
	})
	return health.Check{ID: health.KubeletHealth, Area: health.Kubelet, Problems: w.Problems(), Run: func(ctx context.Context) health.Result {
		return w.Explain(ctx, w.Ask(ctx, func() health.Result {
			if time.Sleep(s.answer); s.answer >= silence {
				return health.Failed(health.ReasonKubeletHung, "the kubelet is hung")
			}
			return health.Passed("the kubelet answers")
		}))
	}}
}
