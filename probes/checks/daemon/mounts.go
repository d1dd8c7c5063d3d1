package daemon

import (
	"fmt"
	"slices"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// WithHungMounts names in a result the network mounts that do not answer. Only one that may be holding up what failed
// gives the remedy, since to unmount another by force would lose its pod's writes for nothing.
func WithHungMounts(result health.Result, hung []host.Mount, holdsUp func(host.Mount) bool) health.Result {
	if len(hung) == 0 {
		return result
	}
	if i := slices.IndexFunc(hung, holdsUp); i >= 0 {
		hung = slices.Concat(hung[i:i+1], hung)
		result.Cause += " " + hung[0].Point
		result = result.WithRemedy("bring back the server of %s, or run `umount -f -l %s`; until then, whatever touches it hangs too",
			hung[0].Device, words.Shell(hung[0].Point))
	}
	var names []string
	for i, mount := range hung {
		if !slices.ContainsFunc(hung[:i], mount.SameFilesystem) {
			names = append(names, fmt.Sprintf("%s (%s, from %s)", mount.Point, mount.Type, mount.Device))
		}
	}
	return result.Noting("a mount is hung: %s", words.Few(names))
}
