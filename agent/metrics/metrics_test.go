package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"nodevet/agent/findings"
	"nodevet/agent/publish"
	"nodevet/agent/taints"
	"nodevet/probes/health"
)

func TestASnapshotBecomesCleanMetrics(t *testing.T) {
	snapshot := Scrape{
		Profile: "k3s", Results: []health.Result{
			{ID: health.NodeFSAvailable, Status: health.Fail, Reason: "Low", Facts: health.Facts{Signal: &health.Signal{Available: 1, Capacity: 40, Threshold: 4}}},
			{ID: health.DockerEdition, Status: health.Pass, Facts: health.Facts{Edition: "moby", Version: `20"x`}},
			{ID: health.KubeletCertificate, Status: health.Pass, Facts: health.Facts{NotAfter: time.Unix(99, 0)}},
			{ID: health.DockerEngine, Status: health.Skip},
		},
		Occurrences: map[health.Reason]int{"OOMKill": 2},
		Incidents:   []health.Incident{{Check: health.NodeFSAvailable, Reason: "Low", Count: 4}},
		Took:        []time.Duration{time.Second / 2, 0, 0, 0},
		Conditions:  []findings.Verdict{{Type: "HostDiskProblem", Status: "True", Reason: "Low", Check: health.NodeFSAvailable}},
		Taints:      []taints.Explanation{{Key: "k", Effect: "NoSchedule", Class: taints.Fault, Reason: "Low"}},
		Publishing:  &publish.Stats{Failing: true, Failures: map[publish.Failure]int64{"denied": 3}},
	}
	response := httptest.NewRecorder()
	Handler("1.2.3", func() Scrape { return snapshot }).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", http.NoBody))
	page := response.Body.String()
	for _, want := range []string{
		`check_status{check="nodefs.available",status="fail"} 1`,
		`check_status{check="nodefs.available",status="pass"} 0`,
		`check_status{check="docker.engine",status="skip"} 1`,
		`signal_threshold{signal="nodefs.available"} 4`,
		`probe_duration_seconds{check="nodefs.available"} 0.5`,
		`docker_edition_info{edition="moby",version="20\"x"} 1`,
		`kubelet_certificate_expiry_timestamp_seconds 99`,
		`condition{status="true",type="HostDiskProblem"} 1`,
		`condition_reason{check="nodefs.available",reason="Low",type="HostDiskProblem"} 1`,
		`taint{class="fault",effect="NoSchedule",key="k",reason="Low"} 1`,
		`publish_errors_total{reason="denied"} 3`,
		`publish_failing 1`,
		`occurrences_total{reason="OOMKill"} 2`,
		`incident_failures{check="nodefs.available",reason="Low"} 4`,
	} {
		if !strings.Contains(page, "\nnodevet_"+want+"\n") {
			t.Errorf("missing %s", want)
		}
	}
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../../docs/conditions.md")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile("families.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := regexp.MustCompile(`(family|NewDesc)\("(\w*[a-z])"`).FindAllSubmatch(source, -1)
	if want := reflect.TypeFor[families]().NumField(); len(declared) != want {
		t.Fatalf("found %d declarations of %d", len(declared), want)
	}
	for _, match := range declared {
		if name := "`" + map[string]string{"family": "nodevet_"}[string(match[1])] + string(match[2]) + "`"; !strings.Contains(string(manual), name) {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestEachScrapeShowsTheStatusOfItsOwnMoment(t *testing.T) {
	var status health.Status
	handler := Handler("", func() Scrape {
		return Scrape{Results: []health.Result{{ID: "a.b", Status: status}}, Took: []time.Duration{0}}
	})
	for _, status = range []health.Status{health.Pass, health.Pass, health.Fail, health.Skip, health.Pass} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", http.NoBody))
		set := regexp.MustCompile(`check_status\{check="a.b",status="(\w+)"\} 1`).FindAllStringSubmatch(response.Body.String(), -1)
		if len(set) != 1 || set[0][1] != string(status) {
			t.Errorf("want only %s, got %q", status, set)
		}
	}
}
