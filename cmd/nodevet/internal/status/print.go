package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Table prints the nodes that are unwell.
type Table struct {
	// Wide gives each node a row, with its traits. So does NoHeaders, which prints nothing but rows.
	Wide, NoHeaders bool
}

// Print prints the verdict, the table, and what like nodes share.
func (t Table) Print(page *report.Page, r Report) {
	like := groups(r.Unwell())
	if !t.NoHeaders {
		like = groups(slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return len(n.Problems) == 0 }))
		page.Text(verdict(r))
		for _, sentence := range sharedFaults(r) {
			page.Text(sentence)
		}
	}
	var rows [][]string
	for _, group := range like {
		rows = append(rows, t.rows(group, r.AsOf)...)
	}
	if t.NoHeaders || len(rows) == 0 {
		page.Table(rows, false)
		return
	}
	header := []string{"NODE", "STATE", "PROBLEM", "SINCE"}
	if t.Wide {
		header = append(header, "POOL", "ZONE", "KERNEL", "RUNTIME")
	}
	page.Text("")
	page.Table(append([][]string{append(header, "CAUSE")}, rows...), !t.Wide)
	page.Text("")
	if i := slices.IndexFunc(r.Nodes, func(n *Node) bool { return n.Omitted.Checks > 0 }); i >= 0 {
		page.Text(r.Nodes[i].Name + " has " + r.Nodes[i].omissions() + ".")
	}
	page.Text("Next: nodevet status " + words.Shell(like[0][0].Name))
	provenance(page, r)
}

// PrintChanges prints a row for each kind of node in the report, the healthy too, with the time.
func (t Table) PrintChanges(page *report.Page, r Report) {
	var rows [][]string
	for _, group := range groups(r.Nodes) {
		for _, row := range t.rows(group, r.AsOf) {
			rows = append(rows, append([]string{words.Moment(r.AsOf)}, row...))
		}
	}
	page.Table(rows, !t.Wide)
}

// groups puts like nodes together, the worst first and then the most.
func groups(nodes []*Node) [][]*Node {
	var all [][]*Node
	index := map[kind]int{}
	for _, node := range nodes {
		if _, seen := index[node.kind()]; !seen {
			index[node.kind()], all = len(all), append(all, nil)
		}
		all[index[node.kind()]] = append(all[index[node.kind()]], node)
	}
	slices.SortStableFunc(all, func(a, b []*Node) int {
		return cmp.Or(a[0].shownState().rank()-b[0].shownState().rank(), len(b)-len(a))
	})
	return all
}

func (t Table) rows(group []*Node, now time.Time) (rows [][]string) {
	if !t.Wide && !t.NoHeaders {
		return [][]string{t.row(group, now)}
	}
	for i := range group {
		rows = append(rows, t.row(group[i:i+1], now))
	}
	return rows
}

// row has the cause of the group's first node, and the age of its oldest problem.
func (t Table) row(group []*Node, now time.Time) []string {
	first, problem := group[0], group[0].main()
	name, since := first.Name, problem.Since
	if len(group) > 1 {
		name += fmt.Sprintf(" +%d", len(group)-1)
	}
	for _, node := range group {
		if at := node.main().Since; since.IsZero() || !at.IsZero() && at.Before(since) {
			since = at
		}
	}
	row := []string{name, string(first.shownState()), problem.Reason, age(since, now)}
	if t.Wide {
		row = append(row, first.Traits[pool], first.Traits[zone], first.Traits[kernel], first.Traits[runtime])
	}
	if first.Silenced {
		problem.Message = first.silences() + ": " + problem.Message
	}
	return append(row, problem.Message)
}

func age(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, now.Sub(since)))
}

func verdict(r Report) string {
	counts := map[State]int{}
	for _, node := range r.Nodes {
		counts[node.shownState()]++
	}
	var parts []string
	for _, state := range worstFirst() {
		if counts[state] > 0 {
			parts = append(parts, state.counted(counts[state]))
		}
	}
	text := fmt.Sprintf("Of %d nodes, %s.", len(r.Nodes), words.List(parts))
	switch {
	case len(r.Nodes) == 1:
		text = r.Nodes[0].verdict()
	case counts[Healthy] == len(r.Nodes):
		text = fmt.Sprintf("All %d nodes are healthy.", len(r.Nodes))
	}
	if r.FromFiles && counts[Healthy] == len(r.Nodes) {
		text += " That is as of " + words.Moment(r.AsOf) + "."
	}
	return text
}

