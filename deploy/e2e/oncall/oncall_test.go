//go:build e2e && linux

// Package oncall uses `status`, `check` and `bundle` on real nodes, whose agents are the DaemonSet's.
package oncall

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

type shift struct {
	*lab.Lab
	w1, w2 *lab.Node
}

func TestAShiftOnCall(t *testing.T) {
	s := shift{Lab: lab.Start(t)}
	s.w1, s.w2 = s.AddNode(t, "w1"), s.AddNode(t, "w2")
	s.Kubectl(t, "create", "clusterrole", "list-nodes", "--verb=list", "--resource=nodes")
	s.Kubectl(t, "create", "clusterrolebinding", "viewer", "--clusterrole=list-nodes", "--user=viewer")
	s.await(t, 3, []string{"status"}, "2 are unknown", "w1 +1", "AgentMissing")
	s.deploy(t)
	s.w1.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionFalse)
	s.w2.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionFalse)

	t.Run("the agent keeps its state in its emptyDir", s.stateInTheEmptyDir)
	t.Run("a bundle comes from the agent, with the caller's rights", s.bundleFromTheAgent)
	t.Run("a frozen runtime shows, and is watched", s.frozenRuntime)
	t.Run("check agrees with the agent, from anywhere", s.checkAgreesWithTheAgent)
	rig.SideBySide(t, map[string]func(*testing.T){
		"a wrecked node still gives a bundle": s.wreckedNode,
		"a dead agent shows at once":          s.deadAgent,
	})
}

func mentions(text string, phrases ...string) error {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return fmt.Errorf("no %q in:\n%s", phrase, text)
		}
	}
	return nil
}

