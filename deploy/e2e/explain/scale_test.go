//go:build e2e && linux

package explain_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
)

const podsPerNode = 30

// fleet yields a cluster's objects, shaped like real ones: nodes list their images, and pods have
// environments, probes and statuses. The last is a pod that fits nowhere.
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
			visit(podsPath, &pod)
		}
	}
	app := newPod("app", corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "none", Resources: corev1.ResourceRequirements{Requests: amounts("cpu", "1")}}}})
	visit(podsPath, app)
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
		b.ReportMetric(few.seconds, "s/500")
		b.ReportMetric(many.seconds, "s/5000")
		b.ReportMetric(few.peakMiB, "peak-MiB/500")
		b.ReportMetric(many.peakMiB, "peak-MiB/5000")
		b.ReportMetric(many.seconds/few.seconds, "growth")
	}
}

func BenchmarkLive500(b *testing.B) { benchmarkLive(b, 500, true) }

// At this size kubectl needs more memory than a test machine has to spare, so it is left out.
func BenchmarkLive5000(b *testing.B) { benchmarkLive(b, 5000, false) }

func benchmarkLive(b *testing.B, nodes int, againstKubectl bool) {
	binary, c := lab.Binary(b), start(b)
	// Neither has a part in a read, and each would hold a copy of every pod.
	for _, daemon := range []string{"controller-manager", "scheduler"} {
		var pid int
		recorded, err := os.ReadFile(filepath.Join(c.Dir, daemon+".pid"))
		lab.Must(b, err)
		_, err = fmt.Sscan(string(recorded), &pid)
		lab.Must(b, err)
		lab.Must(b, syscall.Kill(pid, syscall.SIGKILL))
	}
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
