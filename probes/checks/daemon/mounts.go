package daemon

import (
	"context"
	"fmt"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// WithHungMounts adds to a result the network mounts that do not answer, if there are any.
func WithHungMounts(ctx context.Context, h *host.Host, result health.Result) health.Result {
	hung := h.HungMounts(ctx)
	if len(hung) == 0 {
		return result
	}
	var names []string
	for _, mount := range hung {
		names = append(names, fmt.Sprintf("%s (%s, from %s)", mount.Point, mount.Type, mount.Device))
	}
	result.Cause += " " + hung[0].Point
	return result.Noting("a mount is hung: %s", words.Few(names)).
		WithRemedy("bring back the server of %s, or run `umount -f -l %s`; until then, whatever touches it hangs too",
			hung[0].Device, words.Shell(hung[0].Point))
}
