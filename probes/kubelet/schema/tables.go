// Package schema knows which flags, config keys and feature gates each kubelet has, and which values it refuses.
package schema

import (
	_ "embed" // The tables are searched as text, so that they take no memory until they are used.
	"strconv"
	"strings"
)

// The minor versions that the tables cover.
const (
	Oldest = 17
	Newest = 37
)

var (
	//go:embed flags.txt
	flagTable string
	//go:embed keys.txt
	keyTable string
	//go:embed gates.txt
	gateTable string
)

// row returns the fields after a name in a table, or nil.
func row(table, name string) []string {
	_, rest, found := strings.Cut(table, "\n"+name+" ")
	if !found || strings.ContainsAny(name, " \n#") {
		return nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// namesIn lists a table's names.
func namesIn(table string) (names []string) {
	for line := range strings.Lines(table) {
		if name, _, _ := strings.Cut(line, " "); name[0] != '#' {
			names = append(names, name)
		}
	}
	return names
}

// kind is the type of a value, as the tables spell it.
type kind string

const (
	aSwitch   kind = "bool"
	anInteger kind = "int"
	aFraction kind = "float"
	aDuration kind = "duration"
	aText     kind = "text"
	aList     kind = "list"
	aMap      kind = "map"
	// aGroup holds keys of its own, and anything is left to the kubelet to judge.
	aGroup   kind = "group"
	gateMap  kind = "gates"
	anything kind = "any"
)

// entry is a flag or a key. It came in the minor version from, and went in gone, which is 0 while it lasts.
type entry struct {
	kind       kind
	from, gone uint
	// key is the one that a flag overrides, if any.
	key string
}

func lookUp(table, name string) (entry, bool) {
	fields := row(table, name)
	if fields == nil {
		return entry{}, false
	}
	from, gone, _ := strings.Cut(fields[1], "-")
	return entry{kind(fields[0]), number(from), number(gone), append(fields, "")[2]}, true
}

func number(digits string) uint {
	n, _ := strconv.ParseUint(digits, 10, 32)
	return uint(n)
}

func (e entry) in(minor uint) bool { return minor >= e.from && (e.gone == 0 || minor < e.gone) }

// HasKey reports whether any kubelet's config file has a key.
func HasKey(key string) bool { return row(keyTable, key) != nil }

// Flags lists the flags of a kubelet.
func Flags(minor uint) (flags []string) {
	for _, name := range namesIn(flagTable) {
		if flag, _ := lookUp(flagTable, name); flag.in(minor) {
			flags = append(flags, name)
		}
	}
	return flags
}

// Gate is a feature gate in one version.
type Gate struct {
	// Known is false before the gate came and after it went. Since is the minor version from which all this has held.
	Known           bool
	Since           uint
	Default, Locked bool
	// Needs lists the gates that must be on for this one to be.
	Needs []string
}

// Gates lists the feature gates of every version.
func Gates() []string { return namesIn(gateTable) }

// GateIn describes a gate.
func GateIn(name string, minor uint) (gate Gate) {
	for _, field := range row(gateTable, name) {
		since, state, _ := strings.Cut(field, ":")
		if number(since) > minor {
			break
		}
		state, needs, _ := strings.Cut(state, ">")
		gate = Gate{
			Known: state != "gone", Since: number(since), Default: strings.HasPrefix(state, "on"), Locked: strings.HasSuffix(state, "!"),
			Needs: strings.FieldsFunc(needs, func(r rune) bool { return r == ',' }),
		}
	}
	return gate
}
