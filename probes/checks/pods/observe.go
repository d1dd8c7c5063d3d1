package pods

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/logs/signature"
)

// presence is whether the host shows the cause that an error names.
type presence int

const (
	unseen presence = iota
	present
	absent
)

func (c *checks) observe(ctx context.Context, d diagnosis) presence {
	of := map[health.Status]presence{health.Fail: present, health.Pass: absent}
	switch d.fault {
	case signature.SandboxImageMissing:
		return of[c.sandboxImage(ctx).Status]
	case signature.AddressesUsedUp:
		return of[c.addresses(ctx).Status]
	case signature.RuntimeProgramMissing:
		return of[c.programs(ctx).Status]
	case signature.HostProgramMissing:
		if c.Host.HasProgram(d.subject) {
			return absent
		}
	case signature.FileMissing:
		if c.Host.Exists(d.subject) {
			return absent
		}
	case signature.ImageNotUnpacked:
		if s, err := c.readSetup(ctx); err == nil && s.oneSnapshotter() {
			return present
		}
	case signature.CgroupDriversDiffer:
		// Where there are several handlers, a pod can choose one that is wrongly set up.
		if s, err := c.readSetup(ctx); err != nil || len(s.Containerd.Runtimes) <= 1 {
			return present
		}
	}
	return unseen
}

func (c *checks) podsDir(ctx context.Context) string {
	return filepath.Join(c.Kubelet.Look(ctx).Settings.RootDir, "pods")
}

// lacks reports whether a directory is there, and is known not to hold a name.
func (c *checks) lacks(dir, name string) bool {
	_, err := c.Host.Stat(filepath.Join(dir, name))
	return errors.Is(err, fs.ErrNotExist) && c.Host.Exists(dir)
}

// gone tells which of a table's pods have left the node, which the log does not say.
func (c *checks) gone(ctx context.Context, of table) map[string]bool {
	dir, gone := c.podsDir(ctx), map[string]bool{}
	for _, f := range c.history.snapshot(of) {
		gone[f.uid] = f.uid != "" && c.lacks(dir, f.uid)
	}
	return gone
}

// isNamed reports whether the pod with that uid has that name, by the log directory that the kubelet makes before its sandbox.
func (c *checks) isNamed(ctx context.Context, a attempt) bool {
	return !c.lacks(c.Kubelet.Look(ctx).Settings.PodLogsDir, strings.Replace(a.pod, "/", "_", 1)+"_"+a.uid)
}

// startsSince returns the newest sandboxes and the newest container that the runtime has brought up.
func (c *checks) startsSince(ctx context.Context, since time.Time) []start {
	const inspected = 16
	sandboxes, _ := c.Runtime.Sandboxes(ctx, nil)
	sandboxes = slices.DeleteFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool { return s.GetCreatedAt() < since.UnixNano() })
	slices.SortFunc(sandboxes, func(a, b *runtimeapi.PodSandbox) int { return cmp.Compare(b.GetCreatedAt(), a.GetCreatedAt()) })
	dir := c.podsDir(ctx)
	starts, _ := cri.Ask(ctx, c.Runtime, func(ctx context.Context, conn *cri.Connection) (starts []start, _ error) {
		list, err := conn.Runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{})
		var newest int64
		used := map[string]bool{}
		for _, container := range list.GetContainers() {
			used[container.GetPodSandboxId()] = true
			if container.GetState() == runtimeapi.ContainerState_CONTAINER_RUNNING {
				newest = max(newest, container.GetCreatedAt())
			}
		}
		sandboxes = slices.DeleteFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool { return !used[s.GetId()] && !isReady(s) })
		for _, sandbox := range sandboxes[:min(inspected, len(sandboxes))] {
			answer, err := conn.Runtime.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: sandbox.GetId()})
			status, uid := answer.GetStatus(), sandbox.GetMetadata().GetUid()
			// Docker's sandboxes are ready before they have a network.
			if err == nil && (used[sandbox.GetId()] || onHostNetwork(status) || status.GetNetwork().GetIp() != "") {
				starts = append(starts, start{
					uid: uid, at: time.Unix(0, sandbox.GetCreatedAt()), hostNetwork: onHostNetwork(status),
					hasToken: slices.ContainsFunc([]string{"projected", "secret"}, func(kind string) bool {
						return c.Host.Exists(filepath.Join(dir, uid, "volumes", "kubernetes.io~"+kind))
					}),
				})
			}
		}
		return append(starts, start{at: time.Unix(0, newest), container: true}), err
	})
	return starts
}

func isReady(s *runtimeapi.PodSandbox) bool {
	return s.GetState() == runtimeapi.PodSandboxState_SANDBOX_READY
}

func onHostNetwork(status *runtimeapi.PodSandboxStatus) bool {
	return status.GetLinux().GetNamespaces().GetOptions().GetNetwork() == runtimeapi.NamespaceMode_NODE
}
