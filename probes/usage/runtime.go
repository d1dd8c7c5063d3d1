package usage

import (
	"context"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/health"
)

// runtimeTimeout is short because the runtime only adds detail, and may be hung.
const runtimeTimeout = time.Second

// ask puts questions to the runtime, if it is up. The answers' getters read a missing answer as empty.
func (s *scan) ask(questions func(context.Context, *cri.Connection)) {
	ctx, cancel := context.WithTimeout(s.ctx, runtimeTimeout)
	defer cancel()
	if conn, err := s.Runtime.Connect(ctx); err == nil {
		questions(ctx, conn)
	}
}

// podOfLabels reads the labels that the kubelet puts on each container.
func podOfLabels(labels map[string]string) (owner, bool) {
	name := labels["io.kubernetes.pod.name"]
	return owner{health.ConsumerPod, labels["io.kubernetes.pod.namespace"] + "/" + name}, name != ""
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
		if s.unit == health.Inodes {
			return int64(usage.GetInodesUsed().GetValue())
		}
		return int64(usage.GetUsedBytes().GetValue())
	}
	s.ask(func(ctx context.Context, conn *cri.Connection) {
		info, _ := conn.Images.ImageFsInfo(ctx, &runtimeapi.ImageFsInfoRequest{})
		for _, filesystem := range info.GetImageFilesystems() {
			disk.used += amountOf(filesystem)
		}
		if s.unit == health.Bytes {
			disk.unused = unusedImages(ctx, conn)
		}
		stats, _ := conn.Runtime.ListContainerStats(ctx, &runtimeapi.ListContainerStatsRequest{})
		for _, container := range stats.GetStats() {
			if pod, found := podOfLabels(container.GetAttributes().GetLabels()); found && !measured[container.GetAttributes().GetId()] {
				amount := amountOf(container.GetWritableLayer())
				s.addPart(pod, health.Part{Kind: health.PartWritableLayer, Amount: amount})
				disk.layers += amount
			}
		}
	})
	return disk
}

// scanRuntimeDisk is for Windows. It takes the runtime's word for images and writable layers, if they are on the volume in question.
func scanRuntimeDisk(s *scan) {
	images, err := s.Host.Filesystem(s.ctx, s.Runtime.ImageDir(s.ctx))
	if err == nil && images.Device == s.facts.Device {
		told := s.askDisk(nil)
		s.addImages(max(0, told.used-told.layers), told.unused)
	}
}

func (s *scan) addImages(amount, unused int64) {
	note(s.add(owner{kind: health.ConsumerImages}, amount), health.Part{Kind: health.PartUnused, Amount: min(amount, unused)})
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
