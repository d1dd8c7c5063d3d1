//go:build !linux

package podnetwork

import (
	"context"
	"slices"

	"nodevet/probes/node"
	"nodevet/probes/witness"
)

// blind is the inspector of Windows, where the check windows.network looks at the host's side.
type blind struct{}

func newInspector(*node.Env) inspector { return blind{} }

func (blind) remember(context.Context, *round) {}

func (blind) explain(_ context.Context, _ *round, failed []witness.Probe) []cause {
	return slices.Repeat([]cause{{
		weight: doubt, reason: reasonUnattributed,
		text:   "nodevet cannot read HNS's policies, so a NetworkPolicy or a pod's hostPort may be the cause",
		remedy: "see the check windows.network, and the network plugin's service",
	}}, len(failed))
}

func (blind) alone(context.Context) (cause, bool) {
	return cause{text: "the check windows.network judges the HNS network"}, false
}
