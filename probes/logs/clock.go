package logs

import (
	"time"

	"nodevet/probes/host"
	"nodevet/probes/logs/logfile"
)

// fileClock dates a file's lines, oldest first.
type fileClock struct {
	// written is when the file last changed.
	written, now time.Time
	zone         *time.Location
	// last stands in for a line that has no time of its own.
	last time.Time
}

func (c *fileClock) timeOf(text string) time.Time {
	if at := TimeOf(text, c.zone); at.After(c.now) {
		c.last = c.now
	} else if !at.IsZero() {
		c.last = at
	}
	return c.last
}

func (f *fileLog) clock() *fileClock {
	var last string
	written := time.Now()
	if info, err := logfile.Tail(f.follower.Host, f.follower.Path, 32<<10, func(text string) { last = text }); err == nil {
		written = info.ModTime()
	}
	if zone := f.writersZone(last, written); zone != nil {
		f.zone.Store(zone)
	} else if f.zone.Load() == nil {
		f.zone.Store(Zone(f.follower.Host))
	}
	// A daemon goes on writing while its log is read.
	return &fileClock{written: written, now: time.Now().Add(time.Minute), zone: f.zone.Load(), last: written}
}

// writersZone finds the zone of klog's times, which is not the host's if that was changed after the daemon started. The
// gap between the last line and the file's own time tells, but only if the daemon wrote that line: it may just be old.
func (f *fileLog) writersZone(last string, written time.Time) *time.Location {
	const zoneStep, widestZone, slack = 15 * time.Minute, 14 * time.Hour, 5 * time.Second
	if !isKlog(last) {
		return nil
	}
	gap := TimeOf(last, time.UTC).Sub(written)
	offset := gap.Round(zoneStep)
	if (gap-offset).Abs() > slack || offset.Abs() > widestZone ||
		offset != 0 && outputOf(f.follower.Host, &host.Process{PID: Parse(last).PID}) != (Location{File, f.follower.Path}) {
		return nil
	}
	return time.FixedZone("", int(offset.Seconds()))
}

// Zone returns the host's time zone, which a pod does not share.
func Zone(h *host.Host) *time.Location {
	data, _ := h.ReadFile("/etc/localtime") // Windows has no such file, and there a pod does share it.
	if zone, err := time.LoadLocationFromTZData("Host", data); err == nil {
		return zone
	}
	return time.Local
}
