// Package kernlog follows the kernel's log, or the System log on Windows, once for all of its readers.
package kernlog

import (
	"strconv"
	"strings"
	"time"
)

// Record is one message of the kernel.
type Record struct {
	// Text is outside text, and may have several lines.
	Text string
	// Uptime is the kernel's own timestamp, which can drift far from the wall clock.
	Uptime time.Duration
	// At is when the record was read or, for one from before the log was opened, its printed time or an estimate from Uptime.
	At    time.Time
	Level Level
	// Subsystem and Device, such as pci and 0000:00:19.0, come with a driver's records from /dev/kmsg only.
	Subsystem, Device string

	// priority holds the facility and the level. Whatever a process writes to the log gets a facility above 0.
	priority int
	sequence uint64
}

// Level is how grave the kernel says that a record is.
type Level int

// The levels. Most printed logs are Unrated.
const (
	Unrated Level = iota
	Info
	Warning
	Error
	Critical
)

const facilityShift = 3

func (r *Record) setPriority(priority int) {
	r.priority, r.Level = priority, [...]Level{Critical, Critical, Critical, Error, Warning, Info, Info, Info}[priority%(1<<facilityShift)]
}

// addProperty takes one of the indented lines that follow a record of /dev/kmsg.
func (r *Record) addProperty(line string) {
	switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
	case "SUBSYSTEM":
		r.Subsystem = value
	case "DEVICE": // "+subsystem:name". The other forms are numbers, and the text then has the name.
		if _, device, named := strings.Cut(value, ":"); named && value[0] == '+' {
			r.Device = device
		}
	}
}

// trusted is true of the kernel's own records, and of systemd's last words.
func (r *Record) trusted() bool {
	return r.priority>>facilityShift == 0 || strings.HasPrefix(r.Text, "systemd[1]: Caught <") || r.Text == "systemd[1]: Freezing execution."
}

func (r *Record) beginsBoot() bool { return strings.HasPrefix(r.Text, "Linux version ") }

// position is a place in the log of one boot. The zero value is its start.
type position struct {
	// Next is the sequence number of the record that comes next. It is 0 where records are not numbered.
	Next uint64 `json:"next,omitempty"`
	// Micros is the timestamp of the last record that was read.
	Micros int64 `json:"micros,omitempty"`
}

// log is one means of reading the records.
type log interface {
	// read yields the records after a position, and moves it on.
	read(at *position, yield func(Record)) (loss, error)
	// changes is signalled when there may be new records. If that cannot be relied on, poll says how often to look.
	changes() (signal <-chan struct{}, poll time.Duration)
	close()
}

// loss is what the kernel overwrote before it was read.
type loss struct {
	overruns int
	// records is 0 where they cannot be counted.
	records uint64
}

// parseRecord reads a record of /dev/kmsg: "priority,sequence,microseconds,flags;text", and any lines of properties.
func parseRecord(line string) (Record, bool) {
	header, text, found := strings.Cut(line, ";")
	priority, header, _ := strings.Cut(header, ",")
	sequence, header, _ := strings.Cut(header, ",")
	stamp, _, _ := strings.Cut(header, ",")
	p, priorityErr := strconv.ParseUint(priority, 10, 16)
	s, sequenceErr := strconv.ParseUint(sequence, 10, 63)
	micros, stampErr := strconv.ParseUint(stamp, 10, 52)
	if !found || priorityErr != nil || sequenceErr != nil || stampErr != nil {
		return Record{}, false
	}
	text, properties, _ := strings.Cut(text, "\n")
	record := Record{Text: unescape(text), Uptime: time.Duration(micros) * time.Microsecond, sequence: s}
	record.setPriority(int(p))
	for property := range strings.Lines(properties) {
		record.addProperty(property)
	}
	return record, true
}

// unescape undoes the \xNN in which the device spells line breaks, backslashes and whatever is not ASCII.
func unescape(text string) string {
	if !strings.Contains(text, `\x`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], `\x`) && i+4 <= len(text) {
			if value, err := strconv.ParseUint(text[i+2:i+4], 16, 8); err == nil {
				out.WriteByte(byte(value))
				i += 3
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
