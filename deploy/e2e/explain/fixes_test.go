//go:build e2e && linux

package explain_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/deploy/e2e/internal/lab"
)

const controlPlane = "node-role.kubernetes.io/control-plane"

type fixCase struct {
	kind, spec string
	nodes      []*corev1.Node
	// ask is what to explain, if not the waiting pod.
	ask string
	// prints picks the fix to apply.
	prints string
	// pods is how many must end up bound, if more than one.
	pods int
	// launch makes a pod, for a kind that does not at once.
	launch string
	// others are objects to make first, and then a command to run once the workload exists.
	others, then string
	// untried is true if the scheduler will not look at the pod, or there will be none.
	untried bool
	// bound selects the pods that must end up bound, if not the workload's.
	bound string
}

func fixCases() map[string]fixCase {
	one := func(labels map[string]string, taints ...corev1.Taint) []*corev1.Node {
		return []*corev1.Node{newNode("w1", labels, taints...)}
	}
	team, cordoned := one(nil, noSchedule("team", "a")), one(nil)
	cordoned[0].Spec.Unschedulable = true
	twoMasters := []*corev1.Node{newNode("a", nil, noSchedule(controlPlane, "")), newNode("b", nil, noSchedule(controlPlane, ""))}
	rke := []*corev1.Node{
		newNode("c1", nil, noSchedule("node-role.kubernetes.io/controlplane", "true")), newNode("w1", nil),
		newNode("e1", nil, corev1.Taint{Key: "node-role.kubernetes.io/etcd", Value: "true", Effect: corev1.TaintEffectNoExecute}),
	}
	rancher := append(one(nil, noSchedule("cattle.io/os", "linux")), newNode("win", map[string]string{corev1.LabelOSStable: "windows"}))
	return map[string]fixCase{
		"bare pod":          {kind: "Pod", spec: "tolerations: [{key: node-role.kubernetes.io/master}]", nodes: twoMasters, prints: "patch pod/app"},
		"deployment's pod":  {kind: "Deployment", nodes: team, prints: "patch deployment/app"},
		"near miss":         {kind: "Deployment", spec: "tolerations: [{key: team, value: A}]", nodes: team, prints: "tolerations/-"},
		"statefulset's pod": {kind: "StatefulSet", nodes: team, prints: "delete pod app-0"},
		"replicaset's pod":  {kind: "ReplicaSet", nodes: team, prints: "patch replicaset/app"},
		"cronjob":           {kind: "CronJob", spec: "restartPolicy: Never", nodes: team, ask: "cronjob/app", prints: "patch cronjob/app", launch: "kubectl create job app-$$ --from=cronjob/app"},
		"job's pod":         {kind: "Job", spec: "restartPolicy: Never", nodes: team, prints: "patch pod/app-"},
		"daemonset":         {kind: "DaemonSet", nodes: rke, ask: "ds/app", prints: "etcd", pods: 3},
		"tolerate all":      {kind: "DaemonSet", nodes: rke, ask: "ds/app", prints: `[{"operator":"Exists"}]`, pods: 3},
		"untaint":           {kind: "Pod", nodes: twoMasters, prints: "kubectl taint"},
		"uncordon":          {kind: "Pod", nodes: cordoned, prints: "kubectl uncordon"},
		"label":             {kind: "Pod", spec: "nodeSelector: {disk: ssd}", nodes: one(nil), prints: "kubectl label"},
		"mistyped selector": {kind: "Deployment", spec: "nodeSelector: {disktyp: ssd}", nodes: one(map[string]string{"disktype": "ssd"}), prints: "nodeSelector"},
		"lower a request":   {kind: "Deployment", spec: "containers: [{name: c, image: none, resources: {limits: {memory: 5Gi}}}]", nodes: one(nil), prints: "set resources"},
		"off Windows":       {kind: "Deployment", nodes: rancher, ask: "deploy/app", prints: "kubernetes.io/os"},
	}
}

func manifest(kind, name, spec string) string {
	if !strings.Contains(spec, "containers:") {
		spec = "containers: [{name: c, image: none}], " + spec
	}
	metadata := fmt.Sprintf("metadata: {name: app, labels: {case: %s}}", name)
	if kind == "Pod" {
		return fmt.Sprintf("apiVersion: v1\nkind: Pod\n%s\nspec: {%s}\n", metadata, spec)
	}
	group, body := "batch", fmt.Sprintf("template: {metadata: {labels: {case: %s}}, spec: {%s}}", name, spec)
	switch kind {
	case "Job":
	case "CronJob":
		body = fmt.Sprintf("schedule: '@yearly', suspend: true, jobTemplate: {spec: {%s}}", body)
	default:
		group, body = "apps", fmt.Sprintf("selector: {matchLabels: {case: %s}}, %s", name, body)
	}
	return fmt.Sprintf("apiVersion: %s/v1\nkind: %s\n%s\nspec: {%s}\n", group, kind, metadata, body)
}

