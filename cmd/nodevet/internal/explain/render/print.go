package render

import (
	"slices"
	"strings"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/words"
)

const labelWidth = len("Note: ")

// Print prints one sentence and its detail, then the fixes, and only then the evidence for each node.
func Print(page *report.Page, answer *Report) {
	printAnswer(page, answer)
	nodereport.PrintLog(page, answer.Log, true)
	page.Provenance(answer.Unread, answer.FromFiles, answer.AsOf)
}

// PrintAll prints several pods: each in full if they were named, and otherwise one of each cause.
func PrintAll(page *report.Page, overview *Overview) {
	page.Paragraph(0, overview.Headline)
	if overview.Named {
		for _, answer := range overview.Pods {
			page.Printf("\n%s\n\n", page.Paint(report.Faint, "---"))
			printAnswer(page, answer)
		}
	} else {
		for _, group := range overview.Groups {
			page.Printf("\n%s\n", page.Paint(report.Bold, words.Printable(words.Few(group.Pods))))
			printVerdict(page, group.First)
			if severity(group.Verdict) >= severity(plan.Fits) {
				printFixes(page, group.First.Fixes[:min(1, len(group.First.Fixes))])
			}
		}
	}
	if len(overview.Pods) > 0 {
		nodereport.PrintLog(page, overview.Pods[0].Log, true)
	}
	page.Provenance(overview.Unread, overview.FromFiles, overview.AsOf)
}

func printAnswer(page *report.Page, answer *Report) {
	printVerdict(page, answer)
	printFixes(page, answer.Fixes)
	if len(answer.Notes) > 0 {
		page.Printf("\n")
	}
	for _, note := range answer.Notes {
		page.Labelled(0, labelWidth, "Note:", note)
	}
	if answer.BoundTo == "" {
		printBlockers(page, answer.Nodes)
	}
}

func printVerdict(page *report.Page, answer *Report) {
	page.Paragraph(0, answer.Headline)
	for _, detail := range answer.Details {
		page.Paragraph(0, detail)
	}
	// The scheduler's own words add something only where nodevet cannot account for them.
	if answer.SchedulerMessage != "" && (answer.Verdict != plan.Blocked || len(answer.NotEvaluated) > 0) && !answer.retellsScheduler {
		page.Paragraph(0, "The scheduler said: "+answer.SchedulerMessage)
	}
}

func printFixes(page *report.Page, fixes []Fix) {
	for i, fix := range fixes {
		label := "Fix:"
		if i > 0 {
			label = "Or:"
		}
		for _, step := range fix.Steps {
			printStep(page, label, step)
			label = "And:"
		}
	}
}

// printStep never wraps a snippet or a command, so that each can be pasted.
func printStep(page *report.Page, label string, step kubectl.Step) {
	page.Printf("\n%s%*s", page.Paint(report.Green, label), labelWidth-len(label), "")
	page.Paragraph(labelWidth, step.Text)
	for _, block := range []string{step.YAML, strings.Join(step.Commands, "\n")} {
		if block != "" {
			page.Printf("\n")
		}
		for line := range strings.Lines(block) {
			text := strings.TrimLeft(line, " ") // Printable may trim, and YAML needs its indentation.
			page.Printf("%*s%s\n", labelWidth+2+len(line)-len(text), "", words.Printable(strings.TrimSuffix(text, "\n")))
		}
	}
}

func printBlockers(page *report.Page, nodes []Node) {
	blocked := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return len(n.Blockers) == 0 })
	groups := report.GroupAlike(blocked, func(node Node) report.Likeness {
		like := report.Likeness{Name: node.Name}
		for _, blocker := range node.Blockers {
			like.Outline += string(blocker.Kind) + " " + blocker.Key + "\n"
			like.Text += blocker.Message + "\n"
			// A label that the pod rules out is one fact, whatever the node has in its place.
			if blocker.Kind != filter.KindNodeSelector && blocker.Kind != filter.KindNodeAffinity {
				like.Facts += blocker.Message + "\n"
			}
		}
		return like
	})
	slices.SortStableFunc(groups, func(a, b *report.Group[Node]) int { return len(a.First.Blockers) - len(b.First.Blockers) })
	report.PrintGroups(page, groups, func(node Node) {
		for _, blocker := range node.Blockers {
			page.Labelled(2, 2, "-", blocker.Message)
		}
	})
}
