package report

import (
	"fmt"
	"time"

	"nodevet/probes/words"
)

// mostGroups keeps the answer for any cluster to about a screen.
const mostGroups = 8

// group is nodes that read alike. first stands for them all.
type group[N any] struct {
	first N
	names []string
	// inexact is true if the others differ from first in their details.
	inexact bool
}

// likeness is what a node is grouped by. Its parts are only compared, never read.
type likeness struct {
	name string
	// outline is the kinds of thing that are wrong, and facts what more sets the node apart.
	outline, facts string
	// text is all that is printed of the node.
	text string
}

// groupAlike puts together the nodes that have the same outline and facts. If that leaves too many groups,
// it goes by the outline alone.
func groupAlike[N any](nodes []N, describe func(N) likeness) []*group[N] {
	var groups []*group[N]
	for _, coarse := range []bool{false, true} {
		byKey, texts := map[string]*group[N]{}, map[string]string{}
		groups = nil
		for _, node := range nodes {
			like := describe(node)
			key := like.outline
			if !coarse {
				key += like.facts
			}
			if byKey[key] == nil {
				byKey[key], texts[key] = &group[N]{first: node}, like.text
				groups = append(groups, byKey[key])
			}
			byKey[key].names = append(byKey[key].names, words.Printable(like.name))
			byKey[key].inexact = byKey[key].inexact || texts[key] != like.text
		}
		if len(groups) <= mostGroups {
			break
		}
	}
	return groups
}

func printGroups[N any](page *Page, groups []*group[N], body func(N)) {
	hidden := 0
	for i, g := range groups {
		if i >= mostGroups {
			hidden += len(g.names)
			continue
		}
		page.printf("\n%s", page.paint(bold, words.Few(g.names)))
		if g.inexact {
			page.printf(" (details are those of %s)", g.names[0])
		}
		page.printf("\n")
		body(g.first)
	}
	if hidden > 0 {
		page.printf("\n%s not shown; -o json lists every one.\n", words.Count(hidden, "more node"))
	}
}

// field prints a labelled paragraph.
func (p *Page) field(indent, width int, label, text string) {
	p.printf("%*s%s", indent, "", p.paint(faint, fmt.Sprintf("%-*s", width, label)))
	p.paragraph(indent+width, words.Printable(text))
}

// provenance says what the answer could not see, and what its ages count from.
func (p *Page) provenance(unread []string, fromFiles bool, asOf time.Time) {
	if len(unread) > 0 {
		p.printf("\n")
		p.paragraph(0, "Not allowed to read: "+words.Printable(words.Few(unread))+".")
	}
	if fromFiles {
		p.printf("\n%s\n", p.paint(faint, "As of "+words.Moment(asOf)+", the newest time in the input."))
	}
}
