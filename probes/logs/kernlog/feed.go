package kernlog

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// ReasonOverrun is the occurrence of records that were overwritten before they were read.
const ReasonOverrun health.Reason = "KernelLogOverrun"

// ErrNone marks a host that has no such log, as opposed to one whose log cannot be read.
var ErrNone = errors.New("no kernel log")

// Access says how the log is read, or why it is not.
type Access struct {
	Means string
	Err   error
	// Live is false for a saved log, whose devices and processes may not be under the host's root.
	Live bool
	// Shared marks a node that is a container, so that the log also speaks of the machine around it.
	Shared bool
}

// Reader is one user of the log. The feed calls its methods from one goroutine.
type Reader interface {
	// Start comes first. The state is what an earlier agent saved in this boot, or nil.
	Start(access Access, booted time.Time, state json.RawMessage)
	// Read takes each record that the kernel itself wrote. It may be called 100,000 times a second.
	Read(Record)
	// Flush comes after each burst of records, and about twice a minute. On the last, nothing can be put off.
	Flush(ctx context.Context, access Access, last bool) Flushed
	// State returns at most limit bytes.
	State(limit int) json.RawMessage
}

// Hurrier is a Reader that can tell when the log has no more to say of a fault.
type Hurrier interface {
	// Hurry is asked during a burst. If it returns true, Flush comes at once, and should leave whatever can wait
	// to the one that follows a moment later.
	Hurry() bool
}

// Flushed is what a reader has made of the records since its last flush.
type Flushed struct {
	Occurrences []health.Occurrence
	// Recheck runs the source's checks, and Again asks for another flush in a second.
	Recheck, Again bool
}

// Feed is the one subscription to a host's kernel log.
type Feed struct {
	// Source is for the checks that judge what the readers have seen.
	Source *health.Source
	// AnyWriter also passes on what processes wrote to the log. It is set before the feed is first used.
	AnyWriter bool

	host       *host.Host
	continuous bool
	readers    []namedReader
	access     atomic.Pointer[Access]
	// caughtUp is closed once the readers have had what was in the log when it was opened.
	caughtUp chan struct{}
	once     sync.Once
	past     []health.Occurrence
}

type namedReader struct {
	Reader
	name string
}

// NewFeed returns a feed that the agent will follow or, if it is not continuous, that reads the log once when asked.
func NewFeed(h *host.Host, continuous bool) *Feed {
	f := &Feed{host: h, continuous: continuous, caughtUp: make(chan struct{})}
	f.Source = &health.Source{Name: "kernel", Reasons: []health.Reason{ReasonOverrun}, Follow: f.follow, Past: f.readPast}
	return f
}

// Add subscribes a reader, before the feed is first used. Its state is saved under the name.
func (f *Feed) Add(name string, reader Reader, reasons ...health.Reason) {
	f.readers = append(f.readers, namedReader{reader, name})
	f.Source.Reasons = append(f.Source.Reasons, reasons...)
}

// Await returns once the readers have caught up with the log, so that a check does not pass for want of reading it.
func (f *Feed) Await(ctx context.Context) (Access, error) {
	if !f.continuous {
		f.once.Do(func() { go f.readOnce(context.WithoutCancel(ctx)) })
	}
	select {
	case <-f.caughtUp:
		return *f.access.Load(), nil
	case <-ctx.Done():
		return Access{}, ctx.Err()
	}
}

func (f *Feed) readPast(ctx context.Context) []health.Occurrence {
	if _, err := f.Await(ctx); err != nil {
		return nil
	}
	return f.past
}

func (f *Feed) readOnce(ctx context.Context) {
	s := f.subscribe("")
	defer s.close()
	batch, _ := s.flush(ctx, true)
	f.past = batch.Occurrences
	close(f.caughtUp)
}
