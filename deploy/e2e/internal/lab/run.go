//go:build e2e && linux

package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Result is what a finished command printed and returned.
type Result struct {
	Command        string
	Stdout, Stderr string
	Exit           int
}

// Run runs a command to its end. Any exit status is a result; failing to start fails the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		Must(t, err)
	}
	return Result{cmd.String(), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r Result) String() string {
	return fmt.Sprintf("%s: exit status %d\n%s%s", r.Command, r.Exit, r.Stdout, r.Stderr)
}

// Err is nil for exit status 0.
func (r Result) Err() error {
	if r.Exit != 0 {
		return errors.New(r.String())
	}
	return nil
}

// OK requires exit status 0 and returns the standard output.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	Must(t, r.Err())
	return r.Stdout
}

// JSON decodes the standard output, whatever the exit status.
func (r Result) JSON(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		t.Fatalf("%v in the output of %s", err, r)
	}
}

// Process is a command running in the background on this machine.
type Process struct {
	*os.Process

	log  string
	done chan struct{}
	exit int
}

// Background starts a command, and kills it when the test ends.
func Background(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	Must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	Must(t, cmd.Start())
	Must(t, log.Close())
	p := &Process{Process: cmd.Process, log: log.Name(), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		p.exit = cmd.ProcessState.ExitCode()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.signalGroup(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("%s printed:\n%s", cmd, p.Output(t))
		}
	})
	return p
}

// Output is everything that the process has printed so far.
func (p *Process) Output(t testing.TB) string {
	t.Helper()
	output, err := os.ReadFile(p.log)
	Must(t, err)
	return string(output)
}

// Stop sends SIGTERM, waits, and returns the exit status.
func (p *Process) Stop() int {
	p.signalGroup(syscall.SIGTERM)
	return p.exit
}

// The whole group is signalled because a command on a boxed node is a child of nsenter.
func (p *Process) signalGroup(signal syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.Pid, signal)
		<-p.done
	}
}
