package lastwords

import (
	"cmp"
	"strings"
	"time"

	"nodevet/probes/logs"
)

// run is what a log shows of one life of a daemon.
type run struct {
	start time.Time
	id    string
	pid   int
	spoke bool

	// fatal is a line that can only be a last one, and frames are the functions in its stack trace.
	fatal   string
	fatalAt time.Time
	frames  []string
	// plain is text with no level at the end of the output, and lastError the last line at the level of an error.
	plain       string
	lastError   string
	lastErrorAt time.Time
	// plugin is why containerd left out its CRI.
	plugin string

	// These are what systemd said: that the run is over, that it was asked to end it, how the process ended, and why it
	// could not be started.
	ended, stopped bool
	exit, obstacle string
}

// split cuts a log into runs, oldest first.
func split(lines []logs.Line, program string) []*run {
	var runs []*run
	current := &run{}
	for _, line := range lines {
		line, own := logs.Unwrap(line, program)
		if !own {
			continue
		}
		record := logs.Parse(line.Text)
		if len(runs) == 0 || current.endsBefore(line, record) {
			current = &run{start: line.Time, id: cmp.Or(line.Run, current.id)}
			runs = append(runs, current)
		}
		if line.Manager {
			current.addManager(line.Text)
		} else {
			current.add(line, record)
		}
	}
	return runs
}

func isBanner(record logs.Record) bool {
	for _, start := range []string{"Kubelet version", "Version: v1.", "Flag --", "starting containerd", "Starting up", "Starting CRI-O"} {
		if strings.HasPrefix(record.Message, start) {
			return true
		}
	}
	return false
}

func (r *run) endsBefore(line logs.Line, record logs.Record) bool {
	// Other threads may still log for a moment after the fatal line.
	const dying = 2 * time.Second
	switch {
	case line.Run != "" && line.Run != r.id:
		return true
	case line.Manager:
		return false
	case r.fatal != "" && record.Level != logs.Plain && line.Time.Sub(r.fatalAt) > dying:
		return true
	case line.Run != "":
		return false
	default:
		return r.spoke && isBanner(record) || record.PID != 0 && r.pid != 0 && record.PID != r.pid
	}
}

func (r *run) add(line logs.Line, record logs.Record) {
	r.pid = cmp.Or(record.PID, r.pid)
	if isBanner(record) {
		return
	}
	r.spoke = true
	if record.Level == logs.Plain {
		r.addPlain(line)
		return
	}
	r.plain = ""
	switch sentence := strings.TrimPrefix(record.Sentence(), "command failed: "); {
	case record.Level == logs.Fatal, record.Level == logs.Error && exitsAfter(record.Message):
		r.fatal, r.fatalAt, r.frames = sentence, line.Time, nil
	case record.Level == logs.Error:
		r.lastError, r.lastErrorAt = sentence, line.Time
	case strings.HasPrefix(record.Message, "failed to load plugin") && r.plugin == "":
		// The first of these to fail takes the others with it.
		if name := record.Message + record.Field("id"); logs.ContainsAny(name, ".cri", ".metadata.", ".snapshotter.v1.overlayfs") {
			r.plugin = strings.TrimSpace(record.Message+" "+record.Field("id")) + ": " + record.Err
		}
	}
}

// exitsAfter knows the errors after which a kubelet exits. Since 1.21 it logs them at the same level as its noise.
func exitsAfter(message string) bool {
	rest, failed := strings.CutPrefix(message, "Failed to ")
	for _, verb := range []string{
		"run kubelet", "start ContainerManager", "start cAdvisor", "listen and serve", "serve", "parse kubelet", "load kubelet", "validate kubelet",
		"construct kubelet", "initialize internal modules", "create listener", "set feature gates",
	} {
		if failed && strings.HasPrefix(rest, verb) {
			return true
		}
	}
	return message == "command failed" || message == "Unknown command"
}

func (r *run) addPlain(line logs.Line) {
	const longest = 2048
	text := strings.TrimSpace(line.Text)
	switch {
	case logs.IsTrace(line.Text):
		if call := strings.LastIndexByte(text, '('); r.fatal != "" && call > 0 && line.Text[0] > ' ' {
			r.frames = append(r.frames, text[:call])
		}
	case strings.HasPrefix(text, "+"), text == "Usage:", text == "Flags:", text == "runtime stack:": // The first is a shell's trace.
	case logs.IsCrash(text) && (r.fatal == "" || len(r.frames) > 0):
		r.fatal, r.fatalAt, r.frames, r.plain = text, line.Time, nil, ""
	case r.fatal != "" && (len(r.frames) == 0 && logs.IsCrash(r.fatal) || !soundsFatal(text)):
	case soundsFatal(text) && (!strings.HasPrefix(r.plain, dockerGaveUp) || strings.HasPrefix(text, dockerGaveUp)):
		r.plain = text
	case r.plain != "" && len(r.plain) < longest:
		r.plain += " " + text
	case r.plain == "":
		r.lastError, r.lastErrorAt = text, line.Time
	}
}

// dockerGaveUp starts an error that may go on for several lines, with the output of iptables.
const dockerGaveUp = "failed to start daemon"

func soundsFatal(text string) bool {
	return logs.ContainsAny(strings.ToLower(text),
		"error", "fail", "fatal", "unable", "cannot", "can't", "could not", "invalid", "unknown", "denied", "not found", "no such", "not defined", "containerd: ")
}

func (r *run) addManager(message string) {
	_, text, found := strings.Cut(message, ".service: ")
	if !found {
		text = message
	}
	switch text = strings.TrimSuffix(text, "."); {
	case strings.HasPrefix(text, "Stopping "):
		r.stopped = !r.ended
	case logs.ContainsAny(text, "OOM killer", "Watchdog timeout", "start operation timed out", "systemd-oomd killed"):
		r.exit, r.ended = text, true
	case logs.ContainsAny(text, "process exited, code="):
		r.exit, r.ended = cmp.Or(r.exit, text), true
	case logs.ContainsAny(text, "Deactivated successfully", "Succeeded", "Failed with result"):
		r.ended = true
	case logs.ContainsAny(text, "Dependency failed", "was skipped because", "Condition check resulted", "Assertion failed"):
		// These belong to a start that never had a process, so nothing before them is the cause.
		*r = run{start: r.start, id: r.id, obstacle: text, ended: true}
	case logs.ContainsAny(text, "Failed at step", "Failed to locate executable", "Unable to locate executable", "Failed to execute",
		"Failed to load environment", "Failed to run '", "Failed to spawn", "Failed to fork"):
		r.obstacle, r.ended = cmp.Or(r.obstacle, text), true
	}
}

// said returns the daemon's own last words, if it had any.
func (r *run) said() string {
	switch {
	case r.stopped:
		return ""
	case r.plain != "" && !strings.Contains(r.exit, "code=killed"):
		return strings.TrimPrefix(r.plain, "Error: ")
	case r.fatal != "" && logs.IsCrash(r.fatal):
		return r.fatal + r.culprit()
	case r.fatal != "":
		return r.fatal
	case strings.Contains(r.exit, "Main process exited, code=exited") && r.obstacle == "":
		return r.lastError
	}
	return ""
}

// culprit names the first function in the stack trace that is not Go's own.
func (r *run) culprit() string {
	for _, frame := range r.frames {
		if first, _, found := strings.Cut(frame, "/"); found && strings.Contains(first, ".") && !strings.Contains(frame, "util/runtime") {
			return ", in " + frame
		}
	}
	return ""
}
