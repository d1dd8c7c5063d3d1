//go:build e2e && linux

package explain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"nodevet/agent/taints"
	"nodevet/deploy/e2e/internal/lab"
)

func prints(t *testing.T, run func() lab.Result, exit int, phrase string) (result lab.Result) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		if result = run(); result.Exit != exit || !strings.Contains(result.Stdout+result.Stderr, phrase) {
			return fmt.Errorf("want status %d and %q from %s", exit, phrase, result)
		}
		return nil
	})
	return result
}

func worksWithPartialRights(t *testing.T, c *cluster) {
	c.addNodes(t, newNode("w1", nil, noSchedule("team", "a")))
	c.Apply(t, manifest("Pod", "rights", ""))
	awaitVerdict(t, c, "rights")
	c.shell(t, "kubectl create role reader --verb=get,list --resource=pods && kubectl create rolebinding reader --role=reader --serviceaccount=default:default").OK(t)

	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	lab.Must(t, err)
	credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`,
		strings.TrimSpace(c.Kubectl(t, "create", "token", "default")))
	config.AuthInfos["developer"] = &api.AuthInfo{Exec: &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "cat", Args: []string{save(t, credential)}, InteractiveMode: api.NeverExecInteractiveMode,
	}}
	config.Contexts["developer"] = &api.Context{Cluster: config.Contexts[config.CurrentContext].Cluster, AuthInfo: "developer"}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	lab.Must(t, clientcmd.WriteToFile(*config, path))
	explain := func() lab.Result {
		return lab.Nodevet(t, "explain", "pod", "app", "--kubeconfig", path, "--context", "developer")
	}
	grant := func(resource string) {
		c.shell(t, fmt.Sprintf("kubectl create clusterrole %[1]s --verb=list --resource=%[1]s && kubectl create clusterrolebinding %[1]s --clusterrole=%[1]s --serviceaccount=default:default", resource)).OK(t)
	}

	prints(t, explain, 2, "The scheduler said: 0/1 nodes")
	grant("nodes")
	prints(t, explain, 1, "Not allowed to read: pods in namespaces other than default.")
	grant("namespaces")
	prints(t, explain, 1, "pods in kube-node-lease")
}

func isAKubectlPlugin(t *testing.T, c *cluster) {
	c.addNodes(t, newNode("worker-1", nil, noSchedule("team", "a")))
	c.Apply(t, manifest("Deployment", "plugin", ""))
	dir := t.TempDir()
	for _, name := range []string{"kubectl-nodevet", "kubectl_complete-nodevet"} {
		lab.Must(t, os.Symlink(lab.Binary(t), filepath.Join(dir, name)))
	}
	for line, want := range map[string]string{
		"kubectl nodevet explain node worker-1":              "team=a:NoSchedule",
		"kubectl nodevet explain pod --help":                 "kubectl nodevet explain pod [",
		"kubectl __complete nodevet explain node wor":        "worker-1\n",
		"kubectl __complete nodevet explain pod deploy/":     "deploy/app\n",
		"kubectl __complete nodevet explain pod -n kube-sys": "kube-system\n",
	} {
		prints(t, func() lab.Result { return c.shell(t, line, dir) }, 0, want)
	}
	prints(t, func() lab.Result { return c.Nodevet(t, "explain", "node", "worker1") }, 2, `did you mean "worker-1"`)
	prints(t, func() lab.Result {
		return c.shell(t, "kubectl describe nodes | kubectl nodevet explain node -f -", dir)
	}, 0, "team=a:NoSchedule")
}

// namesWhoReverted feeds the agent's tracker with what a real API server records of each write.
func namesWhoReverted(t *testing.T, c *cluster) {
	c.addNodes(t, newNode("w1", nil))
	history, story, now := taints.NewHistory(nil), "", time.Now()
	for _, write := range []string{
		"kubectl annotate node w1 machine.openshift.io/machine=m",
		"kubectl taint node w1 a=1:NoSchedule",
		`kubectl patch node w1 --field-manager=rewriter -p '{"spec":{"taints":[{"key":"b","effect":"NoSchedule"}]}}'`,
		`kubectl patch node w1 --field-manager=wiper -p '{"spec":{"taints":null}}'`,
	} {
		c.shell(t, write).OK(t)
		var node corev1.Node
		c.Get(t, nodesPath+"/w1", &node)
		for _, revert := range history.Observe(&node, now) {
			story += revert.Message + "\n"
		}
	}
	for _, want := range []string{"added by kubectl-taint, and 0 seconds later removed by rewriter", "later removed. The API server records no field manager"} {
		if !strings.Contains(story, want) {
			t.Errorf("no %q in:\n%s", want, story)
		}
	}
}
