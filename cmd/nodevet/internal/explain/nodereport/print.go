package nodereport

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Print prints why each taint is there, with the nodes that need attention first.
func Print(page *report.Page, answer Report) {
	shown := slices.DeleteFunc(slices.Clone(answer.Nodes), func(n taints.NodeReport) bool {
		_, unknown := slices.BinarySearch(answer.TaintsUnknown, n.Name)
		return unknown
	})
	if len(shown) > 0 || len(answer.Nodes)+len(answer.Log) == 0 {
		page.Paragraph(0, taintSummary(shown))
	}
	if len(answer.TaintsUnknown) > 0 {
		page.Paragraph(0, "The input does not show the taints of "+words.Printable(words.Few(answer.TaintsUnknown))+"; `kubectl describe nodes` does.")
	}
	alone := len(answer.Nodes) == 1
	nodes := slices.DeleteFunc(slices.Clone(answer.Nodes), func(n taints.NodeReport) bool {
		return len(n.Taints)+len(n.Notes)+len(hostProblems(n, alone)) == 0 && (!alone || len(timeline(n)) == 0) && (n.Agent == nil || n.AgentAbsence == nil)
	})
	slices.SortStableFunc(nodes, func(a, b taints.NodeReport) int { return concern(b) - concern(a) })
	groups := report.GroupAlike(nodes, func(node taints.NodeReport) report.Likeness {
		like := report.Likeness{Name: node.Name}
		for _, e := range node.Taints {
			like.Outline += fmt.Sprintln(e.Key, e.Effect, e.Reason)
			like.Facts += fmt.Sprintln(e.Value, e.Cause, e.Owner)
			like.Text += fmt.Sprintln(e.Remedy) // It often names the node, so it is not among the facts.
		}
		problems := hostProblems(node, alone)
		like.Outline += fmt.Sprint(len(node.Notes) > 0, len(problems) > 0, node.AgentAbsence != nil)
		like.Facts += fmt.Sprint(node.Notes, problems)
		like.Text += like.Facts
		return like
	})
	report.PrintGroups(page, groups, func(node taints.NodeReport) { printNode(page, node, answer.AsOf, alone) })
	PrintLog(page, answer.Log, len(answer.Nodes) > 0)
	page.Provenance(answer.Unread, answer.FromFiles, answer.AsOf)
}

// PrintLog prints what a daemon's log in the input shows, alone or after another answer.
func PrintLog(page *report.Page, findings []health.Result, follows bool) {
	for i, finding := range findings {
		if follows || i > 0 {
			page.Printf("\n")
		}
		page.Paragraph(0, "The log shows that "+finding.Message+".")
		page.Labelled(0, len("Next: "), "Next:", finding.Remedy)
	}
}

func concern(node taints.NodeReport) int {
	switch {
	case slices.ContainsFunc(node.Taints, func(e taints.Explanation) bool { return e.Fault || e.Overdue }):
		return 2
	case len(node.Notes) > 0 || slices.ContainsFunc(node.Taints, func(e taints.Explanation) bool { return !e.Class.Tolerable() }):
		return 1
	}
	return 0
}

func taintSummary(nodes []taints.NodeReport) string {
	var unwell []string
	tainted := 0
	for _, node := range nodes {
		tainted += min(1, len(node.Taints))
		if concern(node) == 2 {
			unwell = append(unwell, words.Printable(node.Name))
		}
	}
	switch {
	case len(nodes) == 0:
		return "There are no nodes."
	case len(nodes) == 1 && tainted == 0:
		return words.Printable(nodes[0].Name) + " has no taints."
	case len(nodes) == 1 && len(unwell) == 0:
		return words.Printable(nodes[0].Name) + " is tainted, but reports no fault."
	case len(nodes) == 1:
		return unwell[0] + " has a taint that needs attention."
	case tainted == 0:
		return fmt.Sprintf("None of the %d nodes has a taint.", len(nodes))
	case len(unwell) == 0:
		return fmt.Sprintf("Taints are on %d of %d nodes, and none reports a fault.", tainted, len(nodes))
	}
	return fmt.Sprintf("Taints are on %d of %d nodes, and need attention on %s.", tainted, len(nodes), words.Few(unwell))
}

func printNode(page *report.Page, node taints.NodeReport, asOf time.Time, alone bool) {
	for i, e := range node.Taints {
		twin := func(other taints.Explanation) bool {
			return other.Key == e.Key && other.Cause == e.Cause && other.Value == e.Value && !e.Class.Tolerable()
		}
		if slices.ContainsFunc(node.Taints[:i], twin) {
			continue
		}
		title := spell(e.Key, e.Value, e.Effect)
		if j := slices.IndexFunc(node.Taints[i+1:], twin); j >= 0 {
			title += " and " + string(node.Taints[i+1+j].Effect)
		}
		printTaint(page, title, e, asOf)
	}
	for _, problem := range hostProblems(node, alone) {
		page.Labelled(2, report.FieldWidth, "host:", problem)
	}
	if node.Agent != nil && node.Agent.Stale {
		stale := "its findings are stale (" + words.Span(asOf.Sub(node.Agent.Time)) + " old)"
		if node.AgentAbsence != nil {
			stale += ": " + node.AgentAbsence.Cause
		}
		page.Labelled(2, report.FieldWidth, "agent:", stale)
	}
	for _, note := range node.Notes {
		page.Labelled(2, report.FieldWidth, "note:", note)
	}
	if alone {
		History(page, node)
	}
}

func printTaint(page *report.Page, title string, e taints.Explanation, asOf time.Time) {
	colour, tags := report.Bold, []string{string(e.Class)}
	if !e.Since.IsZero() && asOf.After(e.Since) {
		tags = append(tags, "for "+words.Span(asOf.Sub(e.Since)))
	}
	if e.Overdue {
		tags = append(tags, "OVERDUE")
	}
	if e.Fault || e.Overdue {
		colour = report.Red
	}
	page.Printf("  %s  (%s)\n", page.Paint(colour, title), strings.Join(tags, ", "))
	page.Labelled(4, report.FieldWidth-2, "cause:", e.Cause)
	page.Labelled(4, report.FieldWidth-2, "next:", e.Remedy)
	if e.Returns {
		e.Owner += ", which puts it back if it is removed"
	}
	page.Labelled(4, report.FieldWidth-2, "owner:", e.Owner)
}

// hostProblems lists the agent's findings that no taint accounts for. Among many nodes, only failures earn a line.
func hostProblems(node taints.NodeReport, alone bool) []string {
	if node.Agent == nil {
		return nil
	}
	var problems []string
	for _, f := range node.Agent.Checks {
		quoted := slices.ContainsFunc(node.Taints, func(e taints.Explanation) bool { return strings.Contains(e.Cause, f.Message) })
		if !quoted && f.CausedBy == "" && (alone || f.Status == health.Fail) {
			title := strings.ToUpper(string(f.Status)) + " " + string(f.ID)
			if f.Silenced {
				title += " (silenced)"
			}
			problems = append(problems, title+": "+f.Message)
		}
	}
	return problems
}

func spell(key, value string, effect corev1.TaintEffect) string {
	return (&corev1.Taint{Key: key, Value: value, Effect: effect}).ToString()
}
