package kernlog

// macOS is never a node, so this is here only to build.

import (
	"time"

	"nodevet/probes/host"
)

func open(*host.Host) (log, Access)   { return nil, Access{Err: ErrNone} }
func BootID(*host.Host) string        { return "" }
func Uptime(*host.Host) time.Duration { return 0 }
