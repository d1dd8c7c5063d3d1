//go:build e2e && linux

package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"nodevet/deploy/e2e/internal/lab"
)

var launches atomic.Int64

// Process is a program on a boxed node, in an accounting cgroup that it shares only with its children.
type Process struct {
	// Wrapper is the command on this machine that entered the node.
	Wrapper *lab.Process
	// PID is the program's id on this machine.
	PID     int
	Started time.Time

	cgroup string
}

// Launch starts a program on a boxed node, until the test ends.
func Launch(t testing.TB, node *lab.Node, command ...string) *Process {
	t.Helper()
	name := fmt.Sprintf("launch-%d", launches.Add(1))
	p := &Process{cgroup: filepath.Join(Cgroup(t, node, "cpuacct"), name)}
	lab.Must(t, os.Mkdir(p.cgroup, 0o750))
	const enter = `echo $$ >/sys/fs/cgroup/cpuacct/$0/cgroup.procs; exec "$@"`
	p.Wrapper = lab.Background(t, node.Command(append([]string{"sh", "-ec", enter, name}, command...)...))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		members, err := os.ReadFile(filepath.Join(p.cgroup, "cgroup.procs"))
		lab.Must(t, err)
		if _, err := fmt.Sscan(string(members), &p.PID); err == nil {
			p.Started = time.Now()
			return p
		}
	}
	t.Fatalf("%s did not start", command)
	return nil
}

// InPod finds a program, by its name, that is the main process of a container on a boxed node.
func InPod(t testing.TB, node *lab.Node, name string) *Process {
	t.Helper()
	var found *Process
	lab.Must(t, filepath.WalkDir(Cgroup(t, node, "cpuacct"), func(dir string, _ fs.DirEntry, _ error) error {
		p := &Process{cgroup: dir}
		members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		_, _ = fmt.Sscan(string(members), &p.PID)
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.PID)); string(command) == name+"\n" {
			found = p
		}
		return nil
	}))
	if found == nil {
		t.Fatalf("no container on %s runs %s", node.Name, name)
	}
	return found
}

// Cgroup returns the directory, on this machine, of a boxed node's cgroup for one controller.
func Cgroup(t testing.TB, node *lab.Node, controller string) string {
	t.Helper()
	list, err := os.ReadFile(filepath.Join(node.Dir, "cgroups"))
	lab.Must(t, err)
	for line := range strings.Lines(string(list)) {
		if dir, found := strings.CutPrefix(strings.TrimSpace(line), controller+" "); found {
			return dir
		}
	}
	t.Fatalf("%s has no %s cgroup", node.Name, controller)
	return ""
}

// Kill ends the program with SIGKILL, and waits until it has gone.
func (p *Process) Kill(t testing.TB) {
	t.Helper()
	p.RequireAlive(t)
	process, err := os.FindProcess(p.PID)
	lab.Must(t, err)
	lab.Must(t, process.Kill())
	lab.Eventually(t, time.Minute, func() error {
		if p.alive() {
			return errors.New("the killed process is still there")
		}
		return nil
	})
}

func (p *Process) alive() bool {
	members, _ := os.ReadFile(filepath.Join(p.cgroup, "cgroup.procs"))
	return strings.Contains("\n"+string(members), fmt.Sprintf("\n%d\n", p.PID))
}

// RequireAlive fails the test if the program has ended.
func (p *Process) RequireAlive(t testing.TB) {
	t.Helper()
	if !p.alive() {
		t.Fatalf("process %d has ended", p.PID)
	}
}

// Usage is what a process holds now, and the CPU time that it and its children have had.
type Usage struct {
	CPU time.Duration
	// RSS, its highest value so far, and its anonymous part are in MiB.
	RSS, PeakRSS, Anonymous float64
	Threads, Descriptors    int
}

// Usage reads the kernel's accounts.
func (p *Process) Usage(t testing.TB) Usage {
	t.Helper()
	p.RequireAlive(t)
	text, err := os.ReadFile(filepath.Join(p.cgroup, "cpuacct.usage"))
	lab.Must(t, err)
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	lab.Must(t, err)
	proc, err := procfs.NewProc(p.PID)
	lab.Must(t, err)
	status, statusErr := proc.NewStatus()
	stat, statErr := proc.Stat()
	descriptors, listErr := proc.FileDescriptorsLen()
	lab.Must(t, errors.Join(statusErr, statErr, listErr))
	const mebibyte = 1 << 20
	return Usage{
		CPU: time.Duration(nanoseconds), Threads: stat.NumThreads, Descriptors: descriptors,
		RSS: float64(status.VmRSS) / mebibyte, PeakRSS: float64(status.VmHWM) / mebibyte, Anonymous: float64(status.RssAnon) / mebibyte,
	}
}
