//go:build e2e && linux

package explain_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/deploy/e2e/internal/lab"
)

var (
	drainCount = flag.Int("drains", 20, "how many seeded drains to compare with kubectl's")
	drainSeed  = flag.Uint64("drain-seed", 1, "the seed of the first")
)

// drainCase is one workload on three nodes of its own.
type drainCase struct {
	name, manifest string
	nodes          []*corev1.Node
	drained        []string
	// pods is how many the manifest makes, and replicas how many of those its budgets cover.
	pods, replicas int
	// racy is true if the number of pods that get no node depends on which of two evictions comes first.
	racy bool
}

func newDrainCase(seed uint64) drainCase {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	d := drainCase{name: fmt.Sprint("d", seed), replicas: 1 + random.IntN(4)}
	for _, letter := range []string{"a", "b", "c"} {
		name := d.name + "-" + letter
		d.nodes = append(d.nodes, newNode(name, map[string]string{"case": d.name, corev1.LabelHostname: name}))
	}
	if d.drained = []string{d.name + "-a"}; random.IntN(3) == 0 {
		d.drained = append(d.drained, d.name+"-b")
	}
	if random.IntN(4) == 0 {
		d.nodes[2].Spec.Taints = []corev1.Taint{noSchedule("kept", "")}
	}
	const selector = "{matchLabels: {app: NAME}}"
	rule := pick("", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: "+selector+"}]}}",
		"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [NAME-a]}]}}]}}",
		"volumes: [{name: v, emptyDir: {}}]",
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: "+selector+"}]")
	limits := []string{"", "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 0", "minAvailable: 1", "minAvailable: 2", "minAvailable: 50%", "maxUnavailable: 1;minAvailable: 0"}
	if d.racy = strings.HasPrefix(rule, "topology"); d.racy {
		limits = limits[:4]
	}
	kind := pick("kind: Deployment, spec: {", "kind: StatefulSet, spec: {serviceName: s, podManagementPolicy: Parallel, ")
	d.manifest = fmt.Sprintf(`{apiVersion: apps/v1, metadata: {name: NAME}, %sreplicas: %d, selector: %s, template: {metadata: {labels: {app: NAME, case: NAME, unready: %s}},
  spec: {nodeSelector: {case: NAME}, containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}], %s}}}}`,
		kind, d.replicas, selector, pick("none", "none", "none", "first", "all"), pick("100m", "700m", "1100m"), rule)
	for i, limit := range strings.FieldsFunc(pick(limits...), func(r rune) bool { return r == ';' }) {
		d.manifest += fmt.Sprintf("\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: NAME-%d, labels: {case: NAME}}, spec: {selector: %s, %s, unhealthyPodEvictionPolicy: %s}}",
			i, selector, limit, pick("IfHealthyBudget", "AlwaysAllow"))
	}
	d.pods = d.replicas + 1
	d.manifest += "\n---\n" + pick(
		"{apiVersion: v1, kind: Pod, metadata: {name: NAME-bare, labels: {case: NAME}}, spec: {nodeName: NAME-"+pick("a", "c", "c", "c")+", containers: [{name: c, image: i}]}}",
		`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: NAME}, spec: {selector: {matchLabels: {ds: NAME}}, template: {metadata: {labels: {ds: NAME, case: NAME}},
  spec: {nodeSelector: {kubernetes.io/hostname: NAME-a}, containers: [{name: c, image: i}]}}}}`)
	d.manifest = "\n---\n" + strings.ReplaceAll(d.manifest, "NAME", d.name)
	return d
}

// standInKubelet starts the pods that have a node, and ends those that are being deleted.
func (c *cluster) standInKubelet(ctx context.Context) {
	spoilt := map[string]bool{}
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		var list corev1.PodList
		if body, err := lab.Fetch(c.client, c.Server+podsPath); err != nil || json.Unmarshal([]byte(body), &list) != nil {
			continue
		}
		for _, pod := range list.Items {
			// A write that fails is tried again in the next round.
			if pod.DeletionTimestamp != nil {
				_ = c.send(http.MethodDelete, podsPath+"/"+pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
			} else if pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending {
				ready := corev1.ConditionTrue
				if how, app := pod.Labels["unready"], pod.Labels["app"]; how == "all" || how == "first" && !spoilt[app] {
					ready, spoilt[app] = corev1.ConditionFalse, true
				}
				status := corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
				_ = c.send(http.MethodPatch, podsPath+"/"+pod.Name+"/status", map[string]corev1.PodStatus{"status": status})
			}
		}
	}
}

