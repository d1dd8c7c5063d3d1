package daemon

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"nodevet/probes"
	"nodevet/probes/host"
)

func TestRealProcessesThatKeepDyingYoungAreALoopThatOutlastsTheWatcher(t *testing.T) {
	h := &host.Host{}
	started, taken := make(chan *host.Process), make(chan struct{}, 1)
	following, stop := context.WithCancel(t.Context())
	defer stop()
	newWatcher := func(checkpoint string) (*Watcher, chan probes.Batch) {
		batches := make(chan probes.Batch, 1)
		w := NewWatcher(h, Daemon{
			Check: probes.KubeletHealth, Crashed: "Crashed", Restarting: "Restarting",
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
		go w.Source().Follow(following, checkpoint, func(batch probes.Batch) { batches <- batch })
		return w, batches
	}
	w, batches := newWatcher("")
	var last probes.Batch
	for life := range shortLives {
		if got := w.Judge(t.Context(), probes.Passed("up")); got.Status != probes.Pass {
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
		if got := watcher.Judge(t.Context(), probes.Passed("up")); got.Reason != "Restarting" || got.Remedy != "wake it" {
			t.Errorf("got %+v", got)
		}
	}
}
