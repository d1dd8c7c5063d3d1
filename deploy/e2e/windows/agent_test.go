//go:build e2e && linux

package windows_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const (
	serviceKey = `HKLM\System\CurrentControlSet\Services\nodevet`
	logFile    = `C:\windows\Logs\nodevet\nodevet.log`
	stateFile  = `C:\windows\System32\config\systemprofile\AppData\Local\nodevet\agent.json`
)

// read goes through Wine, which ignores the case of a path.
func (m *machine) read(t *testing.T, windows string) string {
	t.Helper()
	return m.run(t, "cmd", "/c", "type", windows).OK(t)
}

func (m *machine) serviceCannotStart(t *testing.T) {
	m.join(t)
	t.Cleanup(func() { m.run(t, nodevet, "service", "uninstall").OK(t) })
	m.write(t, `C:\broken.conf`, "clusters: 1")
	install := m.run(t, nodevet, "service", "install", "--listen", "127.0.0.1:"+lab.FreePort(t), "--kubeconfig", `C:\broken.conf`)
	if install.Exit != 2 {
		t.Fatalf("got %s", install)
	}
	lab.Must(t, contains(install.Stderr, "did not start", logFile))
	lab.Must(t, contains(m.read(t, logFile), "level=ERROR", "broken.conf"))
	lab.Must(t, contains(m.run(t, nodevet, "agent", "--windows-service").Stderr, "nodevet service install"))
}

// addWindowsNode registers a Node that no kubelet stands behind.
func addWindowsNode(t *testing.T, cluster *lab.Lab, name string) {
	t.Helper()
	cluster.Apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"kubernetes.io/os": "windows"}},
		"status": {"capacity": {"pods": "110", "cpu": "4", "memory": "8Gi"}}}`, name))
}

func awaitCondition(t *testing.T, cluster *lab.Lab, name, kind string, status corev1.ConditionStatus, phrases ...string) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		var node corev1.Node
		cluster.Get(t, "/api/v1/nodes/"+name, &node)
		for _, condition := range node.Status.Conditions {
			if string(condition.Type) == kind && condition.Status == status {
				return contains(condition.Message, phrases...)
			}
		}
		return fmt.Errorf("%s is not %s in %v", kind, status, node.Status.Conditions)
	})
}

// kubeletKubeconfig signs in as a node, with its certificate in a file of its own as after a rotation.
func (m *machine) kubeletKubeconfig(t *testing.T, cluster *lab.Lab, node string) {
	t.Helper()
	const pem = `C:\var\lib\kubelet\pki\kubelet-client-current.pem`
	pki := filepath.Join(cluster.Dir, "pki")
	m.write(t, pem, lab.Run(t, exec.Command("openssl", "req", "-x509", "-CA", pki+"/ca.crt", "-CAkey", pki+"/ca.key", "-days", "365",
		"-subj", "/O=system:nodes/CN=system:node:"+node, "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "-")).OK(t))
	m.write(t, `C:\etc\kubernetes\pki\ca.crt`, readCA(t, cluster))
	m.write(t, `C:\etc\kubernetes\kubelet.conf`, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c, user: c}}],
clusters: [{name: c, cluster: {server: %q, certificate-authority: 'pki\ca.crt'}}],
users: [{name: c, user: {client-certificate: '%[2]s', client-key: '%[2]s'}}]}`, cluster.Server, pem))
}

func readCA(t *testing.T, cluster *lab.Lab) string {
	t.Helper()
	ca, err := os.ReadFile(filepath.Join(cluster.Dir, "pki/ca.crt"))
	lab.Must(t, err)
	return string(ca)
}

