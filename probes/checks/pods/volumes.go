package pods

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/checks/daemon"
	"nodevet/probes/health"
	"nodevet/probes/host"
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
		return health.Passed("%s shows no volume that keeps failing to mount", log)
	}
	f := c.withDriversPlace(ctx, failing[0])
	names := distinct(filter(failing, func(other failure) bool { return other.stage == signature.Unmount == (f.stage == signature.Unmount) }), func(f failure) string {
		if f.pod == "" {
			return f.volume
		}
		return f.volume + " of the pod " + f.pod
	})
	result := health.Warned(reasonCannotMount, "this node keeps failing to mount %s", words.Few(names))
	if f.stage == signature.Unmount {
		result = health.Warned(reasonCannotUnmount, "this node keeps failing to unmount %s, which may keep other nodes from attaching it", words.Few(names))
	}
	result = f.explain(result, names).WithRemedy("%s", cmp.Or(f.remedy, "check the volume's server, and read the log of this node's pod of its driver"))
	return daemon.WithHungMounts(result, c.Host.HungMounts(ctx), f.uses)
}

// withDriversPlace explains a CSI driver that runs, and waits in the usual directory for a kubelet that has another.
func (c *checks) withDriversPlace(ctx context.Context, f failure) failure {
	const usual = "/var/lib/kubelet"
	root := c.Kubelet.Look(ctx).Settings.RootDir
	registersIn := func(dir string) bool {
		return slices.ContainsFunc(c.Host.BestEffort().Names(filepath.Join(dir, "plugins_registry")), func(socket string) bool {
			return strings.HasPrefix(socket, f.subject)
		})
	}
	if f.fault == signature.DriverMissing && registersIn(usual) && !registersIn(root) {
		f.cause = "the CSI driver " + f.subject + " has registered in " + usual + ", and the kubelet's directory is " + root
		f.remedy = "set the kubelet's directory to " + root + " in the driver's chart or DaemonSet"
	}
	return f
}

// stillWaiting leaves out the pods that have gone, or have started since.
func (c *checks) stillWaiting(ctx context.Context, failing []failure) []failure {
	gone := c.gone(ctx, c.history.mounting)
	sandboxes, _ := c.Runtime.Sandboxes(ctx, nil)
	return filter(failing, func(f failure) bool {
		return !gone[f.uid] && !slices.ContainsFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool {
			return s.GetMetadata().GetUid() == f.uid && s.GetCreatedAt() > f.last.UnixNano()
		})
	})
}

// uses reports whether a mount is in the pod's directory, or is named by its error.
func (a attempt) uses(mount host.Mount) bool {
	return a.uid != "" && strings.Contains(mount.Point, "/pods/"+a.uid+"/") || strings.Contains(a.err, mount.Point) ||
		strings.Contains(mount.Device, "/") && strings.Contains(a.err, mount.Device)
}
