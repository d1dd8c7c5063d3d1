package logs

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Level is how grave a line says that it is.
type Level int

// The levels. Plain is a line with no level, as a program prints when it gives up before its logger is set up.
const (
	Plain Level = iota
	Info
	Warning
	Error
	Fatal
)

const klogTime = "0102 15:04:05.000000"

// Record is a line in the format of klog or logrus, as text or JSON.
type Record struct {
	Level Level
	// PID is 0 but in klog's text format.
	PID     int
	Message string
	// Err is the error that goes with the message, if it is given apart.
	Err    string
	fields map[string]string
}

// Field returns the value of another key, such as "pod".
func (r Record) Field(key string) string { return r.fields[key] }

// Sentence is the message with its error.
func (r Record) Sentence() string {
	if r.Err == "" || r.Message == "" {
		return r.Message + r.Err
	}
	return r.Message + ": " + r.Err
}

func isKlog(text string) bool {
	return len(text) > len(klogTime)+1 && strings.IndexByte("IWEF", text[0]) >= 0 && text[5] == ' ' && text[8] == ':' && text[14] == '.'
}

// Parse splits a line into its parts. One in no known format is all Message.
func Parse(text string) Record {
	var r Record
	switch {
	case isKlog(text):
		r = parseKlog(text)
	case strings.HasPrefix(text, "time="), strings.HasPrefix(text, "level="):
		r.fields = parsePairs(text)
		r.Level, r.Message = levelNamed(r.fields["level"]), r.fields["msg"]
	case strings.HasPrefix(text, `{"`):
		r = parseJSON(text)
	}
	if r.Level == Plain {
		return Record{Message: text}
	}
	r.Err = cmp.Or(r.fields["err"], r.fields["error"])
	return r
}

func parseKlog(text string) Record {
	header, message, _ := strings.Cut(text[1+len(klogTime):], "] ")
	pid, _, _ := strings.Cut(strings.TrimSpace(header), " ")
	r := Record{Level: Info + Level(strings.IndexByte("IWEF", text[0])), Message: message}
	r.PID, _ = strconv.Atoi(pid)
	if strings.HasPrefix(message, `"`) {
		if unquoted, rest := cutValue(message); rest == "" || strings.Contains(rest, "=") {
			r.Message, r.fields = unquoted, parsePairs(rest)
		}
	}
	return r
}

func parsePairs(text string) map[string]string {
	pairs := map[string]string{}
	for {
		key, rest, found := strings.Cut(text, "=")
		if !found {
			return pairs
		}
		key = key[strings.LastIndexByte(key, ' ')+1:]
		var value string
		value, text = cutValue(rest)
		pairs[key] = cmp.Or(pairs[key], value)
	}
}

func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, " ")
		return value, rest
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil { // The line was cut short.
		return text[1:], ""
	}
	value, _ = strconv.Unquote(quoted)
	return value, text[len(quoted):]
}

func parseJSON(text string) Record {
	var raw map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &raw) != nil || raw["msg"] == nil {
		return Record{}
	}
	r := Record{fields: map[string]string{}}
	for key, value := range raw {
		var plain string
		var object struct{ Name, Namespace string }
		if json.Unmarshal(value, &plain) != nil && json.Unmarshal(value, &object) == nil && object.Name != "" {
			plain = object.Namespace + "/" + object.Name
		}
		r.fields[key] = plain
	}
	// Kubernetes gives no level: a verbosity marks all but errors.
	r.Level, r.Message = Error, r.fields["msg"]
	if raw["level"] != nil || raw["v"] != nil {
		r.Level = levelNamed(r.fields["level"])
	}
	return r
}

func levelNamed(name string) Level {
	switch name {
	case "fatal", "panic":
		return Fatal
	case "error":
		return Error
	case "warn", "warning":
		return Warning
	default:
		return Info
	}
}

// ownTime returns the time in a line that gives its zone, or else zero.
func ownTime(text string) time.Time {
	if rest, found := strings.CutPrefix(text, `{"ts":`); found {
		number, _, _ := strings.Cut(rest, ",")
		if milliseconds, err := strconv.ParseFloat(number, 64); err == nil {
			return time.UnixMilli(int64(milliseconds))
		}
	}
	rest, found := strings.CutPrefix(text, `time="`)
	if !found && strings.HasPrefix(text, "{") {
		_, rest, found = strings.Cut(text, `"time":"`)
	}
	if !found {
		return time.Time{}
	}
	stamp, _, _ := strings.Cut(rest, `"`)
	at, _ := time.Parse(time.RFC3339Nano, strings.Replace(stamp, " ", "T", 1))
	return at
}
