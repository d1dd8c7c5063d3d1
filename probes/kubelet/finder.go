package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/internal/flight"
)

const (
	// rereadEvery is how soon a change to the kubelet's files is noticed. A new process is noticed at once.
	rereadEvery = 20 * time.Second
	// sharedFor lets the other checks use the look that the health check takes anyway.
	sharedFor = 5 * time.Second
	// lookPatience keeps a hung mount under the kubelet's files from stalling every check that needs its settings.
	lookPatience = 2 * time.Second
)

var errSlowLook = errors.New("reading the kubelet's process and files did not finish in time")

// Sighting is what is known of the kubelet at one moment.
type Sighting struct {
	// Process is nil when no kubelet runs, or when ProcessErr says why that cannot be told.
	Process    *host.Process
	ProcessErr error
	// Settings are the last known ones while the kubelet is down. With SettingsErr, the thresholds cannot be trusted.
	Settings    Settings
	SettingsErr error
	// Edited marks files whose thresholds have changed, and which the kubelet will read only when it restarts.
	Edited bool

	at, resolvedAt time.Time
	// live marks settings that were read while their kubelet ran.
	live bool
}

// Finder keeps track of the kubelet. It is safe for concurrent use.
type Finder struct {
	resolver     resolver
	fixedVersion bool
	version      atomic.Pointer[Version]
	last         atomic.Pointer[Sighting]
	flight       flight.Single[Sighting]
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
		if err := cmp.Or(fileErr, parseErr); err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("the kubelet config: %w", err)
		}
	}
	f.version.Store(&version)
	assumed, _ := newConfiguration().settings(version)
	assumed.RootDir = profile.Kubelet.RootDir
	f.last.Store(&Sighting{Settings: assumed, SettingsErr: errSlowLook})
	return f, nil
}

// LearnVersion takes the version that the Node reports, unless the user gave one.
func (f *Finder) LearnVersion(text string) {
	if version, err := ParseVersion(text); err == nil && version.Known() && !f.fixedVersion {
		f.version.Store(&version)
	}
}

// Last returns the latest sighting without touching the host.
func (f *Finder) Last() Sighting { return *f.last.Load() }

// Look returns the kubelet as it is, give or take a few seconds.
func (f *Finder) Look(ctx context.Context) Sighting {
	if last := f.Last(); time.Since(last.at) < sharedFor {
		return last
	}
	return f.lookAfresh(ctx)
}

func (f *Finder) lookAfresh(ctx context.Context) Sighting {
	ctx, cancel := flight.WithPatience(ctx, lookPatience, errSlowLook)
	defer cancel()
	sighting, err := f.flight.Do(ctx, func() (Sighting, error) {
		next := f.Last()
		previous := next.Process
		next.Process, next.ProcessErr = f.findProcess(previous)
		f.refreshSettings(&next, previous)
		next.at = time.Now()
		f.last.Store(&next)
		return next, nil
	})
	if err != nil {
		sighting = f.Last()
		sighting.Process, sighting.ProcessErr = nil, errSlowLook
	}
	return sighting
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

func (f *Finder) refreshSettings(s *Sighting, previous *host.Process) {
	r := f.resolver
	r.process, r.version = s.Process, *f.version.Load()
	same := s.Process.Is(previous)
	trusted := s.live && s.SettingsErr == nil && r.override == ""
	newVersion := r.version != s.Settings.Version
	newProcess := s.Process != nil && (!same || !slices.Equal(s.Process.Args, previous.Args))
	switch {
	case s.Process == nil && trusted:
		return
	case !newVersion && !newProcess && s.SettingsErr == nil && time.Since(s.resolvedAt) < rereadEvery:
		return
	}
	settings, err := r.resolve()
	s.resolvedAt = time.Now()
	if trusted && same && s.Process.Born > 0 && !newVersion && !newProcess {
		// A kubelet reads its files once, so the values from its start still hold.
		s.Edited = !maps.Equal(settings.Hard, s.Settings.Hard) || !maps.Equal(settings.Soft, s.Settings.Soft)
		return
	}
	s.Settings, s.SettingsErr, s.Edited, s.live = settings, err, false, s.Process != nil
}
