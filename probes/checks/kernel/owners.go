package kernel

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/cgrouppath"
)

// containerLogs has a link for each container, named POD_NAMESPACE_CONTAINER-ID.log.
const containerLogs = "/var/log/containers"

// lookup answers what describing and judging faults ask about the host. It reads each table once, when first needed.
type lookup struct {
	host *host.Host
	// live is false beside a saved log, where what is missing under the root may still have been on the host.
	live   bool
	layout func() *layout
	// starved is true while no file can be opened, when a task or a device only seems to have gone.
	starved func() bool
	// mounts is nil when the table cannot be read.
	mounts func() []host.Mount
	// podDirs and containerLinks give pods' names with no need of a daemon.
	podDirs, containerLinks func() []string
	uses                    map[string]use
}

func (m *monitor) newLookup(ctx context.Context, live bool) *lookup {
	l := &lookup{host: m.Host, live: live, uses: map[string]use{}}
	l.layout = sync.OnceValue(func() *layout { return m.knownLayout(ctx) })
	l.starved = sync.OnceValue(func() bool { return starved(m.Host) })
	l.mounts = sync.OnceValue(func() []host.Mount {
		mounts, _ := m.Host.Mounts()
		return mounts
	})
	l.podDirs = sync.OnceValue(func() []string { return m.Host.Names(l.layout().podLogs) })
	l.containerLinks = sync.OnceValue(func() []string { return m.Host.Names(containerLogs) })
	return l
}

func starved(h *host.Host) bool {
	_, err := h.ReadFile("/proc/uptime")
	return health.Starved(err)
}

// owner is whose a process is. The zero value is the host's.
type owner struct {
	// pod is namespace/name, or else the pod's UID. onNode is set when it is known to be this node's.
	pod, container, unit string
	onNode               bool
}

func (o owner) subject() string { return cmp.Or(o.pod, o.unit) }

func (o owner) String() string {
	switch {
	case o.container != "":
		return fmt.Sprintf("container %s of pod %s", o.container, o.pod)
	case o.pod != "":
		return "pod " + o.pod
	case o.unit != "":
		return "unit " + o.unit
	default:
		return ""
	}
}

// process names one of the owner's processes.
func (o owner) process(name string, pid int) string {
	if o.String() == "" {
		return fmt.Sprintf("%s (PID %d)", name, pid)
	}
	return fmt.Sprintf("%s (PID %d) in %s", name, pid, o)
}

func (l *lookup) ownerOf(cgroups string) owner {
	place := cgrouppath.Parse(cgroups)
	if place.PodUID == "" {
		return owner{unit: place.Unit}
	}
	o, dir := l.pod(place.PodUID)
	if place.ContainerID == "" {
		return o
	}
	for _, link := range l.containerLinks() {
		stem, found := strings.CutSuffix(link, "-"+place.ContainerID+".log")
		if fields := strings.Split(stem, "_"); found && len(fields) == 3 {
			return owner{pod: fields[1] + "/" + fields[0], container: fields[2], onNode: true}
		}
	}
	// The kubelet makes the link once the container has started, which may be after it was killed.
	if o.container = place.ContainerID[:12]; dir != "" {
		if containers := l.host.Names(path.Join(l.layout().podLogs, dir)); len(containers) == 1 {
			o.container = containers[0]
		}
	}
	return o
}

// pod names a pod by its directory of logs, which is called NAMESPACE_NAME_UID.
func (l *lookup) pod(uid string) (o owner, dir string) {
	for _, dir := range l.podDirs() {
		if stem, found := strings.CutSuffix(dir, "_"+uid); found {
			return owner{pod: strings.Replace(stem, "_", "/", 1), onNode: true}, dir
		}
	}
	return owner{pod: uid}, ""
}

// ownerOfTask finds a task's owner while it lives. The name guards against a PID that has been used again.
func (l *lookup) ownerOfTask(pid int, name string) owner {
	if _, found := readTask(l.host, pid, name); !found {
		return owner{}
	}
	cgroups, _ := l.host.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return l.ownerOf(string(cgroups))
}
