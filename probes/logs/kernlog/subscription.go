package kernlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	// flushEvery is how often readers get a turn while the log is quiet, in which to look at their counters.
	flushEvery = 32 * time.Second
	pollEvery  = time.Second
	// A fault is told in several records, so a flush waits for a pause of burstGap, but no longer than burstLimit.
	burstGap   = 150 * time.Millisecond
	burstLimit = time.Second
	// floodGap replaces burstGap while records come fast enough to overrun the ring.
	floodGap     = 10 * time.Millisecond
	floodRecords = 100
	// eagerReads is how often in one burst a new record is read at once. It bounds the cost of a log that never rests.
	eagerReads = 32
)

// checkpoint is what an agent stores to go on after a restart.
type checkpoint struct {
	Boot string `json:"boot"`
	position
	Readers map[string]json.RawMessage `json:"readers,omitempty"`
}

// subscription is the open log, and the place in it.
type subscription struct {
	*Feed
	// log is nil while it cannot be opened.
	log  log
	boot string
	at   position
	lost loss
	// since is when the node began, if that is later than its kernel.
	since time.Duration
	// occurred is when a flush last had an occurrence.
	occurred time.Time
	// hurried is set from a reader's Hurry until its flush.
	hurried bool
}

// subscribe opens the log and gives the readers all that it holds after the checkpoint.
func (f *Feed) subscribe(stored string) *subscription {
	s := &subscription{Feed: f, boot: BootID(f.host)}
	var saved checkpoint
	if json.Unmarshal([]byte(stored), &saved) != nil || saved.Boot != s.boot {
		saved = checkpoint{}
	}
	s.at = saved.position
	booted, crashed := s.open(), true
	defer func() {
		if crashed { // The agent will subscribe again.
			s.close()
		}
	}()
	for _, reader := range f.readers {
		reader.Start(*f.access.Load(), booted, saved.Readers[reader.name])
	}
	s.read(booted)
	crashed = false
	return s
}

// open returns the time at which the log's clock read zero.
func (s *subscription) open() (booted time.Time) {
	// That clock may be ahead of the uptime, and a saved log may come with no uptime at all.
	elapsed := Uptime(s.host)
	if trial, _ := open(s.host); trial != nil {
		_, _ = trial.read(&position{}, func(record Record) { elapsed = max(elapsed, record.Uptime) })
		trial.close()
	}
	var access Access
	s.log, access = open(s.host)
	s.access.Store(&access)
	if access.Shared {
		if first, err := s.host.Process(1); err == nil {
			s.since = first.Born
		}
	}
	return time.Now().Add(-elapsed)
}

func (s *subscription) close() {
	if s.log != nil {
		s.log.close()
		s.log = nil
	}
}

// read gives the readers the new records, and counts them. They are dated from booted, or else as now.
func (s *subscription) read(booted time.Time) (count int) {
	if s.log == nil {
		return 0
	}
	now := time.Now()
	lost, err := s.log.read(&s.at, func(record Record) {
		if count++; !record.trusted() && !s.AnyWriter || record.Uptime < s.since {
			return
		}
		if booted.IsZero() {
			record.At = now
		} else if record.At.IsZero() {
			record.At = booted.Add(record.Uptime)
		}
		for _, reader := range s.readers {
			reader.Read(record)
		}
	})
	s.lost = loss{overruns: s.lost.overruns + lost.overruns, records: s.lost.records + lost.records}
	if err != nil {
		access := *s.access.Load()
		access.Err = err
		s.access.Store(&access)
		s.close()
	}
	return count
}

// readBurst reads until the log pauses or has told a whole fault, and reports whether there was anything new.
func (s *subscription) readBurst(ctx context.Context) (fresh bool) {
	began := time.Now()
	for reads, latest := 0, began; ; reads++ {
		count := s.read(time.Time{})
		if count > 0 {
			fresh, latest = true, time.Now()
		}
		switch left := burstGap - time.Since(latest); {
		case !fresh, left <= 0, time.Since(began) >= burstLimit, s.hurry():
			return fresh
		case count >= floodRecords, count > 0 && s.lost.overruns > 0:
			time.Sleep(floodGap)
		case reads < eagerReads:
			s.wait(ctx, left)
		default:
			time.Sleep(left)
		}
	}
}

