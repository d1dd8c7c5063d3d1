package usage

import (
	"context"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

func TestEachKindOfDiskConsumerIsNamedWithItsRemedy(t *testing.T) {
	const layer = "/var/lib/containerd/snapshots/7/fs"
	for _, c := range []struct{ file, phrase, remedy string }{
		{webScratch + "/a/b", "pod shop/web (20 MiB in emptyDir scratch)", "the emptyDir a sizeLimit"},
		{batchLogs + "/main/0.log", "pod jobs/batch (20 MiB in logs)", "containerLogMaxSize"},
		{layer + "/tmp/a", "pod shop/web (20 MiB in writable layers)", "ephemeral-storage limit"},
		{"/var/lib/containerd/containers/" + webID + "/json.log", "pod shop/web (20 MiB in logs)", "log less"},
		{"/var/lib/kubelet/pods/gone/volumes/kubernetes.io~empty-dir/x/a", "pod gone (20 MiB in emptyDir x)", "ephemeral-storage"},
		{"/var/lib/containerd/blobs/a", "images (20 MiB)", "through the runtime"},
		{"/var/log/journal/a/system.journal", "the journal (20 MiB)", "SystemMaxUse"},
		{"/var/log/syslog", "logs in /var/log/syslog (20 MiB)", "log rotation"},
		{"/var/lib/systemd/coredump/core.1", "core dumps in /var/lib/systemd/coredump (20 MiB)", "what crashes"},
		{"/data/cores/core.1", "core dumps in /data/cores (20 MiB)", "what crashes"},
		{"/home/build/cache/big.tar", "/home/build/cache/big.tar (20 MiB)", "find what writes there"},
		{"/var/lib/kubelet/plugins/a", "/var/lib/kubelet/plugins/a (20 MiB)", "find what writes there"},
	} {
		t.Run(c.phrase, func(t *testing.T) {
			n := newNode(t, process(40, 1, "nginx", "S", 1, webCgroup), hosttest.Files{
				"/proc/40/mountinfo":            "9 8 0:77 / / rw - overlay overlay rw,lowerdir=/a,upperdir=" + layer + ",workdir=/w\n",
				"/proc/sys/kernel/core_pattern": "/data/cores/core.%p\n",
			})
			n.fill(t, "/opt/innocent/a", 2)
			n.fill(t, c.file, 20)
			result := n.disk(22 * mib)
			wantText(t, result.Message, "largest: "+c.phrase+", /opt/innocent/a (2 MiB)")
			wantText(t, result.Remedy, c.remedy)
		})
	}
}

func TestADeletedFileCountsOnceAgainstItsHolder(t *testing.T) {
	n := newNode(t, process(40, 1, "rsyslogd", "S", 1, "/system.slice/rsyslog.service"))
	n.fill(t, "/var/log/old", 20)
	for range 2 {
		file, err := os.Open(n.Prepare("/var/log/old"))
		hosttest.Must(t, err)
		defer file.Close()
	}
	n.Remove("/var/log/old")
	hosttest.Must(t, os.Symlink("/proc/self/fd", n.Prepare("/proc/40/fd")))
	result := n.disk(20 * mib)
	wantText(t, result.Message, "largest: rsyslog.service (20 MiB in the deleted file ", "/var/log/old, held open by rsyslogd[40])")
	wantText(t, result.Remedy, "restart rsyslogd[40]")
}

func TestLinksAndMountsAreNotFollowedAndNothingCountsTwice(t *testing.T) {
	n := newNode(t)
	n.fill(t, webScratch+"/file", 20)
	hosttest.Must(t, os.Link(n.Prepare(webScratch+"/file"), n.Prepare(webScratch+"/hard")))
	hosttest.Must(t, os.Symlink(n.Root, n.Prepare(webScratch+"/up")))
	hosttest.Must(t, os.Symlink("/mnt/nfs", n.Prepare("/var/crash")))
	hosttest.Must(t, os.WriteFile(n.Prepare(webScratch+"/sparse"), nil, 0o600))
	hosttest.Must(t, os.Truncate(n.Prepare(webScratch+"/sparse"), 1<<30))
	for _, hidden := range []string{webScratch + "/volume", "/mnt/nfs", "/mnt/other disk", "/var/log/journal"} {
		n.fill(t, hidden+"/big", 30)
	}
	n.mount("2 1 0:50 / "+webScratch+"/volume rw - nfs4 a:/b rw", "3 1 0:51 / /mnt/nfs rw - fuse.sshfs a:/c rw",
		`4 1 8:99 / /mnt/other\040disk rw - xfs /dev/sdz rw`, "5 1 0:52 / /var/log/journal rw - nfs a:/d rw")
	if got := n.disk(20 * mib).Message; got != "short; largest: pod shop/web (20 MiB in emptyDir scratch)" {
		t.Error(got)
	}
}

func TestAMovedKubeletDirectoryIsStillFound(t *testing.T) {
	n := newNode(t)
	n.fill(t, "/data/kubelet/pods/"+webUID+"/volumes/kubernetes.io~empty-dir/scratch/a", 20)
	hosttest.Must(t, os.Symlink("/data/kubelet", n.Prepare("/var/lib/kubelet")))
	if got := n.disk(20 * mib).Message; got != "short; largest: pod shop/web (20 MiB in emptyDir scratch)" {
		t.Error(got)
	}
}

func TestARemoteFilesystemIsNotScanned(t *testing.T) {
	n := newNode(t)
	n.fill(t, webScratch+"/a", 1)
	n.mount("2 1 0:50 / /var/lib rw - nfs4 a:/b rw")
	if usage := n.disk(mib).Facts.Usage; len(usage.Consumers) > 0 || usage.Incomplete == "" {
		t.Errorf("got %+v", usage)
	}
}

func manyFiles(dir string, count int) hosttest.Files {
	files := hosttest.Files{}
	for i := range count {
		files[fmt.Sprintf("%s/%d/%d", dir, i/1000, i)] = ""
	}
	return files
}

func TestASpentBudgetGivesLowerBoundsAndStarvesNoOne(t *testing.T) {
	n := newNode(t, manyFiles(batchLogs, 900), manyFiles(webScratch, 100))
	facts := shortOf(2000, "/var/lib/kubelet")
	whole := summary(n.scan(health.NodeFSInodesFree, facts, scanEntries))
	wantText(t, whole, "largest: pod jobs/batch (904 inodes in logs), pod shop/web (108 inodes, with 102 inodes in emptyDir scratch)", "unaccounted for")
	cut := n.scan(health.NodeFSInodesFree, facts, 600)
	wantText(t, summary(cut), "largest: pod jobs/batch (", "pod shop/web (108 inodes", "these are lower bounds, since the scan reached its limit")
}

type fakeRuntime struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	runtimeapi.UnimplementedImageServiceServer
}

