//go:build e2e && linux

// Package causes breaks real nodes, and requires nodevet to name the cause and its remedy to work.
package causes

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

const (
	networkProblem corev1.NodeConditionType = "HostNetworkProblem"
	unfit          corev1.NodeConditionType = "HostUnfit"

	restartKubelet    = "svc stop kubelet; svc start kubelet"
	restartContainerd = "svc stop containerd; svc start containerd; until ctr version >/dev/null 2>&1; do sleep 0.2; done"
)

// patient is a node whose faults are induced one after another.
type patient struct {
	*lab.Node
	rig *rig.Rig
}

func TestCauses(t *testing.T) {
	r := rig.Start(t)
	subtests := map[string]func(*testing.T){}
	for name, test := range map[string]func(*testing.T, patient){
		"daemons": testLastWords, "pods": testPodsCannotStart, "host": testHostFaults, "docker": testDocker,
		"secrets": testSecretsStayOnTheNode, "unfit": testWhatMakesANodeUnfit,
		"tenants": testTenants, "stops": testPodsStartAndStop,
		"slow": testSlowIsNotHung,
	} {
		subtests[name] = func(t *testing.T) { test(t, patient{r.AddNode(t, name), r}) }
	}
	rig.SideBySide(t, subtests)
}

func (p patient) startAgent(t *testing.T) *rig.Agent {
	t.Helper()
	agent := p.rig.StartAgent(t, p.Node, rig.Settings{Config: rig.Hasty})
	agent.AwaitHealthy(t)
	return agent
}

// says waits until one check has a status, and a message and remedy that fit a pattern. The arguments default to `check`.
func (p patient) says(t *testing.T, id health.ID, status health.Status, pattern string, args ...string) health.Result {
	t.Helper()
	if len(args) == 0 {
		args = []string{"check"}
	}
	var got health.Result
	lab.Eventually(t, lab.Timeout, func() error {
		var report health.Report
		p.Nodevet(t, append(args, "--only", string(id), "-o", "json")...).JSON(t, &report)
		if got = report.Checks[0]; got.Status != status || !regexp.MustCompile(pattern).MatchString(got.Message+"; next: "+got.Remedy) {
			return fmt.Errorf("%s is %s (%s; next: %s), want %s %q", id, got.Status, got.Message, got.Remedy, status, pattern)
		}
		return nil
	})
	t.Logf("%s %s: %s; next: %s", got.Status, id, got.Message, got.Remedy)
	return got
}

// group returns what a pattern's one group finds in a remedy.
func group(t *testing.T, result health.Result, pattern string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(result.Remedy)
	if found == nil {
		t.Fatalf("the remedy %q does not fit %q", result.Remedy, pattern)
	}
	return found[1]
}

// pod is a manifest for this node. container and spec are more fields, in YAML's flow style.
func (p patient) pod(name, container, spec string) string {
	if !strings.Contains(container, "image:") {
		container = "image: '" + lab.Busybox + "', " + container
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {node: %s}}, spec: {nodeName: %[2]s, "+
		"terminationGracePeriodSeconds: 1, automountServiceAccountToken: false, containers: [{name: c, %s}], %s}}\n", name, p.Name, container, spec)
}

func (p patient) run(t *testing.T, names ...string) {
	t.Helper()
	var manifest strings.Builder
	for _, name := range names {
		manifest.WriteString(p.pod(name, "", ""))
	}
	p.rig.Apply(t, manifest.String())
}

func (p patient) awaitRunning(t *testing.T, name string) {
	t.Helper()
	p.rig.Kubectl(t, "wait", "--for=condition=Ready", "--timeout", lab.Timeout.String(), "pod/"+name)
}

// kubeadmLayout has the kubelet's settings where kubeadm keeps them, so that they are found while it is down.
const kubeadmLayout = `
mkdir -p /etc/kubernetes /etc/systemd/system
ln -s /lab/kubelet.yaml /var/lib/kubelet/config.yaml
ln -s /lab/kubelet.kubeconfig /etc/kubernetes/kubelet.conf
echo 'KUBELET_KUBEADM_ARGS=""' >/var/lib/kubelet/kubeadm-flags.env
cat >/etc/systemd/system/kubelet.service <<'EOT'
[Service]
EnvironmentFile=/var/lib/kubelet/kubeadm-flags.env
ExecStart=kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf $KUBELET_KUBEADM_ARGS
EOT
sed -i -E 's|^(kubelet=\(.*)\)$|. /var/lib/kubelet/kubeadm-flags.env; \1 $KUBELET_KUBEADM_ARGS)|' /lab/svc
`
