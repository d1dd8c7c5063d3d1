package logs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// Identity is how a daemon runs on this host.
type Identity struct {
	Program string
	// Service is empty if the service manager does not have its output.
	Service string
	// File is where the distribution sends its output, if it does.
	File string
}

// Daemon is the log of one daemon, wherever that is. It is safe for concurrent use.
type Daemon struct {
	// Key is the daemon's name under `logs:`.
	Key string
	// Given is where the user says that the log is. No other place is then tried.
	Given    Location
	Identify func(context.Context) Identity
	// Find, when set, replaces a search of the process table for the program.
	Find func(context.Context) *host.Process

	hub *Hub
	// current is the log whose lines the readers get.
	current atomic.Pointer[Log]
	readers []func(Line)
	// lost says that the last Poll found no log to read.
	lost atomic.Bool

	mu       sync.Mutex
	process  *host.Process
	searched time.Time
	// started and output are those of the last process that was seen.
	started time.Time
	output  Location
	chosen  time.Time

	choosing   sync.Mutex
	subscribed []*Log
}

// Add makes a daemon one of the hub's, and returns it.
func (h *Hub) Add(d *Daemon) *Daemon {
	h.mu.Lock()
	defer h.mu.Unlock()
	d.hub, h.daemons = h, append(h.daemons, d)
	return d
}

// Daemon returns the daemon of a unit or an event source, whose log needs no finding.
func (h *Hub) Daemon(at Location) *Daemon {
	return &Daemon{
		hub: h, Given: at,
		Identify: func(context.Context) Identity { return Identity{Service: at.Name} },
		Find:     func(context.Context) *host.Process { return nil },
	}
}

// Subscribe is as for a Log, but follows the daemon to another one. Call it before the first Poll.
func (d *Daemon) Subscribe(read func(Line)) { d.readers = append(d.readers, read) }

// Process returns the daemon's process, or nil, and learns where it writes.
func (d *Daemon) Process(ctx context.Context) *host.Process {
	d.mu.Lock()
	known, searched := d.process, d.searched
	d.mu.Unlock()
	process, searched := d.look(ctx, known, searched)
	var output Location
	if process != nil && !process.Is(known) {
		output = outputOf(d.hub.host, process)
		if file := fileInArgs(process.Args); file != "" && d.hub.host.Exists(file) {
			output = Location{File, file}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if process != nil && !process.Is(d.process) {
		// One that has exited meanwhile shows nothing, which is no reason to forget.
		if output != (Location{}) {
			d.output = output
		}
		d.started, d.chosen = startOf(d.hub.host, process), time.Time{}
	}
	d.process, d.searched = process, searched
	return process
}

func (d *Daemon) look(ctx context.Context, known *host.Process, searched time.Time) (*host.Process, time.Time) {
	h := d.hub.host
	if d.Find != nil {
		return d.Find(ctx), searched
	}
	if known != nil {
		if process, err := h.Process(known.PID); err == nil && process.Is(known) {
			return known, searched
		}
	} else if time.Since(searched) < time.Second {
		return nil, searched
	}
	identity := d.Identify(ctx)
	found, _ := h.FindProcesses(identity.Program)
	if len(found) == 0 {
		return nil, time.Now()
	}
	// Docker and k3s each run a containerd beside the host's own.
	return &found[max(0, slices.IndexFunc(found, func(p host.Process) bool { return unitOf(h, &p) == identity.Service }))], time.Now()
}

// fileInArgs returns the value of --log-file, which containerd on Windows and older kubelets take.
func fileInArgs(args []string) string { return valueInArgs(args, "log-file", "log_file") }

func valueInArgs(args []string, names ...string) string {
	for i, arg := range args {
		name, value, inline := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !slices.Contains(names, name) {
			continue
		}
		if !inline && i+1 < len(args) {
			return args[i+1]
		}
		return value
	}
	return ""
}

// Started returns when the last process that was seen began, or zero.
func (d *Daemon) Started() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.started
}

// Output returns where the last process that was seen wrote.
func (d *Daemon) Output() Location {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output
}

// Remember takes the Output that an earlier agent saw, unless this one has seen it for itself.
func (d *Daemon) Remember(output Location) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.output == (Location{}) {
		d.output, d.chosen = output, time.Time{}
	}
}

