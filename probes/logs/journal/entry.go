package journal

import (
	"cmp"
	"encoding/hex"
	"strings"
	"time"
)

// ID is one of systemd's 128-bit ids.
type ID [16]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID reads an id, with or without dashes. Anything else gives the zero id.
func ParseID(text string) ID {
	raw, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), "-", ""))
	if err != nil || len(raw) != len(ID{}) {
		return ID{}
	}
	return ID(raw)
}

// Position places an entry among the others.
type Position struct {
	// Sequence counts the entries of one Series, which lasts as long as journald can carry on from its last file.
	Series   ID
	Sequence uint64
	// Uptime is how long after Boot the entry was written.
	Boot   ID
	Uptime time.Duration
	Time   time.Time
}

// Compare orders positions as journalctl does. The wall clock can step, so it is the last resort.
func (p Position) Compare(other Position) int {
	switch {
	case p.Series == other.Series:
		return cmp.Compare(p.Sequence, other.Sequence)
	case p.Boot == other.Boot:
		return cmp.Compare(p.Uptime, other.Uptime)
	default:
		return p.Time.Compare(other.Time)
	}
}

// Entry is one record of the journal. Its fields are outside text.
type Entry struct {
	Position
	fields []string
}

// Field returns the value of a field such as MESSAGE or _PID, or "".
func (e Entry) Field(name string) string {
	for _, field := range e.fields {
		if rest, found := strings.CutPrefix(field, name); found && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

// Match selects the entries that have all of its values, each written NAME=value.
type Match []string

// Unit selects what a unit's processes wrote, and what systemd said about it. A name with no type is a service's.
func Unit(name string) []Match {
	if !hasUnitType(name) {
		name += ".service"
	}
	return []Match{{"_SYSTEMD_UNIT=" + name}, {"UNIT=" + name, "_PID=1"}}
}

func hasUnitType(name string) bool {
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "service", "socket", "scope", "slice", "mount", "automount", "swap", "timer", "path", "target", "device":
		return strings.Contains(name, ".")
	}
	return false
}

// Identifier selects what was logged under a syslog identifier. Any process can claim one.
func Identifier(name string) Match { return Match{"SYSLOG_IDENTIFIER=" + name} }

// Kernel selects the kernel log of one boot.
func Kernel(boot ID) Match { return Match{"_TRANSPORT=kernel", "_BOOT_ID=" + boot.String()} }
