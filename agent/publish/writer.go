package publish

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
	"nodevet/probes/wait"
)

const (
	// However a check flaps, or another writer fights us, the Node is written no faster than this.
	writeBurst, writeEvery = 40, 20 * time.Second
	// statusReserve is the part of the burst that only a check's status may use.
	statusReserve = 25
	// Causes and consumers that change while the verdict does not get less, and so do counts.
	causeBurst, causeEvery = 5, 2 * time.Minute
	countBurst, countEvery = 10, time.Minute
	// gatherFor lets the checks that one fault trips share one write.
	gatherFor = 50 * time.Millisecond
	// overruleAfter gives a second agent, which sees each change a moment sooner or later, the time to agree.
	overruleAfter = 3 * time.Second
	// lastWriteTimeout bounds the write that saves the newest counts when the agent stops.
	lastWriteTimeout = 2 * time.Second
)

// NodeWriter is the output that keeps the conditions and the annotation on the Node.
type NodeWriter struct {
	link      *Link
	heartbeat time.Duration
	latest    atomic.Pointer[assess.Snapshot]
	wake      wait.Wakeup

	// The rest belongs to Run.
	writes, causes, counts *rate.Limiter
	written                desiredStatus
	// contested is since when someone else has undone the last write.
	contested time.Time
	// searched is when a refusal last turned out not to be about any one condition.
	searched time.Time
	// yielded is whether the last write left a condition to Gardener.
	yielded bool
	// stored is the Node's annotation as last read. It is compared every few seconds, and changes once in minutes.
	storedText string
	stored     *assess.Fingerprint
}

// NewNodeWriter returns a writer that renews the Node at least once in each heartbeat.
func (l *Link) NewNodeWriter(heartbeat time.Duration) *NodeWriter {
	return &NodeWriter{
		link: l, heartbeat: heartbeat, wake: wait.NewWakeup(),
		writes: rate.NewLimiter(rate.Every(writeEvery), writeBurst),
		causes: rate.NewLimiter(rate.Every(causeEvery), causeBurst),
		counts: rate.NewLimiter(rate.Every(countEvery), countBurst),
	}
}

// Show says what the Node should show. It never waits for the API server.
func (w *NodeWriter) Show(s *assess.Snapshot) {
	if before := w.latest.Swap(s); before == nil || before.Revision != s.Revision {
		w.wake.Send()
	}
}

// Run writes until ctx ends. It leaves the conditions in place, so that a restart does not disturb them.
func (w *NodeWriter) Run(ctx context.Context) {
	defer w.writeLast(ctx)
	heartbeat := time.NewTimer(0)
	defer heartbeat.Stop()
	for due := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-heartbeat.C:
			due = true
		case <-w.wake:
		}
		s := w.latest.Load()
		if s != nil && s.NodeAbsent && !w.link.writing.failing.Load() {
			w.link.writing.failed(ctx, apierrors.NewNotFound(corev1.Resource("nodes"), w.link.nodeName))
		}
		if !writable(s) {
			continue
		}
		if differs := w.compare(s); !due && !w.affords(differs) {
			continue
		}
		if w.writes.Wait(ctx) != nil || !wait.Sleep(ctx, gatherFor) {
			return
		}
		if err := w.write(ctx, due); err != nil {
			wait.Sleep(ctx, w.link.writing.failed(ctx, err))
			due = true
			w.wake.Send()
			continue
		}
		w.link.writing.succeeded()
		// Refused conditions are tried again with the heartbeat, so other writes must not put it off.
		if due || len(w.link.refusedConditions()) == 0 {
			heartbeat.Reset(w.heartbeat + rand.N(w.heartbeat/10))
		}
		due = false
	}
}

func writable(s *assess.Snapshot) bool {
	return s != nil && s.Complete && s.Node != nil && len(s.Conditions) > 0
}

// compare says what there is to write. What someone else has undone counts only after a pause.
func (w *NodeWriter) compare(s *assess.Snapshot) difference {
	desired := desiredBy(s)
	desired.conditions = slices.DeleteFunc(slices.Clone(desired.conditions), func(c assess.Condition) bool { return w.isRefused(c.Type) })
	changed, missing := desired.changedSince(w.written), desired.missingFrom(s.Node, w.storedOn(s.Node))
	if slices.ContainsFunc(s.Retired, func(kind corev1.NodeConditionType) bool { return !w.isRefused(kind) }) {
		missing = inStatus
	}
	if missing == inFigures && changed == inStatus { // Another agent was a moment ahead.
		w.written, changed = desired, inFigures
	}
	if missing <= changed {
		w.contested = time.Time{}
		return changed
	}
	if w.contested.IsZero() {
		w.contested = time.Now()
		time.AfterFunc(overruleAfter, w.wake.Send)
	}
	if time.Since(w.contested) < overruleAfter {
		return changed
	}
	return missing
}

// storedOn returns nil for an annotation that is missing or damaged.
func (w *NodeWriter) storedOn(node *corev1.Node) *assess.Fingerprint {
	if text := node.Annotations[findings.Annotation]; text != w.storedText {
		w.storedText, w.stored = text, nil
		if found, _ := findings.FromNode(node); found != nil {
			w.stored = new(assess.FingerprintOf(found))
		}
	}
	return w.stored
}

// affords reports whether a difference is worth a write now. One that is not goes out with a later write.
func (w *NodeWriter) affords(differs difference) bool {
	switch {
	case differs == inStatus:
		return true
	case differs == inFigures, w.writes.Tokens() < statusReserve+1:
		return false
	case differs == inCounts:
		return w.counts.Allow()
	case differs == inCauses:
		return w.causes.Allow()
	default:
		return true
	}
}

func (w *NodeWriter) write(ctx context.Context, heartbeat bool) error {
	s := w.latest.Load()
	desired, now := desiredBy(s), time.Now()
	w.keepRefused(func(kind corev1.NodeConditionType) bool {
		return slices.Contains(s.Retired, kind) || slices.ContainsFunc(s.Conditions, func(c assess.Condition) bool { return c.Type == kind })
	})
	if yields := len(desired.conditions) < len(s.Conditions); yields != w.yielded {
		if w.yielded = yields; yields {
			w.link.writing.log.Warn("Gardener's network-problem-detector writes this condition too, so nodevet leaves it alone", "condition", contestedType)
		}
	}
	conditions := make([]corev1.NodeCondition, len(desired.conditions))
	for i, c := range desired.conditions {
		conditions[i] = corev1.NodeCondition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message,
			LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(c.Since),
		}
	}
	desired.findings.Time = now.UTC().Truncate(time.Second)
	annotation, err := desired.findings.Encode()
	if err != nil {
		return err
	}
	if err := w.patch(ctx, conditions, annotation, heartbeat); err != nil {
		return err
	}
	w.written, w.contested = desired, time.Time{}
	return w.retire(ctx, s.Retired, heartbeat)
}

// writeLast saves what the limits have held back, so that the next agent starts from it.
func (w *NodeWriter) writeLast(ctx context.Context) {
	if s := w.latest.Load(); writable(s) && desiredBy(s).changedSince(w.written) >= inCounts {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWriteTimeout)
		defer cancel()
		_ = w.write(ctx, false) // The next agent finds the rest for itself.
	}
}
