package cri

import (
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes"
	"nodevet/probes/words"
)

const (
	exerciseEvery    = 30 * time.Second
	exercisePatience = 8 * time.Second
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
func (e *exercise) run(ctx context.Context, conn *Connection) (call string, err error) {
	if time.Since(e.passed) < exerciseEvery {
		return "", nil
	}
	call, err = probes.AskTwice(ctx, exercisePatience, func(ctx context.Context) (string, error) {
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
	running := &runtimeapi.ContainerFilter{State: &runtimeapi.ContainerStateValue{State: runtimeapi.ContainerState_CONTAINER_RUNNING}}
	list, err := runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{Filter: running})
	if err != nil {
		return "listing containers", err
	}
	var ids []string
	for _, container := range list.GetContainers() {
		ids = append(ids, container.GetId())
	}
	slices.Sort(ids)
	start, _ := slices.BinarySearch(ids, e.next)
	for i := range min(inspectedAtOnce, len(ids)) {
		id := ids[(start+i)%len(ids)]
		e.next = id
		// Only a hang counts: a container may well have gone since it was listed.
		if _, err := runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: id}); err != nil && ctx.Err() != nil {
			return "inspecting container " + words.Clip(id, shortID), err
		}
	}
	return "", nil
}
