//go:build e2e && linux

package explain_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/deploy/e2e/internal/lab"
)

// stuckPods has what each headline must say, for testdata/stuck.yaml.
var stuckPods = map[string]string{
	"references":  "the Secret cert",
	"nul":         "its environment has a value that no process can take",
	"unreachable": "the node cannot reach 127.0.0.1:9",
	"never-pull":  "is not on the node",
	"finishes":    "finishes, and is started again",
	"no-command":  "its command is not in the image",
	"millibytes":  "its memory limit is too low",
	"sysctl":      "the kubelet rejected it",
	"bad-sysctl":  "one of its sysctls",
	"hungry":      "runs out of memory",
	"probed":      "killed by its liveness probe",
	"init":        "its init container migrate",
	"csi":         "the CSI driver disk.csi.example.com is not ready",
	"job/pinned":  "rejected it for a lack of cpu",
	"job/evicted": "more than its own storage limit",
	"too-big":     "a lack of memory",
}

func TestAPodWithANodeIsFollowedToItsCause(t *testing.T) {
	t.Parallel()
	c := start(t)
	node := c.AddNode(t, "w1")
	c.Kubectl(t, "apply", "-f", lab.RepoPath("deploy/e2e/explain/testdata/stuck.yaml"))
	t.Run("live", func(t *testing.T) {
		for name, phrase := range stuckPods {
			if result := c.explains(t, 1, phrase, "pod", name); strings.Contains(result.Stdout, "correct-horse") {
				t.Errorf("a Secret's value is in %s", result)
			}
		}
		c.explains(t, 1, "the Secret cert, the ConfigMap settings and the key pasword of the Secret db", "pod", "references")
		c.explains(t, 1, "DaemonSet storage", "pod", "csi")
		c.explains(t, 0, "is running", "pod", "healthy")
	})
	for _, release := range []string{"k8s", "k8s-1.17"} {
		t.Run("from the text of "+release, func(t *testing.T) { readsKubectlsText(t, c, release) })
	}
	t.Run("a volume that another node has", func(t *testing.T) { followsAVolume(t, c) })
	t.Run("a network plugin that does not start", func(t *testing.T) { followsTheNetworkPlugin(t, c, node) })
}

func (c *cluster) explains(t *testing.T, exit int, phrase string, args ...string) lab.Result {
	t.Helper()
	return prints(t, func() lab.Result { return c.Nodevet(t, append([]string{"explain"}, args...)...) }, exit, phrase)
}

func readsKubectlsText(t *testing.T, c *cluster, release string) {
	// The text is taken afresh until all is right, since a pod that keeps crashing shows little in some moments.
	reads := func(commands []string, phrases ...string) {
		t.Helper()
		lab.Eventually(t, lab.Timeout, func() error {
			var text strings.Builder
			for _, command := range commands {
				args := append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.Dir, "cache")}, strings.Fields(command)...)
				fmt.Fprintf(&text, "$ kubectl %s\n%s", command, lab.Run(t, exec.Command(filepath.Join(lab.Tools(), release, "bin/kubectl"), args...)).OK(t))
			}
			result := lab.Nodevet(t, "explain", "-f", save(t, text.String()))
			for _, phrase := range phrases {
				if result.Exit != 1 || !strings.Contains(result.Stdout, phrase) || strings.Contains(result.Stdout, "correct-horse") {
					return fmt.Errorf("want status 1 and %q from %s", phrase, result)
				}
			}
			return nil
		})
	}
	phrases := []string{"Node w1 has only"}
	for _, phrase := range stuckPods {
		phrases = append(phrases, phrase)
	}
	reads([]string{"describe nodes w1", "describe pods"}, phrases...)
	reads([]string{"get nodes", "get pods -o wide", "get events"}, stuckPods["unreachable"], stuckPods["probed"], stuckPods["references"], stuckPods["too-big"], stuckPods["job/evicted"])
}

// followsAVolume has the real controller refuse a second attachment. The holder's node has no kubelet.
func followsAVolume(t *testing.T, c *cluster) {
	other := newNode("w2", nil, noSchedule("lab", "no-kubelet"))
	metav1.SetMetaDataAnnotation(&other.ObjectMeta, "volumes.kubernetes.io/controller-managed-attach-detach", "true")
	c.addNodes(t, other)
	const size = "accessModes: [ReadWriteOnce], storageClassName: ''"
	c.Apply(t, object("v1", "PersistentVolume", "name: disk", "spec: {"+size+", capacity: {storage: 1Gi}, csi: {driver: block.example.com, volumeHandle: h}}")+
		object("v1", "PersistentVolumeClaim", "name: data", "spec: {"+size+", volumeName: disk, resources: {requests: {storage: 1Gi}}}"))
	c.Kubectl(t, "wait", "pvc/data", "--for=jsonpath=.status.phase=Bound", "--timeout=4m")
	user := func(name, node string) string {
		return object("v1", "Pod", "name: "+name, "spec: {nodeName: "+node+", volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "+
			"containers: [{name: c, image: '"+lab.Busybox+"', volumeMounts: [{name: v, mountPath: /v}]}]}")
	}
	c.Apply(t, user("holder", "w2"))
	prints(t, func() lab.Result { return c.TryKubectl(t, "", "get", "volumeattachments") }, 0, "w2")
	attachment := strings.TrimSpace(c.Kubectl(t, "get", "volumeattachments", "-o", "name"))
	c.Kubectl(t, "patch", attachment, "--subresource=status", "--type=merge", "-p", `{"status":{"attached":true}}`)
	c.Apply(t, user("second", "w1"))
	c.explains(t, 1, "the pod holder has it on node w2", "pod", "second")

	other.Status.Conditions[0].Status = corev1.ConditionUnknown
	lab.Must(t, c.send(http.MethodPatch, nodesPath+"/w2/status", other))
	c.explains(t, 1, "w2, which does not answer", "pod", "second")

	c.Kubectl(t, "delete", "pod", "holder", "second", "--force")
	c.Kubectl(t, "delete", "node", "w2")
}

func followsTheNetworkPlugin(t *testing.T, c *cluster, node *lab.Node) {
	node.Sh(t, "mv /lab/cni/lab.conflist /lab/")
	c.Apply(t, object("apps/v1", "DaemonSet", "name: net", `spec: {selector: {matchLabels: {app: net}}, template: {metadata: {labels: {app: net}}, spec: {
  hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: conf, hostPath: {path: /lab/cni}}],
  containers: [{name: c, image: '`+lab.Busybox+`', command: [sh, -c, 'echo pod cidr not assigned; exit 1']}]}}}`))
	node.AwaitTaint(t, corev1.TaintNodeNotReady, true)
	c.Apply(t, manifest("Pod", "late", ""))
	t.Log(c.explains(t, 1, "--allocate-node-cidrs", "pod", "app"))
	c.explains(t, 0, "default/net-", "node", "w1")
}