func labelsOf(name string) map[string]string {
	return map[string]string{"io.kubernetes.pod.namespace": "jobs", "io.kubernetes.pod.name": name}
}

func used(mebibytes uint64) *runtimeapi.FilesystemUsage {
	return &runtimeapi.FilesystemUsage{UsedBytes: &runtimeapi.UInt64Value{Value: mebibytes * mib}}
}

func (fakeRuntime) ImageFsInfo(context.Context, *runtimeapi.ImageFsInfoRequest) (*runtimeapi.ImageFsInfoResponse, error) {
	return &runtimeapi.ImageFsInfoResponse{ImageFilesystems: []*runtimeapi.FilesystemUsage{used(30)}}, nil
}

func (fakeRuntime) ListImages(context.Context, *runtimeapi.ListImagesRequest) (*runtimeapi.ListImagesResponse, error) {
	return &runtimeapi.ListImagesResponse{Images: []*runtimeapi.Image{
		{Id: "used", Size: 4 * mib}, {Id: "pause", Size: mib, Pinned: true}, {Id: "old", Size: 15 * mib},
	}}, nil
}

func (fakeRuntime) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	return &runtimeapi.ListContainersResponse{Containers: []*runtimeapi.Container{
		{Id: "1m", ImageRef: "used", Labels: labelsOf("batch")}, {Id: "5h", ImageRef: "used", Labels: labelsOf("ancient")},
	}}, nil
}

// ContainerStatus takes the id for how long ago the container was killed.
func (fakeRuntime) ContainerStatus(_ context.Context, r *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	ago, err := time.ParseDuration(r.GetContainerId())
	return &runtimeapi.ContainerStatusResponse{Status: &runtimeapi.ContainerStatus{Reason: "OOMKilled", FinishedAt: time.Now().Add(-ago).UnixNano()}}, err
}

func (fakeRuntime) ListContainerStats(context.Context, *runtimeapi.ListContainerStatsRequest) (*runtimeapi.ListContainerStatsResponse, error) {
	return &runtimeapi.ListContainerStatsResponse{Stats: []*runtimeapi.ContainerStats{
		{Attributes: &runtimeapi.ContainerAttributes{Id: "stopped", Labels: labelsOf("batch")}, WritableLayer: used(10)},
	}}, nil
}

func (n node) startRuntime(t *testing.T) {
	t.Helper()
	listener, err := net.Listen("unix", n.Prepare(socket))
	hosttest.Must(t, err)
	server := grpc.NewServer()
	runtimeapi.RegisterRuntimeServiceServer(server, fakeRuntime{})
	runtimeapi.RegisterImageServiceServer(server, fakeRuntime{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
}

func TestTheRuntimeAddsUnusedImagesAndStoppedContainers(t *testing.T) {
	n := newNode(t)
	n.startRuntime(t)
	n.fill(t, "/var/lib/containerd/snapshots/all", 30)
	const want = "largest: images (20 MiB, with 15 MiB unused), pod jobs/batch (10 MiB in writable layers)"
	result := n.disk(30 * mib)
	wantText(t, result.Message, want)
	wantText(t, result.Remedy, "prune the unused ones")

	n.Remove("/var/lib/containerd/snapshots")
	facts := shortOf(30*mib, "/var/lib/kubelet")
	facts.Device = "/dev/sda1"
	n.finder.searches[health.NodeFSAvailable] = search{unit: health.Bytes, run: scanRuntimeDisk}
	windows := n.finder.Naming(health.Check{ID: health.NodeFSAvailable, Run: func(context.Context) health.Result {
		return health.Failed(health.ReasonBelowFloor, "short").WithFacts(facts)
	}})
	wantText(t, health.Render(windows.Run(t.Context())).Message, want)
}
