//go:build e2e && linux

// Package peers compares three real nodes with each other, and one of them with its past.
package peers

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/host/hosttest"
)

const (
	hasty = `
intervals: {fast: 500ms, steady: 1s, slow: 20s, heartbeat: 6s}
holds: {warn: 1s, recover: 500ms}
`
	registryCA                          = "/etc/containerd/certs.d/registry.example.com/ca.crt"
	unfit      corev1.NodeConditionType = "HostUnfit"
)

type pool struct {
	*rig.Rig
	w1, w2, w3 *lab.Node
	// agent is w1's. It has no state directory, like a pod that replaces another.
	agent *rig.Agent
	// whole is the test that an agent must last for.
	whole *testing.T
}

func TestThreeNodesOfOnePool(t *testing.T) {
	p := &pool{Rig: rig.Start(t), whole: t}
	p.w1, p.w2, p.w3 = p.AddNode(t, "w1"), p.AddNode(t, "w2"), p.AddNode(t, "w3", lab.MemoryMiB(2048))
	p.Kubectl(t, "create", "clusterrole", "list-nodes", "--verb=list", "--resource=nodes")
	p.Kubectl(t, "create", "clusterrolebinding", "viewer", "--clusterrole=list-nodes", "--user=viewer")
	ca := hosttest.Certificate(t, "Example Registry CA", 0, time.Hour)
	for _, node := range []*lab.Node{p.w3, p.w2, p.w1} {
		node.Sh(t, "mkdir -p "+filepath.Dir(registryCA))
		node.WriteFile(t, registryCA, ca)
		p.agent = p.StartAgent(t, node, rig.Settings{Config: hasty})
	}
	_ = t.Run("equal nodes give no output", p.equal) &&
		t.Run("drift is found, and nothing else", p.drift) &&
		t.Run("what changes across a reboot is found at the next start", p.reboot) &&
		t.Run("a broken network plugin is the node's own only while its peers' work", p.ownFault)
}