func (s State) counted(n int) string {
	one, many := "is "+string(s), "are "+string(s)
	if s == Warning {
		one, many = "has a warning", "have warnings"
	}
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (n *Node) verdict() string {
	switch n.shownState() {
	case silenced:
		return n.Name + " is silenced: " + n.silences() + "."
	case Unknown:
		return "The state of " + n.Name + " is unknown."
	case Warning:
		return n.Name + " works, but has a warning."
	default:
		return n.Name + " is " + string(n.State) + "."
	}
}

// silences says what silences the node's problems, and until when.
func (n *Node) silences() string {
	var all []string
	for _, p := range n.Problems {
		if spelt := spellSilence(p.Silence); p.Silence.Name != "" && !slices.Contains(all, spelt) {
			all = append(all, spelt)
		}
	}
	return cmp.Or(words.Few(all), n.main().Check)
}

func spellSilence(s health.Silence) string {
	if s.Until.IsZero() {
		return s.Name + " with no end"
	}
	return s.Name + " until " + words.Moment(s.Until)
}

// omissions is empty if the Node holds all that its agent knows.
func (n *Node) omissions() string {
	var parts []string
	if n.Omitted.Checks > 0 {
		parts = append(parts, words.Count(n.Omitted.Checks, "more problem"))
	}
	if n.Omitted.History > 0 {
		parts = append(parts, words.Count(n.Omitted.History, "past event"))
	}
	if len(parts) == 0 {
		return ""
	}
	return words.List(parts) + " that did not fit on the Node; `nodevet bundle --node " + words.Shell(n.Name) + " FILE` has them all"
}

func provenance(page *report.Page, r Report) {
	if r.FromFiles {
		page.Text("As of " + words.Moment(r.AsOf) + ", the newest time in the input.")
	}
}

// PrintNames prints the unwell nodes as kubectl takes them.
func PrintNames(page *report.Page, r Report) {
	for _, node := range r.Unwell() {
		page.Text("node/" + node.Name)
	}
}

// PrintDetails prints each node's problems with their next steps, and then its history.
func PrintDetails(page *report.Page, r Report) {
	for i, node := range r.Nodes {
		if i > 0 {
			page.Text("")
		}
		page.Text(node.verdict())
		for _, p := range node.Problems {
			printProblem(page, p, r.AsOf)
		}
		page.Text("")
		printFacts(page, node, r.AsOf)
		nodereport.History(page, *node.Detail)
	}
	provenance(page, r)
}

func printProblem(page *report.Page, p Problem, now time.Time) {
	if p.Silenced {
		p.State = silenced
	}
	title := fmt.Sprintf("%s %s: %s", strings.ToUpper(string(p.State)), p.Check, p.Reason)
	if !p.Since.IsZero() {
		title += fmt.Sprintf(", since %s (%s)", words.Moment(p.Since), age(p.Since, now))
	}
	page.Text("")
	page.Text(title)
	page.Field("cause:", p.Message)
	if p.AfterChange != "" {
		page.Field("when:", "it "+p.AfterChange)
	}
	if p.Peers != nil {
		page.Field("peers:", p.Peers.String())
	}
	page.Field("next:", p.Remedy)
	if p.Silence.Name != "" {
		page.Field("silence:", spellSilence(p.Silence))
	}
}

func printFacts(page *report.Page, node *Node, now time.Time) {
	var traits, taints []string
	for _, trait := range allTraits() {
		if value := node.Traits[trait]; value != "" {
			traits = append(traits, fmt.Sprintf("%s %s", trait, value))
		}
	}
	for _, e := range node.Detail.Taints {
		taints = append(taints, e.Key+":"+string(e.Effect))
	}
	page.Field("node:", strings.Join(traits, ", "))
	label := "differs:"
	for _, difference := range node.Differences {
		page.Field(label, difference.String())
		label = ""
	}
	page.Field("taints:", strings.Join(taints, ", "))
	if !node.ReportedAt.IsZero() {
		page.Field("agent:", "it last reported "+age(node.ReportedAt, now)+" ago")
	}
	page.Field("omitted:", node.omissions())
	for _, note := range node.Detail.Notes {
		page.Field("note:", note)
	}
}
