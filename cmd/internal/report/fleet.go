package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Fleet is the answers of several nodes to one question.
type Fleet struct {
	APIVersion string `json:"apiVersion"`
	// Status is the worst of the nodes'. One that could not be asked is unknown.
	Status health.Status `json:"status"`
	Nodes  []NodeAnswer  `json:"nodes"`
}

// NodeAnswer has a node's report, or says why there is none.
type NodeAnswer struct {
	Name   string         `json:"name"`
	Report *health.Report `json:"report,omitempty"`
	Error  string         `json:"error,omitempty"`
}

func (n NodeAnswer) status() health.Status {
	if n.Report == nil {
		return health.Unknown
	}
	return n.Report.Status
}

// NewFleet sums up the answers.
func NewFleet(nodes []NodeAnswer) Fleet {
	fleet := Fleet{APIVersion: health.APIVersion, Status: health.Pass, Nodes: nodes}
	for _, node := range nodes {
		if node.status().Severity() > fleet.Status.Severity() {
			fleet.Status = node.status()
		}
	}
	return fleet
}

const notAsked = "not asked: "

// NodeProblem is a root cause on one node, or the reason that the node was not asked.
type NodeProblem struct {
	Node   string
	Status health.Status
	// Outline is what kind of problem it is.
	Outline, Message, Next string
}

// PrintFleet prints the verdict, and then each cause once, under the names of the nodes that have it.
func (v View) PrintFleet(page *Page, fleet Fleet) {
	if len(fleet.Nodes) == 1 && fleet.Nodes[0].Report != nil {
		v.Print(page, *fleet.Nodes[0].Report)
		return
	}
	problems, unasked, worst := fleet.sorted()
	verdict := v.verdictOfSome(worst, len(fleet.Nodes), fleet.Status)
	switch {
	case len(fleet.Nodes) == 1:
		verdict = words.Printable(unasked[0].Node) + " could not be asked."
	case fleet.Status == health.Unknown && len(unasked) == worst:
		verdict = fmt.Sprintf("%d of %d nodes could not be asked.", worst, len(fleet.Nodes))
	case len(unasked) > 0 && fleet.Status == health.Fail:
		verdict += fmt.Sprintf(" %d could not be asked.", len(unasked))
	}
	page.Paragraph(0, page.Paint(Bold, verdict))
	PrintCauses(page, problems)
	PrintCauses(page, unasked)
	for _, node := range fleet.Nodes {
		if v.Wide && node.Report != nil {
			page.Printf("\n")
			v.Print(page, *node.Report)
		}
	}
}

// sorted returns the root causes, the nodes that were not asked, and how many have the worst status.
func (fleet Fleet) sorted() (problems, unasked []NodeProblem, worst int) {
	for _, node := range fleet.Nodes {
		if node.status() == fleet.Status {
			worst++
		}
		if node.Report == nil {
			// The cause comes first, and details such as an address come after it.
			outline, _, _ := strings.Cut(node.Error, " (")
			if _, cause, found := strings.Cut(outline, " failed: "); found {
				outline = cause
			}
			unasked = append(unasked, NodeProblem{node.Name, health.Unknown, outline, notAsked + node.Error, "run this command on the node itself"})
			continue
		}
		for _, r := range node.Report.Checks {
			if r.Status.IsProblem() && !hasCause(r, node.Report.Checks) {
				problems = append(problems, NodeProblem{node.Name, r.Status, fmt.Sprint(r.ID, " ", r.Status, " ", r.Reason), string(r.ID) + ": " + r.Message, r.Remedy})
			}
		}
	}
	return problems, unasked, worst
}

// hasCause reports whether another problem that is at least as bad accounts for this one.
func hasCause(r health.Result, all []health.Result) bool {
	return r.CausedBy != "" && slices.ContainsFunc(all, func(cause health.Result) bool {
		return cause.ID == r.CausedBy && cause.Status.Severity() >= r.Status.Severity()
	})
}

// gist is the message without what does not make another cause: figures, the node's own name, and a failed request's details.
func (p NodeProblem) gist() string {
	if strings.HasPrefix(p.Message, notAsked) {
		return ""
	}
	return strings.Join(slices.DeleteFunc(strings.Fields(p.Message), func(word string) bool {
		return strings.TrimFunc(word, unicode.IsPunct) == p.Node || strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}

// PrintCauses prints each problem once, under the names of the nodes that have it, the worst first.
func PrintCauses(page *Page, problems []NodeProblem) {
	groups := GroupAlike(problems, func(p NodeProblem) Likeness {
		return Likeness{Name: p.Node, Outline: p.Outline, Facts: p.gist(), Text: p.Message}
	})
	slices.SortStableFunc(groups, func(a, b *Group[NodeProblem]) int {
		return cmp.Or(b.First.Status.Severity()-a.First.Status.Severity(), len(b.names)-len(a.names))
	})
	for i, g := range groups {
		if i >= mostGroups && g.First.Status != health.Fail {
			page.Printf("\n%s not shown; -o json lists every one.\n", words.Count(len(groups)-i, "lesser problem"))
			return
		}
		// Whoever must act on a node needs its name.
		names := words.Few(g.names)
		if g.First.Status != health.Warn {
			names = strings.Join(g.names, ", ")
		}
		if g.inexact {
			names += " (details are those of " + g.names[0] + ")"
		}
		page.Problem(g.First.Status, names, g.First.Message, g.First.Next)
	}
}

// Problem prints a status and a title, and under them what is wrong and the next step.
func (p *Page) Problem(status health.Status, title, message, next string) {
	label := strings.ToUpper(string(status)) + "  "
	p.Printf("\n%s", p.Paint(statusStyle(status), label))
	p.Paragraph(len(label), words.Printable(title))
	p.Printf("  ")
	p.Paragraph(2, words.Printable(message))
	if next != "" {
		p.Labelled(2, len("Next: "), "Next:", next)
	}
}
