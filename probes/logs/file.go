package logs

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/logs/logfile"
)

const (
	// usualTail holds the last few hundred lines, and longTail gets past a dump of every goroutine.
	usualTail = 256 << 10
	longTail  = 8 << 20
	// mostAtOnce is what one reading takes of a flood: 16 seconds of 10,000 lines a second, at 800 bytes each.
	mostAtOnce = 128 << 20
)

type fileLog struct {
	follower logfile.Follower
	started  bool
	zone     atomic.Pointer[time.Location]
}

func newFileLog(h *host.Host, path string) *fileLog {
	return &fileLog{follower: logfile.Follower{Host: h, Path: path, Limit: mostAtOnce}}
}

func (f *fileLog) news(yield func(Line)) (skipped bool, err error) {
	var clock *fileClock
	if !f.follower.Started() {
		f.follower.Backlog, skipped = f.backlog()
	}
	passedOver, err := f.follower.Read(func(text string) {
		if clock == nil {
			clock = f.clock()
		}
		if line := clock.line(text); f.started || time.Since(line.Time) < Backlog {
			yield(line)
		}
	})
	f.started = f.started || err == nil
	return skipped || passedOver > 0, err
}

// backlog returns how many bytes at the end of the file hold the lines of the last Backlog, and whether there are more
// of those than a reading takes.
func (f *fileLog) backlog() (size int64, more bool) {
	const sample = 64 << 10
	clock := f.clock()
	for size = usualTail; ; size = min(2*size, f.follower.Limit-1) {
		var oldest time.Time
		clock.last = time.Time{}
		info, err := logfile.Part(f.follower.Host, f.follower.Path, size, sample, func(text string) {
			if oldest.IsZero() {
				oldest = clock.line(text).Time
			}
		})
		switch {
		case err != nil, info.Size() <= size, time.Since(clock.written) > Backlog, !oldest.IsZero() && time.Since(oldest) > Backlog:
			return size, false
		case size == f.follower.Limit-1:
			return size, !oldest.IsZero()
		}
	}
}

// line dates a line of the file. It takes it out of the record in which Docker keeps a container's output.
func (c *fileClock) line(text string) Line {
	line := Line{Text: text, Time: c.timeOf(text)}
	if rest, wrapped := strings.CutPrefix(text, `{"log":`); wrapped {
		inner, _ := cutValue(rest)
		line.Text = strings.TrimRight(inner, "\r\n")
	}
	return line
}

func (f *fileLog) tail(count int) (lines []Line, partial bool, err error) {
	clock := f.clock()
	if clock.written.Before(bootTime(f.follower.Host)) {
		return nil, false, nil
	}
	end, err := f.lastLines(*clock, usualTail, count)
	if err == nil && end.plain < 2 {
		end, err = f.lastLines(*clock, longTail, count)
	}
	// Text with no time of its own may be a later run's than the line before it.
	if last := len(end.lines) - 1; last >= 0 && Parse(end.lines[last].Text).Level == Plain && TimeOf(end.lines[last].Text, clock.zone).IsZero() {
		end.lines[last].Time = clock.written
	}
	return end.lines, end.partial, err
}

type fileEnd struct {
	lines []Line
	// plain is how many of the lines that were seen are no part of a trace.
	plain   int
	partial bool
}

func (f *fileLog) lastLines(clock fileClock, size int64, count int) (end fileEnd, err error) {
	trace := 0
	info, err := logfile.Tail(f.follower.Host, f.follower.Path, size, func(text string) {
		line := clock.line(text)
		if trace++; !IsTrace(line.Text) {
			trace, end.plain = 0, end.plain+1
		}
		if trace <= traceKept {
			end.lines = append(end.lines, line)
		}
		if keep := count + traceKept; len(end.lines) >= 2*keep {
			end.lines, end.partial = slices.Delete(end.lines, 0, keep), true
		}
	})
	end.partial = end.partial || err == nil && info.Size() > size
	return end, err
}
