// Package deploy holds what is shipped beside the binary. These tests keep it in step with the code.
package deploy

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func load[T any](t *testing.T, path string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(read(t, path)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

type rule struct {
	Alert       string
	Labels      struct{ Severity string }
	Annotations struct{ Summary, Runbook string }
}

func rules(t *testing.T) []rule {
	t.Helper()
	var all []rule
	for _, group := range load[struct{ Groups []struct{ Rules []rule } }](t, "chart/files/rules.yaml").Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("there are no rules")
	}
	return all
}

func TestEveryAlertHasASeverityASummaryAndARunbook(t *testing.T) {
	runbooks := read(t, "../docs/runbooks.md")
	for _, r := range rules(t) {
		if r.Labels.Severity == "" || r.Annotations.Summary == "" {
			t.Errorf("%s lacks a severity or a summary", r.Alert)
		}
		if r.Annotations.Runbook != "docs/runbooks.md#"+strings.ToLower(r.Alert) || !strings.Contains(runbooks, "# "+r.Alert+"\n") {
			t.Errorf("%s does not lead to its section of the runbooks", r.Alert)
		}
	}
}

func TestEveryAlertHasAFiringAndAQuietCase(t *testing.T) {
	type expectation struct {
		Alertname string
		Alerts    []struct{} `json:"exp_alerts"`
	}
	type scenario struct {
		Expectations []expectation `json:"alert_rule_test"`
	}
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, s := range load[struct{ Tests []scenario }](t, "prometheus/rules_test.yaml").Tests {
		for _, e := range s.Expectations {
			firing[e.Alertname] = firing[e.Alertname] || len(e.Alerts) > 0
			quiet[e.Alertname] = quiet[e.Alertname] || len(e.Alerts) == 0
		}
	}
	for _, r := range rules(t) {
		if !firing[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s: firing case %t, quiet case %t", r.Alert, firing[r.Alert], quiet[r.Alert])
		}
	}
}

func TestEveryConditionIsAlertedOnAndAdmitted(t *testing.T) {
	alerts, manifest := read(t, "chart/files/rules.yaml"), read(t, "nodevet.yaml")
	for _, kind := range conditions.Types() {
		if kind != conditions.Unfit && !strings.Contains(alerts, "alert: Nodevet"+string(kind)+"\n") {
			t.Errorf("%s has no alert", kind)
		}
		if !strings.Contains(manifest, "'"+string(kind)+"'") {
			t.Errorf("the admission policy would refuse %s", kind)
		}
	}
	if !strings.Contains(manifest, "'"+findings.Annotation+"'") {
		t.Errorf("the admission policy would refuse %s", findings.Annotation)
	}
}

// Defaults change from one minor version to the next, so each needs a mark of its own.
func TestTheChartKnowsItsOwnDefaults(t *testing.T) {
	chart := version.MustParseGeneric(load[struct{ Version string }](t, "chart/Chart.yaml").Version).WithPatch(0)
	marks := load[struct{ DefaultsOf map[string]bool }](t, "chart/values.yaml").DefaultsOf
	for mark := range marks {
		if version.MustParseGeneric(mark).AtLeast(chart) && strings.Contains(read(t, "chart/templates/first/old-defaults.yaml"), `"`+mark+`"`) {
			return
		}
	}
	t.Errorf("defaultsOf is %v: put the chart's minor version there, and in templates/first/old-defaults.yaml", marks)
}

// The controller taints a selected node that lacks the condition, as all do before nodevet is installed.
func TestReadinessRulesSelectOnlyNodesThatOptIn(t *testing.T) {
	for document := range strings.SplitSeq(read(t, "repair/node-readiness-controller.yaml"), "\n---") {
		var rule struct {
			Spec struct{ NodeSelector metav1.LabelSelector }
		}
		if err := yaml.Unmarshal([]byte(document), &rule); err != nil {
			t.Fatal(err)
		}
		ours := func(label string) bool { return strings.HasPrefix(label, "nodevet.io/") }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(rule.Spec.NodeSelector.MatchLabels)), ours) {
			t.Errorf("this rule selects nodes that have no label of nodevet's:\n%s", document)
		}
	}
}
