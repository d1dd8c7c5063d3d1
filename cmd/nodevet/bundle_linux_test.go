package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/probes/health"
)

// bundleWith collects from an empty host, whose config has a check that would create the file at the returned path.
func bundleWith(t *testing.T, agent http.HandlerFunc) (b *bundle.Bundle, trace string) {
	t.Helper()
	server, dir := httptest.NewServer(agent), t.TempDir()
	defer server.Close()
	trace, config := filepath.Join(dir, "ran"), filepath.Join(dir, "config.yaml")
	text := "apiVersion: nodevet/v1\nonly: [nodefs.available, mine]\nchecks: [{id: mine, remedy: none, program: {command: [/bin/touch, " + trace + "]}}]\n"
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, complaints bytes.Buffer
	args := []string{"bundle", "-", "--config", config, "--host-root", t.TempDir(), "--node-name", "w1", "--listen", server.Listener.Addr().String()}
	if exit := run(t.Context(), args, nil, &out, &complaints); exit != cli.ExitOK {
		t.Fatalf("exit status %d: %s", exit, &complaints)
	}
	b, err := bundle.Read(&out)
	if err != nil {
		t.Fatal(err)
	}
	return b, trace
}

func TestABundleWithoutAnAgentRunsNoProgram(t *testing.T) {
	b, trace := bundleWith(t, http.NotFound)
	if _, err := os.Stat(trace); err == nil || !strings.Contains(b.Files["results.json"], "nodefs.available") || b.Missing["history"] == "" {
		t.Errorf("the user's program ran (%t), or the results are wrong: %+v", err == nil, b)
	}
}

func TestABundleHasTheAgentsHistoryWithoutItsSecrets(t *testing.T) {
	b, _ := bundleWith(t, func(w http.ResponseWriter, _ *http.Request) {
		found := health.Report{Host: "w1", Incidents: []health.Incident{{Check: health.RuntimeHealth, Count: 3, Message: "refused --token=LEAK"}}}
		_ = json.NewEncoder(w).Encode(found.WithChecks([]health.Result{{ID: "mine", Status: health.Fail}}))
	})
	if !strings.HasPrefix(b.Summary, "w1 is failing.") || !strings.Contains(b.Summary, "runtime.health failed 3 times") {
		t.Errorf("the summary is:\n%s", b.Summary)
	}
	if results := b.Files["results.json"]; strings.Contains(b.Summary+results, "LEAK") || !json.Valid([]byte(results)) {
		t.Errorf("the results have a secret, or are no longer JSON:\n%s", results)
	}
}

func TestABundleReplacesNoEvidenceUnlessForced(t *testing.T) {
	const earlier = "the first bundle"
	for _, c := range []struct {
		content, flag string
		want          cli.ExitStatus
	}{{earlier, "--force=false", cli.ExitUsage}, {earlier, "--force", cli.ExitOK}, {"", "--force=false", cli.ExitOK}} {
		var out bytes.Buffer
		file := saveFile(t, filepath.Join(t.TempDir(), "b.tar.gz"), c.content)
		if err := os.Chmod(file, 0o644); err != nil {
			t.Fatal(err)
		}
		agent := httptest.NewServer(http.NotFoundHandler())
		exit := run(t.Context(), []string{"bundle", file, c.flag, "--host-root", t.TempDir(), "--only", "swap", "--listen", agent.Listener.Addr().String()}, nil, &out, &out)
		agent.Close()
		if info, err := os.Stat(file); err != nil || (info.Mode().Perm() == 0o600) != (c.want == cli.ExitOK) {
			t.Errorf("%+v: only a file that is written must become private: %v, %v", c, info, err)
		}
		now, _ := os.ReadFile(file)
		if refused := c.want == cli.ExitUsage; exit != c.want || (string(now) == c.content) != refused || strings.Contains(out.String(), "--force") != refused {
			t.Errorf("%+v: exit status %d: %s", c, exit, &out)
		}
	}
}
