package custom

import (
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/words/redact"
)

// effect is what a rule's matches do to its check.
type effect int

const (
	// noEffect leaves it passing.
	noEffect effect = iota
	// untilCleared fails it from `count` matches within the window, until a pattern, a quiet time or a reboot.
	untilCleared
	// whileFrequent fails it while the window holds `count` more matches than reverts.
	whileFrequent
)

// mostCounted bounds a rule's count, and so the times that it keeps.
const mostCounted = 10_000

// rule is one pattern in a log, and what has come of it. Its feed's lock guards it.
type rule struct {
	pattern, clear, revert pattern
	effect                 effect
	count                  int
	// clearAfter is 0 for never.
	window, clearAfter time.Duration
	// occurrence is the model of the one that each match gives. Its reason is empty for none.
	occurrence health.Occurrence
	// describe words a match, and keepsFirst makes the first one stand for the whole failure.
	describe   func(line string) string
	keepsFirst bool

	// key names the rule in a checkpoint. An edited rule has another, and starts afresh.
	key              string
	matches, reverts []time.Time
	failing          bool
	// reported is failing as of the last flush. informed is true once a checkpoint or a clearing line has said that it is over.
	reported, informed bool
	last               time.Time
	// line is the match to quote. After a restart there is only the earlier agent's message.
	line, resumed string
	pending       []health.Occurrence
}

func (r *rule) name(id health.ID) {
	r.key = fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, id, r.pattern.String(), r.count)))
}

func (r *rule) take(recent *recentLines, at time.Time) {
	if _, found := r.revert.find(recent); found {
		r.reverts = lastOf(append(r.reverts, at), mostCounted)
	}
	line, found := r.pattern.find(recent)
	if _, cleared := r.clear.find(recent); cleared {
		r.failing, r.matches, r.informed = false, nil, true
		return
	}
	if !found {
		return
	}
	r.age(at)
	if !r.failing || !r.keepsFirst {
		r.line = line
	}
	switch r.last = at; r.effect {
	case untilCleared:
		r.matches = lastOf(append(r.matches, at), r.count)
		r.failing = r.failing || len(r.matches) == r.count
	case whileFrequent:
		r.matches = lastOf(append(r.matches, at), mostCounted+r.count)
	}
	if r.occurrence.Reason != "" {
		r.occur(line, at)
	}
}

func lastOf(times []time.Time, count int) []time.Time { return times[max(0, len(times)-count):] }

// age forgets what has left the window, and ends a failure whose time is up.
func (r *rule) age(now time.Time) {
	for _, times := range []*[]time.Time{&r.matches, &r.reverts} {
		for len(*times) > 0 && now.Sub((*times)[0]) > r.window {
			*times = (*times)[1:]
		}
	}
	switch {
	case r.effect == whileFrequent:
		r.failing = len(r.matches)-len(r.reverts) >= r.count
	case r.failing && r.clearAfter > 0 && now.Sub(r.last) >= r.clearAfter:
		r.failing, r.matches = false, nil
	}
}

// occur keeps a few lines of a flood apart, and counts the rest into the last.
func (r *rule) occur(line string, at time.Time) {
	const keptApart = 5
	o := r.occurrence
	o.Message, o.Count, o.First, o.Last = line, 1, at, at
	if n := len(r.pending); n == keptApart || n > 0 && r.pending[n-1].Message == line {
		o.Count, o.First, r.pending = r.pending[n-1].Count+1, r.pending[n-1].First, r.pending[:n-1]
	}
	r.pending = append(r.pending, o)
}

// flush returns the occurrences since the last flush, and whether the check's verdict has changed.
func (r *rule) flush(now time.Time) (occurred []health.Occurrence, changed bool) {
	r.age(now)
	for _, o := range r.pending {
		o.Message = r.describe(redact.Log(o.Message))
		occurred = append(occurred, o)
	}
	// An occurrence's Event waits for its check to run.
	changed = r.failing != r.reported || len(occurred) > 0 && r.occurrence.Check != "" && r.occurrence.Origin == ""
	r.pending, r.reported = nil, r.failing
	return occurred, changed
}

// savedRule is a rule in a checkpoint, in Unix seconds.
type savedRule struct {
	// Failing is the time of the last match, while the check fails.
	Failing int64   `json:"failing,omitempty"`
	Matches []int64 `json:"matches,omitempty"`
}

func (r *rule) save() (saved savedRule) {
	if r.failing {
		return savedRule{Failing: r.last.Unix()}
	}
	for _, at := range r.matches {
		saved.Matches = append(saved.Matches, at.Unix())
	}
	return saved
}

func (r *rule) restore(saved savedRule) {
	r.informed, r.failing, r.last = true, saved.Failing != 0 && r.effect == untilCleared, time.Unix(saved.Failing, 0)
	for _, at := range slices.Sorted(slices.Values(saved.Matches)) {
		r.matches = append(r.matches, time.Unix(at, 0))
	}
}
