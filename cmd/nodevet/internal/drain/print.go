package drain

import (
	"fmt"
	"slices"

	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Print prints the verdict, and then each finding with its next step.
func Print(page *report.Page, answer Report) {
	if len(answer.Drains) == 1 {
		printOne(page, &answer.Drains[0])
	} else {
		printEach(page, answer)
	}
	page.Provenance(answer.Unread, answer.FromFiles, answer.AsOf)
}

func printOne(page *report.Page, d *Drain) {
	verdict := map[health.Status]string{
		health.Fail: "would finish, but do harm", health.Unknown: "could not be fully judged", health.Warn: "would finish, with warnings", health.Pass: "would finish",
	}[d.Status]
	if d.Blocked() {
		verdict = "would not finish"
	}
	page.Paragraph(0, page.Paint(report.Bold, words.Printable("A drain of "+words.Few(d.Nodes)+" "+verdict+".")))
	for _, f := range d.Findings {
		page.Problem(f.Status, f.Reason, f.Message, f.Remedy)
	}
	if d.Status == health.Pass || d.Status == health.Warn {
		page.Printf("\nThis evicts %s:\n  %s\n", words.Count(d.Evicts, "pod"), d.Command)
	}
}

// printEach leaves out the warnings, which nearly every node has.
func printEach(page *report.Page, answer Report) {
	var problems []report.NodeProblem
	counts := map[health.Status]int{}
	for _, d := range answer.Drains {
		counts[d.Status]++
		for _, f := range d.Findings {
			if f.Status != health.Warn {
				problems = append(problems, report.NodeProblem{Node: d.Nodes[0], Status: f.Status, Outline: f.Reason + f.subject, Message: f.Message, Next: f.Remedy})
			}
		}
	}
	total := len(answer.Drains)
	verdict := fmt.Sprintf("Each of the %d nodes can be drained, one at a time.", total)
	switch answer.Status {
	case health.Fail:
		verdict = fmt.Sprintf("%d of %d nodes cannot be drained safely, even one at a time.", counts[health.Fail], total)
	case health.Unknown:
		verdict = fmt.Sprintf("The drains of %d of %d nodes could not be fully judged.", counts[health.Unknown], total)
	}
	page.Paragraph(0, page.Paint(report.Bold, verdict))
	report.PrintCauses(page, problems)
	if i := slices.IndexFunc(answer.Drains, func(d Drain) bool { return d.Status == health.Warn }); i >= 0 {
		page.Printf("\nThere are warnings for %s. To read them: nodevet preflight --for drain --node %s\n",
			words.Count(counts[health.Warn], "node"), words.Shell(answer.Drains[i].Nodes[0]))
	}
}
