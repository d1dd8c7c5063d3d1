//go:build e2e && linux

// Package lab gives end-to-end tests a disposable cluster made of real components.
// It drives deploy/e2e/lab/lab.sh, and needs root and `lab.sh install`.
//
//	cluster := lab.Start(t)
//	node := cluster.AddNode(t, "w1")
//	cluster.DeployAgent(t)
//	repair := node.FillDisk(t)
//	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue)
//	repair()
//
// Each lab has its own directory, port and network, so any number run side by side.
package lab

import (
	"cmp"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

// Lab is one cluster, or one Docker engine, or both. It ends with the test that made it.
type Lab struct {
	// Dir holds the lab's state and logs.
	Dir string
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// Server is the API server's URL, as seen from this machine.
	Server string

	port  string
	env   []string
	nodes []*Node
	api   *http.Client
}

// Option is a setting of lab.sh, for a whole lab or for one node.
type Option string

// Kubernetes picks another installed release, such as "1.17".
func Kubernetes(release string) Option {
	return Option("K8S_BIN=" + filepath.Join(Tools(), "k8s-"+release, "bin"))
}

// KubeletArgs adds flags to a boxed node's kubelet.
func KubeletArgs(flags string) Option { return Option("KUBELET_ARGS=" + flags) }

// MemoryMiB sizes a node's memory. The default is 1024.
func MemoryMiB(size int) Option { return Option("NODE_MEM_MB=" + strconv.Itoa(size)) }

// DiskMiB sizes a boxed node's /var/lib. The default is 1024.
func DiskMiB(size int) Option { return Option("NODE_DISK_MB=" + strconv.Itoa(size)) }

// Tools is the directory that `lab.sh install` fills.
func Tools() string { return cmp.Or(os.Getenv("LAB_TOOLS"), "/opt/lab") }

// RepoPath is the absolute path of a file in this repository.
func RepoPath(path string) string { return filepath.Join(repo(), path) }

var repo = sync.OnceValue(func() string {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(string(module))
})

// Start returns a lab with a running control plane and no nodes.
func Start(t testing.TB, options ...Option) *Lab {
	t.Helper()
	l := New(t, options...)
	Run(t, l.Command("up")).OK(t)
	l.api = newAPIClient(t, l)
	return l
}

// New returns a lab with nothing running, for tests that need only Dockerd.
func New(t testing.TB, options ...Option) *Lab {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("the lab needs root")
	}
	// t.TempDir is too long a path for the sockets that live here.
	dir, err := os.MkdirTemp("", "nodevet-lab-") //nolint:usetesting // See above.
	Must(t, err)
	Must(t, os.WriteFile(filepath.Join(dir, ".lab"), nil, 0o600))
	port := FreePort(t)
	l := &Lab{
		Dir:        dir,
		Kubeconfig: filepath.Join(dir, "admin.kubeconfig"),
		Server:     "https://127.0.0.1:" + port,
		port:       port,
	}
	l.env = withOptions(append(os.Environ(), "LAB_DIR="+dir, "LAB_PORT="+port), options)
	l.guard(t)
	return l
}

// Command prepares any verb of lab.sh.
func (l *Lab) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(RepoPath("deploy/e2e/lab/lab.sh"), args...)
	cmd.Env = l.env
	return cmd
}

// Daemon runs a program until the lab ends, on the network that the nodes share.
// Client reaches it at 127.0.0.1, and its output is in Dir/NAME.log.
func (l *Lab) Daemon(t testing.TB, name string, command ...string) {
	t.Helper()
	Run(t, l.Command(append([]string{"daemon", name}, command...)...)).OK(t)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	_, port, err := net.SplitHostPort(listener.Addr().String())
	Must(t, err)
	Must(t, listener.Close())
	return port
}

// guard leaves the teardown to a process that outlives an interrupted or timed-out test.
func (l *Lab) guard(t testing.TB) {
	t.Helper()
	guard := l.Command("guard")
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	leash, err := guard.StdinPipe()
	Must(t, err)
	Must(t, guard.Start())
	t.Cleanup(func() {
		if _, err := os.Stat(l.Dir); t.Failed() && err == nil {
			l.keepLogs(t)
		}
		Must(t, leash.Close())
		if err := guard.Wait(); err != nil {
			t.Errorf("taking down the lab in %s: %v", l.Dir, err)
		}
	})
}

func (l *Lab) keepLogs(t testing.TB) {
	t.Helper()
	for _, node := range l.nodes {
		logs := Run(t, node.Command("sh", "-c", "tail -qn 40 /var/log/pods/*nodevet*/*/*.log | cut -d' ' -f4-"))
		t.Logf("the agent's log on %s:\n%s", node.Name, logs.Stdout)
	}
	kept := l.Dir + "-logs"
	Must(t, os.Mkdir(kept, 0o700))
	keep := exec.Command("find", ".", "-maxdepth", "2", "-name", "*.log", "-exec", "cp", "--parents", "-t", kept, "{}", "+")
	keep.Dir = l.Dir
	Run(t, keep).OK(t)
	t.Logf("the lab's logs are kept in %s", kept)
}

func withOptions(env []string, options []Option) []string {
	env = append([]string(nil), env...)
	for _, option := range options {
		env = append(env, string(option))
	}
	return env
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
