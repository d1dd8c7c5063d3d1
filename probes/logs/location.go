package logs

import (
	"fmt"
	"strings"

	"nodevet/probes/words"
)

// Kind is a way in which a log is kept.
type Kind string

// The kinds, spelt as in the config file.
const (
	File       Kind = "file"
	Unit       Kind = "unit"
	Identifier Kind = "identifier"
	EventLog   Kind = "eventlog"
)

// Location says where a log is. The zero value is nowhere.
type Location struct {
	Kind Kind
	// Name is a path, a systemd unit, a syslog identifier, or a source in Windows's Application log.
	Name string
}

// ParseLocation reads an absolute path, unit:NAME, identifier:NAME or eventlog:SOURCE. Empty text is nowhere.
func ParseLocation(text string) (Location, error) {
	kind, name, _ := strings.Cut(text, ":")
	switch {
	case text == "":
		return Location{}, nil
	case text[0] == '/', len(kind) == 1 && strings.IndexAny(name, `\/`) == 0:
		return Location{File, text}, nil
	case name != "" && Kind(kind) == Unit:
		return Location{Unit, strings.TrimSuffix(name, ".service")}, nil
	case name != "" && (Kind(kind) == Identifier || Kind(kind) == EventLog):
		return Location{Kind(kind), name}, nil
	}
	return Location{}, fmt.Errorf("%q is not an absolute path, unit:NAME, identifier:NAME or eventlog:SOURCE", words.Clip(text, 100))
}

// String names the log in a sentence.
func (l Location) String() string {
	switch l.Kind {
	case Unit, Identifier:
		return "the journal of " + l.Name
	case EventLog:
		return "the event log of " + l.Name
	default:
		return l.Name
	}
}

// Command shows the end of the log.
func (l Location) Command() string {
	switch {
	case l.Kind == Unit:
		return "journalctl -u " + words.Shell(l.Name) + " -n 50"
	case l.Kind == Identifier:
		return "journalctl -t " + words.Shell(l.Name) + " -n 50"
	case l.Kind == EventLog:
		return "Get-EventLog Application -Source " + words.Shell(l.Name) + " -Newest 50"
	case !strings.HasPrefix(l.Name, "/"):
		return "Get-Content -Tail 50 '" + strings.ReplaceAll(l.Name, "'", "''") + "'"
	default:
		return "tail -n 50 " + words.Shell(l.Name)
	}
}
