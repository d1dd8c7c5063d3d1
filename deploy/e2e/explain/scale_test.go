//go:build e2e && linux

package explain_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
)

const podsPerNode = 30

// fleet yields a cluster's objects, shaped like real ones: nodes list their images, and pods have
// environments, probes and statuses. A tenth have an anti-affinity. The last is a pod that fits nowhere, and has
// an anti-affinity and a topology spread of its own.
func fleet(b *testing.B, nodes int, visit func(path string, object any)) {
	b.Helper()
	var sample corev1.Pod
	lab.Must(b, yaml.UnmarshalStrict([]byte(lab.ReadFile(b, "deploy/e2e/explain/testdata/pod.yaml")), &sample))
	for n := range nodes {
		node := newNode(fmt.Sprint("node-", n), map[string]string{"topology.kubernetes.io/zone": fmt.Sprint("zone-", n%3), corev1.LabelHostname: fmt.Sprint("node-", n)})
		node.Status.Allocatable = node.Status.Capacity
		for i := range 25 {
			node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("registry.example.com/image-%d@sha256:%064d", i, i)}, SizeBytes: 1 << 27})
		}
		visit(nodesPath, node)
		for p := range podsPerNode {
			pod := sample
			pod.Name, pod.Spec.NodeName = fmt.Sprintf("web-5d9c7b8f4-%d-%d", n, p), node.Name
			pod.Labels = map[string]string{"app": fmt.Sprint("web-", n/10, "-", p), "pod-template-hash": "5d9c7b8f4", "team": fmt.Sprint("team-", p)}
			if p%10 == 0 {
				pod.Spec.Affinity = shunning(pod.Labels["app"])
			}
			visit(podsPath, &pod)
		}
	}
	app := newPod("app", corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "none", Resources: corev1.ResourceRequirements{Requests: amounts("cpu", "1")}}}})
	app.Labels, app.Spec.Affinity = map[string]string{"app": "web-0-0"}, shunning("web-0-0")
	app.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: app.Labels},
	}}
	visit(podsPath, app)
}

func shunning(app string) *corev1.Affinity {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
}

type cost struct{ seconds, cpuSeconds, peakMiB float64 }

// measure runs a command to the given exit status.
func measure(b *testing.B, exit int, name string, args ...string) cost {
	b.Helper()
	cmd, began := exec.Command(name, args...), time.Now()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exit {
		b.Fatalf("%s: %v", cmd, err)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return cost{time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), float64(usage.Maxrss) / 1024}
}

func writeDump(b *testing.B, nodes int) string {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "dump.json"))
	lab.Must(b, err)
	out, separator := bufio.NewWriter(file), `{"apiVersion": "v1", "items": [`
	fleet(b, nodes, func(_ string, object any) {
		data, err := json.MarshalIndent(object, "        ", "    ") // As kubectl indents.
		lab.Must(b, err)
		_, _ = fmt.Fprintf(out, "%s\n        %s", separator, data) // Flush reports any error.
		separator = ","
	})
	_, _ = out.WriteString(`], "kind": "List"}`)
	lab.Must(b, errors.Join(out.Flush(), file.Close()))
	return file.Name()
}

func BenchmarkFile(b *testing.B) {
	small, large := writeDump(b, 500), writeDump(b, 5000)
	for b.Loop() {
		few := measure(b, 1, lab.Binary(b), "explain", "pod", "app", "-f", small)
		many := measure(b, 1, lab.Binary(b), "explain", "pod", "app", "-f", large)
		info, err := os.Stat(large)
		lab.Must(b, err)
		b.ReportMetric(float64(info.Size()>>20), "file-MiB/5000")
		b.ReportMetric(few.cpuSeconds, "cpu-s/500")
		b.ReportMetric(many.cpuSeconds, "cpu-s/5000")
		b.ReportMetric(few.peakMiB, "peak-MiB/500")
		b.ReportMetric(many.peakMiB, "peak-MiB/5000")
		b.ReportMetric(many.cpuSeconds/few.cpuSeconds, "cpu-growth")
	}
}

func BenchmarkYAML(b *testing.B) {
	list := []byte("apiVersion: v1\nitems:\n")
	fleet(b, 250, func(_ string, object any) {
		item, err := yaml.Marshal([]any{object})
		lab.Must(b, err)
		list = append(list, item...)
	})
	file := save(b, string(list)+"kind: List\n")
	size := float64(len(list)) / (1 << 20)
	list = nil
	debug.FreeOSMemory() // A child's peak starts at its parent's size.
	for b.Loop() {
		ours := measure(b, 1, lab.Binary(b), "explain", "pod", "app", "-f", file)
		b.ReportMetric(size, "file-MiB")
		b.ReportMetric(ours.cpuSeconds, "cpu-s")
		b.ReportMetric(ours.peakMiB, "peak-MiB")
		b.ReportMetric(ours.peakMiB/size, "peak/file")
	}
}

// floor is how long the API server takes to send the nodes and pods to a client that throws them away.
func (c *cluster) floor(b *testing.B) time.Duration {
	b.Helper()
	began := time.Now()
	for _, path := range []string{nodesPath, "/api/v1/pods"} {
		request, err := http.NewRequest(http.MethodGet, c.Server+path, nil)
		lab.Must(b, err)
		request.Header.Set("Accept", "application/vnd.kubernetes.protobuf")
		response, err := c.client.Do(request)
		lab.Must(b, err)
		_, err = io.Copy(io.Discard, response.Body)
		lab.Must(b, errors.Join(err, response.Body.Close()))
	}
	return time.Since(began)
}

func BenchmarkLive500(b *testing.B) { benchmarkLive(b, 500, true) }

// At this size kubectl needs more memory than a test machine has to spare, so it is left out.
func BenchmarkLive5000(b *testing.B) { benchmarkLive(b, 5000, false) }

func benchmarkLive(b *testing.B, nodes int, againstKubectl bool) {
	binary, c := lab.Binary(b), start(b)
	// Neither has a part in a read, and each would hold a copy of every pod.
	c.stop(b, "controller-manager", "scheduler")
	var writers sync.WaitGroup
	slots := make(chan struct{}, 32)
	fleet(b, nodes, func(path string, object any) {
		slots <- struct{}{}
		writers.Go(func() {
			if err := c.send(http.MethodPost, path, object); err != nil {
				b.Error(err)
			}
			<-slots
		})
	})
	writers.Wait()
	for b.Loop() {
		ours := measure(b, 1, binary, "explain", "pod", "app", "--kubeconfig", c.Kubeconfig)
		b.ReportMetric(ours.seconds, "s")
		b.ReportMetric(c.floor(b).Seconds(), "server-s")
		b.ReportMetric(ours.cpuSeconds, "cpu-s")
		b.ReportMetric(ours.peakMiB, "peak-MiB")
		if againstKubectl {
			theirs := measure(b, 0, filepath.Join(lab.Tools(), "k8s/bin/kubectl"), "--kubeconfig", c.Kubeconfig, "--cache-dir", b.TempDir(), "get", "nodes,pods", "-A", "-o", "yaml")
			b.ReportMetric(theirs.seconds, "kubectl-s")
			b.ReportMetric(theirs.peakMiB, "kubectl-peak-MiB")
			b.ReportMetric(ours.seconds/theirs.seconds, "of-kubectl")
		}
	}
}
