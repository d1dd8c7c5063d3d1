package usage

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

func memoryV1(cgroup string, workingSet, tmpfs, kills int) hosttest.Files {
	dir := "/sys/fs/cgroup/memory" + cgroup
	return hosttest.Files{
		dir + "/memory.usage_in_bytes": fmt.Sprint((workingSet + 500) * mib),
		dir + "/memory.stat":           fmt.Sprintf("shmem 0\ntotal_shmem %d\ntotal_inactive_file %d\n", tmpfs*mib, 500*mib),
		dir + "/c/memory.oom_control":  fmt.Sprintf("oom_kill_disable 0\noom_kill %d\n", kills),
	}
}

func memoryV2(cgroup string, workingSet, tmpfs, kills int) hosttest.Files {
	dir := "/sys/fs/cgroup" + cgroup
	return hosttest.Files{
		"/sys/fs/cgroup/cgroup.controllers": "memory",
		dir + "/memory.current":             fmt.Sprint((workingSet + 500) * mib),
		dir + "/memory.stat":                fmt.Sprintf("shmem %d\ninactive_file %d\n", tmpfs*mib, 500*mib),
		dir + "/memory.events":              fmt.Sprintf("oom 9\noom_kill %d\n", kills),
	}
}

func TestMemoryIsRankedByWorkingSetOnEitherVersionAndDriver(t *testing.T) {
	sliced := func(uid string) string { return "pod" + strings.ReplaceAll(uid, "-", "_") + ".slice" }
	for version, cgroup := range map[string]func(string, int, int, int) hosttest.Files{"v1": memoryV1, "v2": memoryV2} {
		for pods, paths := range map[string][2]string{
			"/kubepods":       {"/burstable/pod" + webUID, "/pod" + batchUID},
			"/kubepods.slice": {"/kubepods-burstable.slice/kubepods-burstable-" + sliced(webUID), "/kubepods-" + sliced(batchUID)},
		} {
			t.Run(version+pods, func(t *testing.T) {
				n := newNode(t, cgroup(pods+paths[0], 600, 400, 0), cgroup(pods+paths[1], 100, 0, 2), cgroup("/system.slice/etcd.service", 200, 0, 0))
				result := n.check(health.MemoryAvailable, health.Memory, shortOf(1000*mib, ""))
				wantText(t, result.Message, "largest: pod shop/web (600 MiB, with 400 MiB in tmpfs), etcd.service (200 MiB), "+
					"pod jobs/batch (100 MiB, 2 OOM kills); 100 MiB unaccounted for")
				wantText(t, result.Remedy, "start with pod shop/web: give its workload a memory limit")
				wantText(t, n.check(health.AllocatableMemoryAvailable, health.Memory, shortOf(700*mib, pods)).Message, "in tmpfs), pod jobs/batch (")
			})
		}
	}
}

func TestMemoryNamesBareProcessesAndRecentKills(t *testing.T) {
	n := newNode(t, memoryV2("/docker", 50, 0, 0), process(40, 1, "java", "S", 1, "/"),
		hosttest.Files{"/sys/fs/cgroup/cgroup.procs": "40\n41\n", "/proc/40/status": "Name:\tjava\nRssAnon:\t  102400 kB\n"})
	n.startRuntime(t)
	const want = "short; largest: process java (100 MiB), cgroup /docker (50 MiB); OOM-killed in the last hour: jobs/batch"
	if got := n.check(health.MemoryAvailable, health.Memory, shortOf(150*mib, "")).Message; got != want {
		t.Error(got)
	}
}

func TestZombiesCountAgainstTheParentThatFailsToReapThem(t *testing.T) {
	n := newNode(t, process(40, 1, "a) Z (b", "S", 1, webCgroup), process(41, 1, "java", "Z", 30, "/system.slice/app.service"),
		process(42, 1, "sleep", "S", 1, "/"), process(43, 1, "sleep", "S", 1, "/"))
	for pid := 100; pid < 150; pid++ {
		n.Write(process(pid, 40, "curl", "Z", 1, "/"))
	}
	result := n.check(health.PIDAvailable, health.PIDs, shortOf(83, ""))
	wantText(t, result.Message, "largest: pod shop/web (51 tasks as zombies that a) Z (b[40] does not reap), app.service (30 tasks), process sleep (2 tasks)")
	wantText(t, result.Remedy, "restart a) Z (b[40]")
}

func TestDescriptorsAreCountedByOwner(t *testing.T) {
	n := newNode(t, process(40, 1, "tail", "S", 1, webCgroup), process(41, 1, "java", "S", 1, "/system.slice/app.service"))
	for fd := range 9 {
		hosttest.Must(t, os.Symlink("socket:[1]", n.Prepare(fmt.Sprint("/proc/41/fd/", fd))))
		hosttest.Must(t, os.Symlink("anon_inode:inotify", n.Prepare(fmt.Sprint("/proc/", 40+fd/6, "/fd/1", fd))))
	}
	wantText(t, n.check("limits.inotify", health.Precondition, health.Facts{}).Message, "largest: pod shop/web (6 instances), app.service (3 instances)")
	wantText(t, n.check("limits.files", health.Precondition, health.Facts{}).Message, "largest: app.service (12 handles), pod shop/web (6 handles)")
}

func TestOutsideNamesStayText(t *testing.T) {
	n := newNode(t, process(40, 1, "\x1b[2J\nx", "S", 5, "/"))
	result := n.check(health.PIDAvailable, health.PIDs, shortOf(5, ""))
	for _, text := range []string{result.Message, result.Remedy, result.Facts.Usage.Consumers[0].Name} {
		wantText(t, text, `\x1b[2J x`)
	}
}
