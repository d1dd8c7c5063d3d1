//go:build e2e && linux

// Package custom installs the chart with a user's own checks, as one who leaves node-problem-detector would.
package custom

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

func TestOwnChecksFromHelmValues(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	node := r.AddNode(t, "w1")
	r.LoadImage(t)
	// The rig's roles have the chart's names.
	r.Kubectl(t, "delete", "clusterrole/nodevet", "role/nodevet")
	r.Kubectl(t, "create", "namespace", "nodevet")
	node.Sh(t, "touch /run/app.log")
	helm := func(args ...string) {
		t.Helper()
		lab.Run(t, exec.Command("helm", append(args, "nodevet", lab.RepoPath("deploy/chart"), "--kubeconfig", r.Kubeconfig, "-n", "nodevet",
			"-f", "testdata/values.yaml", "--set-file", "npdConfigs.app=testdata/app-monitor.json,npdConfigs.fan=testdata/fan-monitor.json")...)).OK(t)
	}
	helm("install")
	pod := node.AwaitAgent(t)
	history := r.Follow(t, "w1")
	eventually := func(get func() string, want string) {
		t.Helper()
		lab.Eventually(t, lab.Timeout, func() error {
			if got := get(); !strings.Contains(got, want) {
				return fmt.Errorf("no %q in:\n%s", want, got)
			}
			return nil
		})
	}
	metrics := func() string { page, _ := node.Get("/metrics"); return page }
	status := func() string { page, _ := node.GetLocal(t, "/status"); return strings.Join(strings.Fields(page), "") }

	t.Log("a program that hangs is unknown, and harms no other")
	node.AwaitCondition(t, "SlowProblem", corev1.ConditionUnknown, "did not finish")
	node.AwaitCondition(t, "FanProblem", corev1.ConditionFalse, "all fans turn")
	node.AwaitCondition(t, "HostUnfit", corev1.ConditionFalse)

	t.Log("one switch gives node-problem-detector's stock conditions")
	node.AwaitCondition(t, "KubeletUnhealthy", corev1.ConditionFalse, "functioning properly")
	eventually(func() string { return string(node.Condition(t, "KernelDeadlock").Status) }, "False")

	t.Log("node-problem-detector's files give its conditions, Events and metrics, with a script in the host's shell")
	node.Sh(t, `touch /run/fan-stands; for i in 1 2; do echo "$(date +%FT%T%:z) app: queue is full" >>/run/app.log; sleep 3; done`)
	node.AwaitCondition(t, "FanProblem", corev1.ConditionTrue, "fan 2 stands still")
	eventually(func() string {
		return r.Kubectl(t, "get", "events", "--field-selector=source=app-monitor", "-o", "jsonpath={.items[*].reason} {.items[*].count}")
	}, "QueueFull 2")
	eventually(metrics, `problem_gauge{reason="FanStopped",type="FanProblem"} 1`)
	eventually(metrics, `problem_counter{reason="QueueFull"} 2`)

	t.Log("a label applies an override, whose check makes the node unfit until it is silenced")
	r.Kubectl(t, "label", "node", "w1", "pool=gpu")
	node.AwaitCondition(t, "HostUnfit", corev1.ConditionTrue, "GPUProblem")
	eventually(status, `"overrides":["gpu"]`)
	r.Kubectl(t, "annotate", "node", "w1", "nodevet.io/silence=gpu.device")
	node.AwaitCondition(t, "GPUProblem", corev1.ConditionFalse, "silences")
	node.AwaitCondition(t, "HostUnfit", corev1.ConditionFalse)
	eventually(metrics, `nodevet_check_silenced{check="gpu.device"} 1`)
	r.Kubectl(t, "label", "node", "w1", "pool-")
	history.Await(t, "GPUProblem", "")
	eventually(metrics, `problem_counter{reason="QueueFull"} 2`)

	t.Log("the agent's token cannot silence")
	token := node.Sh(t, "cat /var/lib/kubelet/pods/"+string(pod.UID)+"/volumes/*projected/*/token")
	if answer := patchWith(t, r, token, `{"metadata": {"annotations": {"nodevet.io/silence": "kubelet"}}}`); !strings.Contains(answer, "only its own annotation") {
		t.Errorf("it was not refused: %s", answer)
	}

	t.Log("a condition that is applied as it stands does not become the agent's own")
	const ready = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w1"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
	r.TryKubectl(t, ready, "apply", "--server-side", "--subresource=status", "--field-manager=nodevet", "-f", "-").OK(t)
	if answer := patchWith(t, r, token, strings.Replace(ready, "True", "False", 1)); !strings.Contains(answer, "only its own conditions") {
		t.Errorf("it was not refused: %s", answer)
	}

	t.Log("an upgrade removes the condition of a check that is gone, and repeats no Event, where / is a private mount too")
	node.Sh(t, "mount --make-private /")
	helm("upgrade", "--set-json", "config.checks=[]", "--set", "linux.mountPropagation=None")
	history.Await(t, "SlowProblem", "")
	eventually(metrics, `problem_counter{reason="QueueFull"} 0`)
	eventually(metrics, `nodevet_occurrences_total{reason="QueueFull"} 2`)

	t.Log("a condition that the policy does not list stops no other")
	r.Apply(t, strings.Replace(r.Kubectl(t, "get", "validatingadmissionpolicy", "nodevet", "-o", "json"), "'GPUProblem'", "'Other'", 1))
	r.Kubectl(t, "label", "node", "w1", "pool=gpu")
	lab.Eventually(t, lab.Timeout, func() error {
		for script, want := range map[string]corev1.ConditionStatus{"touch": corev1.ConditionTrue, "rm -f": corev1.ConditionFalse} {
			node.Sh(t, script+" /run/fan-stands")
			node.AwaitCondition(t, "FanProblem", want)
		}
		if !strings.Contains(metrics(), `nodevet_publish_refused{type="GPUProblem"} 1`) {
			return fmt.Errorf("nothing is refused in:\n%s", metrics())
		}
		return nil
	})

	if removed := r.Nodevet(t, "cleanup", "w1", "--dry-run", "-o", "json").OK(t); !strings.Contains(removed, "FanProblem") {
		t.Errorf("cleanup would leave FanProblem: %s", removed)
	}
}

