package report

import (
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Checks prints the whole of a report.
func Checks(page *Page, report health.Report) { View{Occasion: Now, Wide: true}.Print(page, report) }

// Print prints the verdict, then each root cause with its next step and its consequences, and then counts the rest.
func (v View) Print(page *Page, report health.Report) {
	const latest = 3
	page.Paragraph(0, page.Paint(Bold, v.verdict(report.Host, report.Status)))
	page.Printf("\n")
	shown := slices.DeleteFunc(slices.Clone(report.Checks), func(r health.Result) bool { return !r.Status.IsProblem() && (!v.Wide || r.Status == health.Skip) })
	rows := checkRows{page: page}
	for _, result := range shown {
		rows.statusWidth, rows.idWidth = max(rows.statusWidth, len(result.Status)), max(rows.idWidth, len(result.ID))
	}
	for _, chain := range chains(shown) {
		rows.printChain(chain, v.Wide)
	}
	past := report.Occurrences
	if v.Wide {
		rows.printPasses(shown)
		occurrences(page, past)
		skips(page, report.Checks)
		if report.ProfileEvidence != "" {
			report.Profile += " (" + report.ProfileEvidence + ")"
		}
		page.Text(tally(report.Checks) + "; profile " + report.Profile)
		return
	}
	occurrences(page, past[max(0, len(past)-latest):])
	page.Text(rest(report, len(shown) > 0, max(0, len(past)-latest)))
}

// chains puts each problem after its root cause, with the worst chain first.
func chains(results []health.Result) (all [][]health.Result) {
	problems := slices.DeleteFunc(slices.Clone(results), func(r health.Result) bool { return !r.Status.IsProblem() })
	slices.SortStableFunc(problems, func(a, b health.Result) int { return b.Status.Severity() - a.Status.Severity() })
	taken := map[health.ID]bool{}
	// Those that are left for the second round are in a circle, which only another release could have sent.
	for _, anyRoot := range []bool{false, true} {
		for _, root := range problems {
			if taken[root.ID] || !anyRoot && hasCause(root, problems) {
				continue
			}
			chain := []health.Result{root}
			taken[root.ID] = true
			for i := 0; i < len(chain); i++ {
				for _, r := range problems {
					if r.CausedBy == chain[i].ID && !taken[r.ID] {
						chain, taken[r.ID] = append(chain, r), true
					}
				}
			}
			all = append(all, chain)
		}
	}
	return all
}

// checkRows prints results in columns.
type checkRows struct {
	page                 *Page
	statusWidth, idWidth int
}

func (c checkRows) print(status health.Status, id, text string) {
	const gap = 2
	c.page.Printf("%s", c.page.Paint(statusStyle(status), fmt.Sprintf("%-*s", c.statusWidth+gap, strings.ToUpper(string(status)))))
	c.page.Printf("%-*s", c.idWidth+gap, words.Printable(id))
	c.page.Paragraph(c.statusWidth+gap+c.idWidth+gap, words.Printable(text))
}

func (c checkRows) printNote(label, text string) {
	c.print("", fmt.Sprintf("%*s", c.idWidth, label), text)
}

// printChain says the cause and the next step once. Briefly, it only names the checks that the cause kept from looking.
func (c checkRows) printChain(chain []health.Result, wide bool) {
	root := chain[0]
	c.print(root.Status, string(root.ID), root.Message)
	if root.Remedy != "" {
		c.printNote("next:", root.Remedy)
	}
	var blind []health.ID
	for _, r := range chain[1:] {
		if r.Status == health.Unknown && !wide {
			blind = append(blind, r.ID)
			continue
		}
		cause := chain[slices.IndexFunc(chain, func(other health.Result) bool { return other.ID == r.CausedBy })]
		c.print(r.Status, string(r.ID), strings.Replace(r.Message, ": "+cause.Message, "", 1)+" (caused by "+string(cause.ID)+")")
	}
	if len(blind) > 0 {
		c.printNote("so:", words.List(blind)+" could not look")
	}
	c.page.Printf("\n")
}

func (c checkRows) printPasses(results []health.Result) {
	passes := slices.DeleteFunc(slices.Clone(results), func(r health.Result) bool { return r.Status != health.Pass })
	for _, r := range passes {
		c.print(r.Status, string(r.ID), r.Message)
	}
	if len(passes) > 0 {
		c.page.Printf("\n")
	}
}

// rest counts what the brief answer leaves out.
func rest(report health.Report, others bool, occurrences int) string {
	line := "Profile " + report.Profile + "."
	if quiet := slices.DeleteFunc(slices.Clone(report.Checks), func(r health.Result) bool { return r.Status.IsProblem() }); len(quiet) > 0 {
		if line = tally(quiet) + "; profile " + report.Profile + "."; others {
			line = strings.Replace(line, " check", " other check", 1)
		}
		line += " -o wide lists them."
	}
	if occurrences > 0 {
		line += " -o wide has " + words.Count(occurrences, "earlier occurrence") + "."
	}
	return line
}

func occurrences(page *Page, list []health.Occurrence) {
	if len(list) == 0 {
		return
	}
	page.Printf("%s\n", page.Paint(Bold, "What has happened:"))
	for _, o := range list {
		when := "  " + words.Moment(o.Last) + "  "
		page.Printf("%s", when)
		page.Paragraph(len(when), words.Printable(Occurrence(o)))
	}
	page.Printf("\n")
}

// skips prints one line for each reason to skip, since a dozen checks can share one.
func skips(page *Page, results []health.Result) {
	var reasons []string
	ids := map[string][]string{}
	for _, result := range results {
		if result.Status == health.Skip {
			if ids[result.Message] == nil {
				reasons = append(reasons, result.Message)
			}
			ids[result.Message] = append(ids[result.Message], string(result.ID))
		}
	}
	const label = "SKIP  "
	for _, reason := range reasons {
		page.Printf("%s", page.Paint(Faint, label))
		page.Paragraph(len(label), words.Printable(strings.Join(ids[reason], ", ")+": "+reason))
	}
	if len(reasons) > 0 {
		page.Printf("\n")
	}
}

func statusStyle(status health.Status) Style {
	return map[health.Status]Style{
		health.Fail: Red, health.Unknown: Magenta, health.Warn: Yellow, health.Pass: Green,
	}[status]
}

func tally(results []health.Result) string {
	counts := map[health.Status]int{}
	for _, result := range results {
		counts[result.Status]++
	}
	var parts []string
	for _, status := range slices.Backward(health.Statuses()) {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return words.Count(len(results), "check") + ": " + strings.Join(parts, ", ")
}

// Occurrence is one line on something that has happened.
func Occurrence(o health.Occurrence) string {
	if o.Count > 1 {
		return fmt.Sprintf("%s (%d times since %s): %s", o.Reason, o.Count, words.Moment(o.First), o.Message)
	}
	return fmt.Sprintf("%s: %s", o.Reason, o.Message)
}
