package render

import (
	"fmt"
	"strings"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const maxText = 2048

// renderer writes the report of one plan. Until finish, the report's texts are clauses.
type renderer struct {
	*plan.Plan
	report *Report
	// title names the pod or workload in a sentence.
	title string
}

func (r *Report) listNodes(p *plan.Plan) {
	for _, node := range p.Candidates {
		r.Nodes = append(r.Nodes, renderer{Plan: p}.node(node))
	}
}

// render writes all but the list of nodes.
func render(asked *objects.Workload, p *plan.Plan) *Report {
	r := renderer{Plan: p, report: &Report{
		APIVersion: health.APIVersion, Pod: p.Pod.Namespace + "/" + asked.Name, Kind: asked.Kind, Verdict: p.Verdict, AsOf: p.Now, FromFiles: p.Dated(),
		Fits: []string{}, Blockers: []Blocker{}, Nodes: []Node{}, NotEvaluated: []string{}, Unread: p.Unread, BoundTo: p.Pod.BoundTo(), Log: p.LogFindings,
	}}
	report := r.report
	r.title = string(asked.Kind) + " " + report.Pod
	if p.Pod.Name == objects.UnnamedPod {
		r.title = "The pod"
	}
	if p.Pod.Workload != asked {
		report.Via = p.Pod.Usage.ID
		r.title = fmt.Sprintf("Pod %s of %s %s", report.Via, asked.Kind, asked.Name)
	}
	if p.Verdict != plan.Blocked {
		report.Fits = filter.Names(p.Passing)
	}
	for _, gate := range p.Pod.Spec.SchedulingGates {
		report.SchedulingGates = append(report.SchedulingGates, gate.Name)
	}
	if p.Pod.Refusal != nil {
		report.SchedulerMessage = words.Line(p.Pod.Refusal.Message, maxText)
	}
	for _, gap := range p.Unjudged {
		report.NotEvaluated = append(report.NotEvaluated, words.Line(gap.Rule, maxText))
	}
	for _, reason := range p.Reasons {
		report.Blockers = append(report.Blockers, blocker(reason, reason.Explain(p.Cycle, nil)))
	}
	r.conclude()
	r.addNotes()
	report.finish()
	return report
}

func (r renderer) node(node *filter.Candidate) Node {
	listed := Node{Name: node.Name, Blockers: []Blocker{}}
	for _, victim := range r.Victims[node] {
		listed.Preempts = append(listed.Preempts, victim.ID)
	}
	if r.Takes(node) {
		return listed
	}
	for _, reason := range node.Reasons {
		b := blocker(reason, reason.Explain(r.Cycle, node))
		if plan.Tolerable(reason) != nil && r.whyTolerationFails(node) != "" {
			b.Remedy = words.Line("removing or tolerating it would not help: "+r.whyTolerationFails(node), maxText)
		} else if !node.RunsOS {
			b.Remedy = words.Line("none: the node runs "+filter.OSName(node.OS())+", and this is a "+r.os()+" pod", maxText)
		}
		listed.Blockers = append(listed.Blockers, b)
	}
	return listed
}

func blocker(reason filter.Reason, w filter.Wording) Blocker {
	b := Blocker{Kind: reason.Why().Kind, Key: reason.Why().Key, NearMiss: words.Line(w.NearMiss, maxText), Message: w.Message, Remedy: w.Remedies[0].Text}
	if taint, is := reason.(*filter.Taint); is {
		b.Value, b.Effect, b.Class = taint.Taint.Value, taint.Taint.Effect, taint.Info.Class
	}
	if b.Message == "" {
		b.Message = "the node " + w.Predicate
	}
	b.Message = strings.Join(append([]string{b.Message}, w.Evidence...), "; ")
	if commands := w.Remedies[0].Commands; len(commands) > 0 {
		b.Remedy += ": " + strings.Join(commands, " && ")
	}
	b.Message, b.Remedy = words.Line(b.Message, maxText), words.Line(b.Remedy, maxText)
	return b
}

func (r renderer) os() string { return filter.OSName(r.Pod.OS) }

func (r renderer) brief(reason filter.Reason, node *filter.Candidate) string {
	return reason.Explain(r.Cycle, node).Brief
}

func (r renderer) headline(format string, args ...any) {
	r.report.Headline = r.title + " " + fmt.Sprintf(format, args...)
}

// detail takes a clause that starts with one of nodevet's own words, never with a name.
func (r renderer) detail(format string, args ...any) {
	r.report.Details = append(r.report.Details, fmt.Sprintf(format, args...))
}

func (r renderer) note(format string, args ...any) {
	r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
}

func (r renderer) advise(text string, commands ...string) {
	r.report.Fixes = append(r.report.Fixes, Fix{Steps: []kubectl.Step{{Text: text, Commands: commands}}})
}

// finish turns clauses into sentences that are safe to print.
func (r *Report) finish() {
	r.Headline = sentence(r.Headline)
	for _, list := range [][]string{r.Details, r.Notes} {
		for i := range list {
			list[i] = sentence(list[i])
		}
	}
	for _, fix := range r.Fixes {
		for i := range fix.Steps {
			fix.Steps[i].Text = sentence(fix.Steps[i].Text)
		}
	}
	r.Summary, r.Remedy = strings.Join(append([]string{r.Headline}, r.Details...), " "), remedyOf(r.Fixes)
}

func sentence(clause string) string {
	clause = words.Line(clause, maxText)
	if clause == "" {
		return ""
	}
	if first := clause[0]; first >= 'a' && first <= 'z' {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}
