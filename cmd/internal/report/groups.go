package report

import (
	"fmt"
	"time"

	"nodevet/probes/words"
)

// mostGroups keeps the answer for any cluster to about a screen.
const mostGroups = 8

// Group is nodes that read alike. First stands for them all.
type Group[N any] struct {
	First N
	names []string
	// inexact is true if the others differ from First in their details.
	inexact bool
}

// Likeness is what a node is grouped by. Its parts are only compared, never read.
type Likeness struct {
	Name string
	// Outline is the kinds of thing that are wrong, and Facts what more sets the node apart.
	Outline, Facts string
	// Text is all that is printed of the node.
	Text string
}

// GroupAlike puts together the nodes that have the same outline and facts. If that leaves too many groups,
// it goes by the outline alone.
func GroupAlike[N any](nodes []N, describe func(N) Likeness) []*Group[N] {
	var groups []*Group[N]
	for _, coarse := range []bool{false, true} {
		byKey, texts := map[string]*Group[N]{}, map[string]string{}
		groups = nil
		for _, node := range nodes {
			like := describe(node)
			key := like.Outline
			if !coarse {
				key += like.Facts
			}
			if byKey[key] == nil {
				byKey[key], texts[key] = &Group[N]{First: node}, like.Text
				groups = append(groups, byKey[key])
			}
			byKey[key].names = append(byKey[key].names, words.Printable(like.Name))
			byKey[key].inexact = byKey[key].inexact || texts[key] != like.Text
		}
		if len(groups) <= mostGroups {
			break
		}
	}
	return groups
}

// PrintGroups prints the first few groups, each under the names of its nodes.
func PrintGroups[N any](page *Page, groups []*Group[N], body func(N)) {
	hidden := 0
	for i, g := range groups {
		if i >= mostGroups {
			hidden += len(g.names)
			continue
		}
		page.Printf("\n%s", page.Paint(Bold, words.Few(g.names)))
		if g.inexact {
			page.Printf(" (details are those of %s)", g.names[0])
		}
		page.Printf("\n")
		body(g.First)
	}
	if hidden > 0 {
		page.Printf("\n%s not shown; -o json lists every one.\n", words.Count(hidden, "more node"))
	}
}

// Labelled prints a labelled paragraph.
func (p *Page) Labelled(indent, width int, label, text string) {
	p.Printf("%*s%s", indent, "", p.Paint(Faint, fmt.Sprintf("%-*s", width, label)))
	p.Paragraph(indent+width, words.Printable(text))
}

// Provenance says what the answer could not see, and what its ages count from.
func (p *Page) Provenance(unread []string, fromFiles bool, asOf time.Time) {
	if len(unread) > 0 {
		p.Printf("\n")
		p.Paragraph(0, "Not allowed to read: "+words.Printable(words.Few(unread))+".")
	}
	if fromFiles {
		p.Printf("\n%s\n", p.Paint(Faint, "As of "+words.Moment(asOf)+", the newest time in the input."))
	}
}
