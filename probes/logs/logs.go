// Package logs finds a daemon's log, and reads the journal, a file or Windows's event log in one way.
//
// Nothing here has a goroutine, a timer or an inotify watch. A log is read when one of its readers asks, so the reading
// shares that check's wake-up and deadline.
package logs

import (
	"slices"
	"sync"
	"time"

	"nodevet/probes/host"
)

// Backlog is how far back the first reading of a log goes.
const Backlog = 10 * time.Minute

// Line is one message of a log. Its text is outside text that may hold secrets: show it only through Quote.
type Line struct {
	Text string
	Time time.Time
	// Run tells the runs of a systemd unit apart. It is empty elsewhere.
	Run string
	// Manager marks what systemd said about the unit, as against what the unit wrote.
	Manager bool
}

// backend is one kind of log.
type backend interface {
	// news gives the lines that were added since its last call, oldest first. Of a flood it gives a bounded part, and says so.
	news(yield func(Line)) (skipped bool, err error)
	// tail returns the last lines of this boot, oldest first, with their stack traces shortened. partial says that others
	// come before them.
	tail(count int) (lines []Line, partial bool, err error)
}

// Hub holds the one subscription to each of a host's logs. It is safe for concurrent use.
type Hub struct {
	host *host.Host

	mu      sync.Mutex
	logs    map[Location]*Log
	daemons []*Daemon
}

// NewHub returns the hub of one host.
func NewHub(h *host.Host) *Hub { return &Hub{host: h, logs: map[Location]*Log{}} }

// Log returns the log at a location. It reads nothing yet.
func (h *Hub) Log(at Location) *Log {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.logs[at] == nil {
		log := &Log{Location: at}
		switch at.Kind {
		case Unit, Identifier:
			log.backend = newJournalLog(h.host, at)
		case EventLog:
			log.backend = &eventLog{source: at.Name, backward: eventsBackward}
		default:
			log.backend = newFileLog(h.host, at.Name)
		}
		h.logs[at] = log
	}
	return h.logs[at]
}

// Log is one log, which is read once for all its subscribers. It is safe for concurrent use.
type Log struct {
	Location
	backend backend

	mu      sync.Mutex
	readers []func(Line)
	joiner  joiner
	polled  time.Time
	skipped time.Time
	err     error
}

// Subscribe has every later Poll, whoever calls it, give its lines to read. That must be quick, and must not call the log.
func (l *Log) Subscribe(read func(Line)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readers = append(l.readers, read)
}

// Poll gives the new lines to every subscriber. The checks of one round share a reading.
func (l *Log) Poll() error {
	// A fault that lasts is logged again within repeatedWithin, so older gaps hide nothing.
	const oneRound, repeatedWithin = 100 * time.Millisecond, time.Minute
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.polled) > oneRound {
		var skipped bool
		skipped, l.err = l.backend.news(func(line Line) { l.joiner.add(line, l.publish) })
		if l.polled = time.Now(); skipped {
			l.skipped = l.polled
		}
	}
	if l.err == nil && time.Since(l.skipped) < repeatedWithin {
		return ErrSkipped
	}
	return l.err
}

func (l *Log) publish(line Line) {
	for _, read := range l.readers {
		read(line)
	}
}

// Tail returns the last lines of this boot, oldest first. Of a stack trace it keeps the start, which does not count.
func (l *Log) Tail(lines int) ([]Line, error) {
	raw, partial, err := l.backend.tail(lines)
	if partial { // The first lines may be the end of a message, with nothing to show that they are a pod's data.
		raw = raw[max(0, slices.IndexFunc(raw, func(line Line) bool { return line.Manager || IsCrash(line.Text) || Parse(line.Text).Level != Plain })):]
	}
	var (
		joined []Line
		j      joiner
	)
	for _, line := range raw {
		j.add(line, func(whole Line) { joined = append(joined, whole) })
	}
	return joined, err
}

// bootTime is zero when the host does not tell its uptime.
func bootTime(h *host.Host) time.Time {
	if uptime, err := h.Uptime(); err == nil {
		return time.Now().Add(-uptime)
	}
	return time.Time{}
}

func startOf(h *host.Host, p *host.Process) time.Time {
	if age, known := h.Age(p); known {
		return time.Now().Add(-age)
	}
	return time.Time{}
}
