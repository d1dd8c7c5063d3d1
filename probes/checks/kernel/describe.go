package kernel

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

// maxQuote leaves room in a message for what is said before the record.
const maxQuote = 200

// evidence quotes the record or counter behind an observation, to end a message.
func (s *observation) evidence() string {
	switch text := words.Line(strings.TrimSuffix(s.Text, "."), maxQuote); {
	case text == "":
		return ""
	case s.undated:
		return "; " + text + ", and the log does not say when"
	case s.FromCounter:
		return "; " + text
	default:
		return "; the log says: " + text
	}
}

// plainly describes a kind that needs nothing looked up. The subject's %s is the key, and the message's the subject.
// An empty subject is the key itself.
func plainly(subject, message string) func(*lookup, *observation) (string, string) {
	return func(_ *lookup, s *observation) (string, string) {
		name := cmp.Or(strings.TrimSpace(strings.Replace(cmp.Or(subject, "%s"), "%s", s.Key, 1)), "unknown")
		said := strings.Replace(message, "%s", name, 1)
		if s.Detail != "" {
			said += " (" + s.Detail + ")"
		}
		return name, said
	}
}

// onDevice describes a fault of a disk, an array or a filesystem, with what is mounted on it.
func onDevice(message string) func(*lookup, *observation) (string, string) {
	return func(l *lookup, s *observation) (string, string) {
		name := cmp.Or(s.Key, "a disk")
		return name, strings.Replace(message, "%s", name, 1) + l.useOf(s.Key).String()
	}
}

func onGPU(action string) func(*lookup, *observation) (string, string) {
	return func(l *lookup, s *observation) (string, string) {
		subject, what := "GPU "+s.Key, "failed"
		if s.Scope != "" {
			what = "reported Xid " + s.Scope
		}
		if s.PID > 0 {
			what += " for " + l.ownerOfTask(s.PID, s.Process).process(cmp.Or(s.Process, "a process"), s.PID)
		}
		return subject, fmt.Sprintf("%s %s: %s", subject, what, action)
	}
}

func describePIDLimit(l *lookup, s *observation) (subject, message string) {
	owner := l.ownerOf(s.Key)
	s.Text = ""
	return cmp.Or(owner.subject(), s.Key), cmp.Or(owner.String(), "the cgroup "+s.Key) + " could not start a process, since its cgroup reached its limit of PIDs"
}

func describeHungTask(l *lookup, s *observation) (subject, message string) {
	pid, _ := strconv.Atoi(s.Key)
	owner := l.ownerOfTask(pid, s.Process)
	message = fmt.Sprintf("%s was blocked for more than %s seconds", owner.process(s.Process, pid), s.Scope)
	if frames := framesOf(l, s); len(frames) > 0 {
		what, _ := awaited(frames)
		message += ", waiting " + what + "in " + strings.Join(frames, " < ")
	}
	s.Text = ""
	return cmp.Or(owner.pod, s.Process), message
}

func describeNFSStall(l *lookup, s *observation) (subject, message string) {
	use := l.useOfMounts(func(m host.Mount) bool {
		return strings.HasPrefix(m.Type, "nfs") && (strings.HasPrefix(m.Device, s.Key+":") || strings.HasPrefix(m.Device, "["+s.Key+"]:"))
	})
	return s.Key, "the NFS server " + s.Key + " does not answer" + use.String()
}

func describeSoftLockup(l *lookup, s *observation) (subject, message string) {
	if s.FromCounter {
		return "CPU", "a CPU was stuck in the kernel"
	}
	s.Text = ""
	return "CPU " + s.Key, fmt.Sprintf("soft lockup: CPU %s was stuck in the kernel for %s seconds, running %s",
		s.Key, s.Detail, l.ownerOfTask(s.PID, s.Process).process(s.Process, s.PID))
}

func describeRCUStall(_ *lookup, s *observation) (subject, message string) {
	subject = strings.TrimSpace("CPU " + s.Detail)
	if s.Detail == "" {
		return subject, "a CPU or a task stalled, and held up RCU"
	}
	return subject, subject + " stalled, and held up RCU"
}

func describeOops(_ *lookup, s *observation) (subject, message string) {
	if s.Detail == "" {
		return "kernel", "the kernel hit a bug (an oops)"
	}
	return s.Detail, "the kernel hit a bug (an oops) in the function " + s.Detail
}

func describeUncleanReboot(_ *lookup, s *observation) (subject, message string) {
	return "host", "the host restarted without shutting down" + s.Detail
}

func describeConntrackFull(l *lookup, s *observation) (subject, message string) {
	if s.Key != "" {
		return "network namespace " + s.Key, "the conntrack table of network namespace " + s.Key + " is full, so its new connections are dropped"
	}
	message = "the conntrack table is full, so new connections are dropped"
	if limit, known := readNumber(l.host, conntrackMax); known {
		message += fmt.Sprintf("; net.netfilter.nf_conntrack_max is %d", limit)
	}
	return "nf_conntrack", message
}

func describeWarning(_ *lookup, s *observation) (subject, message string) {
	return cmp.Or(s.Key, "kernel"), "the kernel warned of a bug in itself or a driver, and went on"
}