// await runs nodevet until it exits with the status and prints the phrases in order, and returns what it printed.
func (p *pool) await(t *testing.T, exit int, command string, phrases ...string) string {
	t.Helper()
	var result lab.Result
	lab.Eventually(t, lab.Timeout, func() error {
		result = p.Nodevet(t, strings.Fields(command)...)
		rest, found := result.Stdout, true
		for i := 0; found && i < len(phrases); i++ {
			_, rest, found = strings.Cut(rest, phrases[i])
		}
		if result.Exit != exit || !found {
			time.Sleep(time.Second)
			return fmt.Errorf("want exit status %d and %q: %s", exit, phrases, result)
		}
		return nil
	})
	t.Logf("$ nodevet %s\n%s%s", command, result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func (p *pool) equal(t *testing.T) {
	for _, command := range []string{"diff", "diff w1", "diff w3 w2"} {
		if out := p.await(t, 0, command+" --as viewer"); out != "" {
			t.Errorf("%s printed something", command)
		}
	}
	stored, err := findings.FromNode(p.w1.Object(t))
	lab.Must(t, err)
	settings, err := stored.Description.Unpack()
	lab.Must(t, err)
	if t.Logf("%d settings take %d bytes", len(settings), len(stored.Description)); len(stored.Changes) > 0 {
		t.Errorf("a node that was left alone has changed: %v", stored.Changes)
	}
}

func (p *pool) drift(t *testing.T) {
	p.w1.Sh(t, "rm "+registryCA+`; ip link set eth0 mtu 1400; echo 7 >/proc/sys/net/ipv4/tcp_retries2
		echo 'clusterDNS: [10.96.0.11]' >>/lab/kubelet.yaml; svc stop kubelet; svc start kubelet`)
	p.await(t, 1, "diff w1 --as viewer", "w1 differs from 2 peers in 4 settings", "clusterDNS", "10.96.0.11  (/lab/kubelet.yaml)", "2 of 2 peers",
		"MTU", "1400", "1500", "registry.example.com CA", "absent", "Example Registry CA", registryCA, "net.ipv4.tcp_retries2", "7", "15")
	p.await(t, 1, "diff", "1 node of 3 differs", "Next: nodevet diff w1")
	p.await(t, 0, "diff w2")
	p.await(t, 0, "timeline w1", "kubelet clusterDNS was set to 10.96.0.11 (/lab/kubelet.yaml)", "the kubelet restarted")

	var archives []string
	for _, node := range []*lab.Node{p.w1, p.w3} {
		node.Nodevet(t, "bundle", "/lab/evidence.tar.gz").OK(t)
		archives = append(archives, filepath.Join(node.Dir, "evidence.tar.gz"))
	}
	if got := lab.Nodevet(t, "diff", archives[0], archives[1]); got.Exit != 1 || !strings.Contains(got.Stdout, "in 4 settings") {
		t.Errorf("the two bundles gave %s", got)
	}
}

// reboot gives the node another boot id. Its kernel is this machine's, and goes on running.
func (p *pool) reboot(t *testing.T) {
	p.Kubectl(t, "cordon", "w1")
	p.await(t, 0, "timeline w1", "the node was cordoned")
	p.agent.Kill(t)
	p.w1.Sh(t, `svc stop kubelet; echo 'maxPods: 37' >>/lab/kubelet.yaml; echo 9 >/proc/sys/net/ipv4/tcp_retries2
		cat /proc/sys/kernel/random/uuid >/run/boot_id; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id; svc start kubelet`)
	p.agent = p.agent.Another(p.whole)
	out := p.await(t, 0, "timeline w1 --since 1h", "clusterDNS was set", "kubelet maxPods changed from 110 to 37 (/lab/kubelet.yaml)", "the host booted")
	if !strings.Contains(out, "tcp_retries2 changed from 7 to 9") || strings.Count(out, "the kubelet restarted") != 1 {
		t.Error("the sysctl is missing, or the reboot counts as a restart")
	}
	p.Kubectl(t, "uncordon", "w1")
}

// startPods starts pods that no tenant controls.
func (p *pool) startPods(t *testing.T, name string, nodes ...*lab.Node) {
	t.Helper()
	var manifest strings.Builder
	for i, node := range nodes {
		fmt.Fprintf(&manifest, `---
{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, namespace: kube-system}, spec: {nodeName: %s, containers: [{name: c, image: %q}]}}
`, name, i, node.Name, lab.Busybox)
	}
	p.Apply(t, manifest.String())
}

func (p *pool) ownFault(t *testing.T) {
	const breakPlugin = `cat >/tmp/ptp <<'EOT'
#!/bin/sh
[ "$CNI_COMMAND" != ADD ] || { echo '{"code": 11, "msg": "the address service does not answer"}'; exit 1; }
EOT
		install /tmp/ptp /usr/lib/cni/ptp`
	// The peers have started pods, but not since the fault.
	p.startPods(t, "before", p.w2, p.w3)
	p.Kubectl(t, "wait", "-n", "kube-system", "--for=condition=Ready", "--timeout=3m", "pod/before-0", "pod/before-1")
	p.w1.Sh(t, breakPlugin)
	p.startPods(t, "stuck", p.w1, p.w1)
	failing := p.w1.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "it began", "cni plugin ptp changed")
	p.await(t, 1, "status w1", "PodNetworkFailing", "it began", "too few peers have shown", "differs:")
	time.Sleep(time.Until(failing.LastTransitionTime.Add(12 * time.Second)))
	if got := p.w1.Condition(t, unfit); got.Status != corev1.ConditionFalse {
		t.Fatalf("with idle peers, the node is unfit: %+v", got)
	}

	p.startPods(t, "since", p.w2, p.w3)
	t.Log(p.w1.AwaitCondition(t, unfit, corev1.ConditionTrue, "2 of 2 peers").Message)

	p.w2.Sh(t, breakPlugin)
	p.startPods(t, "too", p.w2, p.w2)
	p.w1.AwaitCondition(t, unfit, corev1.ConditionFalse)
	p.await(t, 1, "status", "2 nodes share PodNetworkFailing")
	p.await(t, 0, "timeline w1", "pods.start failed", "It began", "HostUnfit is now True", "HostUnfit is now False")
	if got := p.w2.Condition(t, unfit); got.Status != corev1.ConditionFalse {
		t.Errorf("a shared fault made w2 unfit: %+v", got)
	}
}
