//go:build e2e && vm && linux

package agent

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// confinement is the chart's agent under one of AppArmor's profiles.
type confinement struct {
	lab  *lab.Lab
	node *lab.Node
	// unseen are the conditions that the profile may keep the agent from judging.
	unseen []corev1.NodeConditionType
}

// TestVMAppArmor holds docs/security.md to what the runtime's default profile really takes away.
func TestVMAppArmor(t *testing.T) {
	l := lab.Start(t)
	c := confinement{lab: l, node: l.AddVM(t, "vm", "VM_APPARMOR=1")}
	c.node.Sh(t, startAtBoot)
	// Packing the binaries is far quicker than building the image, which other suites test.
	root, archive := t.TempDir(), filepath.Join(l.Dir, "agent.tar")
	lab.Run(t, exec.Command("install", lab.AgentBinary(t), lab.Binary(t)+"-witness", root)).OK(t)
	lab.Run(t, l.Command("image", "nodevet:"+lab.Version(t), root, archive, "/nodevet-agent")).OK(t)
	c.node.Load(t, archive)

	c.deploy(t, "unconfined")
	unconfined := c.checks(t)
	t.Run("by default", func(t *testing.T) {
		c.testFaults(t, "first")
		c.fillDiskWithDeletedFile(t, "deleted file /var/log/old, held open by sleep[")
		if denials := c.denials(t); denials != "" {
			t.Errorf("AppArmor denied:\n%s", denials)
		}
	})

	c.unseen = conditions.Types()
	c.deploy(t, "cri-containerd.apparmor.d (enforce)", "--set", "linux.appArmorProfile.type=RuntimeDefault")
	t.Run("under the runtime's profile", func(t *testing.T) {
		for id, got := range c.checks(t) {
			usual := unconfined[id]
			if got.Message != usual.Message {
				t.Logf("%s\n  was %s: %s\n  is  %s: %s %s", id, usual.Status, usual.Message, got.Status, got.Message, got.Remedy)
			}
			unseen := got.Status == health.Unknown || got.Status == health.Skip && strings.Contains(got.Message, "cannot be read")
			// The grace after a boot can end between the two readings, whatever the profile.
			premature := strings.Contains(usual.Message, "has just booted")
			if got.Status != usual.Status && got.Status != health.Pass && !unseen && !premature {
				t.Errorf("%s went from %s to %s: %s", id, usual.Status, got.Status, got.Message)
			}
		}
		c.testFaults(t, "second")
		c.fillDiskWithDeletedFile(t, "access to some files was denied")
		t.Logf("AppArmor denied:\n%s", c.denials(t))
	})
}

// deploy applies the chart, and waits for an agent that has the profile and finds the node healthy.
func (c confinement) deploy(t *testing.T, profile string, values ...string) {
	t.Helper()
	c.lab.Apply(t, lab.Run(t, exec.Command(lab.RepoPath("deploy/render.sh"), values...)).OK(t))
	lab.Eventually(t, lab.Timeout, func() error {
		c.node.AwaitAgent(t)
		if got := c.node.Sh(t, "cat /proc/$(pgrep -o ^nodevet)/attr/current || :"); got != profile+"\n" {
			return fmt.Errorf("the agent's profile is %q, want %q", got, profile)
		}
		return nil
	})
	c.node.AwaitAgent(t)
	awaitHealthy(t, c.node, c.unseen...)
}

func (c confinement) checks(t *testing.T) map[health.ID]health.Result {
	t.Helper()
	text, err := c.node.GetLocal(t, "/status")
	lab.Must(t, err)
	var report health.Report
	lab.Must(t, json.Unmarshal([]byte(text), &report))
	checks := map[health.ID]health.Result{}
	for _, check := range report.Checks {
		checks[check.ID] = check
	}
	return checks
}

// testFaults needs the kernel's log, systemd, the journal and the runtime's socket.
func (c confinement) testFaults(t *testing.T, unit string) {
	t.Helper()
	c.node.Sh(t, "systemd-run -q --wait -u "+unit+" -p MemoryMax=20M dd if=/dev/zero of=/dev/null bs=64M || :")
	lab.Eventually(t, lab.Timeout, func() error {
		var events corev1.EventList
		c.lab.Get(t, "/api/v1/namespaces/default/events?fieldSelector=reason=OOMKill", &events)
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, unit+".service") }) {
			return fmt.Errorf("no OOMKill names %s.service", unit)
		}
		return nil
	})

	repair := c.node.Fault(t,
		`mkdir -p /run/systemd/system/kubelet.service.d
		printf '[Service]\nExecStart=\nExecStart=kubelet --`+unit+`\nRestart=no\n' >/run/systemd/system/kubelet.service.d/flag.conf
		systemctl daemon-reload; systemctl restart kubelet`,
		"rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload; systemctl restart kubelet")
	t.Log(c.node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionTrue, "unknown flag: --"+unit).Message)
	repair()
	awaitHealthy(t, c.node, c.unseen...)
}

func (c confinement) fillDiskWithDeletedFile(t *testing.T, says string) {
	t.Helper()
	c.node.WriteFile(t, "/lab/holder", `exec 3>/var/log/old; rm /var/log/old
		read -r size available < <(df -B1 --output=size,avail / | tail -1)
		fallocate -l $((available - size * 7 / 100)) /proc/self/fd/3; exec sleep 3600`)
	repair := c.node.Fault(t, "systemd-run -q -u holder bash /lab/holder", "systemctl stop holder")
	t.Log(c.node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, says).Message)
	repair()
	awaitHealthy(t, c.node, c.unseen...)
}

// denials counts the kernel's records of what AppArmor refused, by kind.
func (c confinement) denials(t *testing.T) string {
	t.Helper()
	return c.node.Sh(t, `dmesg | grep -o 'apparmor="DENIED".*' | sed 's/ pid=[0-9]*//' | sort | uniq -c`)
}
