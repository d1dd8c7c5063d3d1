package daemon

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func TestRealProcessesThatKeepDyingYoungAreALoopThatOutlastsTheWatcher(t *testing.T) {
	h := &host.Host{}
	env := nodetest.OpenAs(t, h, distro.Profile{}, node.Options{LogLocations: node.LogLocations{Kubelet: t.TempDir() + "/log"}})
	started, taken := make(chan *host.Process), make(chan struct{}, 1)
	following, stop := context.WithCancel(t.Context())
	defer stop()
	newWatcher := func(checkpoint string) (*Watcher, chan health.Batch) {
		batches := make(chan health.Batch, 1)
		w := NewWatcher(env, Daemon{
			Check: health.KubeletHealth, Log: env.Logs.Kubelet, Crashed: "Crashed", Restarting: "Restarting",
			Identify: func(ctx context.Context) (string, Advice) {
				if ctx == following { // The watcher asks once it has taken a process.
					taken <- struct{}{}
				}
				return "the sleeper", Advice{Own: "wake it"}
			},
			Find: func(ctx context.Context) *host.Process {
				select {
				case process := <-started:
					return process
				case <-ctx.Done():
					return nil
				}
			},
		})
		go w.Source().Follow(following, checkpoint, func(batch health.Batch) { batches <- batch })
		return w, batches
	}
	w, batches := newWatcher("")
	var last health.Batch
	for life := range shortLives {
		if got := w.Judge(t.Context(), health.Passed("up")); got.Status != health.Pass {
			t.Fatalf("after %d exits: %+v", life, got)
		}
		child := exec.CommandContext(t.Context(), "sleep", "600")
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		process, err := h.Process(child.Process.Pid)
		for err != nil { // Its command line is empty for a moment.
			process, err = h.Process(child.Process.Pid)
		}
		started <- process
		<-taken
		_ = child.Process.Signal([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[min(life, 1)])
		last = <-batches // The child is collected only now, so every kernel can tell how it ended.
		_ = child.Wait()
		if crashes := last.Occurrences; len(crashes) != min(life, 1) || life > 0 && !strings.Contains(crashes[0].Message, "was killed by SIGKILL") {
			t.Errorf("exit %d gave %+v", life, crashes)
		}
	}
	successor, resumed := newWatcher(last.Checkpoint)
	<-resumed
	for _, watcher := range []*Watcher{w, successor} {
		if got := watcher.Explain(t.Context(), watcher.Judge(t.Context(), health.Passed("up"))); got.Reason != "Restarting" || got.Remedy != "wake it" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestALoopEndsWithItsBoot(t *testing.T) {
	last := time.Now().Add(-time.Minute)
	looping := history{Exits: []exit{{At: last}}, Loop: &loop{Exits: loopCrashes, Since: last, Probation: longestProbation}}
	for uptime, want := range map[string]health.Status{"3600 0": health.Fail, "5 0": health.Pass} {
		env := nodetest.Open(t, hosttest.New(t, hosttest.Files{"/proc/uptime": uptime}).Host, node.Options{})
		w := NewWatcher(env, Daemon{Identify: func(context.Context) (string, Advice) { return "it", Advice{} }})
		ended, end := context.WithCancel(t.Context())
		end()
		w.follow(ended, looping.checkpoint(), func(health.Batch) {})
		if got := w.Judge(t.Context(), health.Passed("up")); got.Status != want {
			t.Errorf("with an uptime of %s: %+v", uptime, got)
		}
	}
}
