package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/agent/state"
	"nodevet/probes/health"
	"nodevet/probes/wait"
)

var errAway = errors.New("connection refused")

// crashLog is a source whose checkpoint is the number of crashes that it has read.
type crashLog struct {
	written atomic.Int64
	// panics is how many more times it will panic on a new line.
	panics atomic.Int64
}

func (n *fakeNode) withCrashLog() *crashLog {
	log := &crashLog{}
	n.suite.Checks[2].Source = &health.Source{Name: "log", Reasons: []health.Reason{"Crash"},
		Follow: func(ctx context.Context, checkpoint string, report func(health.Batch)) {
			for read, _ := strconv.Atoi(checkpoint); wait.Sleep(ctx, 100*time.Millisecond); {
				if read == int(log.written.Load()) {
					continue
				}
				if log.panics.Add(-1) >= 0 {
					panic("a line that it cannot take")
				}
				read++
				batch := occurred("Crash", "containerd")
				batch.Checkpoint = strconv.Itoa(read)
				report(batch)
			}
		}}
	return log
}

// kill restarts the agent with what its directory held before it was told to stop.
func (n *fakeNode) kill(t *testing.T) {
	t.Helper()
	left := t.TempDir()
	if err := os.CopyFS(left, os.DirFS(string(n.stateDir))); err != nil {
		t.Fatal(err)
	}
	n.stateDir = state.Dir(left)
	n.restart(t)
}

func (n *fakeNode) told(reason string) (times int) {
	for _, event := range n.eventsOf(reason) {
		times += int(event.Count)
	}
	return times
}

func TestRestartsWhileTheAPIServerIsAwayLoseAndDoubleNothing(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.stateDir = state.Dir(t.TempDir())
		log := n.withCrashLog()
		n.start(t)
		n.set(health.MemoryAvailable, health.Failed("Low", "no memory"))
		log.written.Add(1)
		n.Pass(time.Minute)
		low := n.requireCondition(t, "HostMemoryProblem", "Low")

		n.Refuse(errAway)
		n.set(health.NodeFSAvailable, diskFull(health.ConsumerPath, "/var/lib/filler"))
		log.written.Add(1)
		n.Pass(time.Minute)
		n.kill(t)
		n.set(health.NodeFSAvailable, health.Passed("fine"))
		n.set(health.KubeletHealth, kubeletDown)
		died := time.Now()
		n.Pass(time.Minute)
		n.kill(t)
		log.written.Add(1)
		n.Pass(time.Minute)
		n.kill(t)

		n.Refuse(nil)
		n.Pass(2 * time.Minute)
		n.kill(t)
		for reason, want := range map[string]int{"Low": 1, "Crash": 3, "BelowEvictionThreshold": 1, "HostDiskProblemCleared": 1, "KubeletNotRunning": 1} {
			if got := n.told(reason); got != want {
				t.Errorf("%s was told %d times, want %d", reason, got, want)
			}
		}
		if now := n.requireCondition(t, "HostMemoryProblem", "Low"); now.LastTransitionTime.Unix() != low.LastTransitionTime.Unix() {
			t.Errorf("the old fault began at %s, and now at %s", low.LastTransitionTime, now.LastTransitionTime)
		}
		if got := n.requireCondition(t, "HostKubeletProblem", "KubeletNotRunning").LastTransitionTime; got.Sub(died).Abs() > 10*time.Second {
			t.Errorf("the kubelet died at %s, and the Node says %s", died, got)
		}
		found, _ := findings.FromNode(&n.Node)
		if len(found.Incidents) != 3 || found.OccurrenceTotals["Crash"] != 3 || len(n.eventsOf("Crash")) != 1 {
			t.Errorf("the Node has %+v", found)
		}
		for _, past := range found.Incidents {
			if past.Count != 1 || past.Until.IsZero() == (past.Check == health.NodeFSAvailable) {
				t.Errorf("got the incident %+v", past)
			}
		}
	})
}

