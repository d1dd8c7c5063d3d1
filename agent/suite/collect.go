package suite

import (
	"context"

	"nodevet/agent/config"
	"nodevet/probes"
	"nodevet/probes/system"
)

// Collect gathers the host's evidence for a ticket, until ctx ends. An error means a bad setting.
func Collect(ctx context.Context, c *config.Config) (system.Evidence, error) {
	s, _, err := newTargets(c, &probes.ClusterView{})
	if err != nil {
		return system.Evidence{}, err
	}
	return system.Collect(ctx, &system.Sources{Host: s.host, Profile: s.profile, Kubelet: s.kubelet, Runtime: s.runtime}, c.Logs)
}
