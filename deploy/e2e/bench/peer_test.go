//go:build e2e && bench && linux

package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const (
	peerPeriod = 10 * time.Second
	peerPort   = "20257"

	peerKubelet corev1.NodeConditionType = "KubeletUnhealthy"
	peerRuntime corev1.NodeConditionType = "ContainerRuntimeUnhealthy"
)

// peerDir holds node-problem-detector as its release does, in bin/ and config/, with crictl added to bin/.
// It is empty when there is no peer to measure.
func peerDir() string { return os.Getenv("NPD") }

// startPeer runs node-problem-detector with its stock health checkers and system stats monitor.
// Only the paths change, and repair is off.
func startPeer(t *testing.T, r *rig.Rig, node *lab.Node) *rig.Process {
	t.Helper()
	lab.Run(t, exec.Command("cp", "-rL", filepath.Join(peerDir(), "bin"), filepath.Join(peerDir(), "config"), node.Dir)).OK(t)
	edits := strings.NewReplacer(
		"/home/kubernetes/bin/", "/lab/bin/",
		`"--enable-repair=true"`, `"--enable-repair=false", "--crictl-path=/lab/bin/crictl"`)
	var checkers []string
	for _, name := range []string{"health-checker-kubelet.json", "health-checker-containerd.json"} {
		stock, err := os.ReadFile(filepath.Join(peerDir(), "config", name))
		lab.Must(t, err)
		checkers = append(checkers, rig.Share(t, node, name, edits.Replace(string(stock))))
	}
	user := "peer-" + node.Name
	r.Kubectl(t, "create", "clusterrolebinding", user, "--clusterrole=system:node-problem-detector", "--user="+user)
	kubeconfig := rig.Share(t, node, "peer.kubeconfig", r.KubeconfigFor(rig.APIServer, r.Identity(t, "/CN="+user).User()))
	return rig.Launch(t, node, "/lab/bin/node-problem-detector",
		"--hostname-override="+node.Name, "--apiserver-override="+rig.APIServer+"?inClusterConfig=false&auth="+kubeconfig,
		"--prometheus-address=0.0.0.0", "--prometheus-port="+peerPort,
		"--config.custom-plugin-monitor="+strings.Join(checkers, ","),
		"--config.system-stats-monitor="+rig.Share(t, node, "config/stats.json", peerStatsConfig(t)))
}

// peerStatsConfig leaves out one collector on a kernel built without modules, where it makes the peer exit.
func peerStatsConfig(t *testing.T) string {
	t.Helper()
	stock, err := os.ReadFile(filepath.Join(peerDir(), "config/system-stats-monitor.json"))
	lab.Must(t, err)
	var sections map[string]json.RawMessage
	lab.Must(t, json.Unmarshal(stock, &sections))
	if _, err := os.Stat("/proc/modules"); err != nil {
		delete(sections, "osFeature")
	}
	config, err := json.Marshal(sections)
	lab.Must(t, err)
	return string(config)
}

func peerMetricsURL(node *lab.Node) string { return "http://" + node.IP + ":" + peerPort + "/metrics" }
