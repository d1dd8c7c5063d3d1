package logs

import (
	"errors"

	"nodevet/probes/health"
)

var (
	// ErrNotFound means that a daemon's log is in none of the places that nodevet knows.
	ErrNotFound = errors.New("it is in none of the usual places")
	// ErrSkipped means that some recent lines were not read. The others were, so a fault that they show is still a fault.
	ErrSkipped = errors.New("it grows too fast to follow, so some of its lines were skipped")
)

// readError is why a daemon's log was not read in full.
type readError struct {
	daemon *Daemon
	at     Location
	err    error
}

func (e *readError) Error() string { return e.err.Error() }
func (e *readError) Unwrap() error { return e.err }

// Unread is the result of a check that cannot pass, because a daemon's Poll gave an error.
func Unread(err error) health.Result {
	failed, ok := errors.AsType[*readError](err)
	if !ok {
		return health.Unreadable("the log", err)
	}
	key := failed.daemon.Key
	switch {
	case errors.Is(err, ErrNotFound):
		return health.Undecided("LogNotFound", "the %s's log was not found, so the faults that only it shows cannot be seen", key).
			WithRemedy("say where it is in nodevet's config, as in `logs: {%s: PATH}`; unit:NAME and eventlog:SOURCE work too", key)
	case errors.Is(err, ErrSkipped):
		return health.Undecided("LogLinesSkipped", "the %s logs too fast to follow, so a fault may have been missed: lines of %s were skipped in the last minute", key, failed.at).
			WithRemedy("see what fills it with `%s`, and lower the %s's verbosity", failed.at.Command(), key)
	}
	result := health.Unreadable("the "+key+"'s log", err)
	if failed.daemon.Given.Kind != "" && result.Reason != health.ReasonAccessDenied {
		return result.WithRemedy("correct %s under `logs:` in nodevet's config", key)
	}
	return result
}
