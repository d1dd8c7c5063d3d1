// Package lastwords picks from a daemon's log the line that says why it is down, and knows the remedy for the usual ones.
package lastwords

import (
	"cmp"
	"context"
	"strings"
	"time"

	"nodevet/probes/logs"
)

// linesRead is how far back from its end a log is read, not counting stack traces.
const linesRead = 300

// State is what is wrong with a daemon, which decides where in its log the cause is.
type State int

// The states.
const (
	// Down is a daemon that does not run. Only its last run counts.
	Down State = iota
	// Looping is one that may have started again, so that the cause is in the run before.
	Looping
	// Unwell is one that runs and does not work.
	Unwell
)

// Speaker is who said the words.
type Speaker int

// The speakers.
const (
	Daemon Speaker = iota
	Systemd
	// Operator marks a daemon that was asked to stop, and has no words.
	Operator
)

// Words is the line that says why.
type Words struct {
	// Quote is fit to show. It is empty if the log holds no cause.
	Quote   string
	Speaker Speaker
	// At is when a fatal line was logged. It is zero for any other.
	At time.Time
	// Log is where it was looked for, and is the zero value if there is no such place.
	Log logs.Location
	// Stack lists the functions in a panic's trace.
	Stack string
}

// Read looks for the cause in a daemon's logs. An error is returned only if nothing could be read.
func Read(ctx context.Context, daemon *logs.Daemon, state State) (Words, error) {
	file, service := daemon.Places(ctx)
	program := daemon.Identify(ctx).Program
	// A daemon may have started again since it was found to be down.
	lookBack := state == Looping || state == Down && daemon.Process(ctx) != nil
	var since time.Time
	if !lookBack {
		since = daemon.Started()
	}
	managed, serviceErr := judged(service, program, lookBack, since)
	if managed != nil && managed.start.After(since) {
		since = managed.start
	}
	written, fileErr := judged(file, program, lookBack, since)
	var found Words
	if written != nil && (managed == nil || !managed.stopped && managed.obstacle == "") {
		if managed != nil {
			written.exit = managed.exit
		}
		if found = written.words(state, file.Location); found.Quote != "" && found.Speaker == Daemon {
			return found, nil
		}
	}
	if managed != nil {
		if said := managed.words(state, service.Location); said.Quote != "" || said.Speaker == Operator || written == nil {
			return said, nil
		}
	}
	if written != nil {
		return found, nil
	}
	return found, cmp.Or(fileErr, serviceErr)
}

// judged returns the run of a log that holds the cause, or nil if the log has nothing since the daemon last started.
func judged(log *logs.Log, program string, lookBack bool, since time.Time) (*run, error) {
	// A process's start is known to the tick, and some logs give whole seconds.
	const slack = 1500 * time.Millisecond
	if log == nil {
		return nil, nil
	}
	lines, err := log.Tail(linesRead)
	runs := split(lines, program)
	if len(runs) == 0 || lines[len(lines)-1].Time.Before(since.Add(-slack)) {
		return nil, err
	}
	last := runs[len(runs)-1]
	if lookBack && !last.ended && last.said() == "" && len(runs) > 1 {
		return runs[len(runs)-2], nil
	}
	return last, nil
}

func (r *run) words(state State, at logs.Location) Words {
	const recent = time.Minute
	found := Words{Log: at}
	switch said := r.said(); {
	case state == Unwell && r.plugin != "":
		found.Quote = r.plugin
	case state == Unwell:
		if time.Since(r.lastErrorAt) < recent {
			found.Quote = r.lastError
		}
	case r.stopped:
		found.Speaker = Operator
	case said != "":
		found.Quote, found.Stack, found.At = said, strings.Join(r.frames, " "), r.fatalAt
	default:
		found.Quote, found.Speaker = cmp.Or(r.obstacle, r.exit), Systemd
	}
	if found.Quote != "" {
		found.Quote = logs.Quote(found.Quote)
	}
	return found
}

// In looks for the cause in a saved log. That may end anywhere, so the last run that has one counts.
func In(lines []logs.Line, program string) (found Words) {
	for _, r := range split(lines, program) {
		words := r.words(Down, logs.Location{})
		if r.plugin != "" && words.Quote == "" {
			words = r.words(Unwell, logs.Location{})
		}
		// An error with no level is a last word only if the run then ended.
		certain := r.ended || r.fatal != "" || r.plugin != ""
		if certain && words.Quote != "" && (words.Speaker == Daemon || found.Quote == "" || found.Speaker != Daemon) {
			found = words
		}
	}
	return found
}
