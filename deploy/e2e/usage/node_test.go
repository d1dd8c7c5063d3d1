//go:build e2e && linux

package usage_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// node is a lab node on which pods misbehave.
type node struct {
	*lab.Node
	cluster *lab.Lab
}

// Priorities. The kubelet does not evict a critical pod, so its fault lasts until the test has looked.
const ordinary, critical = "", "system-node-critical"

// run starts a pod that runs a script and then sleeps. It has an emptyDir at /scratch and the node's /lab.
func (n node) run(t *testing.T, name, priority, script string) {
	t.Helper()
	manifest, err := json.Marshal(corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec: corev1.PodSpec{
			NodeName: n.Name, PriorityClassName: priority, TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{
				Name: "main", Image: lab.Busybox, Command: []string{"sh", "-c", script + "; sleep 3600"},
				VolumeMounts: []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}, {Name: "lab", MountPath: "/lab"}},
			}},
			Volumes: []corev1.Volume{
				{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
				{Name: "lab", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/lab"}}},
			},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	n.cluster.Apply(t, string(manifest))
	t.Cleanup(func() { n.cluster.Kubectl(t, "delete", "pod", name, "--wait=false") })
}

func (n node) check(t *testing.T, id health.ID) health.Result {
	t.Helper()
	var report health.Report
	n.Nodevet(t, "check", "--only", string(id), "-o", "json").JSON(t, &report)
	return report.Checks[0]
}

// awaitCheck waits until `nodevet check` gives the status, and has the phrases in its message or remedy.
func (n node) awaitCheck(t *testing.T, id health.ID, status health.Status, phrases ...string) health.Result {
	t.Helper()
	var got health.Result
	lab.Eventually(t, lab.Timeout, func() error {
		got = n.check(t, id)
		matches := got.Status == status
		for _, phrase := range phrases {
			matches = matches && strings.Contains(got.Message+got.Remedy, phrase)
		}
		if !matches {
			return fmt.Errorf("%s is %s (%s; %s), want %s %q", id, got.Status, got.Message, got.Remedy, status, phrases)
		}
		return nil
	})
	if status != health.Pass {
		t.Logf("%s: %s\nnext: %s", got.Status, got.Message, got.Remedy)
	}
	return got
}

// excess waits for a signal to pass, and returns how much must be taken to leave the given share of its threshold.
func (n node) excess(t *testing.T, id health.ID, share float64) int64 {
	t.Helper()
	signal := n.awaitCheck(t, id, health.Pass).Facts.Signal
	return signal.Available - int64(share*float64(signal.Threshold))
}

// awaitNamedFirst waits for both the check and the Node's condition to fail, and to name the consumer first.
func (n node) awaitNamedFirst(t *testing.T, id health.ID, condition corev1.NodeConditionType, consumer string, phrases ...string) health.Result {
	t.Helper()
	phrases = append(phrases, "largest: "+consumer+" (")
	n.AwaitCondition(t, condition, corev1.ConditionTrue, phrases...)
	return n.awaitCheck(t, id, health.Fail, phrases...)
}

func mebibytes(bytes int64) string { return strconv.FormatInt(bytes>>20, 10) }
