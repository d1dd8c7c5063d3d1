package kernlog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nodevet/probes/host"
	"nodevet/probes/logs/eventlog"
)

// open returns the System log. It returns no log when Access.Err says why.
func open(h *host.Host) (log, Access) {
	if info, err := h.Stat(devicePath); err == nil && info.Mode().IsRegular() {
		path, _ := h.Path(devicePath)
		return &savedLog{path: path}, Access{Means: "the saved log at " + devicePath}
	}
	access := Access{Means: "the System log", Live: true}
	access.Err = eventlog.Backward("System", problems, func(eventlog.Event) bool { return false })
	if errors.Is(access.Err, errors.ErrUnsupported) {
		access.Err = fmt.Errorf("%w: this system has no event log", ErrNone)
	}
	if access.Err != nil {
		return nil, access
	}
	return systemLog{}, access
}

// problems selects the levels critical, error and warning.
const problems = "*[System[(Level=1 or Level=2 or Level=3)]]"

// systemLog gives each event of this boot as a record, in the words of eventlog.Event.String.
type systemLog struct{}

func (systemLog) read(at *position, yield func(Record)) (lost loss, err error) {
	const mostAtOnce = 10_000
	booted := time.Now().Add(-windows.DurationSinceBoot())
	var records []Record
	err = eventlog.Backward("System", problems, func(event eventlog.Event) bool {
		// A log that has been cleared numbers its events afresh.
		since := event.Time.Sub(booted)
		if event.Record+1 == at.Next || event.Record < at.Next && since.Microseconds() <= at.Micros || since < 0 {
			return false
		}
		if len(records) == mostAtOnce {
			lost.overruns = 1
			return false
		}
		records = append(records, Record{Text: event.String(), Uptime: since, sequence: event.Record})
		return true
	})
	for _, record := range slices.Backward(records) {
		*at = position{Next: record.sequence + 1, Micros: record.Uptime.Microseconds()}
		yield(record)
	}
	return lost, err
}

func (systemLog) changes() (<-chan struct{}, time.Duration) { return nil, 2 * pollEvery }

func (systemLog) close() {}

// BootID is the count of boots where Windows keeps one, and otherwise the time of this one, to ten minutes.
func BootID(*host.Host) string {
	const parameters = `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, parameters, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		if count, _, err := key.GetIntegerValue("BootId"); err == nil {
			return strconv.FormatUint(count, 10)
		}
	}
	return time.Now().Add(-windows.DurationSinceBoot()).Round(10 * time.Minute).UTC().Format(time.RFC3339)
}

// Uptime is how long ago the host booted.
func Uptime(*host.Host) time.Duration { return windows.DurationSinceBoot() }
