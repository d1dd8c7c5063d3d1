package usage

// macOS is never a node, so this is here only to build.

import "nodevet/probes/health"

func searches() map[health.ID]search { return nil }
