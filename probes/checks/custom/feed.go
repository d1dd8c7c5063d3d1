package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/words"
	"nodevet/probes/words/redact"
)

// kernelLog is the location of the kernel's log.
var kernelLog = logs.Location{Kind: "kernel", Name: "the kernel's log"}

// feedKey tells feeds apart. One that replays keeps no checkpoint, and reads its window again at each start.
type feedKey struct {
	logs.Location
	replays bool
}

// entry is one message of a log. Its time is zero if that is not known.
type entry struct {
	text string
	at   time.Time
}

// scanner is rules that see a log in the same way.
type scanner struct {
	// decode, when set, picks the message and the time out of a line.
	decode func(line string) (entry, bool)
	// lookback is how far before a first start it reads, and delay how much of the boot it leaves out.
	lookback, delay time.Duration
	recent          recentLines
	rules           []*rule
	from            time.Time
}

func newScanner(lines int, lookback, delay time.Duration) *scanner {
	return &scanner{lookback: lookback, delay: delay, recent: recentLines{lines: make([]string, lines)}}
}

// feed is one log, read once for all the user's rules.
type feed struct {
	feedKey
	source *health.Source
	boot   string
	// await returns once the rules have had what the log held, with why it cannot be read.
	await func(context.Context) error

	mu       sync.Mutex
	scanners []*scanner
}

// watch makes the check that of a rule in a log.
func (b *builder) watch(p *health.Check, key feedKey, s *scanner, r *rule) {
	// lookEvery is how soon a failure that time has cleared is noticed. A match runs the check at once.
	const lookEvery, firstReading = 4 * time.Second, 30 * time.Second
	f := b.feeds[key]
	if f == nil {
		f = &feed{feedKey: key, boot: kernlog.BootID(b.Host)}
		if b.feeds[key] = f; key.Location == kernelLog {
			f.readKernel(b.Host, b.Continuous)
		} else {
			f.poll(b.Host, b.Continuous)
		}
	}
	r.name(p.ID)
	p.Reads, p.Source, p.Timeout, p.Custom.Interval = fmt.Sprintf("%s, for `%s`", key.Location, strings.TrimSuffix(r.pattern.String(), `\z`)), f.source, firstReading, lookEvery
	p.Run = func(ctx context.Context) health.Result { return f.judge(ctx, r, p.Custom) }
	p.Resume = func(last health.Result) { f.resume(r, last) }
	if p.Foreign() || !b.Runs(p) {
		return
	}
	if len(s.rules) == 0 {
		f.scanners = append(f.scanners, s)
	}
	if s.rules = append(s.rules, r); r.occurrence.Reason != "" {
		f.source.Reasons = append(f.source.Reasons, r.occurrence.Reason)
	}
}

func (f *feed) eachRule(do func(*rule)) {
	for _, s := range f.scanners {
		for _, r := range s.rules {
			do(r)
		}
	}
}

// savedRules is the rules' part of a checkpoint. One that is left out has nothing to remember, unless there was no room.
type savedRules struct {
	Rules  map[string]savedRule `json:"rules,omitempty"`
	NoRoom bool                 `json:"noRoom,omitempty"`
}

// start takes what an earlier agent saved in this boot, which may be nil, and returns the oldest time of interest.
func (f *feed) start(booted time.Time, state json.RawMessage) (oldest time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var saved savedRules
	resumed := json.Unmarshal(state, &saved) == nil
	if resumed && !saved.NoRoom {
		f.eachRule(func(r *rule) { r.restore(saved.Rules[r.key]) })
	}
	oldest = time.Now()
	for _, s := range f.scanners {
		s.from = booted.Add(s.delay)
		if back := time.Now().Add(-s.lookback); !resumed && back.After(s.from) {
			s.from = back
		}
		// Many logs give whole seconds.
		if s.from = s.from.Truncate(time.Second); s.from.Before(oldest) {
			oldest = s.from
		}
	}
	return oldest
}

func (f *feed) take(e entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.scanners {
		own, valid := e, true
		if s.decode != nil {
			own, valid = s.decode(e.text)
		}
		if !valid || own.at.IsZero() || own.at.Before(s.from) {
			continue
		}
		s.recent.add(own.text)
		for _, r := range s.rules {
			r.take(&s.recent, own.at)
		}
	}
}

func (f *feed) flush() (batch health.Batch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.eachRule(func(r *rule) {
		occurred, changed := r.flush(time.Now())
		batch.Occurrences, batch.Recheck = append(batch.Occurrences, occurred...), batch.Recheck || changed
	})
	return batch
}

// state returns at most limit bytes. Counts that are under way go first.
func (f *feed) state(limit int) json.RawMessage {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved := savedRules{Rules: map[string]savedRule{}}
	f.eachRule(func(r *rule) {
		if state := r.save(); state.Failing != 0 || len(state.Matches) > 0 {
			saved.Rules[r.key] = state
		}
	})
	encoded, _ := json.Marshal(saved)
	if len(encoded) > limit {
		maps.DeleteFunc(saved.Rules, func(_ string, state savedRule) bool { return state.Failing == 0 })
		encoded, _ = json.Marshal(saved)
	}
	if len(encoded) > limit {
		encoded, _ = json.Marshal(savedRules{NoRoom: true})
	}
	return encoded
}

// causeOf ties a failure to its rule and its boot, so that it outlasts the agent but not the host.
func (f *feed) causeOf(r *rule) string { return "rule " + r.key + " in boot " + f.boot }

// resume takes the failure that an earlier agent stored. It decides only where no checkpoint does, as when the agent
// started while the API server was away.
func (f *feed) resume(r *rule, last health.Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last.Cause != f.causeOf(r) || r.effect != untilCleared {
		return
	}
	if r.resumed = last.Message; !r.informed && !r.failing {
		r.failing, r.last = true, time.Now()
	}
}

func (f *feed) judge(ctx context.Context, r *rule, declared *health.Custom) health.Result {
	err := f.await(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	r.age(time.Now())
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, kernlog.ErrNone)
	switch {
	case r.failing:
		result := health.Failed(declared.Reason, "%s", cmp.Or(r.resumed, fmt.Sprintf("%s last matched at %s", f.Location, words.Moment(r.last))))
		if r.line != "" || r.effect == whileFrequent && r.resumed == "" {
			result.Message = r.describe(redact.Log(r.line))
		}
		result.Cause = f.causeOf(r)
		return result
	case absent && declared.Condition.Origin != "" && !f.replays: // node-problem-detector leaves such a monitor out.
		return health.Skipped("this host does not have %s", f.Location)
	case absent:
		return health.Undecided("LogMissing", "cannot read %s: %v", f.Location, err).WithRemedy("correct where the check reads, or skip it on such nodes")
	case err != nil:
		return health.Unreadable(f.String(), err)
	case r.line != "":
		return health.Passed("%s last matched at %s", f.Location, words.Moment(r.last))
	default:
		return health.Passed("%s has no new line that matches", f.Location)
	}
}
