package daemon

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"nodevet/probes/words"
)

const (
	// A restart loop is shortLives processes within shortWindow that each lasted under shortLife, whatever ended them,
	shortLives  = 3
	shortLife   = 20 * time.Second
	shortWindow = 2 * time.Minute
	// or loopCrashes crashes within crashWindow.
	loopCrashes = 4
	crashWindow = 20 * time.Minute

	longestProbation = 10 * time.Minute
	exitsKept        = 8
)

type exit struct {
	At    time.Time `json:"at"`
	Short bool      `json:"short,omitempty"`
	Crash bool      `json:"crash,omitempty"`
}

// history is a daemon's latest exits. It is also the checkpoint, so that a loop outlasts a restart of the agent.
type history struct {
	Exits []exit `json:"exits"`
	// Loop is nil unless the last exit was part of one.
	Loop *loop `json:"loop,omitempty"`
}

type loop struct {
	Exits int       `json:"exits"`
	Since time.Time `json:"since"`
	// Probation is how long the daemon must go without an exit for the loop to be over.
	Probation time.Duration `json:"probation"`
	// How is how the last process ended, if that is known.
	How string `json:"how,omitempty"`
}

func parseHistory(checkpoint string, now time.Time) history {
	var h history
	if json.Unmarshal([]byte(checkpoint), &h) != nil || len(h.Exits) == 0 || h.last().After(now) {
		return history{}
	}
	return h
}

func (h history) checkpoint() string {
	encoded, _ := json.Marshal(h) // These types cannot fail.
	return string(encoded)
}

func (h history) last() time.Time { return h.Exits[len(h.Exits)-1].At }

func (h history) looping(now time.Time) bool {
	return h.Loop != nil && now.Sub(h.last()) < min(h.Loop.Probation, longestProbation)
}

// after returns the history with one more exit.
func (h history) after(e exit, how string) history {
	if h.Loop != nil && !h.looping(e.At) { // That loop is over, and one crash does not revive it.
		h = history{}
	}
	exits := append(slices.Clone(h.Exits[max(0, len(h.Exits)-exitsKept+1):]), e)
	short := slices.DeleteFunc(slices.Clone(exits), func(x exit) bool { return !x.Short || e.At.Sub(x.At) > shortWindow })
	crashes := slices.DeleteFunc(slices.Clone(exits), func(x exit) bool { return !x.Crash || e.At.Sub(x.At) > crashWindow })
	var evidence []exit
	switch {
	case e.Short && len(short) >= shortLives:
		evidence = short
	case e.Crash && len(crashes) >= loopCrashes:
		evidence = crashes
	case h.Loop != nil && (e.Short || e.Crash):
		evidence = exits[len(exits)-2:]
	default:
		return history{Exits: exits, Loop: h.Loop}
	}
	next := &loop{Exits: len(evidence), Since: evidence[0].At, Probation: shortLife, How: how}
	if h.Loop != nil {
		next.Exits, next.Since = h.Loop.Exits+1, h.Loop.Since
	}
	for i := max(1, len(evidence)-shortLives); i < len(evidence); i++ {
		next.Probation = max(next.Probation, 2*evidence[i].At.Sub(evidence[i-1].At))
	}
	return history{Exits: exits, Loop: next}
}

func (h history) describe() string {
	text := fmt.Sprintf("it has ended %d times in %s", h.Loop.Exits, words.Span(h.last().Sub(h.Loop.Since)))
	if h.Loop.How != "" {
		text += "; the last time it " + h.Loop.How
	}
	return text
}
