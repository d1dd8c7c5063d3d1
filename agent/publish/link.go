package publish

import (
	"context"
	"log/slog"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/wait"
)

// Link is one agent's connection to its Node, shared by the watch and the outputs.
type Link struct {
	api      API
	nodeName string
	// answers carries the Node, as the API server returned it from a write, to the watch. That is the only news of it
	// while it cannot be watched.
	answers  chan *corev1.Node
	progress wait.Wakeup

	reading, writing, recording *backoff
	failures                    map[Failure]*atomic.Int64
	writes, droppedEvents       atomic.Int64
	// refused lists the conditions that the API server will not let this agent change.
	refused atomic.Pointer[[]corev1.NodeConditionType]
}

// NewLink makes no request.
func NewLink(api API, nodeName string, log *slog.Logger) *Link {
	l := &Link{api: api, nodeName: nodeName, answers: make(chan *corev1.Node, 1), progress: wait.NewWakeup(), failures: map[Failure]*atomic.Int64{}}
	for _, failure := range failureKinds() {
		l.failures[failure] = &atomic.Int64{}
	}
	newBackoff := func(action, needs string) *backoff {
		return &backoff{log: log, action: action, needs: needs, counts: l.failures, logged: map[Failure]bool{}}
	}
	l.reading = newBackoff("watch the Node", "list and watch on nodes")
	l.writing = newBackoff("publish conditions", "patch on nodes/status")
	l.recording = newBackoff("record Events", "create on events in the namespace default")
	return l
}

// Progress is sent each time that the Node has been written or an Event recorded.
func (l *Link) Progress() wait.Wakeup { return l.progress }

// SomeNodes returns up to limit of the Nodes that have the labels. It makes one request.
func (l *Link) SomeNodes(ctx context.Context, selector string, limit int) ([]corev1.Node, error) {
	return l.api.SomeNodes(ctx, selector, limit)
}

// Stats is how publishing has gone.
type Stats struct {
	Writes   int64
	Failures map[Failure]int64
	// Failing is true while any kind of request fails. Blind is true while the Node cannot be watched.
	Failing, Blind bool
	DroppedEvents  int64
	Refused        []corev1.NodeConditionType
}

// Stats takes no lock, so it may be called from anywhere.
func (l *Link) Stats() Stats {
	stats := Stats{Writes: l.writes.Load(), DroppedEvents: l.droppedEvents.Load(), Failures: map[Failure]int64{}, Blind: l.reading.failing.Load()}
	stats.Refused = l.refusedConditions()
	stats.Failing = stats.Blind || len(stats.Refused) > 0 || l.writing.failing.Load() || l.recording.failing.Load()
	for failure, count := range l.failures {
		stats.Failures[failure] = count.Load()
	}
	return stats
}

func (l *Link) refusedConditions() []corev1.NodeConditionType {
	if refused := l.refused.Load(); refused != nil {
		return *refused
	}
	return nil
}

// wrote counts a write, and passes its answer on to the watch in place of an older one.
func (l *Link) wrote(node *corev1.Node) {
	l.writes.Add(1)
	l.progress.Send()
	select {
	case <-l.answers:
	default:
	}
	l.answers <- node
}
