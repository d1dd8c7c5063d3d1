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
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
)

const (
	reasonCannotStop health.Reason = "PodsCannotStop"

	// A pod is stuck once the kubelet has tried for stuckAfter. It tries again within retriedWithin.
	stuckAfter    = 20 * time.Second
	retriedWithin = 5 * time.Minute
)

// stuck reports whether the kubelet has kept failing, and has not given up.
func (f *failure) stuck(now time.Time) bool {
	return now.Sub(f.last) < retriedWithin && (f.last.Sub(f.first) >= stuckAfter || strings.Contains(f.err, "deadline exceeded"))
}

// stop only warns: a pod that hangs on its own volume is not the node's fault.
func (c *checks) stop(ctx context.Context) health.Result {
	log, err := c.Logs.Kubelet.Poll(ctx)
	stuck := filter(c.history.snapshot(c.history.stopping), func(f failure) bool { return f.stuck(time.Now()) })
	if len(stuck) > 0 {
		stuck = c.stillHere(ctx, stuck)
	}
	if len(stuck) == 0 && err != nil {
		return logs.Unread(err)
	} else if len(stuck) == 0 {
		return health.Passed("%s shows no pod that fails to stop", log)
	}
	f, pods := stuck[0], distinct(stuck, func(f failure) string { return f.pod })
	result := health.Warned(reasonCannotStop, "%s cannot terminate", words.Few(pods))
	if f.volume != "" {
		result = health.Warned(reasonCannotStop, "%s cannot terminate, since the volume %s does not unmount", words.Few(pods), f.volume)
	}
	result = f.explain(result, pods).WithRemedy("%s; deleting the pod by force would leave its processes and mounts here",
		cmp.Or(f.remedy, "read what led to the error with `"+log.Command()+"`"))
	return daemon.WithHungMounts(result, c.Host.HungMounts(ctx), f.uses).AsEscalating()
}

// stillHere leaves out the pods that have gone since, and names those of which the log gives only the uid.
func (c *checks) stillHere(ctx context.Context, stuck []failure) []failure {
	sandboxes, err := c.Runtime.Sandboxes(ctx, nil)
	dir, logDirs := c.podsDir(ctx), c.Host.Names(c.Kubelet.Look(ctx).Settings.PodLogsDir)
	for i, f := range stuck {
		stuck[i].pod = cmp.Or(f.pod, "the pod with uid "+f.uid)
		for _, logDir := range logDirs {
			if name, found := strings.CutSuffix(logDir, "_"+f.uid); found {
				stuck[i].pod = strings.Replace(name, "_", "/", 1)
			}
		}
	}
	return filter(stuck, func(f failure) bool {
		if f.stage == signature.Unmount {
			return c.Host.Exists(filepath.Join(dir, f.uid, "volumes"))
		}
		return err != nil || slices.ContainsFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool { return s.GetMetadata().GetUid() == f.uid })
	})
}
