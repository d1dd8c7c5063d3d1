package kernlog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/logs"
	"nodevet/probes/words/lazy"
)

var (
	// decodedLevel is what `dmesg -x` and talosctl put first.
	decodedLevel = lazy.Regexp(`^(?:\S+: )?(kern|user|daemon|auth|syslog) *: *(emerg|alert|crit|err|warn|notice|info|debug)\w* *: `)
	rawLevel     = lazy.Regexp(`^<(\d{1,3})>`)
	// caller follows the timestamp on some kernels.
	caller    = lazy.Regexp(`^\[ *[TC]\d+\] ?`)
	timeOfDay = lazy.Regexp(`(?:^|\D)(\d\d):(\d\d)(?::(\d\d))?`)
)

// printedLog reads the lines that dmesg, journalctl and syslog print, with any of their styles of time.
type printedLog struct {
	uptime time.Duration
	// wall is the time of the last line that gave one. It has no date if that was in another language.
	wall time.Time
	// bare is set by a boot whose lines have no time, after which any line is the kernel's.
	bare bool
}

// newPrintedLog takes a log that does not show its boot to begin long after that.
func newPrintedLog() *printedLog { return &printedLog{uptime: time.Hour} }

func (p *printedLog) parse(line string) (record Record, valid bool) {
	if header, text, found := strings.Cut(line, " kernel: "); found {
		stamp := header[:max(0, strings.LastIndexByte(header, ' '))] // The host's name follows it.
		if valid = !strings.Contains(stamp, "] ") && p.advance(strings.Trim(stamp, "[]"), &record); valid {
			line = text
		}
	}
	line = cutLevel(strings.TrimPrefix(line, "kernel:"), &record) // As syslog shows it on a terminal.
	if stamp, text, found := strings.Cut(line, "]"); found && strings.HasPrefix(stamp, "[") && p.advance(stamp[1:], &record) {
		line, valid = strings.TrimPrefix(strings.TrimPrefix(caller().ReplaceAllString(text, " "), ":"), " "), true
	} else if stamp, text, _ := strings.Cut(line, " "); !valid && strings.Contains(stamp, ",") && p.advance(stamp, &record) { // dmesg's ISO style.
		line, valid = text, true
	}
	if record.Text = line; record.beginsBoot() {
		p.uptime, p.bare = 0, !valid
	}
	record.Uptime = p.uptime
	return record, valid || record.Level != Unrated || p.bare && line != ""
}

func cutLevel(line string, record *Record) (rest string) {
	if found := rawLevel().FindStringSubmatch(line); found != nil {
		priority, _ := strconv.Atoi(found[1])
		record.setPriority(priority)
		return line[len(found[0]):]
	}
	found := decodedLevel().FindStringSubmatch(line)
	if found == nil {
		return line
	}
	priority := slices.Index([]string{"emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"}, found[2])
	if found[1] != "kern" {
		priority += 1 << facilityShift
	}
	record.setPriority(priority)
	return line[len(found[0]):]
}

// advance moves the log's clock to a stamp, and reports whether it is one.
func (p *printedLog) advance(stamp string, record *Record) bool {
	const day = 24 * time.Hour
	stamp = strings.TrimSpace(stamp)
	if seconds, err := time.ParseDuration(stamp + "s"); err == nil && seconds >= 0 && strings.Contains(stamp, ".") {
		if stamp[0] == '+' { // As from `dmesg -H`.
			seconds += p.uptime
		}
		p.uptime = seconds
		return true
	}
	wall, dated := parseWallTime(stamp)
	if wall.IsZero() {
		return false
	}
	if step := wall.Sub(p.wall); !p.wall.IsZero() && step > 0 && step < 1000*day {
		p.uptime += step
	} else if !dated && !p.wall.IsZero() && step < -time.Minute && step > -day {
		p.uptime += step + day
	}
	if p.wall = wall; dated {
		record.At = wall
	}
	return true
}

func parseWallTime(stamp string) (at time.Time, dated bool) {
	for _, layout := range []string{time.ANSIC, time.Stamp, time.RFC3339, "2006-01-02T15:04:05-0700", "Mon 2006-01-02 15:04:05 MST"} {
		if at, err := time.ParseInLocation(layout, stamp, time.Local); err == nil {
			return logs.WithYear(at), true
		}
	}
	clock := timeOfDay().FindStringSubmatch(stamp)
	if clock == nil || !strings.Contains(stamp, " ") {
		return time.Time{}, false
	}
	sinceMidnight, _ := time.ParseDuration(clock[1] + "h" + clock[2] + "m0" + clock[3] + "s")
	return time.Unix(0, 0).Add(sinceMidnight), false
}
