package pods

import (
	"cmp"
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/checks/daemon"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
)

const (
	reasonCannotMount   health.Reason = "VolumesCannotMount"
	reasonCannotUnmount health.Reason = "VolumesCannotUnmount"
)

// volumes only warns, since a pod chooses its volumes.
func (c *checks) volumes(ctx context.Context) health.Result {
	log, err := c.Logs.Kubelet.Poll(ctx)
	failing := filter(c.history.snapshot(c.history.mounting), func(f failure) bool { return f.blame != signature.Workload && f.stuck(time.Now()) })
	if len(failing) > 0 {
		failing = c.stillWaiting(ctx, failing)
	}
	if len(failing) == 0 && err != nil {
		return logs.Unread(err)
	} else if len(failing) == 0 {
		return health.Passed("%s shows no volume that keeps failing to mount or unmount", log)
	}
	f := failing[0]
	names := distinct(filter(failing, func(other failure) bool { return other.stage == signature.Unmount == (f.stage == signature.Unmount) }), func(f failure) string {
		if f.pod == "" {
			return f.volume
		}
		return f.volume + " of the pod " + f.pod
	})
	result := health.Warned(reasonCannotMount, "this node keeps failing to mount %s, and the fault may be the volume's or the node's", words.Few(names))
	if f.stage == signature.Unmount {
		result = health.Warned(reasonCannotUnmount, "this node keeps failing to unmount %s, so no other node can attach it", words.Few(names))
	}
	result = f.explain(result, names).WithRemedy("%s", cmp.Or(f.remedy, "check the volume's server, and read the log of this node's pod of its driver"))
	return daemon.WithHungMounts(ctx, c.Host, result)
}

// stillWaiting leaves out the pods that have gone, or have started since.
func (c *checks) stillWaiting(ctx context.Context, failing []failure) []failure {
	gone := c.gone(ctx, c.history.mounting)
	sandboxes, _ := c.sandboxes(ctx)
	return filter(failing, func(f failure) bool {
		return !gone[f.uid] && !slices.ContainsFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool {
			return s.GetMetadata().GetUid() == f.uid && s.GetCreatedAt() > f.last.UnixNano()
		})
	})
}
