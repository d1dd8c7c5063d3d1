// Package runtimeconfig reads the files of containerd, CRI-O and Docker as those daemons will at their next start.
package runtimeconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"k8s.io/apimachinery/pkg/util/version"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

// Config is what a daemon will start with.
type Config struct {
	// Files are those that it reads.
	Files []string
	// Mistake is the first thing that will stop it, or keep it from running pods. It wraps fs.ErrNotExist for a file that has gone.
	Mistake error
	// These are empty where the files do not settle them.
	CgroupDriver, DataDir, Socket, CNIDir, SandboxImage string
}

// Release is a daemon's version. The zero value is unknown, and a Minor of -1 is any of its Major.
type Release struct{ Major, Minor int }

// ParseRelease reads a version such as v1.7.27 or 20.10.24+dfsg1.
func ParseRelease(text string) Release {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return Release{}
	}
	return Release{int(parsed.Major()), int(parsed.Minor())}
}

// ReleaseOf reads the version out of a daemon's program.
func ReleaseOf(h *host.Host, program string) Release {
	if stamps, _ := h.ProgramVersions(program); len(stamps) > 0 {
		return ParseRelease(stamps[0])
	}
	if second, _ := h.ProgramHolds(program, "containerd/v2/cmd/containerd"); second {
		return Release{2, -1}
	}
	return Release{}
}

// From reports whether the release is known to be major.minor or later.
func (r Release) From(major, minor int) bool {
	return r.Major > major || r.Major == major && max(r.Minor, 0) >= minor
}

// Before reports whether the release is known to be older than major.minor.
func (r Release) Before(major, minor int) bool {
	return r.Major > 0 && (r.Major < major || r.Major == major && r.Minor >= 0 && r.Minor < minor)
}

func (r Release) String() string {
	if r.Minor < 0 {
		return fmt.Sprint(r.Major)
	}
	return fmt.Sprintf("%d.%d", r.Major, r.Minor)
}

// table is a decoded TOML table or JSON object.
type table = map[string]any

// at returns the value under a path of keys, or the zero value.
func at[T any](from table, keys ...string) T {
	for _, key := range keys[:len(keys)-1] {
		from, _ = from[key].(table)
	}
	value, _ := from[keys[len(keys)-1]].(T)
	return value
}

func texts(from table, key string) (all []string) {
	for _, value := range at[[]any](from, key) {
		text, _ := value.(string)
		all = append(all, text)
	}
	return all
}

func sortedKeys(t table) []string { return slices.Sorted(maps.Keys(t)) }

// overlay lays one table over another, table by table.
func overlay(base, over table) table {
	merged := table{}
	maps.Copy(merged, base)
	for key, value := range over {
		if inner, isTable := value.(table); isTable {
			value = overlay(at[table](base, key), inner)
		}
		merged[key] = value
	}
	return merged
}

// The kinds of value, worded to follow "must be".
const (
	aSwitch = "true or false, without quotes"
	aNumber = "a number, without quotes"
	aText   = "text, in quotes"
	aList   = "a list"
	aTable  = "a table"
)

func kindOf(value any) string {
	switch value.(type) {
	case bool:
		return aSwitch
	case int64, float64:
		return aNumber
	case []any:
		return aList
	case table:
		return aTable
	default:
		return aText
	}
}

// kinds lists, for each kind of value, the keys that take it.
type kinds map[string]string

// of returns the kind of value that a key takes. It is empty for one that is not listed.
func (k kinds) of(key string) string {
	for kind, keys := range k {
		if slices.Contains(strings.Fields(keys), key) {
			return kind
		}
	}
	return ""
}

// check finds a key whose value is of another kind.
func (k kinds) check(t table) error {
	for _, key := range sortedKeys(t) {
		if kind := k.of(key); kind != "" && t[key] != nil && kindOf(t[key]) != kind {
			return fmt.Errorf("%s must be %s", key, kind)
		}
	}
	return nil
}

// parseTOML keeps the file's text out of its error, since that may hold a registry's password.
func parseTOML(text string) (table, error) {
	var parsed table
	err := toml.Unmarshal([]byte(text), &parsed)
	if err == nil {
		return parsed, nil
	}
	if decoding, placed := errors.AsType[*toml.DecodeError](err); placed {
		line, _ := decoding.Position()
		if strings.Contains(err.Error(), "already") {
			return nil, fmt.Errorf("line %d repeats a table or a key", line)
		}
		return nil, fmt.Errorf("line %d is not valid TOML", line)
	}
	return nil, errors.New("it is not valid TOML: a table or a key is repeated")
}

// oneOf finds a value that is set, and is none of the valid ones.
func oneOf(key, value string, valid ...string) error {
	if value == "" || slices.Contains(valid, value) {
		return nil
	}
	return words.Unknown(key, value, valid)
}

func logLevel(key, value string) error {
	return oneOf(key, strings.ToLower(value), "trace", "debug", "info", "warn", "warning", "error", "fatal", "panic")
}

// in says which file holds a mistake.
func in(file string, mistake error) error {
	if mistake == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", file, mistake)
}

// option returns the last value that a command line gives a flag, under any of its names.
func option(args []string, names ...string) (value string) {
	for i, arg := range args {
		name, attached, isAttached := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case isAttached:
			value = attached
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}
