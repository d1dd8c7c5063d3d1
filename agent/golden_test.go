package agent

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

var rewriteGolden = flag.Bool("rewrite-golden", false, "rewrite testdata/outputs.golden")

// TestEveryOutputThroughThreeFaults pins all that a user sees: the Node, Events, metrics and the log.
func TestEveryOutputThroughThreeFaults(t *testing.T) {
	var got strings.Builder
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.start(t)
		for _, step := range []struct {
			name   string
			change func()
		}{
			{"all is well", func() {}},
			{"the disk fills", func() { n.set(health.NodeFSAvailable, diskFull(health.ConsumerPath, "/var/lib/filler")) }},
			{"the kubelet notices", func() { n.diskPressure(true) }},
			{"the disk is freed", func() { n.set(health.NodeFSAvailable, health.Passed("fine")) }},
			{"the taint lifts", func() { n.diskPressure(false) }},
			{"swap stops the kubelet", func() {
				n.set(swapCheck, health.Failed("SwapOn", "swap is on").WithRemedy("turn it off"))
				time.Sleep(time.Second)
				n.set(health.KubeletHealth, kubeletDown)
			}},
			{"both recover", func() {
				n.set(swapCheck, health.Passed("off"))
				time.Sleep(2 * time.Second)
				n.set(health.KubeletHealth, health.Passed("up"))
			}},
			{"the runtime cannot be seen", func() { n.set(health.RuntimeHealth, health.Undecided(health.ReasonAccessDenied, "no access")) }},
		} {
			step.change()
			n.Pass(30 * time.Second)
			fmt.Fprintf(&got, "## %s\n", step.name)
			n.describe(&got)
		}
	})
	const path = "testdata/outputs.golden"
	if *rewriteGolden {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got.String() {
		t.Errorf("the outputs differ from %s (%v); see how with -rewrite-golden and git diff", path, err)
	}
}

// describe leaves out what is healthy, and takes the Events and the log so far.
func (n *fakeNode) describe(out *strings.Builder) {
	for _, c := range n.Node.Status.Conditions {
		if c.Type != corev1.NodeDiskPressure && c.Reason != "NotChecked" {
			fmt.Fprintf(out, "condition %s=%s since %s %s: %s\n", c.Type, c.Status, c.LastTransitionTime.UTC().Format(time.TimeOnly), c.Reason, c.Message)
		}
	}
	fmt.Fprintln(out, "annotation", n.Node.Annotations[findings.Annotation])
	for _, e := range n.Events {
		fmt.Fprintf(out, "event %s %s x%d: %s\n", e.Type, e.Reason, e.Count, e.Message)
	}
	page := httptest.NewRecorder()
	n.agent.routes().Metrics.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", http.NoBody))
	for line := range strings.Lines(page.Body.String()) {
		routine := strings.HasSuffix(line, " 0\n") || strings.Contains(line, `status="false"`) || strings.Contains(line, `status="pass"`)
		if strings.HasPrefix(line, "nodevet_") && !strings.HasPrefix(line, "nodevet_build_info") && !routine {
			out.WriteString("metric " + line)
		}
	}
	for line := range strings.Lines(n.log.String()) {
		_, rest, _ := strings.Cut(line, " ")
		out.WriteString("log " + rest)
	}
	n.Events = nil
	n.log.Reset()
}
