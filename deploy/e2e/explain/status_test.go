//go:build e2e && linux

package explain_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// BenchmarkStatus5000 is the worst case: every node fails, and its annotation is nearly full.
func BenchmarkStatus5000(b *testing.B) {
	binary, c := lab.Binary(b), start(b)
	found := findings.Findings{Time: time.Now(), HeartbeatSeconds: 3600}
	for i := range 20 {
		found.Occurrences = append(found.Occurrences, health.Occurrence{Reason: "OOMKill", Count: i, Message: strings.Repeat("word ", 100)})
	}
	for _, id := range health.Signals()[:3] {
		found.Checks = append(found.Checks, findings.Finding{Result: health.Result{ID: id, Status: health.Fail, Message: strings.Repeat("word ", 100)}})
	}
	annotation, err := found.Encode()
	lab.Must(b, err)
	var writers sync.WaitGroup
	for first := range 20 {
		writers.Go(func() {
			for n := first; n < 5000; n += 20 {
				node := newNode(fmt.Sprint("node-", n), nil)
				node.Annotations = map[string]string{findings.Annotation: annotation}
				if err := c.send(http.MethodPost, nodesPath, node); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
	for b.Loop() {
		for _, format := range []string{"text", "json"} {
			cost := measure(b, 1, binary, "status", "-o", format, "--kubeconfig", c.Kubeconfig)
			b.ReportMetric(cost.cpuSeconds, "cpu-s/"+format)
			b.ReportMetric(cost.peakMiB, "peak-MiB/"+format)
		}
	}
}
