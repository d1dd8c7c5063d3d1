//go:build e2e && vm && linux

package causes

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

// TestVMJournal reads a real journal, from the DaemonSet's pod and from `check`.
func TestVMJournal(t *testing.T) {
	r := &rig.Rig{Lab: lab.Start(t)}
	p := patient{r.AddVM(t, "vm"), r}
	// Packing the binary is far quicker than building the image, which other suites test.
	root, archive := t.TempDir(), filepath.Join(r.Dir, "agent.tar")
	lab.Run(t, exec.Command("install", lab.Binary(t), root)).OK(t)
	lab.Run(t, r.Command("image", "nodevet:"+lab.Version(t), root, archive, "/nodevet")).OK(t)
	p.Load(t, archive)
	r.Kubectl(t, "apply", "-f", lab.RepoPath("deploy/nodevet.yaml"))
	p.AwaitAgent(t)
	p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionFalse)
	p.Sh(t, "until (($(cut -d. -f1 /proc/uptime) > 120)); do sleep 1; done")
	const dropIn = "/run/systemd/system/kubelet.service.d/fault.conf"
	change := func(t *testing.T, settings string) {
		t.Helper()
		p.WriteFile(t, dropIn, "[Service]\nRestartSec=3\n"+settings+"\n")
		p.Sh(t, "systemctl daemon-reload; systemctl reset-failed kubelet; systemctl restart kubelet || :")
	}

	t.Run("pods that cannot start, across a rotation", func(t *testing.T) {
		repair := p.Fault(t, "journalctl --rotate; sed -i s/ptp/absent/ /lab/cni/lab.conflist", "sed -i s/absent/ptp/ /lab/cni/lab.conflist")
		p.run(t, "web-0", "web-1")
		p.says(t, "pods.start", health.Fail, `failed to find plugin "absent"`)
		t.Log(p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "absent").Message)
		repair()
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionFalse)
	})

	t.Run("a removed flag, as journalctl has it", func(t *testing.T) {
		change(t, "ExecStart=\nExecStart=kubelet --network-plugin=cni")
		t.Log(p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionTrue, "unknown flag: --network-plugin").Message)
		got := p.says(t, health.KubeletHealth, health.Fail, "its last words: .*remove --network-plugin from "+dropIn)
		_, quote, _ := strings.Cut(got.Message, "its last words: ")
		if journal := p.Sh(t, "journalctl -u kubelet -n 30 -o cat"); !strings.Contains(journal, quote) {
			t.Errorf("%q is not in:\n%s", quote, journal)
		}
	})

	t.Run("no program, and not the earlier run's error", func(t *testing.T) {
		change(t, "ExecStart=\nExecStart=/opt/kubelet")
		p.says(t, health.KubeletHealth, health.Fail, "^[^:]*; systemd says: .*/opt/kubelet: No such file")
	})

	t.Run("a kill, and a stop", func(t *testing.T) {
		change(t, "Restart=no")
		p.says(t, health.KubeletHealth, health.Pass, "answers")
		p.Sh(t, "systemctl kill --signal KILL kubelet")
		p.says(t, health.KubeletHealth, health.Fail, "; systemd says: Main process exited, code=killed, status=9/KILL")
		p.Sh(t, "systemctl start kubelet; sleep 5; systemctl stop kubelet")
		p.says(t, health.KubeletHealth, health.Fail, "systemd was asked to stop it")
	})

	t.Run("a damaged database", func(t *testing.T) {
		p.Fault(t, `systemctl stop containerd; db=/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db; cp $db /root/meta.db
			dd if=/dev/zero of=$db bs=4096 seek=2 count=$(($(stat -c %s $db) / 4096 - 2)) conv=notrunc status=none; systemctl start containerd || :`,
			"systemctl stop containerd; cp /root/meta.db /var/lib/containerd/io.containerd.metadata.v1.bolt/; systemctl start containerd")
		p.says(t, health.RuntimeHealth, health.Fail, "meta.db, is damaged; its last words: panic: ")
		t.Log(p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "meta.db", "panic: ").Message)
	})

	// The snap cannot be installed here. Its units are staged, and dqlite's prints what the real one does.
	t.Run("dqlite is the cause, and not kubelite", func(t *testing.T) {
		p.WriteFile(t, "/root/dqlite", `echo 'time="2026-01-01T00:00:00Z" level=fatal msg="Failed to create server" `+
			`error="raft_start(): io: load closed segment 0000000000001201-0000000000001244: corrupt"' >&2; exit 1`)
		p.Sh(t, `mkdir -p /var/snap/microk8s/current/{args,var/lock}; touch /var/snap/microk8s/current/var/lock/{lite.lock,ha-cluster}
			unit() { printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\n%b\n' "$2" >/run/systemd/system/snap.microk8s.daemon-$1.service; }
			unit containerd 'ExecStart=sleep infinity'; unit k8s-dqlite 'ExecStart=sh /root/dqlite'; unit kubelite 'ExecStart=false\nRestart=always\nRestartSec=2'
			systemctl daemon-reload; systemctl start snap.microk8s.daemon-{containerd,k8s-dqlite,kubelite}`)
		p.says(t, "microk8s.services", health.Fail, "kubelite is restarting in a loop.*segment 0000000000001201-0000000000001244 is damaged")
	})
}
