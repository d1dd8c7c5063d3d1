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

	"nodevet/agent/assess"
	"nodevet/probes/wait"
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
	wake wait.Wakeup

	mu                  sync.Mutex
	transitions, others eventQueue
	// sending holds the Event whose request is under way, if there is one.
	sending []pendingEvent
	series  map[eventKey]series
	lastID  int64

	// The rest belongs to Run.
	transitionBudget, otherBudget *rate.Limiter
}

// series is an Event that has been sent, and that repeats are counted into.
type series struct {
	Event pendingEvent
	Sent  time.Time
	Pause time.Duration
}

// NewRecorder returns a recorder with nothing to send.
func (l *Link) NewRecorder() *Recorder {
	return &Recorder{
		link: l, wake: wait.NewWakeup(), series: map[eventKey]series{},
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
		r.link.droppedEvents.Add(int64(r.queueFor(event).push(r.numbered(event))))
	}
	r.wake.Send()
}

func (r *Recorder) queueFor(event assess.Event) *eventQueue {
	if isHostTransition(event) {
		return &r.transitions
	}
	return &r.others
}

func (r *Recorder) numbered(event assess.Event) pendingEvent {
	r.lastID = max(r.lastID+1, time.Now().UnixNano())
	return pendingEvent{Event: event, First: event.At, ID: r.lastID}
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
		r.sending = []pendingEvent{r.transitions.take(0)}
		return r.sending[0], true, true
	}
	pending, shares, best := r.others.pending, r.others.shares(), -1
	maps.DeleteFunc(r.series, func(_ eventKey, s series) bool { return time.Since(s.Sent) > seriesEnds })
	for key := range r.series {
		shares[key.reason]++
	}
	for i, candidate := range pending {
		earlier := r.series[keyOf(candidate.Event)]
		paused := time.Since(earlier.Sent) < earlier.Pause
		rationed := shares[candidate.Reason] > manySubjects && r.otherBudget.Tokens() < rareReserve+1
		if !paused && !rationed && (best < 0 || shares[candidate.Reason] < shares[pending[best].Reason]) {
			best = i
		}
	}
	if best >= 0 && r.otherBudget.Allow() {
		r.sending = []pendingEvent{r.others.take(best)}
		return r.sending[0], true, true
	}
	return event, false, len(r.transitions.pending)+len(pending) > 0
}

func (r *Recorder) send(ctx context.Context, pending pendingEvent) {
	key, sent := keyOf(pending.Event), series{Event: pending, Pause: firstRecount}
	r.mu.Lock()
	earlier, repeats := r.series[key]
	r.mu.Unlock()
	if repeats {
		sent.Event.ID, sent.Event.First, sent.Event.Count = earlier.Event.ID, earlier.Event.First, earlier.Event.Count+pending.Count
		sent.Pause = min(2*earlier.Pause, slowestRecount)
	}
	if !repeats || !r.recount(ctx, sent.Event) {
		sent.Event = pending
		if !r.create(ctx, pending) {
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sending, sent.Sent = nil, time.Now(); !isHostTransition(pending.Event) {
		r.series[key] = sent
	}
	r.link.progress.Send()
}

// recount tries until the API server answers, since a request that timed out may have arrived. If the Event has
// expired, or the role does not allow a patch, a new one has to carry the repeats.
func (r *Recorder) recount(ctx context.Context, total pendingEvent) (counted bool) {
	for {
		err := r.link.api.RecountEvent(ctx, r.newEvent(total))
		if err == nil {
			r.link.recording.succeeded()
			return true
		}
		if refusedForContent(err) || apierrors.IsNotFound(err) || !wait.Sleep(ctx, r.link.recording.failed(ctx, err)) {
			return false
		}
	}
}

// create tries until the Event is accepted, or is refused for what it holds. It is not done if ctx ends first.
func (r *Recorder) create(ctx context.Context, pending pendingEvent) (done bool) {
	for ctx.Err() == nil {
		err := r.link.api.CreateEvent(ctx, r.newEvent(pending))
		if err == nil {
			r.link.recording.succeeded()
			return true
		}
		wait.Sleep(ctx, r.link.recording.failed(ctx, err))
		if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			r.link.droppedEvents.Add(int64(pending.Count))
			return true
		}
	}
	return false
}

func (r *Recorder) newEvent(pending pendingEvent) *corev1.Event {
	const longestPrefix = 200
	name, kind := r.link.nodeName, corev1.EventTypeNormal
	if pending.Warning {
		kind = corev1.EventTypeWarning
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(name[:min(len(name), longestPrefix)], ".-"), pending.ID)},
		// kubectl describe looks a Node's Events up by its name in place of its UID, and kubectl events by the API version.
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)},
		Source:         corev1.EventSource{Component: cmp.Or(pending.Origin, component), Host: name},
		// The admission policy knows our Events by this, whatever their source.
		ReportingController: component,
		Type:                kind, Reason: pending.Reason, Message: words.Clip(pending.Message, maxEventText),
		FirstTimestamp: metav1.NewTime(pending.First), LastTimestamp: metav1.NewTime(pending.At), Count: int32(pending.Count),
	}
}
