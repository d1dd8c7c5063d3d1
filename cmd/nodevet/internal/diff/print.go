package diff

import (
	"cmp"
	"fmt"
	"strconv"

	"nodevet/cmd/internal/report"
	"nodevet/probes/description"
	"nodevet/probes/words"
)

// mostShown is as many differences, or rows of outliers, as anyone reads.
const mostShown = 15

// Printer prints a report as text. Equal nodes give none.
type Printer struct {
	// All adds the minor differences, and lifts the limit on the rest.
	All bool
}

// Node prints the answer about one node.
func (p Printer) Node(page *report.Page, r Report) {
	node := r.Nodes[0]
	shown := node.Differences
	if !p.All {
		shown = node.Major()
	}
	if len(shown) > 0 {
		them := words.Count(len(node.Peers), "peer")
		if len(node.Peers) == 1 {
			them = node.Peers[0]
		}
		page.Text(fmt.Sprintf("%s differs from %s in %s.", node.Name, them, words.Count(len(shown), "setting")))
	}
	if !p.All {
		shown = shown[:min(len(shown), mostShown)]
	}
	for _, d := range shown {
		printDifference(page, node, d)
	}
	if hidden := len(node.Differences) - len(shown); hidden > 0 && len(shown) > 0 {
		page.Text("")
		page.Text(fmt.Sprintf("--all shows %s.", words.Count(hidden, "lesser difference")))
	}
	printDoubts(page, node.Doubts, len(shown) > 0)
}

func printDifference(page *report.Page, node Node, d Difference) {
	own, theirs := d.values()
	them := fmt.Sprintf("%d of %d peers", d.Agree, d.Of)
	if len(node.Peers) == 1 {
		them = node.Peers[0]
	}
	if d.Source != "" {
		own += "  (" + d.Source + ")"
	}
	if d.PeerSource != "" && d.PeerSource != d.Source {
		theirs += "  (" + d.PeerSource + ")"
	}
	page.Printf("\n%s\n", page.Paint(report.Bold, words.Printable(d.Key.String())))
	rows := [][]string{{"  " + node.Name + ":", own}, {"  " + them + ":", theirs}}
	if !d.ChangedAt.IsZero() {
		rows = append(rows, []string{"  changed:", words.Moment(d.ChangedAt)})
	}
	page.Table(rows, false)
}

func (d Difference) values() (own, theirs string) {
	if d.Value != nil && d.PeerValue != nil {
		own, theirs = description.Contrast(*d.Value, *d.PeerValue)
		return cmp.Or(own, `""`), cmp.Or(theirs, `""`)
	}
	spell := func(value *string) string { return cmp.Or(*cmp.Or(value, new("absent")), `""`) }
	return spell(d.Value), spell(d.PeerValue)
}

// String gives the difference in one line.
func (d Difference) String() string {
	const longest = 100
	own, theirs := d.values()
	text := fmt.Sprintf("%s is %s here, and %s on %d of %s", d.Key, words.Clip(own, longest), words.Clip(theirs, longest), d.Agree, words.Count(d.Of, "peer"))
	if source := cmp.Or(d.Source, d.PeerSource); source != "" {
		text += " (" + source + ")"
	}
	return text
}

// Fleet prints a row for each set of outliers that have the same chief difference.
func (p Printer) Fleet(page *report.Page, r Report) {
	type row struct {
		names       []string
		differences int
	}
	var (
		order, doubts []string
		rows          = map[string]*row{}
		outliers      int
	)
	for _, node := range r.Nodes {
		if doubts = append(doubts, node.Doubts...); len(node.Differences) == 0 {
			continue
		}
		chief := node.Differences[0]
		own, theirs := chief.values()
		text := fmt.Sprintf("%s: %s, against %s", chief.Key, own, theirs)
		if outliers++; rows[text] == nil {
			order, rows[text] = append(order, text), &row{}
		}
		rows[text].names, rows[text].differences = append(rows[text].names, node.Name), max(rows[text].differences, len(node.Differences))
	}
	if outliers > 0 {
		table := [][]string{{"NODE", "DIFFERENCES", "LIKELIEST TO MATTER"}}
		for _, text := range p.few(order) {
			name := rows[text].names[0]
			if more := len(rows[text].names) - 1; more > 0 {
				name += fmt.Sprintf(" +%d", more)
			}
			table = append(table, []string{name, strconv.Itoa(rows[text].differences), text})
		}
		page.Text(fmt.Sprintf("%s of %d %s.", words.Count(outliers, "node"), r.Examined, map[bool]string{true: "differs from its peers", false: "differ from their peers"}[outliers == 1]))
		page.Text("")
		page.Table(table, true)
		if hidden := len(order) - len(table) + 1; hidden > 0 {
			page.Text("--all shows " + words.Count(hidden, "more row") + ".")
		}
	}
	if hidden := len(doubts) - len(p.few(doubts)); hidden > 0 {
		doubts = append(p.few(doubts), "--all shows "+words.Count(hidden, "more note"))
	}
	if printDoubts(page, doubts, outliers > 0); outliers > 0 {
		page.Text("")
		page.Text("Next: nodevet diff " + words.Shell(r.Nodes[0].Name))
	}
}

func (p Printer) few(lines []string) []string {
	if p.All {
		return lines
	}
	return lines[:min(len(lines), mostShown)]
}

func printDoubts(page *report.Page, doubts []string, afterText bool) {
	if len(doubts) > 0 && afterText {
		page.Text("")
	}
	for _, doubt := range doubts {
		page.Text("Note: " + doubt + ".")
	}
}
