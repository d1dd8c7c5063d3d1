package usage

import (
	"cmp"
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
)

// askOOMKills finds the pods whose containers were lately killed for memory. Cgroups count kills but do not date them.
func (s *scan) askOOMKills() {
	const recent, mostAsked = time.Hour, 100
	s.ask(func(ctx context.Context, conn *cri.Connection) {
		list, _ := conn.Runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{Filter: &runtimeapi.ContainerFilter{
			State: &runtimeapi.ContainerStateValue{State: runtimeapi.ContainerState_CONTAINER_EXITED},
		}})
		exited := list.GetContainers()
		slices.SortFunc(exited, func(a, b *runtimeapi.Container) int { return cmp.Compare(b.GetCreatedAt(), a.GetCreatedAt()) })
		for _, container := range exited[:min(mostAsked, len(exited))] {
			answer, _ := conn.Runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: container.GetId()})
			status := answer.GetStatus()
			pod, found := podOfLabels(container.GetLabels())
			if found && status.GetReason() == "OOMKilled" && time.Since(time.Unix(0, status.GetFinishedAt())) < recent {
				s.oomKilled = append(s.oomKilled, pod.name)
			}
		}
	})
	slices.Sort(s.oomKilled)
	s.oomKilled = slices.Compact(s.oomKilled)
	s.oomKilled = s.oomKilled[:min(listed, len(s.oomKilled))]
}
