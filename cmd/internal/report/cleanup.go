package report

import (
	"nodevet/agent/findings"
	"nodevet/probes/words"
)

// Removal is what `nodevet cleanup` removed, or would remove.
type Removal struct {
	APIVersion string            `json:"apiVersion"`
	DryRun     bool              `json:"dryRun"`
	Nodes      []findings.Traces `json:"nodes"`
}

// Cleanup prints a line for each Node.
func Cleanup(page *Page, removal Removal) {
	verb := "removed"
	if removal.DryRun {
		verb = "would remove"
	}
	if len(removal.Nodes) == 0 {
		page.Printf("%s nothing\n", verb)
	}
	for _, traces := range removal.Nodes {
		var parts []string
		if len(traces.Conditions) > 0 {
			parts = append(parts, words.Count(len(traces.Conditions), "condition"))
		}
		if traces.Annotation {
			parts = append(parts, "the annotation "+findings.Annotation)
		}
		page.Printf("%s: %s %s\n", words.Printable(traces.Node), verb, words.List(parts))
	}
}
