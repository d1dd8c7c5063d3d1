package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodevet/agent/internal/assess"
	"nodevet/probes/words"
)

const (
	// The host's conditions have a queue and a budget of their own, so that no noise can delay them.
	transitionBurst, transitionEvery = 30, time.Minute
	otherBurst, otherEvery           = 30, 30 * time.Second
	// rareReserve is the part of the others' burst that a reason with more than manySubjects may not use.
	rareReserve, manySubjects = 10, 3
	// A repeat raises the count of an earlier Event, after a pause that doubles between these bounds.
	firstRecount, slowestRecount = 2 * time.Second, time.Minute
	// seriesEnds is the silence after which a repeat is a new Event.
	seriesEnds   = 10 * time.Minute
	maxEventText = 1024
	component    = "nodevet"
)

// Recorder is the output that sends Events. tools/record is no use here: it gives up on one after two minutes away.
type Recorder struct {
	link *Link
	wake chan struct{}

	mu                  sync.Mutex
	transitions, others eventQueue

	// The rest belongs to Run.
	transitionBudget, otherBudget *rate.Limiter
	series                        map[eventKey]*series
	lastID                        int64
}

// series is an Event that has been sent, and that repeats are counted into.
type series struct {
	event *corev1.Event
	sent  time.Time
	pause time.Duration
}

// NewRecorder returns a recorder with nothing to send.
func (l *Link) NewRecorder() *Recorder {
	return &Recorder{
		link: l, wake: make(chan struct{}, 1), series: map[eventKey]*series{},
		transitions: eventQueue{mergeFrom: 8, capacity: 64}, others: eventQueue{capacity: 32},
		transitionBudget: rate.NewLimiter(rate.Every(transitionEvery), transitionBurst),
		otherBudget:      rate.NewLimiter(rate.Every(otherEvery), otherBurst),
	}
}

// Show queues the snapshot's Events. It never waits for the API server.
func (r *Recorder) Show(s *assess.Snapshot) {
	if len(s.Events) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range s.Events {
		queue := &r.others
		if isHostTransition(event) {
			queue = &r.transitions
		}
		r.link.droppedEvents.Add(int64(queue.push(event)))
	}
	poke(r.wake)
}

func isHostTransition(event assess.Event) bool {
	return event.Condition != "" && urgencyOf(event.Condition) == inStatus
}

// Run sends until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	for ctx.Err() == nil {
		event, ready, waiting := r.next()
		if ready {
			r.send(ctx, event)
			continue
		}
		var retry <-chan time.Time
		if waiting {
			retry = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-retry:
		}
	}
}

// next takes the Event whose turn it is: a condition's, or else the oldest of the rarest reason.
func (r *Recorder) next() (event pendingEvent, ready, waiting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.transitions.pending) > 0 && r.transitionBudget.Allow() {
		return r.transitions.take(0), true, true
	}
	pending, shares, best := r.others.pending, r.others.shares(), -1
	maps.DeleteFunc(r.series, func(_ eventKey, s *series) bool { return time.Since(s.sent) > seriesEnds })
	for key := range r.series {
		shares[key.reason]++
	}
	for i, candidate := range pending {
		earlier := r.series[keyOf(candidate.Event)]
		paused := earlier != nil && time.Since(earlier.sent) < earlier.pause
		rationed := shares[candidate.Reason] > manySubjects && r.otherBudget.Tokens() < rareReserve+1
		if !paused && !rationed && (best < 0 || shares[candidate.Reason] < shares[pending[best].Reason]) {
			best = i
		}
	}
	if best >= 0 && r.otherBudget.Allow() {
		return r.others.take(best), true, true
	}
	return event, false, len(r.transitions.pending)+len(pending) > 0
}

func (r *Recorder) send(ctx context.Context, pending pendingEvent) {
	event := r.newEvent(pending)
	if isHostTransition(pending.Event) {
		r.create(ctx, event)
		return
	}
	key, pause := keyOf(pending.Event), firstRecount
	if earlier := r.series[key]; earlier != nil {
		recounted := event.DeepCopy()
		recounted.Name, recounted.FirstTimestamp = earlier.event.Name, earlier.event.FirstTimestamp
		recounted.Count += earlier.event.Count
		pause = min(2*earlier.pause, slowestRecount)
		// If the Event has expired, or the role does not allow a patch, a new one carries the repeats.
		if r.link.api.RecountEvent(ctx, recounted) == nil {
			r.series[key] = &series{recounted, time.Now(), pause}
			return
		}
	}
	r.create(ctx, event)
	r.series[key] = &series{event, time.Now(), pause}
}

// create tries until the Event is accepted, or is refused for what it holds.
func (r *Recorder) create(ctx context.Context, event *corev1.Event) {
	for {
		err := r.link.api.CreateEvent(ctx, event)
		if err == nil {
			r.link.recording.succeeded()
			return
		}
		if !sleep(ctx, r.link.recording.failed(ctx, err)) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			r.link.droppedEvents.Add(int64(event.Count))
			return
		}
	}
}

func (r *Recorder) newEvent(pending pendingEvent) *corev1.Event {
	const longestPrefix = 200
	name, kind := r.link.nodeName, corev1.EventTypeNormal
	if pending.Warning {
		kind = corev1.EventTypeWarning
	}
	r.lastID = max(r.lastID+1, time.Now().UnixNano())
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(name[:min(len(name), longestPrefix)], ".-"), r.lastID)},
		// kubectl describe looks a Node's Events up by its name in place of its UID, and kubectl events by the API version.
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)},
		Source:         corev1.EventSource{Component: cmp.Or(pending.Origin, component), Host: name},
		// The admission policy knows our Events by this, whatever their source.
		ReportingController: component,
		Type:                kind, Reason: pending.Reason, Message: words.Clip(pending.Message, maxEventText),
		FirstTimestamp: metav1.NewTime(pending.first), LastTimestamp: metav1.NewTime(pending.At), Count: int32(pending.Count),
	}
}
