package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nodevet/agent/taints"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

func (b *Bundle) summarise(page *report.Page, r health.Report, version string) {
	verdict := map[health.Status]string{
		health.Fail: "is failing", health.Unknown: "could not be fully examined", health.Warn: "works, but has a warning", health.Pass: "is healthy",
	}[r.Status]
	if verdict == "" {
		page.Text("The checks gave no results.")
	} else {
		page.Text(r.Host + " " + verdict + ".")
	}
	page.Text(fmt.Sprintf("Collected at %s by nodevet %s, with the profile %s.", words.Moment(time.Now()), version, r.Profile))
	problems := slices.DeleteFunc(slices.Clone(r.Checks), func(r health.Result) bool { return !r.Status.IsProblem() })
	slices.SortStableFunc(problems, func(a, b health.Result) int { return b.Urgency() - a.Urgency() })
	for _, problem := range problems {
		title := fmt.Sprintf("%s %s: %s", strings.ToUpper(string(problem.Status)), problem.ID, problem.Reason)
		if problem.Silenced {
			title += ", silenced"
		}
		page.Text("")
		page.Text(title)
		page.Field("cause:", problem.Message)
		page.Field("next:", problem.Remedy)
	}
	if len(r.Incidents)+len(r.Occurrences) > 0 {
		page.Text("")
		nodereport.History(page, taints.NodeReport{Agent: &taints.AgentReport{Incidents: r.Incidents, Occurrences: r.Occurrences}})
	}
	b.printContents(page)
}

func (b *Bundle) printContents(page *report.Page) {
	page.Text("")
	page.Text("Secrets that nodevet recognised are replaced by xxxxx. Read the files before you publish them.")
	page.Text("In this bundle:")
	for _, name := range slices.Sorted(maps.Keys(b.Files)) {
		page.Text("  " + name)
	}
	if len(b.Missing) > 0 {
		page.Text("")
		page.Text("Not collected:")
		for line := range strings.Lines(b.Gaps()) {
			page.Text("  " + strings.TrimSpace(line))
		}
	}
}

// render returns a document as the commands print it.
func render[D any](format report.Format, document D, text func(*report.Page, D)) string {
	var out strings.Builder
	_ = report.Write(&out, format, document, text) // A Builder takes every write, and these types always encode.
	return out.String()
}
