package windows

// macOS is never a node, so this is here only to build.

import "nodevet/probes/host"

func thisMachine(*host.Host) machine { return nil }
