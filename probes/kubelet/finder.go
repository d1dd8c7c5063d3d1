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
	// owner is the kubelet that ran when the settings were read, if one did.
	owner *host.Process
	// mistake is what is wrong in the kubelet's files as they are now, which will stop its next start.
	mistake error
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
	running, newVersion := s.Process != nil, r.version != s.Settings.Version
	same := s.Process.Is(s.owner) && slices.Equal(s.Process.Args, s.owner.Args)
	changed := newVersion || running && !same || !running && previous != nil
	if !changed && s.SettingsErr == nil && s.mistake == nil && time.Since(s.resolvedAt) < rereadEvery {
		return
	}
	trusted, unproven := s.owner != nil && s.SettingsErr == nil && r.override == "", !running || r.justStarted()
	if trusted && !running {
		r.process = s.owner // The next kubelet will have the same flags, and so the same files.
	}
	settings, err := r.resolve()
	s.resolvedAt, s.mistake = time.Now(), nil
	// A kubelet that has started on a file and lasted knows better than nodevet what is valid.
	if _, unread := errors.AsType[*fs.PathError](err); !unread && r.override == "" && (unproven || trusted && same) {
		s.mistake = err
	}
	switch {
	case trusted && same && s.Process.Born > 0 && !newVersion:
		// A kubelet reads its files once, so the values from its start still hold.
		s.Edited = err == nil && (!maps.Equal(settings.Hard, s.Settings.Hard) || !maps.Equal(settings.Soft, s.Settings.Soft))
	case trusted && (!running || s.mistake != nil): // The last known values outlast kubelets that fail to start.
	default:
		s.Settings, s.SettingsErr, s.Edited, s.owner = settings, err, false, s.Process
	}
}
