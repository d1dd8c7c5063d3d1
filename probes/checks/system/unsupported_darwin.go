package system

// macOS is never a node, so this is here only to build.

import (
	"context"

	"nodevet/probes/health"
)

type watchCheck struct{ checks }

func (*watchCheck) run(context.Context) health.Result {
	return health.Skipped("macOS is not supported")
}