func patchWith(t *testing.T, r *rig.Rig, token, patch string) string {
	t.Helper()
	client, err := rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: r.PKI("ca.crt")}})
	lab.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, r.Server+"/api/v1/nodes/w1/status", strings.NewReader(patch))
	lab.Must(t, err)
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	response, err := client.Do(request)
	lab.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	lab.Must(t, err)
	return string(answer)
}

// The node loses the API server, and has never had DNS or a registry. Pods that need them fail meanwhile.
func TestAnOutageElsewhereMakesNoNodeUnfit(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	node := r.AddNode(t, "w1")
	agent := r.StartAgent(t, node, rig.Settings{Config: rig.Hasty})
	history := r.Follow(t, "w1")
	fit := history.Await(t, "HostUnfit", corev1.ConditionFalse)
	for _, name := range []string{"cart", "till"} {
		r.Kubectl(t, "run", name, "--image="+name+".invalid/app", "--overrides", `{"spec": {"nodeName": "w1", "automountServiceAccountToken": false}}`)
	}
	for _, name := range []string{"cart", "till"} {
		r.Kubectl(t, "wait", "pod/"+name, "--timeout=2m", "--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff")
	}
	// Its packets go to a neighbour that is not there.
	back := node.Fault(t, "ip route add 10.96.0.1 via 10.77.0.250", "ip route del 10.96.0.1")
	agent.AwaitMetric(t, `nodevet_check_status{check="kubelet.contact",status="warn"}`, true)
	if unfit, err := agent.Metric(`nodevet_condition{status="true",type="HostUnfit"}`); unfit != 0 || err != nil {
		t.Errorf("the agent holds the node to be unfit (%v):\n%s", err, agent.Log(t))
	}
	back()
	node.Stop(t, lab.Containerd)
	history.Await(t, "HostUnfit", corev1.ConditionTrue)
	if changes := history.Since(fit.Seen, "HostUnfit"); len(changes) != 1 || !strings.HasPrefix(changes[0].Reason, "Runtime") {
		t.Errorf("only the node's own fault should have counted: %v", changes)
	}
}
