package kernel

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/host/cgrouppath"
	"nodevet/probes/words"
)

// chooseVictim handles the summary that kernels since 5.0 log before a kill. It is rate-limited, and the kill is not.
func (m *matcher) chooseVictim(s *observation) bool {
	m.victim, m.groupKill = s.PID, time.Time{}
	s.Key = cmp.Or(s.cgroup, s.Process)
	return true
}

func (m *matcher) beginGroupKill(s *observation) bool {
	m.groupKill = s.at
	return false
}

// killVictim counts a kill unless its summary did, or it is one of a cgroup's processes that die together.
func (m *matcher) killVictim(s *observation) bool {
	if s.PID == m.victim {
		m.victim = 0
		return false
	}
	if s.at.Sub(m.groupKill) < time.Second {
		s.count = 0
	}
	s.Key = cmp.Or(s.cgroup, s.Process)
	return true
}

func describeOOMKill(l *lookup, s *observation) (subject, message string) {
	if s.FromCounter {
		return "unknown process", "the kernel killed a process for memory"
	}
	owner := l.ownerOf(s.cgroup)
	s.Text = "" // The message says all that the record does.
	return cmp.Or(owner.subject(), s.Process), fmt.Sprintf("the kernel killed %s because %s", owner.process(s.Process, s.PID), shortage(s))
}

// shortage says whose memory ran out.
func shortage(s *observation) string {
	var size string
	if kibibytes, err := strconv.ParseInt(s.Detail, 10, 52); err == nil {
		size = " of " + words.Bytes(kibibytes<<10)
	}
	victim, limited := cgrouppath.Parse(s.cgroup), cgrouppath.Parse(s.limit)
	switch {
	case s.Scope == "CONSTRAINT_CPUSET", s.Scope == "CONSTRAINT_MEMORY_POLICY":
		return "the NUMA nodes that it may use ran out of memory"
	case s.limit == "" && (s.Scope == "CONSTRAINT_MEMCG" || strings.HasPrefix(s.Scope, "Memory cgroup")):
		return "it reached a cgroup's memory limit" + size
	case s.limit == "" && s.Scope == "":
		return "memory ran out"
	case s.limit == "":
		return "the node ran out of memory"
	case limited.PodUID != "" && limited.ContainerID == "" && s.limit != s.cgroup:
		return "the pod reached its own memory limit" + size
	case s.limit == s.cgroup, limited == victim && victim != cgrouppath.Placement{}:
		return "it reached its own memory limit" + size
	case strings.HasPrefix(path.Base(s.limit), "kubepods"), victim.PodUID != "" && strings.Contains(s.limit, "kubepods"):
		return "the node ran out of memory for pods, which share a limit" + size
	default:
		return "the cgroup " + s.limit + " reached its memory limit" + size
	}
}
