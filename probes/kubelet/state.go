package kubelet

import (
	"maps"
	"slices"
	"time"

	"nodevet/probes/host"
)

// An edit to the kubelet's files is noticed within rereadEvery, and a new process at once. rereadAnyway is for the
// changes that Host.Edits misses.
const rereadEvery, rereadAnyway = 20 * time.Second, 5 * time.Minute

// State is what is known of the kubelet at one moment.
type State struct {
	// Process is nil when no kubelet runs, or when ProcessErr says why that cannot be told.
	Process    *host.Process
	ProcessErr error
	// Settings are the last known ones while the kubelet is down. With SettingsErr, the thresholds cannot be trusted.
	Settings    Settings
	SettingsErr error
	// Edited marks files whose thresholds have changed, and which the kubelet will read only when it restarts.
	Edited bool
	// Doubt says why the kubelet may have other settings than these. It is empty when they are known.
	Doubt string

	at, resolvedAt time.Time
	// edits is Host.Edits from before the files were read.
	edits uint64
	// owner is the kubelet that ran when the settings were read, if one did.
	owner *host.Process
	// Unproven marks settings from a file that is newer than their owner.
	Unproven bool
	// Mistake is what is wrong in the kubelet's files as they are now, which will stop its next start.
	Mistake error
	// EditedIn marks a mistake that was made after the running kubelet had started.
	EditedIn bool
}

// sameKubelet reports whether the kubelet that runs is the one whose settings these are.
func (s *State) sameKubelet() bool {
	return s.Process.Is(s.owner) && slices.Equal(s.Process.Args, s.owner.Args)
}

// stale reports whether the files are to be read again, given the process of the look before.
func (s *State) stale(h *host.Host, previous *host.Process, version Version) bool {
	age := time.Since(s.resolvedAt)
	replaced := s.Process != nil && !s.sameKubelet() || s.Process == nil && previous != nil
	return replaced || version != s.Settings.Version || s.SettingsErr != nil || s.Mistake != nil ||
		age >= rereadAnyway || age >= rereadEvery && (s.Unproven || s.Process == nil || h.Edits() != s.edits)
}

// update decides between the settings that are held and those that were just read.
func (s *State) update(r resolver, found resolution) {
	running, same := s.Process != nil, s.sameKubelet()
	known := s.owner != nil && s.SettingsErr == nil && r.override == ""
	// A kubelet that has started on a file and lasted knows better than nodevet what is valid.
	lasted := running && !r.justStarted()
	s.resolvedAt, s.Mistake, s.EditedIn = time.Now(), found.mistake, lasted
	if lasted && found.newer == "" && (!known || !same || found.err == nil) {
		s.Mistake = nil
	}
	switch {
	case known && same && !s.Unproven && s.Process.Born > 0 && r.version == s.Settings.Version:
		// A kubelet reads its files once, so the values from its start still hold.
		s.Edited = found.err == nil && (!maps.Equal(found.settings.Hard, s.Settings.Hard) || !maps.Equal(found.settings.Soft, s.Settings.Soft))
	case known && (!running && !s.Unproven || s.Mistake != nil): // The last known values outlast kubelets that fail to start.
	default:
		s.Settings, s.SettingsErr, s.Edited, s.owner = found.settings, found.err, false, s.Process
		s.Unproven, s.Doubt = found.newer != "", found.doubt()
	}
}

func (found resolution) doubt() string {
	switch {
	case found.hidden != "":
		return "assumed, since " + found.hidden
	case found.newer != "":
		return "unproven, since " + found.newer + " changed after the kubelet started"
	case found.settings.Assumed:
		return "assumed, since no config of the kubelet's was found"
	default:
		return ""
	}
}
