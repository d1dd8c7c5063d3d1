//go:build e2e && linux

package reboot_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

const (
	kubeletCases    = "probes/kubelet/testdata/starts.yaml"
	containerdCases = "probes/runtimeconfig/testdata/containerd.yaml"
	dockerCases     = "probes/runtimeconfig/testdata/docker.yaml"

	unsafe corev1.NodeConditionType = "HostRebootUnsafe"
)

func ask(t *testing.T, node *lab.Node, occasion string, args ...string) (report health.Report) {
	t.Helper()
	node.Nodevet(t, append([]string{"preflight", "-o", "json", "--for", occasion}, args...)...).JSON(t, &report)
	return report
}

// wantFailures requires exactly these checks to fail, each with its phrase, and no other to be unknown.
func wantFailures(t *testing.T, report health.Report, phrases map[health.ID]string) {
	t.Helper()
	failures := 0
	for _, result := range report.Checks {
		phrase, wanted := phrases[result.ID]
		if result.Status.IsProblem() {
			t.Logf("%s %s: %s. Next: %s", result.Status, result.ID, result.Message, result.Remedy)
		}
		if result.Status == health.Fail {
			failures++
		}
		if wanted != (result.Status == health.Fail) || result.Status == health.Unknown || !strings.Contains(result.Message, phrase) {
			t.Errorf("%s is %s: %s; want %q", result.ID, result.Status, result.Message, phrase)
		}
	}
	if failures != len(phrases) {
		t.Errorf("%d checks fail, want %d", failures, len(phrases))
	}
}

func TestOnABoxedNode(t *testing.T) {
	cluster := rig.Start(t)
	node := cluster.AddNode(t, "w1")
	agent := cluster.StartAgent(t, node, rig.Settings{Config: rig.Hasty})

	t.Run("a stock node comes back, and stays in step with the API server", func(t *testing.T) {
		node.Nodevet(t, "preflight", "--for", "reboot").OK(t)
		node.Nodevet(t, "preflight", "--for", "upgrade", "--kubelet-version", "1.34.9").OK(t)
		wantFailures(t, ask(t, node, "upgrade", "--kubelet-version", "1.35"), map[health.ID]string{
			"upgrade.skew": "may not be newer", "reboot.cgroups": "refuses cgroup v1",
		})
		if result := node.Nodevet(t, "preflight", "--for", "upgrade", "--kubelet-version", "1.99", "--only", "reboot.kubelet"); result.Exit != 3 {
			t.Error(result)
		}
		node.AwaitCondition(t, unsafe, corev1.ConditionFalse)
	})

	t.Run("edits are foreseen, and keep medik8s away without making the node unfit", func(t *testing.T) {
		node.Sh(t, `cd /lab; mkdir kept /run/certs; cp kubelet.yaml containerd.toml /etc/fstab kept; cp kubelet.key /run/certs
			printf 'cpuManagerPolicy: static\nreservedSystemCPUs: "0"\n' >>kubelet.yaml
			sed -i 's,/lab/kubelet.key,/run/certs/kubelet.key,' kubelet.yaml
			sed -i s/io.containerd.grpc.v1.cri/cri/ containerd.toml
			echo 'LABEL=gone /data ext4 defaults 0 2' >>/etc/fstab`)
		wantFailures(t, ask(t, node, "reboot"), map[health.ID]string{
			"reboot.kubelet": "cpu_manager_state", "reboot.storage": "tmpfs", "reboot.runtime": "/lab/containerd.toml", "reboot.fstab": "LABEL=gone",
		})
		if t.Failed() {
			return
		}
		node.AwaitCondition(t, unsafe, corev1.ConditionTrue, "cpu_manager_state", "LABEL=gone")
		node.AwaitCondition(t, "HostUnfit", corev1.ConditionFalse)
		metrics, err := lab.Fetch(cluster.Client(), "http://"+agent.Address+"/metrics")
		if !strings.Contains(metrics, `status="true",type="HostRebootUnsafe"} 1`) {
			t.Errorf("the metric is missing: %v", err)
		}
		labelled := medik8sJob(t, cluster.Lab, node)
		if !labelled() {
			t.Error("the job did not label the node")
		}
		node.Sh(t, "cd /lab/kept; cp kubelet.yaml containerd.toml ..; cp fstab /etc")
		node.AwaitCondition(t, unsafe, corev1.ConditionFalse)
		if labelled() {
			t.Error("the job left its label")
		}
	})

	// The long tests try the other cases and versions.
	agent.Kill(t)
	node.Sh(t, "svc stop kubelet")
	for i, kubelet := range []struct {
		tools string
		minor uint
	}{{"k8s", 34}, {"k8s-1.17", 17}} {
		t.Run(fmt.Sprintf("the kubelet 1.%d agrees", kubelet.minor), func(t *testing.T) {
			o := kubeletOracle(t, node, kubelet.tools, kubelet.minor)
			knowsNames(t, node, o, kubelet.minor)
			o.agrees(t, node, every(5*(i+1), i, readCases(t, kubeletCases)))
		})
	}
	t.Run("dockerd agrees", func(t *testing.T) { testDocker(t, node, every(3, 0, readCases(t, dockerCases))) })
	t.Run("containerd agrees", func(t *testing.T) {
		node.Sh(t, "svc stop containerd")
		containerdOracle("/usr/bin/containerd").agrees(t, node, every(3, 0, readCases(t, containerdCases)))
	})
}

func testDocker(t *testing.T, node *lab.Node, cases []startCase) {
	t.Helper()
	node.Sh(t, "mkdir -p /etc/systemd/system/multi-user.target.wants; ln -sf ../docker.service /etc/systemd/system/multi-user.target.wants/")
	dockerOracle().agrees(t, node, cases)
}

// medik8sJob installs the recipe, but for the operator's own resource. It returns a function that runs the job's script with
// the job's rights, and reports whether the node is left out of the NodeHealthCheck.
func medik8sJob(t *testing.T, cluster *lab.Lab, node *lab.Node) func() bool {
	t.Helper()
	documents := strings.Split(lab.ReadFile(t, "deploy/repair/medik8s.yaml"), "\n---\n")
	var job batchv1.CronJob
	lab.Must(t, yaml.UnmarshalStrict([]byte(documents[1]), &job))
	cluster.Kubectl(t, "create", "namespace", "medik8s")
	cluster.TryKubectl(t, strings.Join(documents[2:], "\n---\n"), "apply", "-f", "-").OK(t)
	kubeconfig := t.TempDir() + "/kubeconfig"
	own := strings.Replace(cluster.Kubectl(t, "config", "view", "--flatten"), "\n  user:\n", "\n  user:\n    as: system:serviceaccount:medik8s:label-reboot-unsafe\n", 1)
	lab.Must(t, os.WriteFile(kubeconfig, []byte(own), 0o600))
	return func() bool {
		command := job.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Command
		script := exec.Command(command[0], command[1:]...)
		script.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir(), "PATH=" + lab.Tools() + "/k8s/bin:" + os.Getenv("PATH")}
		lab.Run(t, script).OK(t)
		return slices.ContainsFunc(slices.Collect(maps.Keys(node.Object(t).Labels)), func(label string) bool {
			return strings.Contains(documents[0], "{key: "+label+", operator: DoesNotExist}")
		})
	}
}
