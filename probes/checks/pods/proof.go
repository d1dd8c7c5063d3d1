package pods

import (
	"cmp"
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/health"
)

// networkProof is when a pod last got a network here, which shows this node's peers that their failures are not shared.
type networkProof struct{ at, asked time.Time }

// runWithProof leaves SandboxImageUnavailable unproven: a node that has the image starts pods without the registry.
func (c *startCheck) runWithProof(ctx context.Context) health.Result {
	result := c.run(ctx)
	if !c.Continuous || result.Status == health.Fail {
		return result
	}
	// containerd's log says when it is worth asking. Another runtime's does not.
	const askEvery = 2 * time.Minute
	if now := time.Now(); now.Sub(c.proof.asked) > askEvery || c.history.lastSandbox().After(c.proof.asked) {
		c.proof = networkProof{cmp.Or(c.networkedSince(ctx, c.proof.at), c.proof.at), now}
	}
	return result.TriedAt(c.proof.at, reasonNetwork, reasonTimedOut, reasonAddresses)
}

// networkedSince returns when the newest sandbox that has an address of its own was begun, or zero if none is newer.
func (c *checks) networkedSince(ctx context.Context, since time.Time) time.Time {
	const inspected = 4
	sandboxes, _ := c.Runtime.Sandboxes(ctx, nil) // A runtime that does not answer proves nothing.
	sandboxes = slices.DeleteFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool {
		return !isReady(s) || !time.Unix(0, s.GetCreatedAt()).After(since)
	})
	slices.SortFunc(sandboxes, func(a, b *runtimeapi.PodSandbox) int { return cmp.Compare(b.GetCreatedAt(), a.GetCreatedAt()) })
	for _, sandbox := range sandboxes[:min(inspected, len(sandboxes))] {
		if status, _ := c.Runtime.Sandbox(ctx, sandbox.GetId()); status.GetNetwork().GetIp() != "" && !onHostNetwork(status) {
			return time.Unix(0, sandbox.GetCreatedAt())
		}
	}
	return time.Time{}
}

// lastSandbox is when the runtime's log last told of a sandbox that was up.
func (h *history) lastSandbox() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sandboxUp
}