func TestANewPodThatRestartsBeforeItHasSeenItsNodeKeepsBothPasts(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		failOnce := func(id health.ID) {
			n.set(id, health.Failed("Low", "it is low"))
			n.Pass(time.Minute)
			n.set(id, health.Passed("fine"))
			n.Pass(time.Minute)
		}
		n.start(t)
		failOnce(health.MemoryAvailable)
		n.Refuse(errAway)
		n.stateDir = state.Dir(t.TempDir())
		n.restart(t)
		failOnce(health.NodeFSAvailable)
		n.kill(t)
		n.Refuse(nil)
		n.Pass(time.Minute)
		if found, _ := findings.FromNode(&n.Node); len(found.Incidents) != 2 || n.told("Low") != 2 {
			t.Errorf("two faults were told %d times, and the Node has %+v", n.told("Low"), found.Incidents)
		}
	})
}

func TestAStateFileThatIsOldDamagedOrAnotherNodesIsNotBelieved(t *testing.T) {
	for name, spoil := range map[string]func(string) string{
		"old":     func(text string) string { return text },
		"damaged": func(text string) string { return text[:len(text)/2] },
		"cloned": func(text string) string {
			return strings.NewReplacer(`"node":"w1"`, `"node":"w0"`, `"time":"2000`, `"time":"2001`).Replace(text)
		},
	} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			n.stateDir = state.Dir(t.TempDir())
			log, path := n.withCrashLog(), filepath.Join(string(n.stateDir), stateFile+".json")
			n.start(t)
			n.Pass(time.Minute)
			early, err := os.ReadFile(path)
			log.written.Add(2)
			n.Pass(time.Minute)
			n.stop()
			if err := errors.Join(err, os.WriteFile(path, []byte(spoil(string(early))), 0o600)); err != nil {
				t.Fatal(err)
			}
			n.start(t)
			if n.Pass(time.Minute); n.told("Crash") != 2 || n.agent.scrape().Occurrences["Crash"] != 2 {
				t.Errorf("%s: two crashes were told %d times", name, n.told("Crash"))
			}
		})
	}
}

func TestAStateDirectoryThatCannotBeWrittenIsSaidOnceAndStopsNothing(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.stateDir = state.Dir(filepath.Join("restart_test.go", "below a file"))
		n.set(health.KubeletHealth, kubeletDown)
		n.start(t)
		n.Pass(time.Minute)
		if n.requireCondition(t, "HostKubeletProblem", "KubeletNotRunning"); strings.Count(n.log.String(), "cannot save") != 1 {
			t.Errorf("the log is:\n%s", &n.log)
		}
	})
}

func TestASilenceForTwoHoursEndsThenWhateverRestarts(t *testing.T) {
	for _, away := range []bool{false, true} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			n.config.Intervals.Fast.Duration = 20 * time.Second
			metav1.SetMetaDataAnnotation(&n.Node.ObjectMeta, findings.SilenceAnnotation, "kubelet=2h")
			if n.set(health.KubeletHealth, kubeletDown); away {
				n.stateDir = state.Dir(t.TempDir())
			}
			n.start(t)
			if n.Pass(time.Hour); away {
				n.Refuse(errAway)
			}
			n.restart(t)
			n.Pass(time.Minute)
			n.Refuse(nil)
			n.Pass(58 * time.Minute)
			if n.requireCondition(t, "HostKubeletProblem", "Silenced"); len(n.Events) > 0 {
				t.Errorf("a silenced fault gave %v", n.Events)
			}
			n.Pass(2 * time.Minute)
			n.requireCondition(t, "HostKubeletProblem", "KubeletNotRunning")
			n.restart(t)
			n.requireCondition(t, "HostKubeletProblem", "KubeletNotRunning")

			_, _ = n.Edit(func(node *corev1.Node) { node.Annotations[findings.SilenceAnnotation] = "kubelet=1d" })
			n.Pass(time.Second)
			n.requireCondition(t, "HostKubeletProblem", "Silenced")
		})
	}
}

func TestASourceThatPanicsGoesOnFromItsCheckpointAndItsChecksDoNotPassMeanwhile(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		log := n.withCrashLog()
		log.written.Add(1)
		n.start(t)
		log.panics.Store(6)
		log.written.Add(1)
		n.Pass(45 * time.Second)
		n.requireCondition(t, "HostRuntimeProblem", "SourceCrashed")
		n.Pass(time.Minute)
		n.requireCondition(t, "HostRuntimeProblem", "Healthy")
		if n.told("Crash") != 2 || strings.Count(n.log.String(), "a source crashed") != 6 {
			t.Errorf("two crashes were told %d times, and the log is:\n%s", n.told("Crash"), &n.log)
		}
	})
}
