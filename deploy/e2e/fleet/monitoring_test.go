//go:build e2e && linux

package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
)

// These addresses are on the lab's own network.
const (
	prometheusAddress   = "127.0.0.1:9090"
	scraperAddress      = "127.0.0.1:9091"
	alertmanagerAddress = "127.0.0.1:9093"
)

type alert struct {
	Status      string
	Labels      map[string]string
	Annotations map[string]string
}

// pager is the webhook behind a real Alertmanager.
type pager struct {
	mu     sync.Mutex
	alerts []alert
}

func (p *pager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var notification struct{ Alerts []alert }
	if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alerts = append(p.alerts, notification.Alerts...)
}

// about returns the notifications for a node, each as "STATUS ALERT: SUMMARY".
func (p *pager) about(node string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines []string
	for _, a := range p.alerts {
		if a.Labels["node"] == node {
			lines = append(lines, fmt.Sprintf("%s %s: %s", a.Status, a.Labels["alertname"], a.Annotations["summary"]))
		}
	}
	return lines
}

func (p *pager) await(t *testing.T, node, prefix string) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		if got := p.about(node); !slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, prefix) }) {
			return fmt.Errorf("the notifications about %s are %q, want %q", node, got, prefix)
		}
		return nil
	})
}

// startAlertmanager groups nothing, so only the shipped inhibition rules can merge two alerts into one page.
func startAlertmanager(t *testing.T, cluster *lab.Lab) *pager {
	t.Helper()
	received := &pager{}
	config := lab.ReadFile(t, "deploy/prometheus/inhibit.yaml") + `
route: {receiver: pager, group_by: ["..."], group_wait: 3s, group_interval: 3s}
receivers: [{name: pager, webhook_configs: [{url: "` + cluster.Serve(t, received) + `"}]}]
`
	cluster.Daemon(t, "alertmanager", "prometheus-alertmanager", "--config.file", write(t, cluster, "alertmanager.yaml", config),
		"--storage.path", filepath.Join(cluster.Dir, "alertmanager"), "--web.listen-address", alertmanagerAddress, "--cluster.listen-address=")
	awaitReady(t, cluster, alertmanagerAddress)
	return received
}

// startPrometheus runs the shipped rules, with each minute of a `for` clause cut to 3 seconds.
func startPrometheus(t *testing.T, cluster *lab.Lab) {
	t.Helper()
	rules := regexp.MustCompile(` for: (\d+)m`).ReplaceAllStringFunc(lab.ReadFile(t, "deploy/prometheus/rules.yaml"), func(clause string) string {
		wait, err := time.ParseDuration(strings.TrimPrefix(clause, " for: "))
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf(" for: %.0fs", wait.Seconds()/20)
	})
	config := `
global: {evaluation_interval: 2s}
rule_files: [` + write(t, cluster, "rules.yaml", rules) + `]
alerting: {alertmanagers: [{static_configs: [{targets: ["` + alertmanagerAddress + `"]}]}]}
`
	cluster.Daemon(t, "prometheus", "prometheus", "--config.file", write(t, cluster, "prometheus.yaml", config),
		"--storage.tsdb.path", filepath.Join(cluster.Dir, "prometheus"), "--web.listen-address", prometheusAddress,
		"--web.enable-remote-write-receiver")
	awaitReady(t, cluster, prometheusAddress)
}

// startScraper runs the shipped scrape config in a second Prometheus, which writes to the first.
// Debian's build cannot discover Nodes, and conda-forge's is too old for the rules.
func startScraper(t *testing.T, cluster *lab.Lab) {
	t.Helper()
	fromOutside := "- role: node\n        kubeconfig_file: " + filepath.Join(cluster.Dir, "pki/api.kubeconfig")
	config := strings.Replace(lab.ReadFile(t, "deploy/prometheus/scrape.yaml"), "- role: node", fromOutside, 1) + `
global: {scrape_interval: 2s}
remote_write: [{url: "http://` + prometheusAddress + `/api/v1/write", queue_config: {batch_send_deadline: 500ms}}]
`
	cluster.Daemon(t, "scraper", filepath.Join(lab.Tools(), "prometheus/bin/prometheus"),
		"--config.file", write(t, cluster, "scraper.yaml", config),
		"--storage.tsdb.path", filepath.Join(cluster.Dir, "scraper"), "--web.listen-address", scraperAddress)
	awaitReady(t, cluster, scraperAddress)
}

func awaitReady(t *testing.T, cluster *lab.Lab, address string) {
	t.Helper()
	lab.Eventually(t, time.Minute, func() error {
		_, err := lab.Fetch(cluster.Client(), "http://"+address+"/-/ready")
		return err
	})
}

// awaitSeries waits until a query has had a result at some moment of the last 15 minutes.
func awaitSeries(t *testing.T, cluster *lab.Lab, query string) {
	t.Helper()
	overTime := url.Values{"query": {"count_over_time((" + query + ")[15m:2s])"}}
	lab.Eventually(t, lab.Timeout, func() error {
		body, err := lab.Fetch(cluster.Client(), "http://"+prometheusAddress+"/api/v1/query?"+overTime.Encode())
		if err != nil {
			t.Fatal(err)
		}
		if len(decode[struct{ Data struct{ Result []any } }](t, body).Data.Result) == 0 {
			return fmt.Errorf("no result for %s", query)
		}
		return nil
	})
}

func write(t *testing.T, cluster *lab.Lab, name, content string) string {
	t.Helper()
	path := filepath.Join(cluster.Dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
