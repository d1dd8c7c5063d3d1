package runtime

import (
	"context"
	"slices"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/bounded"
	"nodevet/probes/cri"
	"nodevet/probes/words"
)

const (
	exerciseEvery   = 30 * time.Second
	exerciseTimeout = 8 * time.Second
	// inspectedAtOnce containers are inspected each time, in turn, so that the cost does not grow with their number.
	inspectedAtOnce = 10
	shortID         = 16
)

// exercise makes the calls on which the kubelet's PLEG depends. A runtime can answer a ping while they hang.
type exercise struct {
	passed time.Time
	// next is the id from which inspection goes on. It stays on a container that hangs.
	next string
}

// run returns the call that went wrong, if one did. After a pass it does nothing until the next is due.
func (e *exercise) run(ctx context.Context, conn *cri.Connection) (call string, err error) {
	if time.Since(e.passed) < exerciseEvery {
		return "", nil
	}
	call, err = bounded.AskTwice(ctx, exerciseTimeout, func(ctx context.Context) (string, error) {
		return e.listAndInspect(ctx, conn.Runtime)
	})
	if err == nil {
		e.passed = time.Now()
	}
	return call, err
}

func (e *exercise) listAndInspect(ctx context.Context, runtime runtimeapi.RuntimeServiceClient) (string, error) {
	ready := &runtimeapi.PodSandboxFilter{State: &runtimeapi.PodSandboxStateValue{State: runtimeapi.PodSandboxState_SANDBOX_READY}}
	if _, err := runtime.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{Filter: ready}); err != nil {
		return "listing pods", err
	}
	// A container that hangs as it starts is still in the state "created".
	var containers []*runtimeapi.Container
	for _, state := range []runtimeapi.ContainerState{runtimeapi.ContainerState_CONTAINER_CREATED, runtimeapi.ContainerState_CONTAINER_RUNNING} {
		filter := &runtimeapi.ContainerFilter{State: &runtimeapi.ContainerStateValue{State: state}}
		list, err := runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{Filter: filter})
		if err != nil {
			return "listing containers", err
		}
		containers = append(containers, list.GetContainers()...)
	}
	slices.SortFunc(containers, func(a, b *runtimeapi.Container) int { return strings.Compare(a.GetId(), b.GetId()) })
	start, _ := slices.BinarySearchFunc(containers, e.next, func(c *runtimeapi.Container, id string) int { return strings.Compare(c.GetId(), id) })
	for i := range min(inspectedAtOnce, len(containers)) {
		container := containers[(start+i)%len(containers)]
		e.next = container.GetId()
		// Only a hang counts: a container may well have gone since it was listed.
		if _, err := runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: e.next}); err != nil && ctx.Err() != nil {
			return "inspecting container " + nameOf(container), err
		}
	}
	return "", nil
}

func nameOf(container *runtimeapi.Container) string {
	const longestPod = 128
	name, labels := container.GetId()[:min(len(container.GetId()), shortID)], container.GetLabels()
	if pod := labels["io.kubernetes.pod.name"]; pod != "" {
		name += " of the pod " + words.Clip(labels["io.kubernetes.pod.namespace"]+"/"+pod, longestPod)
	}
	return name
}
