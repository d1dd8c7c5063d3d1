package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
)

const (
	cleanNode  = `{"metadata":{"annotations":{"owner":"sre"},"name":%q},"status":{"conditions":[{"type":"Ready"}]}}`
	markedNode = `{"metadata":{"annotations":{"nodevet.io/findings":"{}","owner":"sre"},"name":%q},` +
		`"status":{"conditions":[{"type":"HostDiskProblem"},{"type":"Ready"},{"type":"SystemTainted"}]}}`
	cleaningPatch = `{"metadata":{"annotations":{"nodevet.io/findings":null}},` +
		`"status":{"conditions":[{"type":"HostDiskProblem","$patch":"delete"},{"type":"SystemTainted","$patch":"delete"}]}}`
)

// cleanupCluster holds Nodes as JSON, and takes only cleaningPatch. The end-to-end suites send that to real API servers.
type cleanupCluster map[string]string

func newCleanupCluster() cleanupCluster {
	return cleanupCluster{"a": fmt.Sprintf(markedNode, "a"), "b": fmt.Sprintf(cleanNode, "b"), "c": fmt.Sprintf(markedNode, "c")}
}

func (c cleanupCluster) run(t *testing.T, refused string, args ...string) (string, cli.ExitStatus) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/nodes", func(w http.ResponseWriter, r *http.Request) {
		page := `{"metadata":{"continue":"c"},"items":[` + c["a"] + "," + c["b"] + "]}"
		if r.FormValue("continue") != "" {
			page = `{"items":[` + c["c"] + "]}"
		}
		_, _ = io.WriteString(w, page)
	})
	mux.HandleFunc("GET /api/v1/nodes/c", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c["c"]) })
	mux.HandleFunc("PATCH /api/v1/nodes/{name}/status", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		patch, _ := io.ReadAll(r.Body)
		if string(patch) != cleaningPatch || name == refused {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		c[name] = fmt.Sprintf(cleanNode, name)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(kubeconfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	status := run(t.Context(), append([]string{"cleanup", "--kubeconfig", kubeconfig, "--api-server", server.URL}, args...), nil, &out, &out)
	return out.String(), status
}

func TestCleanupRemovesOnlyWhatTheAgentWrote(t *testing.T) {
	const both = " 2 conditions and the annotation nodevet.io/findings\n"
	for name, c := range map[string]struct {
		args, refused, clean, output string
		status                       cli.ExitStatus
	}{
		"every page of Nodes": {args: "--all", clean: "abc", output: "a: removed" + both + "c: removed" + both},
		"one Node, once":      {args: "c c", clean: "bc", output: "c: removed" + both},
		"a dry run":           {args: "--all --dry-run", clean: "b", output: "a: would remove" + both + "c: would remove" + both},
		"past a refusal":      {args: "--all", refused: "a", clean: "bc", output: "c: removed" + both + "nodevet: cleaning a:", status: cli.ExitUsage},
		"a misspelt Node":     {args: "c typo", clean: "b", output: "nodevet: reading Nodes:", status: cli.ExitUsage},
		"no Nodes named":      {clean: "b", output: "nodevet: name the Nodes", status: cli.ExitUsage},
		"a Node and --all":    {args: "c --all", clean: "b", output: "nodevet: name the Nodes", status: cli.ExitUsage},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := newCleanupCluster()
			if output, status := nodes.run(t, c.refused, strings.Fields(c.args)...); status != c.status || !strings.HasPrefix(output, c.output) {
				t.Errorf("got %v and %q, want %v and %q", status, output, c.status, c.output)
			}
			for node, got := range nodes {
				want := markedNode
				if strings.Contains(c.clean, node) {
					want = cleanNode
				}
				if got != fmt.Sprintf(want, node) {
					t.Errorf("Node %s is %s", node, got)
				}
			}
		})
	}
}

func TestCleanupOfACleanClusterListsNoNodes(t *testing.T) {
	nodes := newCleanupCluster()
	if output, status := nodes.run(t, "", "--all"); status != cli.ExitOK {
		t.Fatal(output)
	}
	output, _ := nodes.run(t, "", "--all", "-o", "json")
	var removal struct{ Nodes json.RawMessage }
	if err := json.Unmarshal([]byte(output), &removal); err != nil || string(removal.Nodes) != "[]" {
		t.Errorf("got %s (%v)", output, err)
	}
}
