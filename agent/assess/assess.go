// Package assess is the agent's one step from what it sees to what it believes. It is pure: it reads no clock, host
// or network, and changes nothing that it is given.
package assess

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/taints"
	"nodevet/probes/health"
)

// Instant is a moment on two clocks. Holds are timed by Elapsed, which a step of the wall clock does not move.
type Instant struct {
	Wall    time.Time
	Elapsed time.Duration
}

func (i Instant) minus(d time.Duration) Instant { return Instant{i.Wall.Add(-d), i.Elapsed - d} }

// Inputs is what has arrived since the previous snapshot. Any of it may be absent.
type Inputs struct {
	Run       *Run
	Batch     *Batch
	Node      *NodeVersion
	Described *Described
	Peers     *PeerSample
	// Saved is what the agent's last run left in the state directory.
	Saved *Saved
	// Rules replaces the rules, since the Node's labels now select other overrides.
	Rules *Rules
	// Tick brings up to date what changes with time alone: staleness, overdue taints, and the figures in messages.
	Tick bool
	// TakeOver says that the agent, which stood by for another, is now the one to publish.
	TakeOver bool
	// PressureLinger is the kubelet's evictionPressureTransitionPeriod.
	PressureLinger time.Duration
}

// hasNews reports whether the inputs are news whatever they hold.
func (in Inputs) hasNews() bool {
	return in.Tick || in.TakeOver || in.Node != nil || in.Rules != nil || in.Saved != nil || in.Described != nil || in.Peers != nil
}

// Run is one finished run of a check.
type Run struct {
	Check  int
	Result health.Result
	Took   time.Duration
}

// Batch is what one source has read.
type Batch struct {
	Source string
	health.Batch
}

// NodeVersion is the Node as the API server has it. Object is nil if there is no such Node.
type NodeVersion struct{ Object *corev1.Node }

// Assess returns the snapshot that follows from the previous one and the inputs.
func Assess(previous *Snapshot, in Inputs, now Instant) *Snapshot {
	s := new(*previous)
	s.Events = nil
	s.Findings.PressureLingerSeconds = int(in.PressureLinger.Seconds())
	news := in.hasNews()
	if in.Rules != nil {
		s.follow(*in.Rules, now.Wall)
	}
	if in.Saved != nil {
		s.resume(in.Saved, in.Node, now)
	}
	if in.Node != nil {
		s.seeNode(in.Node.Object, now)
		s.readSilences(now.Wall)
	}
	news = s.endSilences(now.Wall) || news
	if in.Run != nil {
		news = s.observe(in.Run.Check, func(d *debouncer) change { return d.observe(*in.Run, now, s.rules) }, now) || news
	}
	if in.Batch != nil {
		news = s.count(*in.Batch, now) || news
	}
	if in.Described != nil {
		s.describeHost(in.Described, now.Wall)
	}
	s.sample = cmp.Or(in.Peers, s.sample)
	if in.Tick {
		s.expire(now)
	}
	if in.TakeOver {
		s.Conditions = s.Conditions.inherited()
	}
	if !s.Complete && !slices.ContainsFunc(s.checks, func(d *debouncer) bool { return d.awaited(now) }) {
		s.Complete, s.Conditions, news = true, nil, true
	}
	s.releaseHeld(now)
	if news {
		s.derive(now.Wall)
	}
	if news || len(s.Events) > 0 {
		s.Revision++
	}
	return s
}

// observe replaces one check's debouncer with an updated copy, and reports whether that is news.
func (s *Snapshot) observe(check int, update func(*debouncer) change, now Instant) bool {
	before := s.checks[check]
	d := new(*before)
	changed := update(d)
	s.checks = slices.Clone(s.checks)
	s.checks[check] = d
	if changed == relapsed {
		s.Findings.Incidents = incident.Ended(s.Findings.Incidents, health.Render(before.settled.Result), before.betterSince.Wall)
	}
	if before.failing() && !d.failing() {
		s.Findings.Incidents = incident.Ended(s.Findings.Incidents, d.lastFailure.Result, d.lastFailure.Until)
	}
	if changed != unchanged && d.escalates() && !before.warnsOf(d.settled.Reason) && !s.Silenced(d.ID, d.settled.Reason) {
		s.Events = append(s.Events, earlyWarning(health.Render(d.settled.Result), now.Wall))
	}
	return changed != unchanged
}