func eachFixWorks(t *testing.T, c *cluster) {
	count, cases := 0, fixCases()
	maps.Copy(cases, ruleCases())
	for name, fc := range cases {
		count++
		t.Run(name, func(t *testing.T) {
			defer c.reset(t)
			label := fmt.Sprint("c", count)
			c.addNodes(t, fc.nodes...)
			if fc.others != "" {
				c.Apply(t, fc.others)
				defer c.TryKubectl(t, fc.others, "delete", "--wait=false", "-f", "-")
			}
			c.Apply(t, manifest(fc.kind, label, fc.spec))
			c.shell(t, fc.launch).OK(t)
			c.shell(t, fc.then).OK(t)
			if !fc.untried {
				fc.ask = cmp.Or(fc.ask, awaitVerdict(t, c, label))
			}
			fix := awaitFix(t, c, fc.ask, fc.prints)
			removeRivals(t, c, fc.nodes, fix.Node)
			c.shell(t, script(fix)).OK(t)
			c.shell(t, fc.launch).OK(t)
			awaitBound(t, c, cmp.Or(fc.bound, "case="+label), fix.Node, max(1, fc.pods))
		})
	}
	t.Run("snippet in a manifest", func(t *testing.T) {
		c.addNodes(t, newNode("w1", nil, noSchedule("team", "true")))
		text := "apiVersion: v1\nkind: Pod\nmetadata: {name: app, labels: {case: snippet}}\nspec:\n  containers: [{name: c, image: none}]\n"
		snippet := c.explainPod(t, "-f", save(t, text)).Fixes[0].Steps[0].YAML
		c.Apply(t, text+"  "+strings.ReplaceAll(snippet, "\n", "\n  "))
		awaitBound(t, c, "case=snippet", "w1", 1)
	})
}

// awaitFix allows the controllers time to settle what the fix depends on.
func awaitFix(t *testing.T, c *cluster, ask, prints string) (found fix) {
	t.Helper()
	lab.Eventually(t, lab.Timeout/4, func() error {
		report := c.explainPod(t, ask)
		i := slices.IndexFunc(report.Fixes, func(fix fix) bool { return strings.Contains(script(fix), prints) })
		if i < 0 {
			return fmt.Errorf("no fix prints %q: %s\n%s", prints, report.Summary, report.Remedy)
		}
		found = report.Fixes[i]
		return nil
	})
	return found
}

// removeRivals leaves only the node that a fix names. The fix may open others too, and the scheduler breaks ties at random.
func removeRivals(t *testing.T, c *cluster, nodes []*corev1.Node, named string) {
	t.Helper()
	for _, node := range nodes {
		if named != "" && node.Name != named {
			lab.Must(t, c.send(http.MethodDelete, nodesPath+"/"+node.Name, metav1.DeleteOptions{}))
		}
	}
}

func script(fix fix) string {
	var commands []string
	for _, step := range fix.Steps {
		commands = append(commands, step.Commands...)
	}
	return strings.Join(commands, " && ")
}

// awaitVerdict returns the name of the case's pod once the scheduler has tried it.
func awaitVerdict(t *testing.T, c *cluster, label string) (name string) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		for _, pod := range c.pods(t, "?labelSelector=case="+label) {
			if name = pod.Name; refused(pod) || pod.Spec.NodeName != "" {
				return nil
			}
		}
		return errors.New("the scheduler has tried no pod")
	})
	return name
}

func awaitBound(t *testing.T, c *cluster, selector, node string, count int) {
	t.Helper()
	lab.Eventually(t, lab.Timeout/2, func() error {
		bound := map[string]bool{}
		for _, pod := range c.pods(t, "?labelSelector="+selector) {
			if pod.Spec.NodeName != "" && cmp.Or(node, pod.Spec.NodeName) == pod.Spec.NodeName {
				bound[pod.Spec.NodeName] = true
			}
		}
		if len(bound) < count {
			return fmt.Errorf("pods are on %v; want %d on %q", bound, count, node)
		}
		return nil
	})
}
