//go:build e2e && linux

// Package rig runs the agent as a host process on a lab node, and observes what it costs and what it publishes.
package rig

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// agentGroup holds the permissions of the manifest's service account.
const agentGroup = "nodevet-agents"

// Rig is a lab whose nodes may be added from tests that run side by side.
type Rig struct {
	*lab.Lab
	adding sync.Mutex
}

// Start returns a rig with a control plane, in which every Identity may do just what the manifest allows.
func Start(t testing.TB, options ...lab.Option) *Rig {
	t.Helper()
	lab.Binary(t)
	r := &Rig{Lab: lab.Start(t, options...)}
	for document := range strings.SplitSeq(lab.ReadFile(t, "deploy/nodevet.yaml"), "\n---\n") {
		if strings.Contains(document, "Role\nmetadata:\n  name: nodevet\n") {
			r.Apply(t, document)
		}
	}
	r.Permit(t, "agents", "--group="+agentGroup)
	return r
}

// Permit binds the manifest's roles, under the given name, to a subject spelt as a flag of kubectl.
func (r *Rig) Permit(t testing.TB, name, subject string) {
	t.Helper()
	r.Kubectl(t, "create", "clusterrolebinding", name, "--clusterrole=nodevet", subject)
	r.Kubectl(t, "create", "rolebinding", name, "--role=nodevet", subject)
}

// AddNode boots a boxed node that holds our binary.
func (r *Rig) AddNode(t testing.TB, name string, options ...lab.Option) *lab.Node {
	t.Helper()
	r.adding.Lock()
	defer r.adding.Unlock()
	node := r.Lab.AddNode(t, name, options...)
	node.Install(t)
	return node
}

// Register creates Nodes that have no kubelet, so that many agents can publish from one machine.
func (r *Rig) Register(t testing.TB, names ...string) {
	t.Helper()
	var manifest strings.Builder
	for _, name := range names {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: Node, metadata: {name: %s}}\n", name)
	}
	r.TryKubectl(t, manifest.String(), "create", "-f", "-").OK(t)
}

// SideBySide runs subtests all at once. t.Parallel would allow one for each core, and these mostly wait.
func SideBySide(t *testing.T, subtests map[string]func(*testing.T)) {
	t.Helper()
	var group sync.WaitGroup
	for name, subtest := range subtests {
		group.Go(func() { t.Run(name, subtest) })
	}
	group.Wait()
}
