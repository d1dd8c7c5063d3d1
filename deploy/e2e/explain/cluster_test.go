//go:build e2e && linux

// Package explain_test holds `nodevet explain` against a real API server, controller manager and
// scheduler. Most of its nodes are Node objects with no kubelet, which is all that the scheduler sees.
package explain_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nodevet/deploy/e2e/internal/lab"
)

const (
	nodesPath = "/api/v1/nodes"
	podsPath  = "/api/v1/namespaces/default/pods"
)

type cluster struct {
	*lab.Lab
	client *http.Client
}

func start(t testing.TB) *cluster {
	t.Helper()
	c := &cluster{Lab: lab.Start(t, lab.Option("LAB_GRACE=2h"))} // Nothing renews these nodes' leases.
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	lab.Must(t, err)
	c.client, err = rest.HTTPClientFor(config)
	lab.Must(t, err)
	return c
}

// stop ends some of the control plane's daemons for good.
func (c *cluster) stop(t testing.TB, daemons ...string) {
	t.Helper()
	for _, daemon := range daemons {
		var pid int
		recorded, err := os.ReadFile(filepath.Join(c.Dir, daemon+".pid"))
		lab.Must(t, err)
		_, err = fmt.Sscan(string(recorded), &pid)
		lab.Must(t, err)
		lab.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
}

// send makes one write. There are too many to start kubectl for each.
func (c *cluster) send(method, path string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return err
}

func (c *cluster) removeAll(t testing.TB, collection string) {
	t.Helper()
	lab.Must(t, c.send(http.MethodDelete, collection, metav1.DeleteOptions{GracePeriodSeconds: new(int64), PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// addNodes returns once the controller has brought the nodes' taints into line with their conditions.
func (c *cluster) addNodes(t testing.TB, nodes ...*corev1.Node) {
	t.Helper()
	for _, node := range nodes {
		lab.Must(t, c.send(http.MethodPost, nodesPath, node))
	}
	lab.Eventually(t, lab.Timeout, func() error {
		var list corev1.NodeList
		c.Get(t, nodesPath, &list)
		for _, node := range list.Items {
			if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
				return fmt.Errorf("%s is not ready", node.Name)
			}
		}
		return nil
	})
}

func (c *cluster) pods(t testing.TB, query string) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	c.Get(t, podsPath+query, &list)
	return list.Items
}

func (c *cluster) explainPod(t testing.TB, args ...string) (report answer) {
	t.Helper()
	c.Nodevet(t, append([]string{"explain", "pod", "-o", "json"}, args...)...).JSON(t, &report)
	return report
}

// shell runs a command line as someone who pasted it would, with extra directories on the path.
func (c *cluster) shell(t testing.TB, line string, path ...string) lab.Result {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	path = append(path, filepath.Join(lab.Tools(), "k8s/bin"), os.Getenv("PATH"))
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "cache"), "PATH="+strings.Join(path, ":"))
	return lab.Run(t, cmd)
}

// newNode is a ready Linux node with 2 CPUs and 4Gi.
func newNode(name string, labels map[string]string, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelOSStable, cmp.Or(labels[corev1.LabelOSStable], "linux"))
	node.Spec.Taints = taints
	node.Status.Capacity = amounts("cpu", "2", "memory", "4Gi", "pods", "110")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}}
	return node
}

func newPod(name string, spec corev1.PodSpec) *corev1.Pod {
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"}, Spec: spec}
}

func amounts(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range slices.Chunk(pairs, 2) {
		list[corev1.ResourceName(pair[0])] = resource.MustParse(pair[1])
	}
	return list
}

func noSchedule(key, value string) corev1.Taint {
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}
}

func save(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	lab.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestExplain(t *testing.T) {
	t.Parallel()
	c := start(t)
	for _, part := range []struct {
		name string
		test func(*testing.T, *cluster)
	}{
		{"each fix gets the pod scheduled", eachFixWorks},
		{"says why a workload has no pods", explainsRefusedPods},
		{"frees a pod from its finalizer", removesAFinalizer},
		{"lists only the kinds that a pod needs", readsOnlyWhatItNeeds},
		{"works with partial rights and an exec plugin", worksWithPartialRights},
		{"is a kubectl plugin with completion", isAKubectlPlugin},
		{"names who reverted a taint", namesWhoReverted},
	} {
		t.Run(part.name, func(t *testing.T) {
			defer c.reset(t)
			part.test(t, c)
		})
	}
}

func (c *cluster) reset(t testing.TB) {
	t.Helper()
	for _, kind := range []string{"deployments", "replicasets", "statefulsets", "daemonsets"} {
		c.removeAll(t, "/apis/apps/v1/namespaces/default/"+kind)
	}
	for _, kind := range []string{"cronjobs", "jobs"} {
		c.removeAll(t, "/apis/batch/v1/namespaces/default/"+kind)
	}
	c.removeAll(t, podsPath)
	c.removeAll(t, nodesPath)
}