func (m *machine) service(t *testing.T, cluster *lab.Lab) {
	addWindowsNode(t, cluster, "win1")
	m.kubeletKubeconfig(t, cluster, "win1")
	kubelet := m.join(t, "--kubeconfig=/etc/kubernetes/kubelet.conf")
	first, address := "127.0.0.1:"+lab.FreePort(t), "127.0.0.1:"+lab.FreePort(t)
	scrape := func(address string) (string, error) {
		return lab.Fetch(http.DefaultClient, "http://"+address+"/metrics")
	}

	m.run(t, nodevet, "service", "install", "--listen", first).OK(t)
	// The second install replaces the first, and the service does not start where the relative path was typed.
	m.run(t, nodevet, "service", "install", "--listen", address, "--kubeconfig", `etc\kubernetes\kubelet.conf`).OK(t)
	if _, err := scrape(first); err == nil {
		t.Error("the first agent still runs")
	}
	lab.Must(t, contains(m.run(t, "reg", "query", serviceKey, "/v", "Start").OK(t), "0x2"))
	lab.Must(t, contains(m.run(t, "reg", "query", serviceKey, "/v", "ImagePath").OK(t), `"`+nodevet+`" agent --windows-service`))
	awaitCondition(t, cluster, "win1", "HostKubeletProblem", corev1.ConditionFalse)
	awaitCondition(t, cluster, "win1", "HostRuntimeProblem", corev1.ConditionFalse)
	metrics, err := scrape(address)
	lab.Must(t, errors.Join(err, contains(metrics, `nodevet_check_status{check="windows.version",status="pass"} 1`,
		`nodevet_signal_threshold{signal="memory.available"} 7.340032e+06`, `profile="kubeadm-windows"`, "process_resident_memory_bytes")))

	kubelet.Stop()
	awaitCondition(t, cluster, "win1", "HostKubeletProblem", corev1.ConditionTrue, "the kubelet is not running")
	// Its --hostname-override has gone with it, which must not pass for a renamed host.
	m.report(t, "check", "--only", string(health.NodeName)).expect(t, health.NodeName, health.Warn)
	lab.Eventually(t, lab.Timeout, func() error {
		return contains(cluster.Kubectl(t, "get", "events")+cluster.Kubectl(t, "get", "node", "win1", "-o", "yaml"), "node/win1", "nodevet.io/findings")
	})
	cluster.Kubectl(t, "taint", "node", "win1", "--overwrite", "dedicated=windows:NoSchedule")
	lab.Must(t, contains(m.run(t, nodevet, "explain", "node", "win1", "--kubeconfig", "Z:"+cluster.Kubeconfig).Stdout, "dedicated=windows"))

	m.run(t, "net", "stop", "nodevet").OK(t)
	lab.Eventually(t, lab.Timeout, func() error { return contains(m.run(t, "sc", "query", "nodevet").Stdout, "STOPPED") })
	if _, err := scrape(address); err == nil {
		t.Error("the stopped service still answers")
	}
	lab.Must(t, contains(m.read(t, stateFile), `"node":"win1"`, "KubeletNotRunning"))
	m.run(t, "net", "start", "nodevet").OK(t)
	lab.Must(t, contains(m.run(t, nodevet, "service", "uninstall").OK(t), "stopped and removed"))
	lab.Eventually(t, lab.Timeout, func() error { return contains(m.run(t, nodevet, "service", "uninstall").OK(t), "not installed") })
	lab.Must(t, contains(m.read(t, logFile), "windows.version", "HostKubeletProblem is now True"))
}

// hostProcessPod plays containerd's part for the pod that the real controller makes from our DaemonSet.
func (m *machine) hostProcessPod(t *testing.T, cluster *lab.Lab) {
	m.join(t)
	cluster.Kubectl(t, "apply", "-f", lab.RepoPath("deploy/nodevet.yaml"))
	for node, sandbox := range map[string]string{"containerd-1-6": `C:\C\3f9a\`, "containerd-1-7": `C:\hpc`} {
		t.Run(node, func(t *testing.T) {
			addWindowsNode(t, cluster, node)
			pod := awaitPod(t, cluster, node)
			if options := pod.Spec.SecurityContext.WindowsOptions; !strings.HasPrefix(pod.Name, "nodevet-windows-") || !*options.HostProcess {
				t.Fatalf("the node got %s with %v", pod.Name, options)
			}
			const account = `\var\run\secrets\kubernetes.io\serviceaccount\`
			m.write(t, sandbox+account+"ca.crt", readCA(t, cluster))
			m.write(t, sandbox+account+"token", cluster.Kubectl(t, "-n", pod.Namespace, "create", "token", pod.Spec.ServiceAccountName,
				"--bound-object-kind", "Pod", "--bound-object-name", pod.Name))
			m.write(t, sandbox+`\etc\nodevet\config.yaml`,
				cluster.Kubectl(t, "-n", pod.Namespace, "get", "configmap", "nodevet", "-o", `jsonpath={.data.config\.yaml}`))
			words := []string{
				"CONTAINER_SANDBOX_MOUNT_POINT=" + sandbox, "NODE_NAME=" + node, "KUBERNETES_SERVICE_HOST=127.0.0.1",
				"KUBERNETES_SERVICE_PORT=" + strings.TrimPrefix(cluster.Server, "https://127.0.0.1:"), nodevet,
			}
			for _, variable := range pod.Spec.Containers[0].Env {
				if variable.Value != "" {
					words = slices.Insert(words, 0, variable.Name+"="+variable.Value)
				}
			}
			for _, arg := range pod.Spec.Containers[0].Args {
				words = append(words, strings.ReplaceAll(arg, "%CONTAINER_SANDBOX_MOUNT_POINT%", sandbox))
			}
			lab.Background(t, m.command(append(words, "--listen=127.0.0.1:"+lab.FreePort(t))...))
			awaitCondition(t, cluster, node, "HostRuntimeProblem", corev1.ConditionFalse)
			lab.Eventually(t, lab.Timeout, func() error {
				return contains(m.run(t, "cmd", "/c", "type", strings.TrimSuffix(sandbox, `\`)+`\var\lib\nodevet\agent.json`).Stdout, node)
			})
		})
	}
}

func awaitPod(t *testing.T, cluster *lab.Lab, node string) corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	lab.Eventually(t, lab.Timeout, func() error {
		if cluster.Get(t, "/api/v1/pods?fieldSelector=spec.nodeName="+node, &pods); len(pods.Items) != 1 {
			return fmt.Errorf("%s has %d pods", node, len(pods.Items))
		}
		return nil
	})
	return pods.Items[0]
}
