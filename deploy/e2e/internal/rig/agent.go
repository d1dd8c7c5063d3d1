//go:build e2e && linux

package rig

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/state"
	"nodevet/deploy/e2e/internal/lab"
)

// Hasty is the config of an agent that looks and believes sooner, so that a test need not wait.
const Hasty = `
intervals: {fast: 500ms, steady: 2s, slow: 20s}
holds: {warn: 1s, recover: 500ms}
`

// The conditions that the tests provoke.
const (
	MemoryProblem  corev1.NodeConditionType = "HostMemoryProblem"
	DiskProblem    corev1.NodeConditionType = "HostDiskProblem"
	PIDProblem     corev1.NodeConditionType = "HostPIDProblem"
	RuntimeProblem corev1.NodeConditionType = "HostRuntimeProblem"
	KubeletProblem corev1.NodeConditionType = "HostKubeletProblem"
)

// Watched lists the conditions that are False on a healthy lab node, whatever the kernel that it borrows.
func Watched() []corev1.NodeConditionType {
	return []corev1.NodeConditionType{MemoryProblem, DiskProblem, PIDProblem, RuntimeProblem, KubeletProblem}
}

var ports atomic.Int64

// Settings says how to run an agent. The zero value gives the defaults, and the machine's own Node.
type Settings struct {
	// NodeName is the Node to publish to. It also names the agent's user and its kubeconfig, NAME.kubeconfig.
	NodeName string
	// Kubeconfig is the text of one. By default the agent gets a certificate and goes straight to the API server.
	Kubeconfig string
	// Config is added to the config file.
	Config string
	// KeepsState gives it a state directory.
	KeepsState bool
}

// Agent is nodevet-agent on a boxed node.
type Agent struct {
	*Process
	NodeName string
	// Address is where the lab's network reaches it.
	Address string
	// StateDir is a path on the node, or empty.
	StateDir string

	rig     *Rig
	node    *lab.Node
	command []string
}

// StartAgent starts an agent on a port of its own, and does not wait for it.
func (r *Rig) StartAgent(t testing.TB, node *lab.Node, s Settings) *Agent {
	t.Helper()
	name, port := cmp.Or(s.NodeName, node.Name), strconv.FormatInt(21000+ports.Add(1), 10)
	if s.Kubeconfig == "" {
		s.Kubeconfig = r.KubeconfigFor(APIServer, r.AgentIdentity(t, "agent-"+name).User())
	}
	a := Agent{NodeName: name, Address: net.JoinHostPort(node.IP, port), rig: r, node: node, command: []string{
		node.Install(t) + "-agent", "agent", "--node-name", name, "--listen", ":" + port,
		"--kubeconfig", Share(t, node, name+".kubeconfig", s.Kubeconfig),
		"--config", Share(t, node, port+".yaml", "apiVersion: nodevet/v1\n"+s.Config),
	}}
	if s.KeepsState {
		a.StateDir = "/lab/state-" + port
		a.command = append([]string{"env", state.Variable + "=" + a.StateDir}, a.command...)
	}
	return a.Another(t)
}

// Another starts one more agent with the same command line.
func (a *Agent) Another(t testing.TB) *Agent {
	t.Helper()
	other := *a
	other.Process = Launch(t, a.node, a.command...)
	return &other
}

// Log is all that the agent has printed.
func (a *Agent) Log(t testing.TB) string {
	t.Helper()
	return a.Wrapper.Output(t)
}

// MetricsURL is for the lab's Client.
func (a *Agent) MetricsURL() string { return "http://" + a.Address + "/metrics" }

// Metric returns the value of one series, spelt as on the page.
func (a *Agent) Metric(series string) (float64, error) {
	page, err := lab.Fetch(a.rig.Client(), a.MetricsURL())
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(page) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("there is no series %s", series)
}

// AwaitMetric waits until a series is above zero, or is zero.
func (a *Agent) AwaitMetric(t testing.TB, series string, positive bool) {
	t.Helper()
	lab.Eventually(t, Timeout, func() error {
		a.RequireAlive(t)
		value, err := a.Metric(series)
		if err == nil && value > 0 != positive {
			return fmt.Errorf("%s is %v", series, value)
		}
		return err
	})
}

// AwaitBelief waits until the agent itself holds a condition to have a status, whatever its Node shows.
func (a *Agent) AwaitBelief(t testing.TB, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	t.Helper()
	a.AwaitMetric(t, fmt.Sprintf("nodevet_condition{status=%q,type=%q}", strings.ToLower(string(status)), kind), true)
}

// AwaitHealthy waits until the agent finds no fault, and has written to its Node.
func (a *Agent) AwaitHealthy(t testing.TB) {
	t.Helper()
	for _, kind := range Watched() {
		a.AwaitBelief(t, kind, corev1.ConditionFalse)
	}
	a.AwaitMetric(t, "nodevet_publish_writes_total", true)
}
