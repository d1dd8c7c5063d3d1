package report

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Catalogue describes checks without running them.
type Catalogue struct {
	APIVersion string  `json:"apiVersion"`
	Checks     []Entry `json:"checks"`
}

// Entry describes one check.
type Entry struct {
	ID       health.ID `json:"id"`
	Commands []string  `json:"commands"`
	// OS is empty for a check that applies to both.
	OS health.OS `json:"os,omitempty"`
	// Condition is empty for a check that the agent does not run.
	Condition corev1.NodeConditionType `json:"condition,omitempty"`
	Reads     string                   `json:"reads"`
	Why       string                   `json:"why"`
}

// NewCatalogue describes the checks, in their order.
func NewCatalogue(all []health.Check) Catalogue {
	types := map[health.Area]corev1.NodeConditionType{}
	for _, condition := range conditions.Table() {
		types[condition.Area] = condition.Type
	}
	catalogue := Catalogue{APIVersion: health.APIVersion}
	for _, check := range all {
		entry := Entry{ID: check.ID, OS: check.OS, Reads: check.Reads, Why: check.Why}
		if check.RunsAt(health.BeforeJoin) || check.RunsAt(health.BeforeUpgrade) {
			entry.Commands = []string{"preflight"}
		}
		if check.RunsAt(health.AfterJoin) {
			entry.Commands, entry.Condition = append(entry.Commands, "check", "agent"), types[check.Area]
		}
		if check.Custom != nil && check.Custom.Condition.Type != "" && check.Stage != health.BeforeJoin {
			entry.Condition = corev1.NodeConditionType(check.Custom.Condition.Type)
		}
		catalogue.Checks = append(catalogue.Checks, entry)
	}
	return catalogue
}

// List prints a catalogue, a paragraph for each check.
func List(page *Page, catalogue Catalogue) {
	const column = len("  reads: ")
	for _, entry := range catalogue.Checks {
		scope := strings.Join(entry.Commands, ", ")
		if entry.OS != "" {
			scope += "; " + string(entry.OS) + " only"
		}
		page.Printf("%s  %s\n  reads: ", page.Paint(Bold, string(entry.ID)), page.Paint(Faint, "("+scope+")"))
		page.Paragraph(column, entry.Reads)
		page.Printf("  why:   ")
		page.Paragraph(column, entry.Why)
		page.Printf("\n")
	}
	page.Printf("%s\n", words.Count(len(catalogue.Checks), "check"))
}
