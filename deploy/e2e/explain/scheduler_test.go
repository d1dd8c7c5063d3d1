//go:build e2e && linux

package explain_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/placement"
	"nodevet/deploy/e2e/internal/lab"
)

// agreesWithTheScheduler asks nodevet about each generated pod twice, live and as a manifest
// against a dump, and asks the scheduler by pinning one copy of the pod to each node.
func agreesWithTheScheduler(t *testing.T, c *cluster) {
	const nodeCount, podCount = 20, 40
	d := dice{rand.New(rand.NewPCG(3, 14))}
	nodes := populate(t, c, d, nodeCount)
	c.Apply(t, `{"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"heavy"},"handler":"heavy","overhead":{"podFixed":{"cpu":"250m"}}}`)
	dump := save(t, c.Kubectl(t, "get", "nodes,pods", "-A", "-o", "json"))

	tally := map[placement.Kind]int{}
	for i := range podCount {
		pod := newPod(fmt.Sprint("app-", i), d.pod())
		if d.oneIn(6) {
			pod.Spec.RuntimeClassName, pod.Spec.Overhead = new("heavy"), amounts("cpu", "250m")
		}
		manifest, err := json.Marshal(pod)
		lab.Must(t, err)
		offline := c.explainPod(t, "-f", dump, "-f", save(t, string(manifest)))

		gated := pod.DeepCopy()
		gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/hold"}}
		lab.Must(t, c.send(http.MethodPost, podsPath, gated))
		live := c.explainPod(t, pod.Name)

		if want := schedule(t, c, pod, nodes, live.Fits); !slices.Equal(live.Fits, want) || !slices.Equal(offline.Fits, want) {
			t.Errorf("the scheduler takes %v, nodevet %v live and %v from files, for %s", want, live.Fits, offline.Fits, manifest)
		}
		for _, node := range live.Nodes {
			if len(node.Blockers) <= 1 { // Only a lone blocker is proved by the scheduler's refusal.
				tally[append(node.Blockers, placement.Blocker{Kind: "none"})[0].Kind]++
			}
		}
	}
	t.Logf("%d combinations; decided by one blocker: %v", nodeCount*podCount, tally)
	for _, kind := range []placement.Kind{"none", placement.Taint, placement.NodeSelector, placement.NodeAffinity, placement.Resources, placement.HostPort} {
		if tally[kind] < 5 {
			t.Errorf("only %d combinations turn on %q", tally[kind], kind)
		}
	}
}

func populate(t *testing.T, c *cluster, d dice, count int) (nodes []*corev1.Node) {
	t.Helper()
	for i := range count {
		nodes = append(nodes, d.node(fmt.Sprintf("n%02d", i)))
	}
	c.addNodes(t, nodes...)
	for _, node := range nodes {
		for i := range d.IntN(3) {
			tenant := newPod(fmt.Sprint(node.Name, "-", i), d.load())
			tenant.Spec.NodeName, tenant.Spec.Tolerations = node.Name, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			lab.Must(t, c.send(http.MethodPost, podsPath, tenant))
			if d.oneIn(5) {
				c.Kubectl(t, "patch", "pod", tenant.Name, "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)
			}
		}
	}
	return nodes
}

// schedule returns the nodes that the scheduler binds a pinned copy of the pod to. A refusal can
// come from a cache that still holds the last round, so one on an expected node gets time to change.
func schedule(t *testing.T, c *cluster, pod *corev1.Pod, nodes []*corev1.Node, expected []string) (bound []string) {
	t.Helper()
	for _, node := range nodes {
		pinned := pod.DeepCopy()
		pinned.Name, pinned.Labels = pod.Name+"-"+node.Name, map[string]string{"pinned": node.Name}
		if pinned.Spec.Affinity == nil {
			pinned.Spec.Affinity = requiring(corev1.NodeSelectorTerm{})
		}
		terms := pinned.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		for i := range terms {
			terms[i].MatchFields = []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}}
		}
		lab.Must(t, c.send(http.MethodPost, podsPath, pinned))
	}
	defer c.removeAll(t, podsPath+"?labelSelector=pinned")
	lab.Eventually(t, lab.Patience/4, func() error {
		bound = []string{}
		for _, pinned := range c.pods(t, "?labelSelector=pinned") {
			if pinned.Spec.NodeName != "" {
				bound = append(bound, pinned.Spec.NodeName)
			} else if !refused(pinned) || slices.Contains(expected, pinned.Labels["pinned"]) {
				return fmt.Errorf("%s is not bound, and nodevet says that it fits %v: %v", pinned.Name, expected, pinned.Status.Conditions)
			}
		}
		return nil
	})
	return bound
}

func refused(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}
