// Package stuck finds why a pod that has a node does not run, or does not end.
//
// It follows the stages of a pod's life, and from the stage that fails goes on to the object that is at fault: a
// plugin's pod, another node, a missing Secret, or the pod's own spec. What the objects show decides who is to blame.
// The words of the kubelet and the runtime then name the cause, and are quoted when none is recognised.
package stuck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// usualStart is longer than a healthy pod takes to start, but for a very large image.
const usualStart = 5 * time.Minute

// subject is the pod that is being explained.
type subject struct {
	*filter.Cycle
	// node is nil if the input does not have the pod's node.
	node *filter.Node
	// dependency is true if this is a plugin's pod that another waits for. A chain goes no further than that.
	dependency bool
}

func newSubject(cycle *filter.Cycle) *subject {
	return &subject{Cycle: cycle, node: cycle.NodeNamed(cycle.Pod.BoundTo())}
}

// Causes returns what keeps the pod from running or from ending. It returns none for a pod that runs or has completed.
func Causes(cycle *filter.Cycle) (reasons []filter.Reason) {
	for _, c := range newSubject(cycle).causes() {
		reasons = append(reasons, c)
	}
	return reasons
}

// causes takes the answer of the first stage that has one.
func (s *subject) causes() []*cause {
	if s.Pod.Status.Phase == corev1.PodSucceeded && s.Pod.DeletionTimestamp == nil {
		return nil
	}
	for _, stage := range []func() []*cause{s.deletion, s.failure, s.lostNode, s.references, s.containers, s.setup, s.readiness, s.notStarted} {
		if found := stage(); len(found) > 0 {
			return found
		}
	}
	return nil
}

// cause is a reason with its words.
type cause struct {
	filter.Cause
	filter.Wording
}

func (c *cause) Explain(*filter.Cycle, *filter.Candidate) filter.Wording { return c.Wording }

func newCause(kind filter.Kind, key, brief string) *cause {
	return &cause{filter.Cause{Kind: kind, Key: key}, filter.Wording{Brief: brief}}
}

// say adds a clause of evidence. It must start with one of nodevet's own words, as its first letter becomes a capital.
func (c *cause) say(format string, args ...any) *cause {
	if text := fmt.Sprintf(format, args...); c.Message == "" {
		c.Message = text
	} else {
		c.Evidence = append(c.Evidence, text)
	}
	return c
}

// advise adds a remedy. The best comes first.
func (c *cause) advise(format string, args ...any) *cause { return c.run(fmt.Sprintf(format, args...)) }

func (c *cause) run(text string, commands ...string) *cause {
	return c.do(kubectl.Step{Text: text, Commands: commands})
}

func (c *cause) do(steps ...kubectl.Step) *cause {
	c.Remedies = append(c.Remedies, steps...)
	return c
}

func (c *cause) alone() []*cause { return []*cause{c} }

// edit is a remedy in the pod's spec or template.
func (s *subject) edit(format string, args ...any) kubectl.Step {
	return s.Pod.Target.Edit(fmt.Sprintf(format, args...))
}

func (s *subject) kubectl(args ...string) string { return kubectl.Command(s.Pod.Namespace, args...) }

// nodeName is for the middle of a sentence.
func (s *subject) nodeName() string {
	if name := s.Pod.BoundTo(); name != objects.UnnamedNode {
		return name
	}
	return "its node"
}

// events returns the pod's Events, newest first.
func (s *subject) events() []*objects.Event {
	events, _ := s.Events(s.Pod.EventTarget(), s.Pod.UID)
	return events
}

// event returns the newest Event that meets a condition, or nil.
func (s *subject) event(is func(*objects.Event) bool) *objects.Event {
	events := s.events()
	if i := slices.IndexFunc(events, is); i >= 0 {
		return events[i]
	}
	return nil
}

// askedByName reports whether this is one of a few pods, so that reading more for each costs little.
func (s *subject) askedByName() bool { return !s.Live || s.Query != nil && len(s.Query.Refs) > 0 }

// waitingSince marks a cause that shows no fault by how long it has lasted, if the input shows that.
func (s *subject) waitingSince(c *cause, since time.Time, usual time.Duration) *cause {
	if since.IsZero() || s.Now.Sub(since) < usual {
		c.Transient, c.Uncertain = true, since.IsZero() || !s.ShowsThePresent() && s.Pod.Workload.Detail != objects.StatusOnly
	}
	return c
}

func (s *subject) startTime() time.Time {
	if start := s.Pod.Status.StartTime; start != nil {
		return start.Time
	}
	if scheduled := objects.Condition(s.Pod.Pod, corev1.PodScheduled); scheduled != nil {
		return cmp.Or(scheduled.LastTransitionTime, s.Pod.CreationTimestamp).Time
	}
	return s.Pod.CreationTimestamp.Time
}

// askForEvents is the remedy when the input lacks the Events that would name the cause. It reports whether it does.
func (s *subject) askForEvents(c *cause) bool {
	events, known := s.Events(s.Pod.EventTarget(), s.Pod.UID)
	switch {
	case known && (s.Live || len(events) > 0):
		return false
	case s.Live:
		c.say("you may not list the Events that would say why").advise("ask for the right to list events in namespace %s", s.Pod.Namespace)
	default:
		c.say("the input has no Events of the pod, which would say why").run("give -f the output of this command too", s.kubectl("describe", "pod", s.Pod.Name))
	}
	return true
}

// mentions reports whether the text has any of the phrases, which are in lower case.
func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
