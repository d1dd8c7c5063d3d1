package report

import (
	"slices"
	"strings"

	"nodevet/agent/placement"
	"nodevet/probes/words"
)

const labelWidth = len("Note: ")

// Placement prints one sentence, then one fix, and only then the evidence.
func Placement(page *Page, report *placement.Report) {
	page.paragraph(0, report.Summary)
	for i, fix := range report.Fixes {
		label := "Fix:"
		if i > 0 {
			label = "Or:"
		}
		for _, step := range fix.Steps {
			printStep(page, label, step)
			label = "And:"
		}
	}
	if len(report.Notes) > 0 {
		page.printf("\n")
	}
	for _, note := range report.Notes {
		page.field(0, labelWidth, "Note:", note)
	}
	if report.BoundTo == "" {
		printBlockers(page, report.Nodes)
	}
	if len(report.NotEvaluated) > 0 {
		page.printf("\n")
		page.paragraph(0, "Not evaluated: "+words.List(report.NotEvaluated)+".")
	}
	// The scheduler's own words add something only where nodevet cannot account for them.
	if report.SchedulerMessage != "" && (len(report.Fits) > 0 || len(report.NotEvaluated) > 0 || len(report.Nodes) == 0) {
		page.printf("\n")
		page.paragraph(0, "The scheduler said: "+report.SchedulerMessage)
	}
	page.provenance(report.Unread, report.FromFiles, report.AsOf)
}

// printStep never wraps a snippet or a command, so that each can be pasted.
func printStep(page *Page, label string, step placement.Step) {
	page.printf("\n%s%*s", page.paint(green, label), labelWidth-len(label), "")
	page.paragraph(labelWidth, step.Text)
	for _, block := range []string{step.YAML, strings.Join(step.Commands, "\n")} {
		if block != "" {
			page.printf("\n")
		}
		for line := range strings.Lines(block) {
			text := strings.TrimLeft(line, " ") // Printable may trim, and YAML needs its indentation.
			page.printf("%*s%s\n", labelWidth+2+len(line)-len(text), "", words.Printable(strings.TrimSuffix(text, "\n")))
		}
	}
}

func printBlockers(page *Page, nodes []placement.Node) {
	blocked := slices.DeleteFunc(slices.Clone(nodes), func(n placement.Node) bool { return len(n.Blockers) == 0 })
	groups := groupNodes(blocked, func(node placement.Node) (name, outline, text string) {
		for _, blocker := range node.Blockers {
			outline += string(blocker.Kind) + " " + blocker.Key + "\n"
			text += blocker.Message + "\n"
		}
		return node.Name, outline, text
	})
	slices.SortStableFunc(groups, func(a, b *group[placement.Node]) int { return len(a.first.Blockers) - len(b.first.Blockers) })
	printGroups(page, groups, func(node placement.Node) {
		for _, blocker := range node.Blockers {
			page.field(2, 2, "-", blocker.Message)
		}
	})
}
