package usage

// macOS is never a node, so this is here only to build.

import "nodevet/probes"

func searches() map[probes.ID]search { return nil }
