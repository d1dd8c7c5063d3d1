package logs

import (
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/logs/eventlog"
)

// eventLog is one source in Windows's Application log, where Docker and RKE2 write.
type eventLog struct {
	source   string
	backward func(channel, query string, yield func(eventlog.Event) bool) error
	// last is the number of the newest record that news has given.
	last uint64
}

func (l *eventLog) news(yield func(Line)) (skipped bool, err error) {
	// The numbers start again when someone clears the log.
	if newest, _ := l.read("", 1); len(newest) > 0 && newest[0].Record < l.last {
		l.last = 0
	}
	events, err := l.read(fmt.Sprintf(" and EventRecordID>%d and TimeCreated[timediff(@SystemTime)<=%d]", l.last, Backlog.Milliseconds()), mostEntries)
	for _, event := range events {
		l.last = event.Record
		yield(lineOf(event))
	}
	return len(events) == mostEntries, err
}

func (l *eventLog) tail(count int) (lines []Line, partial bool, err error) {
	events, err := l.read("", count)
	for _, event := range events {
		lines = append(lines, lineOf(event))
	}
	return lines, false, err // An event is a whole message.
}

// read returns the source's last events that meet a further condition, oldest first.
func (l *eventLog) read(condition string, count int) (events []eventlog.Event, err error) {
	query := fmt.Sprintf("*[System[Provider[@Name='%s']%s]]", strings.ReplaceAll(l.source, "'", ""), condition)
	err = l.backward("Application", query, func(event eventlog.Event) bool {
		events = append(events, event)
		return len(events) < count
	})
	slices.Reverse(events)
	return events, err
}

// lineOf gives an event whose text has no level that of the event. Docker marks a panic and a fatal error by the id's last digit.
func lineOf(event eventlog.Event) Line {
	const errorLevel = 2
	text := strings.Join(event.Data, " ")
	if Parse(text).Level == Plain {
		level := "info"
		if event.Level > 0 && event.Level <= errorLevel {
			level = "error"
		}
		if digit := event.ID % 10; level == "error" && event.Provider == "docker" && (digit == 3 || digit == 4) {
			level = "fatal"
		}
		text = fmt.Sprintf("level=%s msg=%q", level, text)
	}
	return Line{Text: text, Time: event.Time}
}
