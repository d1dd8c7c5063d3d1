package render

import (
	"slices"
	"strings"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

func (r renderer) concludeUndecided() {
	if r.Disputed {
		r.headline("is undecided: the scheduler refused it, and nodevet cannot find why")
	} else {
		r.headline("is undecided: something that may block it could not be judged")
	}
	if len(r.Unjudged) > 0 {
		r.detail("not judged: %s", words.List(r.report.NotEvaluated))
	}
	r.detail("every rule that was judged passes on %s", r.passingNodesPhrase())
	var next []kubectl.Step
	if kinds := r.missingKinds(); len(kinds) > 0 || r.Disputed && r.LacksPods() {
		next = append(next, r.collect(kinds))
	} else if r.PodsUnread {
		next = append(next, kubectl.Step{Text: "ask for the right to list pods in all namespaces, or for the output of this command, to give to -f", Commands: []string{objects.CollectCommand(nil)}})
	}
	for _, gap := range r.Unjudged {
		if gap.Next != "" {
			next = append(next, kubectl.Step{Text: gap.Next})
		}
	}
	if hint := schedulerHint(r.report.SchedulerMessage); hint != "" && r.Disputed {
		next = []kubectl.Step{{Text: hint}}
	}
	if len(next) == 0 {
		next = []kubectl.Step{r.lastResort()}
	}
	r.report.Fixes = []Fix{{Steps: next}}
}

func (r renderer) lastResort() kubectl.Step {
	switch {
	case !r.Disputed:
		return kubectl.Step{Text: "look into what was not judged; once the pod exists, the scheduler's message in `kubectl describe pod` says whether it matters"}
	case r.Live:
		return kubectl.Step{Text: "ask again in 5 minutes, by when the scheduler has tried again; if it still refuses, look for plugins or extenders in its configuration"}
	}
	return kubectl.Step{Text: "collect the objects again, all at one time; if the scheduler still refuses, look for plugins or extenders in its configuration", Commands: []string{objects.CollectCommand(nil)}}
}

func (r renderer) missingKinds() (kinds []*objects.Kind) {
	for _, gap := range r.Unjudged {
		for _, kind := range gap.Kinds {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func (r renderer) collect(kinds []*objects.Kind) kubectl.Step {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Plural)
	}
	if len(names) == 0 || slices.Equal(names, []string{"pods"}) {
		names = []string{"other pods"}
	}
	text := "the input lacks " + words.List(names) + ": give -f the output of this command"
	if r.Live {
		text = "ask for the right to get and list " + words.List(names) + ", or for the output of this command, to give to -f"
	}
	return kubectl.Step{Text: text, Commands: []string{objects.CollectCommand(kinds)}}
}

// schedulerHint knows the scheduler's words for rules that are in its own configuration, which no API shows.
func schedulerHint(message string) string {
	switch {
	case strings.Contains(message, "scheduler-enforced node affinity"):
		return "the scheduler's profile adds a node affinity to every pod: read addedAffinity in its configuration, then add or label a node to meet that, or name another profile in schedulerName"
	case strings.Contains(message, "extender"):
		return "a scheduler extender refused the pod or did not answer: read its log"
	}
	return ""
}