// expire counts every result that has outlived its age as unknown, and forgets what happened long ago.
func (s *Snapshot) expire(now Instant) {
	for i, d := range s.checks {
		if d.hasRun() && now.Elapsed-d.observed > d.MaxAge {
			s.observe(i, func(d *debouncer) change { return d.expire(now, s.rules) }, now)
		}
	}
	s.forget(now.Wall)
}

func (s *Snapshot) seeNode(node *corev1.Node, now Instant) {
	if node == nil || s.Node != nil && s.Node.UID != node.UID {
		s.history = *taints.NewHistory(s.history.Changes())
	}
	s.Node, s.NodeAbsent = node, node == nil
	if node == nil {
		return
	}
	if !s.Recalled {
		s.recall(now)
	}
	for _, revert := range s.history.Observe(node, now.Wall) {
		s.TaintReverts++
		s.Events = append(s.Events, Event{Warning: true, Reason: "TaintReverted", Message: revert.Message, Count: 1, At: now.Wall})
	}
}

// derive works out the findings, the taints' causes and the conditions from what is believed.
func (s *Snapshot) derive(now time.Time) {
	found := &s.Findings
	found.Time, found.Checks, found.Recovered, found.History = now, s.inContext(s.problems(), now), s.recovered(now), s.history.Changes()
	found.Worked = s.worked()
	for _, problem := range found.Checks {
		if problem.Status == health.Fail {
			found.Incidents = incident.Failing(found.Incidents, problem.Result, problem.Since, now)
		}
	}
	s.listCustomConditions()
	verdicts, judged := s.hostVerdicts()
	if verdict, decided := s.unfit(); decided {
		verdicts = append(verdicts, verdict)
	}
	s.Taints, found.Taints = nil, nil
	// Until the host has been judged, a taint would be said to have no cause there.
	if s.Node != nil && judged {
		s.Taints = s.rules.Taints.Explain(s.Node, found, now)
		for _, explanation := range s.Taints {
			found.Taints = append(found.Taints, explanation.Finding())
		}
		verdicts = append(verdicts, systemTainted(s.Taints))
	}
	if !s.Complete { // Nothing is published yet, so nothing is a transition.
		s.Conditions, _ = Conditions{}.Advance(verdicts, nil, now)
		return
	}
	before := s.Conditions
	after, transitions := s.withRestored(verdicts).Advance(verdicts, s.Node, now)
	s.Conditions, s.Events = after, append(s.Events, transitions...)
	s.countProblems(before)
}

// problems returns the believed results that someone should read, worst first.
func (s *Snapshot) problems() []findings.Finding {
	var (
		checks  []int
		results []health.Result
	)
	for i, d := range s.checks {
		if d.settled != nil && d.settled.Status.IsProblem() {
			checks, results = append(checks, i), append(results, d.settled.Result)
		}
	}
	results = s.diagnosed(results)
	for i, result := range results {
		d := s.checks[checks[i]]
		switch {
		case result.CausedBy != "":
			d = new(*d)
			d.consequence = &result
			s.checks = slices.Clone(s.checks)
			s.checks[checks[i]] = d
		case d.consequence != nil && d.betterSince != nil && !s.Silenced(d.consequence.CausedBy, ""):
			// The cause was repaired first. This one is on its way too, and must not raise an alarm as it goes.
			results[i] = *d.consequence
			results[i].Silenced = result.Silenced
		}
	}
	var problems []findings.Finding
	for i, result := range results {
		problem := *s.checks[checks[i]].settled
		problem.Result = result
		problems = append(problems, problem)
	}
	slices.SortStableFunc(problems, func(a, b findings.Finding) int { return b.Urgency() - a.Urgency() })
	return problems
}

func (s *Snapshot) recovered(now time.Time) []findings.Finding {
	// This outlasts the kubelet's usual 5 minutes of pressure, and a few multiples of it.
	const evidenceKept = 30 * time.Minute
	var recovered []findings.Finding
	for _, d := range s.checks {
		if d.lastFailure != nil && !d.failing() && now.Sub(d.lastFailure.Until) < evidenceKept {
			recovered = append(recovered, *d.lastFailure)
		}
	}
	return recovered
}
