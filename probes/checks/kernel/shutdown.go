package kernel

import (
	"time"

	"nodevet/probes/host"
)

// Shutdown is how a boot ended. It is empty when nothing on the host tells.
type Shutdown string

// The endings.
const (
	CleanShutdown   Shutdown = "clean"
	UncleanShutdown Shutdown = "unclean"
)

// LastShutdown says how the boot before this one ended.
func LastShutdown(h *host.Host, booted time.Time) Shutdown {
	if last, journaled := readLastBoot(h, booted); journaled && last.clean {
		return CleanShutdown
	}
	if _, unclean := lastBootEnding(h, booted); unclean {
		return UncleanShutdown
	}
	return shutdownInWtmp(h, booted)
}
