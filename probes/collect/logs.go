package collect

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"nodevet/probes/logs"
	"nodevet/probes/logs/journal"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/words/redact"
)

const (
	logLines = 3000
	maxLog   = 1 << 20
)

func (c *collector) logSections() []section {
	sections := []section{{"logs/kernel.log", c.addKernelLog}, {"logs/kernel-previous-boot.log", c.addPreviousKernelLog}}
	for _, daemon := range c.Daemons {
		sections = append(sections, section{"logs/" + daemon.Key + ".log", func(ctx context.Context) { c.addDaemonLog(ctx, daemon) }})
	}
	return sections
}

// addDaemonLog keeps both of a daemon's logs where it has two, since the service manager's says why it was stopped.
func (c *collector) addDaemonLog(ctx context.Context, daemon *logs.Daemon) {
	name, found := "logs/"+daemon.Key+".log", false
	file, service := daemon.Places(ctx)
	for _, log := range []*logs.Log{file, service} {
		if log == nil {
			continue
		}
		lines, err := log.Tail(logLines)
		if err != nil && (log == file || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errors.ErrUnsupported)) {
			c.miss(name, "reading %s: %v", log.Location, err)
		} else if len(lines) == 0 {
			continue
		}
		lines = newest(lines)
		for i := range lines {
			lines[i].Text = redact.PodData(lines[i].Text)
		}
		c.keepLog(name, log.String(), lines, log.Kind != logs.File)
		name, found = "logs/"+daemon.Key+"-service.log", true
	}
	if !found && (daemon.Key != "docker" || daemon.Process(ctx) != nil) {
		c.miss(name, "no log of this boot was found; if it is in an unusual place, set logs.%s in nodevet's config", daemon.Key)
	}
}

// newest returns the lines that fit.
func newest(lines []logs.Line) []logs.Line {
	first := len(lines)
	for size := 0; first > 0 && size < maxLog; first-- {
		size += len(lines[first-1].Text) + len(time.RFC3339)
	}
	return lines[first:]
}

// keepLog stamps the lines unless they have their own times, as a text log's do.
func (c *collector) keepLog(name, source string, lines []logs.Line, stamp bool) {
	if len(lines) == 0 {
		return
	}
	var text strings.Builder
	text.WriteString("# The end of " + source + "\n")
	for _, line := range newest(lines) {
		if stamp {
			text.WriteString(line.Time.UTC().Format("2006-01-02T15:04:05.000Z "))
		}
		text.WriteString(line.Text + "\n")
	}
	c.keep(name, redactLines(text.String()))
}

func (c *collector) addKernelLog(ctx context.Context) {
	feed, tail := kernlog.NewFeed(c.Host, false), &kernelTail{}
	feed.Add("bundle", tail)
	access, err := feed.Await(ctx)
	if err = errors.Join(err, access.Err); err != nil {
		c.miss("logs/kernel.log", "%v", err)
		return
	}
	if len(tail.lines) == 0 {
		c.miss("logs/kernel.log", "the kernel has logged nothing since this node started")
	}
	c.keepLog("logs/kernel.log", "the kernel's log, from "+access.Means, tail.lines, true)
}

// addPreviousKernelLog is what is left to go by after a crash.
func (c *collector) addPreviousKernelLog(context.Context) {
	all, err := journal.Open(c.Host)
	if err != nil {
		return // Most hosts keep no journal from one boot to the next.
	}
	defer all.Close()
	boot, found := all.BootBefore(journal.CurrentBoot(c.Host))
	if !found {
		return
	}
	var lines []logs.Line
	for entry := range all.Backward(journal.Kernel(boot)) {
		if lines = append(lines, logs.Line{Text: entry.Field("MESSAGE"), Time: entry.Time}); len(lines) == logLines {
			break
		}
	}
	slices.Reverse(lines)
	c.keepLog("logs/kernel-previous-boot.log", "the kernel's log of the boot before this one", lines, true)
}

// kernelTail is a reader of the kernel's log that keeps its last records.
type kernelTail struct{ lines []logs.Line }

func (k *kernelTail) Read(record kernlog.Record) {
	if k.lines = append(k.lines, logs.Line{Text: record.Text, Time: record.At}); len(k.lines) > logLines {
		k.lines = k.lines[1:]
	}
}

func (*kernelTail) Start(kernlog.Access, time.Time, json.RawMessage) {}

func (*kernelTail) Flush(context.Context, kernlog.Access, bool) kernlog.Flushed {
	return kernlog.Flushed{}
}

func (*kernelTail) State(int) json.RawMessage { return nil }
