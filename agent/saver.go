package agent

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"nodevet/agent/assess"
	"nodevet/agent/publish"
	"nodevet/probes/wait"
)

const (
	stateFile = "agent"
	// stateFormat changes when an older file would be misread. Such a file is ignored, and the Node's copy used.
	stateFormat = 1

	saveBurst, saveEvery = 30, time.Second
	retrySaveEvery       = 10 * time.Second
	// lastSaveTimeout keeps a hung disk from holding up the agent's end.
	lastSaveTimeout = time.Second
)

// savedState is all that one run of the agent hands to the next. It is one file, so that an occurrence is either both
// counted and queued as an Event, or read again.
type savedState struct {
	Format int `json:"format"`
	// Node keeps a machine that was cloned from another from taking over its past.
	Node string `json:"node"`
	// Labels select the overrides until the Node has been seen.
	Labels map[string]string `json:"labels"`
	assess.Saved
	Outbox publish.Outbox `json:"outbox"`
}

// loadState returns nil if there is nothing to go on from.
func (a *agent) loadState() *savedState {
	var saved savedState
	if err := a.StateDir.Load(stateFile, &saved); err != nil {
		a.Log.Warn("cannot read what the last run saved, so going on from the Node alone", "error", err)
		return nil
	}
	if saved.Format != stateFormat || saved.Node != a.nodeName {
		return nil
	}
	return &saved
}

// saver is the output that keeps the state directory up to date. An idle agent writes there only at a heartbeat.
type saver struct {
	*agent
	// recorder is nil for an agent with no cluster.
	recorder *publish.Recorder
	wake     wait.Wakeup

	// These belong to Show.
	shown       *assess.Snapshot
	fingerprint assess.Fingerprint
	// failing belongs to Run.
	failing bool
}

func (s *saver) Show(next *assess.Snapshot) {
	if s.shown != nil && s.shown.Revision == next.Revision {
		return
	}
	sameStatus := func(a, b assess.Condition) bool { return a.Status == b.Status && a.Since.Equal(b.Since) }
	fingerprint := assess.FingerprintOf(&next.Findings)
	if s.shown == nil || len(next.Events) > 0 || !fingerprint.Same(s.fingerprint) || !slices.EqualFunc(s.shown.Conditions, next.Conditions, sameStatus) {
		s.wake.Send()
	}
	s.shown, s.fingerprint = next, fingerprint
}

func (s *saver) Run(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		limit := rate.NewLimiter(rate.Every(saveEvery), saveBurst)
		for last := false; !last; {
			pause := s.config.Intervals.Heartbeat.Duration
			if s.failing {
				pause = retrySaveEvery
			}
			select {
			case <-ctx.Done():
			case <-s.wake:
			case <-time.After(pause):
			}
			_ = limit.Wait(ctx) // The agent's end cuts it short, for a last save.
			last = ctx.Err() != nil
			s.save()
		}
	}()
	<-ctx.Done()
	select {
	case <-done:
	case <-time.After(lastSaveTimeout):
	}
}

func (s *saver) save() {
	current, begun := s.capture()
	if !begun { // The file still holds more than this run knows.
		return
	}
	err := s.StateDir.Save(stateFile, current)
	if err != nil && !s.failing {
		s.Log.Warn("cannot save the state, so a restart would go on from the Node alone; will keep trying", "error", err)
	}
	s.failing = err != nil
}

// capture stops the loop for a moment, so that the outbox has the Events of just this snapshot and those before.
func (s *saver) capture() (_ savedState, begun bool) {
	s.loop.mu.Lock()
	defer s.loop.mu.Unlock()
	snapshot := s.loop.snapshot()
	saved, waiting := snapshot.Save(time.Now())
	current := savedState{Format: stateFormat, Node: s.nodeName, Saved: saved}
	if snapshot.Node != nil {
		current.Labels = snapshot.Node.Labels
	} else if s.saved != nil {
		current.Labels = s.saved.Labels
	}
	if s.recorder != nil {
		current.Outbox = s.recorder.Outbox(waiting)
	}
	return current, snapshot.Complete || saved.HasNodesPast
}
