//go:build e2e && linux

package peers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/description"
)

// BenchmarkDiffAmong5000 gives a real API server 5,000 copies of a real Node, of which every hundredth has drifted.
func BenchmarkDiffAmong5000(b *testing.B) {
	r := rig.Start(b)
	node := r.AddNode(b, "w1")
	agent := r.StartAgent(b, node, rig.Settings{Config: hasty})
	var stored *findings.Findings
	lab.Eventually(b, lab.Timeout, func() error {
		if stored, _ = findings.FromNode(node.Object(b)); stored == nil || stored.Description == "" {
			return fmt.Errorf("%s is not described", node.Name)
		}
		return nil
	})
	agent.Kill(b)
	for _, daemon := range []string{"controller-manager", "scheduler"} { // They would be busy with 5,000 dead nodes.
		lab.Run(b, exec.Command("sh", "-c", `read -r pid _ <"$0"; kill "$pid"`, filepath.Join(r.Dir, daemon+".pid"))).OK(b)
	}
	usual, err := stored.Description.Unpack()
	lab.Must(b, err)
	drifted := description.New(append(slices.Clone(usual), description.Setting{Key: description.Key{Section: description.Kubelet, Name: "maxPods"}, Value: "37"})...)
	annotate := func(d description.Description) map[string]string {
		stored.Description, stored.Time = d.Pack(), time.Now().Add(time.Hour)
		text, err := stored.Encode()
		lab.Must(b, err)
		return map[string]string{findings.Annotation: text}
	}
	register(b, r.Kubeconfig, node.Object(b), annotate(usual), annotate(drifted))
	r.Kubectl(b, "delete", "node", "w1")

	timed := func(cmd *exec.Cmd, exit int) float64 {
		began := time.Now()
		if got := lab.Run(b, cmd); got.Exit != exit {
			b.Fatal(got)
		}
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		fleet := exec.Command(lab.Binary(b), "diff", "--kubeconfig", r.Kubeconfig)
		b.ReportMetric(timed(exec.Command(lab.Binary(b), "diff", "node-4200", "--kubeconfig", r.Kubeconfig), 1), "s/node")
		b.ReportMetric(timed(fleet, 1), "s/fleet")
		b.ReportMetric((fleet.ProcessState.UserTime() + fleet.ProcessState.SystemTime()).Seconds(), "cpu-s/fleet")
		b.ReportMetric(timed(r.Command("kubectl", "get", "nodes"), 0), "s/kubectl-get-nodes")
	}
}

func register(b *testing.B, kubeconfig string, model *corev1.Node, usual, drifted map[string]string) {
	const nodes, writers = 5000, 16
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	lab.Must(b, err)
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer, config.QPS = "/api", &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion(), -1
	client, err := rest.RESTClientFor(config)
	lab.Must(b, err)
	var group sync.WaitGroup
	for first := range writers {
		group.Go(func() {
			for i := first; i < nodes; i += writers {
				node := &corev1.Node{Status: model.Status}
				if node.Name, node.Labels, node.Annotations = fmt.Sprint("node-", i), model.Labels, usual; i%100 == 0 {
					node.Annotations = drifted
				}
				if err := client.Post().Resource("nodes").Body(node).Do(b.Context()).Error(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
}
