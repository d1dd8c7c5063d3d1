//go:build e2e && linux

package fleet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"nodevet/deploy/e2e/internal/lab"
)

// The Nodes have no kubelets, so this shows that each pod is admitted, and where it is sent.
func TestManagedClustersAdmitEveryPod(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Option("ADMISSION_CONFIG="+lab.RepoPath("deploy/e2e/fleet/testdata/gke-admission.yaml")))
	cluster.Apply(t, lab.ReadFile(t, "deploy/e2e/fleet/testdata/managed.yaml"))
	for spec, refusal := range map[string]string{`{"hostPID": true}`: "security context constraint", `{"priorityClassName": "system-node-critical"}`: "insufficient quota"} {
		lab.Eventually(t, lab.Timeout, func() error {
			result := cluster.TryKubectl(t, "", "run", "trial", "-n", "nodevet", "--image=a", "--dry-run=server", "--overrides", `{"spec": `+spec+`}`)
			if !strings.Contains(result.Stderr, refusal) {
				return fmt.Errorf("the stand-in does not refuse %s: %s", spec, result)
			}
			return nil
		})
	}
	oldestHelm := func(args ...string) string {
		t.Helper()
		args = append(args, "nodevet", chart, "--kubeconfig", cluster.Kubeconfig, "--namespace", "nodevet")
		return lab.Run(t, exec.Command(filepath.Join(lab.Tools(), "helm-3.14/bin/helm"), args...)).OK(t)
	}
	awaitPod := func(component string) {
		t.Helper()
		lab.Eventually(t, lab.Timeout, func() error {
			if cluster.Kubectl(t, "get", "pods", "-n", "nodevet", "-l", "app.kubernetes.io/component="+component, "-o", "name") == "" {
				return fmt.Errorf("there is no pod of the %s:\n%s", component, cluster.Kubectl(t, "get", "events", "-n", "nodevet"))
			}
			return nil
		})
	}
	// Argo CD renders the chart without a cluster, and runs the upgrade's hook before all else on its first sync too.
	for template, component := range map[string]string{"upgrade-check.yaml": "upgrade-check", "cleanup.yaml": "cleanup"} {
		hook := oldestHelm("template", "--api-versions", "security.openshift.io/v1", "--show-only", "templates/"+template)
		cluster.Apply(t, hook)
		awaitPod(component)
	}

	oldestHelm("install")
	for _, component := range []string{"agent", "witness"} {
		awaitPod(component)
		if nodes := cluster.Kubectl(t, "get", "pods", "-n", "nodevet", "-l", "app.kubernetes.io/component="+component, "-o", "jsonpath={..matchFields..values[0]}"); nodes != "real" {
			t.Errorf("the %s has pods for %s", component, nodes)
		}
	}
	oldestHelm("upgrade", "--reset-then-reuse-values")
}

func TestAUsersAffinityStillLeavesOutVirtualNodes(t *testing.T) {
	const own = `linux.affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
		{"matchExpressions": [{"key": "a", "operator": "Exists"}]}, {"matchExpressions": [{"key": "b", "operator": "Exists"}]}]}}}`
	manifest := render(t, "--set-json", own, "--set-json", `excludeNodes.type=[]`).OK(t)
	var keys []string
	for _, term := range object[appsv1.DaemonSet](t, manifest, "DaemonSet", "nodevet").Spec.Template.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, expression := range term.MatchExpressions {
			keys = append(keys, expression.Key)
		}
	}
	if got := strings.Join(keys, " "); got != "a eks.amazonaws.com/compute-type b eks.amazonaws.com/compute-type" {
		t.Errorf("the terms have %s", got)
	}
}