// hurry reports whether a reader wants a flush now. Only the first of several faults gets one, and the rest are gathered.
func (s *subscription) hurry() bool {
	s.hurried = time.Since(s.occurred) > burstLimit && slices.ContainsFunc(s.readers, func(r namedReader) bool {
		hurrier, is := r.Reader.(Hurrier)
		return is && hurrier.Hurry()
	})
	return s.hurried
}

func (f *Feed) follow(ctx context.Context, stored string, report func(health.Batch)) {
	caughtUp := func() { f.once.Do(func() { close(f.caughtUp) }) }
	defer func() { // Should a reader crash, the checks must not go on passing.
		if ctx.Err() == nil {
			f.access.Store(&Access{Err: errors.New("nodevet has stopped following it; the agent's own log says why")})
		}
		caughtUp()
	}()
	s := f.subscribe(stored)
	defer s.close()
	var (
		reported  string
		due       time.Time
		couldRead bool
	)
	flush := func() {
		batch, again := s.flush(ctx, false)
		batch.Recheck = !due.IsZero() && (batch.Recheck || couldRead != (s.log != nil))
		if len(batch.Occurrences) > 0 || batch.Recheck || batch.Checkpoint != reported {
			report(batch)
		}
		if reported, couldRead, due = batch.Checkpoint, s.log != nil, time.Now().Add(flushEvery); again {
			due = time.Now().Add(time.Second)
		}
		if s.hurried {
			s.hurried, due = false, time.Now().Add(burstGap)
		}
	}
	flush()
	caughtUp()
	for s.wait(ctx, time.Until(due)) {
		if s.log == nil {
			s.read(s.open())
		}
		if s.readBurst(ctx) || !time.Now().Before(due) {
			flush()
		}
	}
}

// wait returns once there may be new records or the time is up, and false once ctx has ended.
func (s *subscription) wait(ctx context.Context, limit time.Duration) bool {
	var changed <-chan struct{}
	if s.log != nil {
		var poll time.Duration
		if changed, poll = s.log.changes(); poll > 0 {
			limit = min(limit, poll)
		}
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-time.After(limit):
	}
	return ctx.Err() == nil
}

func (s *subscription) flush(ctx context.Context, last bool) (batch health.Batch, again bool) {
	// ownBytes is room for the boot and the position, and nameBytes for the name of one reader.
	const ownBytes, nameBytes = 160, 32
	access := *s.access.Load()
	if s.lost.overruns > 0 && !access.Shared {
		batch.Occurrences = append(batch.Occurrences, s.lost.occurrence())
	}
	s.lost = loss{}
	saved := checkpoint{Boot: s.boot, position: s.at, Readers: map[string]json.RawMessage{}}
	for _, reader := range s.readers {
		flushed := reader.Flush(ctx, access, last)
		batch.Occurrences = append(batch.Occurrences, flushed.Occurrences...)
		batch.Recheck, again = batch.Recheck || flushed.Recheck, again || flushed.Again
		saved.Readers[reader.name] = reader.State((health.MaxCheckpoint-ownBytes)/len(s.readers) - nameBytes)
	}
	if len(batch.Occurrences) > 0 {
		s.occurred = time.Now()
	}
	slices.SortStableFunc(batch.Occurrences, func(a, b health.Occurrence) int { return a.Last.Compare(b.Last) })
	encoded, _ := json.Marshal(saved) // A reader's state is valid JSON, and nothing else can fail.
	batch.Checkpoint = string(encoded)
	return batch, again
}

func (l loss) occurrence() health.Occurrence {
	what := "records"
	if l.records > 0 {
		what = words.Count(int64(l.records), "record")
	}
	overrun := health.Occurred(time.Now(), ReasonOverrun, "kernel log",
		fmt.Sprintf("the kernel overwrote %s before nodevet read them; a fault among them is noticed only if it has a counter", what))
	overrun.Count = l.overruns
	return overrun
}
