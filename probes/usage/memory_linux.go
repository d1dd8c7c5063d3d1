package usage

import (
	"path"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host/cgrouppath"
)

// memoryScan ranks by working set, as the kubelet does.
type memoryScan struct {
	*directory
	// hostTmpfs is how much of the amounts of units and other cgroups is files in a tmpfs.
	hostTmpfs int64
}

func scanMemory(s *scan) {
	m := &memoryScan{directory: newDirectory(s)}
	m.divide("/")
	m.addTmpfsMounts()
	s.interim(s.findings(""))
	s.askOOMKills()
}

func scanPodMemory(s *scan) {
	(&memoryScan{directory: newDirectory(s)}).divide(s.facts.Path)
	s.interim(s.findings(""))
	s.askOOMKills()
}

// divide shares a cgroup out among its own processes and the cgroups under it.
func (m *memoryScan) divide(parent string) {
	for _, cgroup := range m.Host.MemoryCgroups(parent) {
		if !m.budget.Spend() {
			return
		}
		switch name, uid := path.Base(cgroup), cgrouppath.Parse(path.Base(cgroup)).PodUID; {
		case uid != "":
			m.addCgroup(m.pod(uid), cgroup)
		case strings.HasSuffix(name, ".slice"), m.leadsToPods(cgroup):
			m.divide(cgroup)
		case cgrouppath.IsUnit(name):
			m.addCgroup(owner{health.ConsumerUnit, name}, cgroup)
		default:
			m.addCgroup(owner{health.ConsumerCgroup, cgroup}, cgroup)
		}
	}
	for _, pid := range m.Host.MemoryCgroupPIDs(parent) {
		if !m.budget.Spend() {
			return
		}
		if process, found := m.Host.Member(pid); found && !process.Kernel {
			m.add(m.ownerOfProcess(process), m.Host.PrivateMemory(pid))
		}
	}
}

// leadsToPods reports whether a cgroup is above the pods' own, or is that one or one of its QoS classes.
func (m *memoryScan) leadsToPods(cgroup string) bool {
	return slices.ContainsFunc(m.settings.PodCgroups(), func(pods string) bool {
		return strings.HasPrefix(pods+"/", cgroup+"/") || path.Dir(cgroup) == pods
	})
}

func (m *memoryScan) addCgroup(who owner, cgroup string) {
	memory, err := m.Host.CgroupMemory(cgroup)
	if err != nil {
		return
	}
	account, tmpfs := m.add(who, memory.WorkingSet()), min(memory.Tmpfs, memory.WorkingSet())
	account.OOMKills += m.Host.OOMKills(cgroup)
	note(account, health.Part{Kind: health.PartTmpfs, Amount: tmpfs})
	if who.kind != health.ConsumerPod {
		m.hostTmpfs += tmpfs
	}
}

// addTmpfsMounts names the host's own tmpfs mounts, whose files outlive whatever wrote them.
// Those of pods are in the pods' working sets.
func (m *memoryScan) addTmpfsMounts() {
	var total int64
	for mount, used := range m.Host.TmpfsUse(m.budget, func(point string) bool {
		return strings.HasPrefix(point, m.settings.RootDir+"/") || path.Base(point) == "shm" && point != "/dev/shm"
	}) {
		m.add(owner{health.ConsumerTmpfs, mount}, used)
		total += used
	}
	m.overlap = min(total, m.hostTmpfs)
}
