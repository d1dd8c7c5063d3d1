package conditions_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"nodevet/agent/conditions"
)

var rewrite = flag.Bool("rewrite-conditions", false, "rewrite the files that follow the table of conditions")

var (
	generatedBlock = regexp.MustCompile(`(?s)(BEGIN generated from the table of conditions[^\n]*\n).*?([^\n]*END generated)`)
	// criticalList is how rules and inhibitions say "any fault that stops pods".
	criticalList = regexp.MustCompile(`Host\(Memory\|Disk\|PID\|Runtime[\w|]*\)Problem`)
	// builtInList is how a rule leaves out every condition but the user's own.
	builtInList = regexp.MustCompile(`type!~"SystemTainted\|HostUnfit[^"]*"`)
)

const inhibitRule = `  - source_matchers: ['alertname=~"Nodevet(PartOfWidespread|Recurring)Problem"', 'type="%[1]s"']
    target_matchers: ['alertname="Nodevet%[1]s"']
    equal: [cluster, node]
`

const alertRule = `      - alert: Nodevet%[1]s
        expr: max by (cluster, pool, node) (nodevet_condition{type="%[1]s",status="true"}) == 1
        for: %[2]s
        keep_firing_for: 2m
        labels: {severity: %[3]s}
        annotations:
          summary: >-
            Node {{ $labels.node }} %[4]s
            {{- range printf ` + "`" + `topk(1, nodevet_condition_reason{cluster=%%q,node=%%q,type="%[1]s"})` + "`" + ` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevet%[5]s
`

func TestTheChartTheAlertsAndTheManualFollowTheTable(t *testing.T) {
	var names, rules, inhibitions, critical []string
	builtIn := []string{"SystemTainted", "HostUnfit"}
	manual := []string{"| Condition | True when |\n|---|---|\n"}
	for _, kind := range conditions.Types() {
		names = append(names, string(kind)+"\n")
	}
	for _, entry := range conditions.Table() {
		name, severity := string(entry.Type), "warning"
		if entry.Alert.Critical {
			severity, critical = "critical", append(critical, strings.TrimSuffix(strings.TrimPrefix(name, "Host"), "Problem"))
			inhibitions = append(inhibitions, fmt.Sprintf(inhibitRule, name))
		}
		builtIn = append(builtIn, name)
		rules = append(rules, fmt.Sprintf(alertRule, name, entry.Alert.For, severity, entry.Alert.Summary, strings.ToLower(name)))
		manual = append(manual, fmt.Sprintf("| `%s` | %s |\n", name, entry.TrueWhen))
	}
	manual = append(manual, "| `SystemTainted` | The Node has a [taint that reports a fault](taints.md). The message gives each with its cause |\n")
	withCritical := func(text string) string {
		return criticalList.ReplaceAllLiteralString(text, "Host("+strings.Join(critical, "|")+")Problem")
	}

	follow(t, "deploy/chart/files/conditions.txt", func(string) string { return strings.Join(names, "") })
	follow(t, "deploy/chart/files/rules.yaml", func(text string) string {
		return builtInList.ReplaceAllLiteralString(withCritical(withBlock(t, text, strings.Join(rules, "\n"))), `type!~"`+strings.Join(builtIn, "|")+`"`)
	})
	follow(t, "deploy/prometheus/inhibit.yaml", func(text string) string { return withCritical(withBlock(t, text, strings.Join(inhibitions, ""))) })
	follow(t, "docs/conditions.md", func(text string) string { return withBlock(t, text, strings.Join(manual, "")) })
}

func withBlock(t *testing.T, text, block string) string {
	t.Helper()
	at := generatedBlock.FindStringSubmatchIndex(text)
	if at == nil {
		t.Fatal("the markers of the generated block are missing")
	}
	return text[:at[3]] + block + text[at[4]:]
}

func follow(t *testing.T, path string, generate func(current string) string) {
	t.Helper()
	current, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	switch wanted := generate(string(current)); {
	case wanted == string(current):
	case !*rewrite:
		t.Errorf("%s is out of date: run `make generate`", path)
	default:
		if err := os.WriteFile("../../"+path, []byte(wanted), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
