package windows

import "nodevet/probes/host"

// thisMachine is never asked: the runner skips a check that belongs to another system.
func thisMachine(*host.Host) machine { return nil }
