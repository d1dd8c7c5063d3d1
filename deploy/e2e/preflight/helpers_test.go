//go:build e2e && linux

// Package preflight_test runs nodevet preflight, the host service and microk8s.services on real nodes.
package preflight_test

import (
	"slices"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// joinConfig lets kubeadm run its checks of the host, and then give up on the cluster at once.
const joinConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: "SERVER", token: abcdef.0123456789abcdef, unsafeSkipCAVerification: true}
nodeRegistration: {criSocket: "unix:///run/containerd/containerd.sock"}
timeouts: {discovery: 1ms}
`

const kubeadmPreflight = "kubeadm join phase preflight --config /lab/join.yaml"

// prepareKubeadm writes kubeadm's config, and returns the API server's address as the node sees it.
func prepareKubeadm(t testing.TB, node *lab.Node) string {
	t.Helper()
	server := serverOf(t, node)
	node.WriteFile(t, "/lab/join.yaml", strings.Replace(joinConfig, "SERVER", server, 1))
	return server
}

func serverOf(t testing.TB, node *lab.Node) string {
	t.Helper()
	return strings.TrimSpace(node.Sh(t, `grep -oP 'https://\K[\d.]+' /lab/kubelet.kubeconfig`)) + ":443"
}

func reportOf(t testing.TB, result lab.Result) health.Report {
	t.Helper()
	var report health.Report
	result.JSON(t, &report)
	return report
}

// want requires a check to have a status and a message with all the phrases.
func want(t testing.TB, report health.Report, id health.ID, status health.Status, phrases ...string) health.Result {
	t.Helper()
	i := slices.IndexFunc(report.Checks, func(r health.Result) bool { return r.ID == id })
	if i < 0 {
		t.Fatalf("the report has no %s", id)
	}
	got := report.Checks[i]
	if got.Status != status || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(got.Message, p) }) {
		t.Errorf("%s is %s (%s), want %s %q", id, got.Status, got.Message, status, phrases)
	}
	return got
}

func wantNoAlarm(t testing.TB, result lab.Result) health.Report {
	t.Helper()
	report := reportOf(t, result)
	for _, check := range report.Checks {
		if check.Status.IsProblem() {
			t.Logf("%s %s: %s", check.Status, check.ID, check.Message)
		}
	}
	if result.Exit != 0 {
		t.Errorf("%s: exit status %d on a healthy node", result.Command, result.Exit)
	}
	return report
}

// runPod proves that the node works, and gives it a pod network.
func runPod(t testing.TB, cluster *lab.Lab) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error { // The namespace's service account may not be there yet.
		return cluster.TryKubectl(t, "", "run", "proof", "--image", lab.Busybox, "--image-pull-policy", "Never").Err()
	})
	cluster.Kubectl(t, "wait", "--for", "condition=Ready", "--timeout", lab.Timeout.String(), "pod/proof")
}
