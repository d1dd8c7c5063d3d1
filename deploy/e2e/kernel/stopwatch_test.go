//go:build e2e && vm && bench && linux

package kernel

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

// stream starts a command, until the test ends, and returns its output.
func stream(t *testing.T, cmd *exec.Cmd) io.Reader {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StdoutPipe()
	lab.Must(t, err)
	lab.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return output
}

type arrival struct {
	source, reason string
	at             time.Time
}

// eventWatch notes when each Event arrives on one watch.
type eventWatch struct {
	mu       sync.Mutex
	arrivals []arrival
}

func watchEvents(t *testing.T, l *lab.Lab) *eventWatch {
	t.Helper()
	w := &eventWatch{}
	changes := json.NewDecoder(stream(t, l.Command("kubectl", "get", "--raw", "/api/v1/namespaces/default/events?watch=true&timeoutSeconds=86400")))
	go func() {
		for {
			var change struct{ Object corev1.Event }
			if changes.Decode(&change) != nil {
				return
			}
			w.mu.Lock()
			w.arrivals = append(w.arrivals, arrival{change.Object.Source.Component, change.Object.Reason, time.Now()})
			w.mu.Unlock()
		}
	}()
	return w
}

// await returns when the first such Event arrived after a time.
func (w *eventWatch) await(t *testing.T, after time.Time, source, reason string) (at time.Time) {
	t.Helper()
	lab.Eventually(t, time.Minute, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, a := range w.arrivals {
			if a.at.After(after) && a.source == source && strings.HasPrefix(a.reason, reason) {
				at = a.at
				return nil
			}
		}
		return fmt.Errorf("%s has sent no %s", source, reason)
	})
	return at
}

// guestClock ties the timestamps of the guest's kernel log to this machine's clock.
type guestClock struct {
	vm       vm
	requests io.Writer
	answers  *bufio.Reader
}

func (v vm) openClock(t *testing.T) guestClock {
	t.Helper()
	cmd := v.Command("bash", "-c", `while read -r id; do echo "lab: $id." >/dev/kmsg; echo; done`)
	requests, err := cmd.StdinPipe()
	lab.Must(t, err)
	return guestClock{v, requests, bufio.NewReader(stream(t, cmd))}
}

// read returns when the log's clock read zero, and the number of a recent record. It has the guest log a few records,
// and takes the one with the quickest round trip to have been logged halfway through it.
func (c guestClock) read(t *testing.T) (booted time.Time, sequence int) {
	t.Helper()
	var sent time.Time
	quickest, sequence := time.Hour, c.vm.mark(t)
	for range 8 {
		time.Sleep(100 * time.Millisecond)
		now := time.Now()
		_, err := fmt.Fprintln(c.requests, now.UnixNano())
		lab.Must(t, err)
		_, err = c.answers.ReadString('\n')
		lab.Must(t, err)
		if took := time.Since(now); took < quickest {
			sent, quickest = now, took
		}
	}
	uptime, _ := findRecord(t, c.vm.records(t, sequence), "lab: "+strconv.FormatInt(sent.UnixNano(), 10))
	t.Logf("the clocks are tied to within %s", (quickest / 2).Round(100*time.Microsecond))
	return sent.Add(quickest/2 - uptime), sequence
}
