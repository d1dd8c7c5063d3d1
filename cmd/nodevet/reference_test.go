package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"nodevet/agent/report"
	"nodevet/cmd/internal/cli"
)

var rewriteReference = flag.Bool("rewrite-reference", false, "write docs/checks.md from the code")

const (
	referencePath    = "../../docs/checks.md"
	referenceCommand = "go test ./cmd/nodevet -run Reference -rewrite-reference"
	referenceHead    = "# Checks\n\n<!-- Generated: " + referenceCommand + " -->\n\n" +
		"`nodevet check --list` prints this list, also as JSON or YAML. `--only` and `--skip` take an id or its first part.\n\n" +
		"| Status | Meaning |\n|---|---|\n" +
		"| `pass` | Nothing to do. The message shows what was found |\n" +
		"| `warn` | It works now, or may, but needs attention |\n" +
		"| `fail` | It stops a join, the kubelet or pods |\n" +
		"| `unknown` | nodevet could not look, and says which access is missing |\n" +
		"| `skip` | It does not apply here |\n"
)

func listChecks(t *testing.T, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	args = append([]string{"check", "--list", "--host-root", t.TempDir()}, args...)
	if status := run(t.Context(), args, nil, &out, &errs); status != cli.ExitOK {
		t.Fatalf("%v: %s", status, errs.String())
	}
	return out.String()
}

func referencePage(t *testing.T) string {
	t.Helper()
	var catalogue report.Catalogue
	if err := json.Unmarshal([]byte(listChecks(t, "-o", "json")), &catalogue); err != nil {
		t.Fatal(err)
	}
	var headings []string
	rows, seen := map[string]string{}, map[string]bool{}
	for _, entry := range catalogue.Checks {
		if entry.Reads == "" || entry.Why == "" || seen[string(entry.ID)] {
			t.Errorf("%s is listed twice, or does not say what it reads and why", entry.ID)
		}
		seen[string(entry.ID)] = true
		heading := "Checks behind " + string(entry.Condition)
		if entry.Condition == "" {
			heading = "Checks of preflight alone"
		}
		if rows[heading] == "" {
			headings = append(headings, heading)
		}
		rows[heading] += fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n",
			entry.ID, strings.Join(entry.Commands, ", "), cmp.Or(entry.OS, "both"), entry.Reads, entry.Why)
	}
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, heading := range headings {
		fmt.Fprintf(&page, "\n## %s\n\n| Check | Runs in | OS | Reads | Why it matters |\n|---|---|---|---|---|\n%s", heading, rows[heading])
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	page := referencePage(t)
	if *rewriteReference {
		if err := os.WriteFile(referencePath, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(referencePath); err != nil || strings.ReplaceAll(string(saved), "\r\n", "\n") != page {
		t.Errorf("docs/checks.md is out of date (%v); run: %s", err, referenceCommand)
	}
}

func TestListDescribesTheSelectedChecks(t *testing.T) {
	got := listChecks(t, "--only", "swap")
	for _, phrase := range []string{"swap.active  (preflight, check, agent; linux only)", "reads: /proc/swaps", "2 checks"} {
		if !strings.Contains(got, phrase) {
			t.Errorf("missing %q in:\n%s", phrase, got)
		}
	}
}
