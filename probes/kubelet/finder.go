package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
)

const (
	// sharedFor lets the other checks use the look that the health check takes anyway.
	sharedFor = 5 * time.Second
	// lookTimeout keeps a hung mount under the kubelet's files from stalling every check that needs its settings.
	lookTimeout = 2 * time.Second
)

var errSlowLook = errors.New("reading the kubelet's process and files did not finish in time")

// Finder keeps track of the kubelet. It is safe for concurrent use.
type Finder struct {
	resolver     resolver
	fixedVersion bool
	version      atomic.Pointer[Version]
	last         atomic.Pointer[State]
	looking      bounded.Single[State]
}

// NewFinder returns a finder for one host. A config file, when given, replaces discovery of the thresholds.
func NewFinder(h *host.Host, profile distro.Profile, configFile, kubeletVersion string) (*Finder, error) {
	version, err := ParseVersion(kubeletVersion)
	if err != nil {
		return nil, err
	}
	f := &Finder{resolver: resolver{host: h, profile: profile, version: version, override: configFile}, fixedVersion: version.Known()}
	if configFile != "" {
		// A file that the user named and that cannot be used is bad input, not an unknown host.
		c := newConfiguration()
		fileErr := f.resolver.applyOverride(c)
		_, parseErr := c.settings(version)
		if err := cmp.Or(fileErr, parseErr); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, health.ErrHung) {
			return nil, fmt.Errorf("the kubelet config: %w", err)
		}
	}
	f.version.Store(&version)
	assumed, _ := newConfiguration().settings(version)
	assumed.RootDir = profile.Kubelet.RootDir
	f.last.Store(&State{Settings: assumed, SettingsErr: errSlowLook})
	return f, nil
}

// LearnVersion takes the version that the Node reports, unless the user gave one.
func (f *Finder) LearnVersion(text string) {
	if version, err := ParseVersion(text); err == nil && version.Known() && !f.fixedVersion {
		f.version.Store(&version)
	}
}

// Last returns the latest state without touching the host.
func (f *Finder) Last() State { return *f.last.Load() }

// Look returns the kubelet as it is, give or take a few seconds.
func (f *Finder) Look(ctx context.Context) State {
	if last := f.Last(); time.Since(last.at) < sharedFor {
		return last
	}
	return f.LookAfresh(ctx)
}

// LookAfresh returns the kubelet as it is now.
func (f *Finder) LookAfresh(ctx context.Context) State {
	ctx, cancel := bounded.WithTimeout(ctx, lookTimeout, errSlowLook)
	defer cancel()
	state, err := f.looking.Do(ctx, func() (State, error) {
		next := f.Last()
		previous := next.Process
		next.Process, next.ProcessErr = f.findProcess(previous)
		f.refreshSettings(&next, previous)
		next.at = time.Now()
		f.last.Store(&next)
		return next, nil
	})
	if err != nil {
		state = f.Last()
		state.Process, state.ProcessErr = nil, errSlowLook
	}
	return state
}

// Absence says why this host needs no kubelet, if its role has none. A kubelet that runs all the same proves otherwise.
func (f *Finder) Absence(ctx context.Context) (string, bool) {
	if f.resolver.profile.Kubelet.Absence == "" {
		return "", false
	}
	process := f.Look(ctx).Process
	return f.resolver.profile.Kubelet.Absence, process == nil || process.Name != program
}

// findProcess rereads the known process, and scans the whole table only once that one has gone.
func (f *Finder) findProcess(known *host.Process) (*host.Process, error) {
	h, embedders := f.resolver.host, f.resolver.profile.Kubelet.Embedders
	if known != nil {
		if process, err := h.Process(known.PID); err == nil && process.Is(known) {
			return process, nil
		}
	}
	processes, err := h.FindProcesses(append([]string{program}, embedders...)...)
	if len(processes) == 0 {
		if err == nil && h.ProcessesHidden() {
			err = fmt.Errorf("/proc is mounted with hidepid: %w", fs.ErrPermission)
		}
		return nil, err
	}
	return &processes[max(0, slices.IndexFunc(processes, func(p host.Process) bool { return p.Name == program }))], nil
}

func (f *Finder) refreshSettings(s *State, previous *host.Process) {
	r := f.resolver
	if r.process, r.version = s.Process, *f.version.Load(); s.Process == nil && s.SettingsErr == nil {
		r.last = s.owner // The next kubelet is likely to have the same flags, and so the same files.
	}
	if s.stale(r.host, previous, r.version) {
		s.edits = r.host.Edits()
		s.update(r, r.resolve())
	}
}