// Places returns the file that the daemon last wrote to, and its log with the service manager. Either may be nil.
func (d *Daemon) Places(ctx context.Context) (file, service *Log) {
	if d.Given.Kind == File {
		return d.hub.Log(d.Given), nil
	} else if d.Given.Kind != "" {
		return nil, d.hub.Log(d.Given)
	}
	d.Process(ctx)
	identity, output := d.Identify(ctx), d.Output()
	if output.Kind == Unit {
		return nil, d.hub.Log(output)
	}
	if identity.Service != "" {
		service = d.hub.Log(Location{serviceKind, identity.Service})
	}
	candidates := append(serviceFiles(d.hub.host, identity.Service), output.Name)
	if output.Kind == "" && identity.File != "" && d.hub.host.FirstPresent(identity.File) != "" {
		candidates = append(candidates, identity.File)
	} else if output.Kind == "" {
		candidates = slices.Concat(candidates, usualFiles(identity.Program, identity.Service), d.besideOthers(ctx, identity.Program))
	}
	var (
		newest  time.Time
		closed  string
		current = d.current.Load()
	)
	for _, path := range slices.DeleteFunc(candidates, func(path string) bool { return path == "" }) {
		// An empty file is the log only if it has just been rotated.
		if info, err := d.hub.host.Stat(path); err == nil && (info.Size() > 0 || current != nil && current.Name == path) && info.ModTime().After(newest) {
			file, newest = d.hub.Log(Location{File, path}), info.ModTime()
		} else if errors.Is(err, fs.ErrPermission) || errors.Is(err, health.ErrHung) {
			closed = cmp.Or(closed, path)
		}
	}
	// Reading a file that could not be looked at says why.
	if path := cmp.Or(output.Name, closed); file == nil && path != "" {
		file = d.hub.Log(Location{File, path})
	}
	return file, service
}

// besideOthers guesses that what sends containerd's output to DIR/containerd.log sends the kubelet's to DIR/kubelet.log.
func (d *Daemon) besideOthers(ctx context.Context, program string) []string {
	d.hub.mu.Lock()
	others := slices.Clone(d.hub.daemons)
	d.hub.mu.Unlock()
	var files []string
	for _, other := range others {
		other.Process(ctx)
		if output := other.Output(); output.Kind == File {
			dir, name := filepath.Split(output.Name)
			if own := other.Identify(ctx).Program; strings.Contains(name, own) {
				files = append(files, dir+strings.Replace(name, own, program, 1))
			}
		}
	}
	return files
}

// Poll gives the daemon's new lines to its subscribers, and returns the log that it read. Unread words its error.
func (d *Daemon) Poll(ctx context.Context) (at Location, err error) {
	d.Process(ctx)
	d.chooseIfDue(ctx)
	err = ErrNotFound
	if log := d.current.Load(); log != nil {
		at, err = log.Location, log.Poll()
	}
	if d.Given.Kind == "" && absent(err) {
		at, err = Location{}, ErrNotFound
	}
	d.lost.Store(err != nil && !errors.Is(err, ErrSkipped))
	if err != nil {
		return at, &readError{d, at, err}
	}
	return at, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported)
}

// chooseIfDue takes callers in turn, so that none reads the log before the readers are subscribed to it.
func (d *Daemon) chooseIfDue(ctx context.Context) {
	every := 10 * time.Minute
	if d.lost.Load() {
		every = time.Second
	}
	d.choosing.Lock()
	defer d.choosing.Unlock()
	d.mu.Lock()
	due := time.Since(d.chosen) > every
	if due {
		d.chosen = time.Now()
	}
	d.mu.Unlock()
	if !due {
		return
	}
	log := d.choose(ctx)
	program := d.Identify(ctx).Program
	if log != nil && !slices.Contains(d.subscribed, log) {
		d.subscribed = append(d.subscribed, log)
		log.Subscribe(func(line Line) {
			if line, own := Unwrap(line, program); own && !line.Manager && d.current.Load() == log {
				for _, read := range d.readers {
					read(line)
				}
			}
		})
	}
	d.current.Store(log)
}

// choose returns the log that the daemon writes to now, or one that may be it and cannot be read, or nil.
func (d *Daemon) choose(ctx context.Context) *Log {
	file, service := d.Places(ctx)
	if service == nil || d.Given.Kind != "" || file != nil && file.Location == d.Output() {
		return cmp.Or(file, service)
	}
	if file != nil {
		if info, err := d.hub.host.Stat(file.Name); err == nil && !info.ModTime().Before(d.Started().Add(-time.Second)) {
			return file
		} else if err == nil {
			file = nil
		}
	}
	// A host's journal proves nothing of a daemon that is not known to write to it.
	if lines, err := service.Tail(1); !absent(err) && (err != nil || len(lines) > 0 || service.Location == d.Output()) {
		return service
	}
	return file
}

// Unwrap takes a program's line out of that of a supervisor, such as k0s, which logs for several. It reports whether the
// line may be the program's.
func Unwrap(line Line, program string) (Line, bool) {
	if !strings.HasPrefix(line.Text, "time=") || !strings.Contains(line.Text, " stream=std") {
		return line, true
	}
	record := Parse(line.Text)
	line.Text, line.Run = record.Message, ""
	return line, record.Field("component") == program
}
