package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/render"
)

func explain(t *testing.T, stdin string, args ...string) (string, cli.ExitStatus) {
	t.Helper()
	var out strings.Builder
	status := run(t.Context(), append([]string{"explain"}, args...), strings.NewReader(stdin), &out, &out)
	return out.String(), status
}

func blockedBy(report render.Report) map[string][]string {
	blocked := map[string][]string{}
	for _, node := range report.Nodes {
		for _, blocker := range node.Blockers {
			name := string(blocker.Kind)
			if blocker.Kind == filter.KindTaint {
				name = blocker.Key
			}
			blocked[node.Name] = append(blocked[node.Name], name)
		}
		slices.Sort(blocked[node.Name])
	}
	return blocked
}

func TestIncidentsGetTheSchedulersVerdictAndSoundAdvice(t *testing.T) {
	for _, dump := range incidents(t) {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			var want struct {
				Fits, Names, Advises, NeverAdvises []string
				BlockedBy                          map[string][]string
			}
			var got render.Report
			wanted, _ := os.ReadFile(strings.TrimSuffix(dump, ".yaml") + ".want.json")
			out, status := explain(t, "", "pod", "app", "-f", dump, "-o", "json")
			if json.Unmarshal(wanted, &want) != nil || json.Unmarshal([]byte(out), &got) != nil {
				t.Fatalf("want %s\ngot %s", wanted, out)
			}
			if !slices.Equal(got.Fits, want.Fits) || want.BlockedBy != nil && !reflect.DeepEqual(blockedBy(got), want.BlockedBy) || (status == cli.ExitFailed) != (len(want.Fits) == 0) {
				t.Errorf("status %d, fits %v, blocked by %v", status, got.Fits, blockedBy(got))
			}
			for _, name := range want.Names {
				if !strings.Contains(got.Summary, name) {
					t.Errorf("does not name %q: %s", name, got.Summary)
				}
			}
			for _, phrase := range slices.Concat(want.Advises, want.NeverAdvises) {
				if strings.Contains(got.Remedy, phrase) != slices.Contains(want.Advises, phrase) {
					t.Errorf("wrong about %q:\n%s", phrase, got.Remedy)
				}
			}
		})
	}
}

func gpuNode(name, taintValue string) string {
	return fmt.Sprintf(`{"kind":"Node","apiVersion":"v1","metadata":{"name":%q},"spec":{"taints":[{"key":"nvidia.com/gpu","value":%s,"effect":"NoSchedule"}]},`+
		`"status":{"allocatable":{"cpu":"1","pods":"9"}}}`, name, taintValue)
}

func waitingPod(namespace string) string {
	return `{"kind":"Pod","apiVersion":"v1","metadata":{"name":"app","namespace":"` + namespace + `"},"spec":{"containers":[{"name":"c"}]},"status":{"phase":"Pending"}}`
}

func TestFiveHundredNodesReadAsAFewLines(t *testing.T) {
	var dump strings.Builder
	for i := range 500 {
		dump.WriteString(gpuNode(fmt.Sprint("gpu-", i), fmt.Sprintf(`"model-%d"`, i)))
	}
	for _, subject := range []string{"node", "pod"} {
		out, _ := explain(t, dump.String()+waitingPod("default"), subject, "-f", "-")
		if !strings.Contains(out, "and 497 more") || strings.Count(out, "\n") > 20 {
			t.Errorf("explain %s printed:\n%s", subject, out)
		}
	}
}

func TestOutsideTextCannotDriveTheTerminal(t *testing.T) {
	dump := strings.Replace(gpuNode("n", `"\u001b[2J'; rm"`), `"n"`, `"n\u001b[31m"`, 1) + waitingPod("default")
	for _, subject := range []string{"node", "pod"} {
		if out, _ := explain(t, dump, subject, "-f", "-"); strings.Contains(out, "\x1b") || !strings.Contains(out, `\x1b[2J`) {
			t.Errorf("explain %s printed %q", subject, out)
		}
	}
}

func TestExplainSaysWhatIsWrongWithTheQuestion(t *testing.T) {
	dump := gpuNode("gpu-1", `""`) + waitingPod("a") + waitingPod("b")
	for want, c := range map[string]struct {
		stdin string
		args  []string
	}{
		`did you mean "gpu-1"`:                      {dump, []string{"node", "gpu1"}},
		`did you mean "app"`:                        {dump, []string{"pod", "apq"}},
		"name one of pod/app -n a and pod/app -n b": {dump, []string{"pod", "app"}},
		"in namespace c":                            {dump, []string{"pod", "app", "-n", "c"}},
		"the namespace with -n":                     {dump, []string{"pod", "a/app"}},
		"holds no Node":                             {waitingPod("a"), []string{"pod", "app"}},
	} {
		if out, status := explain(t, c.stdin, append(c.args, "-f", "-")...); status != cli.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("%v: status %d, %s", c.args, status, out)
		}
	}
}

func TestATaintThatComesBackIsNotAsOldAsItsNode(t *testing.T) {
	const node = `{"kind":"Node","apiVersion":"v1","metadata":{"name":"n1","creationTimestamp":"2026-06-01T00:00:00Z"},` +
		`"spec":{"taints":[{"key":"node.cilium.io/agent-not-ready","effect":"NoSchedule"}]},` +
		`"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"2026-12-25T10:00:00Z"}]}}`
	if out, _ := explain(t, node, "node", "-f", "-"); !strings.Contains(out, "agent-not-ready") || strings.Contains(out, "days") {
		t.Error(out)
	}
}

func TestTheConfigDescribesAUsersOwnTaints(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.yaml")
	text := "apiVersion: nodevet/v1\ntaints:\n- {key: nvidia.com/*, class: fault, meaning: the GPU fell off the bus, remedy: 'reseat it in {node}', overdueAfter: 1h}\n"
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := explain(t, gpuNode("g1", `""`)+waitingPod("default"), "pod", "-f", "-", "--config", config)
	if !strings.Contains(out, "Reseat it in g1") || strings.Contains(out, "tolerations:") {
		t.Error(out)
	}
}

func TestExplainFollowsPagesAndNamesWhatItMayNotRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, allowed := map[string]string{
			"/api/v1/nodes":                 `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":"+2"},"items":[` + gpuNode("g1", `""`) + `]}`,
			"/api/v1/nodes+2":               `{"kind":"NodeList","apiVersion":"v1","items":[` + gpuNode("g2", `""`) + `]}`,
			"/api/v1/namespaces":            `{"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"vault"}}]}`,
			"/api/v1/namespaces/a/pods":     `{"kind":"PodList","apiVersion":"v1","items":[]}`,
			"/api/v1/namespaces/a/pods/app": waitingPod("a"),
		}[r.URL.Path+r.FormValue("continue")]
		w.Header().Set("Content-Type", "application/json")
		if !allowed {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	out, status := explain(t, "", "pod", "app", "-n", "a", "--api-server", server.URL)
	if status != cli.ExitFailed || !strings.Contains(out, "g1 and g2") || !strings.Contains(out, "Not allowed to read: pods in vault.") {
		t.Errorf("status %d:\n%s", status, out)
	}
}
