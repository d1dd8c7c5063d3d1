package custom

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/logs/journal"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/logs/logfile"
	"nodevet/probes/words"
)

const (
	pollEvery = time.Second
	// stuckAfter is when a reading that has not returned makes its checks unknown.
	stuckAfter = 30 * time.Second
	// mostAtOnce is what one reading takes of a file: its end at the start, or of a flood.
	mostAtOnce = 8 << 20

	reasonSkipped health.Reason = "LogLinesSkipped"
)

// checkpoint is the place in a file or the journal, and what the rules had made of it by then.
type checkpoint struct {
	Boot    string           `json:"boot"`
	File    logfile.Position `json:"file,omitzero"`
	Journal journalPosition  `json:"journal,omitzero"`
	State   json.RawMessage  `json:"state"`
}

type journalPosition struct {
	Series   string        `json:"series,omitempty"`
	Sequence uint64        `json:"sequence,omitempty"`
	Uptime   time.Duration `json:"uptime,omitempty"`
	Time     time.Time     `json:"time"`
}

// poller reads a file or the journal for a feed.
type poller struct {
	*feed
	host       *host.Host
	continuous bool
	file       logfile.Follower
	journal    journal.Follower
	// undated is the time of a file's lines that give none, in the first reading. It is nil after that.
	undated *time.Time
	zone    *time.Location

	caughtUp   chan struct{}
	catchingUp sync.Once
	latest     atomic.Pointer[reading]
}

type reading struct {
	at  time.Time
	err error
}

func (f *feed) poll(h *host.Host, continuous bool) {
	p := &poller{feed: f, host: h, continuous: continuous, caughtUp: make(chan struct{})}
	var past []health.Occurrence
	readOnce := sync.OnceFunc(func() {
		go func() {
			p.open("")
			past = p.read(context.Background()).Occurrences
			close(p.caughtUp)
		}()
	})
	f.await = func(ctx context.Context) error {
		if !continuous {
			readOnce()
		}
		return p.caughtUpBy(ctx)
	}
	f.source = &health.Source{
		Name: fmt.Sprintf("rules:%08x", crc32.ChecksumIEEE(fmt.Append(nil, f.Kind, f.Name, f.replays))), Follow: p.follow,
		Past: func(ctx context.Context) []health.Occurrence {
			if f.await(ctx) != nil {
				return nil
			}
			return past
		},
	}
	if f.Kind == logs.File {
		f.source.Reasons = []health.Reason{reasonSkipped}
	}
}

func (p *poller) caughtUpBy(ctx context.Context) error {
	select {
	case <-p.caughtUp:
	case <-ctx.Done():
		return ctx.Err()
	}
	if last := p.latest.Load(); time.Since(last.at) < stuckAfter {
		return last.err
	}
	return health.ErrHung
}

func (p *poller) follow(ctx context.Context, stored string, report func(health.Batch)) {
	p.open(stored)
	for reported := ""; ctx.Err() == nil; {
		batch := p.read(ctx)
		if batch.Checkpoint = p.checkpoint(); len(batch.Occurrences) > 0 || batch.Recheck || batch.Checkpoint != reported {
			report(batch)
		}
		reported = batch.Checkpoint
		p.catchingUp.Do(func() { close(p.caughtUp) })
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(time.Now().Truncate(pollEvery).Add(pollEvery))): // All logs share one wake-up.
		}
	}
}

func (p *poller) open(stored string) {
	var saved checkpoint
	if p.replays || json.Unmarshal([]byte(stored), &saved) != nil || saved.Boot != p.boot {
		saved = checkpoint{}
	}
	var booted time.Time
	if uptime := kernlog.Uptime(p.host); uptime > 0 {
		booted = time.Now().Add(-uptime)
	}
	oldest := p.start(booted, saved.State)
	if p.Kind != logs.File {
		p.journal = journal.Follower{Host: p.host, Matches: []journal.Match{journal.Identifier(p.Name)}, Position: journal.Position{Time: oldest}}
		if p.Kind == logs.Unit {
			p.journal.Matches = journal.Unit(p.Name)
		}
		if at := saved.Journal; at.Sequence > 0 {
			p.journal.Position = journal.Position{Series: journal.ParseID(at.Series), Sequence: at.Sequence, Boot: journal.ParseID(p.boot), Uptime: at.Uptime, Time: at.Time}
		} else if !at.Time.IsZero() {
			p.journal.Position.Time = at.Time
		}
		return
	}
	p.file = logfile.Follower{Host: p.host, Path: p.Name, Backlog: mostAtOnce - 1, Limit: mostAtOnce}
	// An old line with no time says nothing of now, so the agent leaves it out. A single pass has only the file's time to go by.
	p.undated, p.zone = new(time.Time), logs.Zone(p.host)
	if saved.State != nil {
		p.file.Resume(saved.File)
		*p.undated = time.Now()
	} else if info, err := p.host.Stat(p.Name); err == nil && !p.continuous {
		*p.undated = info.ModTime()
	}
}

func (p *poller) read(ctx context.Context) health.Batch {
	var (
		skipped int64
		err     error
	)
	if p.Kind == logs.File {
		skipped, err = p.readFile()
	} else {
		// A flood is taken a part at a time, so that its first matches are reported.
		first, began := p.latest.Load() == nil, time.Now()
		err = p.journal.Read(func(e journal.Entry) bool {
			p.take(entry{strings.TrimSpace(e.Field("MESSAGE")), e.Time})
			return ctx.Err() == nil && (first || time.Since(began) < pollEvery)
		})
	}
	p.latest.Store(&reading{time.Now(), err})
	batch := p.flush()
	if skipped > 0 {
		batch.Occurrences = append(batch.Occurrences, health.Occurred(time.Now(), reasonSkipped, p.Name,
			fmt.Sprintf("%s grew too fast to follow, and no rule saw %s of it", p.Name, words.Bytes(skipped))))
	}
	return batch
}

func (p *poller) readFile() (skipped int64, err error) {
	if p.undated == nil {
		return p.file.Read(func(line string) { p.take(entry{line, p.timeOfNew(line)}) })
	}
	at := *p.undated
	skipped, err = p.file.Read(func(line string) {
		if own := logs.TimeOf(line, p.zone); !own.IsZero() {
			at = own
		}
		p.take(entry{line, at})
	})
	if p.file.Started() {
		p.undated = nil
	}
	return skipped, err
}

// timeOfNew dates a line that has just been added. A time with no zone is the host's, unless it is the present in UTC.
func (p *poller) timeOfNew(line string) time.Time {
	now, own := time.Now(), logs.TimeOf(line, p.zone)
	if own.IsZero() || own.After(now) || now.Sub(own) < time.Minute || now.Sub(logs.TimeOf(line, time.UTC)).Abs() < time.Minute {
		return now
	}
	return own
}

func (p *poller) checkpoint() string {
	// placeBytes is room for all but the rules' state.
	const placeBytes = 320
	if p.replays || p.Kind == logs.File && !p.file.Started() {
		return ""
	}
	saved := checkpoint{Boot: p.boot, File: p.file.Position(), State: p.state(health.MaxCheckpoint - placeBytes)}
	if at := p.journal.Position; p.Kind != logs.File {
		saved.Journal = journalPosition{at.Series.String(), at.Sequence, at.Uptime, at.Time.UTC()}
	}
	encoded, _ := json.Marshal(saved)
	return string(encoded)
}