// settled returns how many of a case's pods have no node, once the controllers and the scheduler have had their say.
func (d drainCase) settled(t *testing.T, c *cluster) (pending int, err error) {
	t.Helper()
	pods, ready := c.pods(t, "?labelSelector=case="+d.name), int32(0)
	for _, pod := range pods {
		switch conditions := pod.Status.Conditions; {
		case pod.DeletionTimestamp != nil || len(conditions) == 0 || pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodRunning:
			return 0, fmt.Errorf("%s is on its way", pod.Name)
		case pod.Spec.NodeName == "":
			pending++
		case pod.Labels["app"] != "" && conditions[0].Status == corev1.ConditionTrue:
			ready++
		}
	}
	var budgets policyv1.PodDisruptionBudgetList
	c.Get(t, "/apis/policy/v1/poddisruptionbudgets?labelSelector=case="+d.name, &budgets)
	// Of two budgets that overlap, the controller keeps only one up to date.
	if b := budgets.Items; len(pods) != d.pods || len(b) == 1 && (b[0].Status.CurrentHealthy != ready || int(b[0].Status.ExpectedPods) != d.replicas) {
		return 0, fmt.Errorf("%s has %d pods of %d, or its budgets are behind", d.name, len(pods), d.pods)
	}
	return pending, nil
}

type drainPrediction struct {
	Status, Command string
	Findings        []drainFinding
}

type drainFinding struct {
	Reason, Message string
	Blocks          bool
	Pods            []string
}

func (p drainPrediction) outcome() (blocked bool, stranded int) {
	for _, f := range p.Findings {
		if blocked = blocked || f.Blocks; f.Reason == "NowhereToGo" {
			stranded += len(f.Pods)
		}
	}
	return blocked, stranded
}

// TestDrainAgreesWithKubectl asks nodevet, live and from a file, and then runs the command that it gives.
func TestDrainAgreesWithKubectl(t *testing.T) {
	t.Parallel()
	c := start(t)
	var cases []drainCase
	var nodes []*corev1.Node
	var manifest strings.Builder
	for i := range uint64(*drainCount) {
		d := newDrainCase(*drainSeed + i)
		cases, nodes = append(cases, d), append(nodes, d.nodes...)
		manifest.WriteString(d.manifest)
	}
	c.addNodes(t, nodes...)
	go c.standInKubelet(t.Context())
	c.TryKubectl(t, manifest.String(), "create", "-f", "-").OK(t)
	pending := make([]int, len(cases))
	for range 2 { // A pod that was refused at first may since have been placed.
		for i, d := range cases {
			lab.Eventually(t, lab.Timeout, func() (err error) { pending[i], err = d.settled(t, c); return err })
		}
		time.Sleep(2 * time.Second)
	}
	// With pods of one namespace only, a file would look incomplete.
	c.Kubectl(t, "run", "-n", "kube-system", "system", "--image=i", `--overrides={"spec": {"nodeName": "elsewhere"}}`)
	dump := save(t, c.Kubectl(t, "get", "nodes,pods,pdb", "-A", "-o", "json"))

	// Subtests that are started from goroutines all wait together, however few the cores.
	var drains sync.WaitGroup
	for i, d := range cases {
		var live, saved struct{ Drains []drainPrediction }
		ask := []string{"preflight", "--for", "drain", "--node", strings.Join(d.drained, ","), "-o", "json"}
		c.Nodevet(t, ask...).JSON(t, &live)
		c.Nodevet(t, append(ask, "-f", dump)...).JSON(t, &saved)
		if fmt.Sprint(live) != fmt.Sprint(saved) {
			t.Errorf("%s: the cluster gives %+v, and the file %+v", d.name, live, saved)
		}
		drains.Go(func() { t.Run(d.name, func(t *testing.T) { d.compare(t, c, live.Drains[0], pending[i]) }) })
	}
	drains.Wait()
}

func (d drainCase) compare(t *testing.T, c *cluster, predicted drainPrediction, pendingBefore int) {
	t.Helper()
	blocked, stranded := predicted.outcome()
	t.Logf("predicted: blocked=%t, stranded=%d, %+v", blocked, stranded, predicted)
	if !blocked && slices.ContainsFunc(predicted.Findings, func(f drainFinding) bool { return f.Reason == "BudgetNeedsUnreadyPods" }) {
		return // It depends on pods that nodevet cannot see yet.
	}
	// kubectl asks again every 5 seconds, and no case needs more than four tries.
	timeout := lab.Timeout
	if blocked {
		timeout = 17 * time.Second
	}
	c.Kubectl(t, append([]string{"cordon"}, d.drained...)...) // So that the scheduler has heard of it before any eviction.
	result := c.shell(t, predicted.Command+" --timeout "+timeout.String())
	if (result.Exit != 0) != blocked {
		t.Fatalf("%s\n%s", result, d.manifest)
	}
	if blocked {
		if stranded == 0 {
			d.showsWhatHoldsIt(t, c)
		}
		return
	}
	lab.Eventually(t, time.Minute, func() error {
		pending, err := d.settled(t, c)
		if more := pending - pendingBefore; err == nil && more != stranded && (!d.racy || more == 0 || stranded == 0) {
			err = fmt.Errorf("%d more pods have no node:\n%s", more, d.manifest)
		}
		return err
	})
}

func (d drainCase) showsWhatHoldsIt(t *testing.T, c *cluster) {
	t.Helper()
	for _, command := range [][]string{{"status"}, {"explain", "node"}} {
		var said strings.Builder
		for _, node := range d.drained {
			said.WriteString(c.Nodevet(t, append(command, node)...).Stdout)
		}
		if !strings.Contains(said.String(), "a drain cannot finish, because") {
			t.Errorf("%s does not say what holds the drain:\n%s", command, &said)
		}
	}
}