// await runs nodevet until it prints the phrases. An exit status of -1 is any.
func (s shift) await(t *testing.T, exit int, args []string, phrases ...string) {
	t.Helper()
	var result lab.Result
	lab.Eventually(t, lab.Timeout, func() error {
		if result = s.Nodevet(t, args...); exit >= 0 && result.Exit != exit {
			return fmt.Errorf("want exit status %d: %s", exit, result)
		}
		return mentions(result.Stdout+result.Stderr, phrases...)
	})
	t.Logf("$ nodevet %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
}

// unpack returns one file of a bundle, or with no name all of them in order.
func unpack(t *testing.T, archive string, name ...string) string {
	t.Helper()
	return lab.Run(t, exec.Command("tar", "-xzOf", archive, "nodevet-bundle/"+strings.Join(name, ""))).OK(t)
}

func (s shift) stateInTheEmptyDir(t *testing.T) {
	file := "/var/lib/kubelet/pods/" + string(s.w1.AwaitAgent(t).UID) + "/volumes/kubernetes.io~empty-dir/state/agent.json"
	lab.Eventually(t, lab.Timeout, func() error { return mentions(s.w1.Exec(t, "cat", file).Stdout, `"node":"w1"`, "HostRuntimeProblem") })
}

func (s shift) bundleFromTheAgent(t *testing.T) {
	s.w1.Sh(t, `printf '[plugins.x.registry.configs.r.auth]\npassword = "planted-password"\n' >>/lab/containerd.toml
		echo 'joining as abcdef.planted123456789 through http://me:planted@proxy:3128 with planted-password' >>/lab/kubelet.log`)
	archive := filepath.Join(t.TempDir(), "w1.tar.gz")
	s.await(t, 0, []string{"bundle", "--node", "w1", archive}, "Wrote")
	t.Log(unpack(t, archive, "summary.txt"))
	if all := unpack(t, archive); strings.Contains(all, "planted") || strings.Contains(all, "PRIVATE KEY") || !strings.HasPrefix(all, "w1 ") {
		t.Errorf("the bundle has a secret, or does not open with its summary:\n%s", all)
	}
	for name, phrase := range map[string]string{
		"logs/kubelet.log": "joining as", "logs/runtime.log": "containerd", "results.json": `"id": "runtime.health"`,
		"config/kubelet/lab/kubelet.yaml": "evictionHard", "config/runtime/lab/containerd.toml": "sandbox_image",
		"system/addresses.txt": s.w1.IP, "system/routes.txt": "10.77.0.1", "system/disks.txt": "/var/lib", "system/processes.txt": "kubelet",
		"cluster/node.json": "HostDiskProblem",
	} {
		lab.Must(t, mentions(unpack(t, archive, name), phrase))
	}
	if gaps := unpack(t, archive, "not-collected.txt"); strings.Contains(gaps, "history") {
		t.Errorf("the results are not the agent's:\n%s", gaps)
	}

	s.Kubectl(t, "create", "role", "-n", "nodevet", "list-pods", "--verb=list", "--resource=pods")
	s.Kubectl(t, "create", "rolebinding", "-n", "nodevet", "helper", "--role=list-pods", "--user=helper")
	s.Kubectl(t, "create", "clusterrolebinding", "helper", "--clusterrole=list-nodes", "--user=helper")
	s.await(t, 3, []string{"bundle", "--node", "w1", archive, "--force", "--as", "helper"}, "only what the Node", "pods/exec")
	s.await(t, 3, []string{"check", "--all-nodes", "--as", "helper"}, "UNKNOWN  w1, w2", "pods/exec")
}

func (s shift) frozenRuntime(t *testing.T) {
	watch := lab.Background(t, exec.Command(lab.Binary(t), "status", "-w", "-o", "wide", "--kubeconfig", s.Kubeconfig, "--as", "viewer"))
	thaw := s.w2.Freeze(t, lab.Containerd)
	s.await(t, 1, []string{"status", "--as", "viewer"}, "1 is failing", "RuntimeHung", "Next: nodevet status w2")
	s.await(t, 1, []string{"status", "w2", "--as", "viewer"}, "w2 is failing.", "next:", "runtime.health failed")
	lab.Eventually(t, lab.Timeout, func() error { return mentions(watch.Output(t), "RuntimeHung") })
	thaw()
	lab.Eventually(t, lab.Timeout, func() error {
		lines := strings.Split(strings.TrimSpace(watch.Output(t)), "\n")
		if last := lines[len(lines)-1]; !strings.Contains(last, "UTC  w2") || strings.Contains(last, "failing") {
			return fmt.Errorf("the watch has not shown w2's recovery:\n%s", watch.Output(t))
		}
		return nil
	})
	t.Log(watch.Output(t))
}

func (s shift) deadAgent(t *testing.T) {
	s.Kubectl(t, "patch", "ds", "-n", "nodevet", "nodevet", "-p", `{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
	s.Kubectl(t, "set", "image", "-n", "nodevet", "ds/nodevet", "nodevet=localhost/absent:0")
	s.Kubectl(t, "delete", "pod", "-n", "nodevet", s.w2.AwaitAgent(t).Name)
	s.await(t, 3, []string{"status", "w2"}, "The state of w2 is unknown.", "is not running")
	s.await(t, 0, []string{"explain", "node", "w2"}, "stale", "is not running")
}

// wreckedNode has a dead kubelet, a disk with no byte left, and a hung mount over the kubelet's directory.
func (s shift) wreckedNode(t *testing.T) {
	s.w1.Install(t)
	s.w1.Stop(t, lab.Kubelet)
	s.w1.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionTrue)
	archive := filepath.Join(t.TempDir(), "w1.tar.gz")
	s.await(t, 3, []string{"bundle", "--node", "w1", "--force", archive}, "only what the Node", "its kubelet does not answer")
	s.await(t, 3, []string{"check", "--node", "w1"}, "not asked: its kubelet does not answer")
	lab.Must(t, mentions(unpack(t, archive, "summary.txt"), "w1 is failing.", "KubeletNotRunning", "Not collected"))

	s.w1.Sh(t, "cat /dev/zero >/var/lib/filler || true; for i in 1 2 3; do sync -f /var/lib; dd if=/dev/zero of=/var/lib/rest$i bs=1k || true; done")
	if result := s.w1.Nodevet(t, "bundle", "/var/lib/b.tar.gz"); result.Exit != 2 || mentions(result.Stderr, "no space left", "standard output") != nil {
		t.Errorf("writing to a full disk gave %s", result)
	}
	holder := rig.Launch(t, s.w1, "bash", "-ec", `[[ -e /dev/fuse ]] || mknod /dev/fuse c 10 229; exec 3<>/dev/fuse
		mount -cin -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung /var/lib/kubelet; exec sleep 3600`)
	defer holder.Kill(t)
	s.w1.Sh(t, "until grep -q hung /proc/1/mountinfo; do sleep 0.2; done")
	began := time.Now()
	s.w1.Sh(t, s.w1.Install(t)+" bundle --listen 127.0.0.1:1 - >/lab/wreck.tar.gz") // With no agent, it runs the checks itself.
	archive = filepath.Join(s.w1.Dir, "wreck.tar.gz")
	summary := unpack(t, archive, "summary.txt")
	t.Logf("after %s:\n%s", time.Since(began), summary)
	lab.Must(t, mentions(summary, "w1 is failing.", "KubeletNotRunning", "/var/lib/kubelet", "system/disks.txt: "))
}
