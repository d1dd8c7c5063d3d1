package usage

import (
	"cmp"
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes"
	"nodevet/probes/cri"
)

// runtimePatience is short because the runtime only adds detail, and may be hung.
const runtimePatience = time.Second

// ask puts questions to the runtime, if it is up. The answers' getters read a missing answer as empty.
func (s *scan) ask(questions func(context.Context, *cri.Connection)) {
	ctx, cancel := context.WithTimeout(s.ctx, runtimePatience)
	defer cancel()
	if conn, err := s.Runtime.Connect(ctx); err == nil {
		questions(ctx, conn)
	}
}

// podOfLabels reads the labels that the kubelet puts on each container.
func podOfLabels(labels map[string]string) (owner, bool) {
	name := labels["io.kubernetes.pod.name"]
	return owner{probes.ConsumerPod, labels["io.kubernetes.pod.namespace"] + "/" + name}, name != ""
}

// runtimeDisk is the runtime's own account of its filesystem.
type runtimeDisk struct {
	// layers is the sum of the writable layers that were credited to pods on the runtime's word.
	layers int64
	// used may include writable layers, as containerd's does.
	used, unused int64
}

// askDisk credits pods with the writable layers of the containers that are not yet measured.
func (s *scan) askDisk(measured map[string]bool) (disk runtimeDisk) {
	amountOf := func(usage *runtimeapi.FilesystemUsage) int64 {
		if s.unit == probes.Inodes {
			return int64(usage.GetInodesUsed().GetValue())
		}
		return int64(usage.GetUsedBytes().GetValue())
	}
	s.ask(func(ctx context.Context, conn *cri.Connection) {
		info, _ := conn.Images.ImageFsInfo(ctx, &runtimeapi.ImageFsInfoRequest{})
		for _, filesystem := range info.GetImageFilesystems() {
			disk.used += amountOf(filesystem)
		}
		if s.unit == probes.Bytes {
			disk.unused = unusedImages(ctx, conn)
		}
		stats, _ := conn.Runtime.ListContainerStats(ctx, &runtimeapi.ListContainerStatsRequest{})
		for _, container := range stats.GetStats() {
			if pod, found := podOfLabels(container.GetAttributes().GetLabels()); found && !measured[container.GetAttributes().GetId()] {
				amount := amountOf(container.GetWritableLayer())
				s.addPart(pod, probes.Part{Kind: probes.PartWritableLayer, Amount: amount})
				disk.layers += amount
			}
		}
	})
	return disk
}

func (s *scan) addImages(amount, unused int64) {
	note(s.add(owner{kind: probes.ConsumerImages}, amount), probes.Part{Kind: probes.PartUnused, Amount: min(amount, unused)})
}

// unusedImages adds up the images that no container uses, as the kubelet's garbage collector does.
func unusedImages(ctx context.Context, conn *cri.Connection) (size int64) {
	containers, err := conn.Runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{})
	if err != nil {
		return 0
	}
	inUse := map[string]bool{}
	for _, container := range containers.GetContainers() {
		inUse[container.GetImageRef()], inUse[container.GetImageId()], inUse[container.GetImage().GetImage()] = true, true, true
	}
	images, _ := conn.Images.ListImages(ctx, &runtimeapi.ListImagesRequest{})
	for _, image := range images.GetImages() {
		names := slices.Concat([]string{image.GetId()}, image.GetRepoDigests(), image.GetRepoTags())
		if !image.GetPinned() && !slices.ContainsFunc(names, func(name string) bool { return inUse[name] }) {
			size += int64(image.GetSize())
		}
	}
	return size
}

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
