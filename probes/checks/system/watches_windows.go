package system

import (
	"context"

	"nodevet/probes/health"
)

type watchCheck struct{ checks }

func (*watchCheck) run(context.Context) health.Result {
	return health.Skipped("Windows has no inotify")
}
