package kernelfault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/kernlog"
	"nodevet/probes/words"
)

const (
	checkLog         probes.ID = "kernel.log"
	checkTasks       probes.ID = "kernel.tasks"
	checkKernel      probes.ID = "kernel.faults"
	checkFilesystems probes.ID = "disk.filesystems"
	checkDisks       probes.ID = "hardware.disks"
	checkHardware    probes.ID = "hardware.errors"
	checkGPU         probes.ID = "hardware.gpu"
	checkTables      probes.ID = "network.tables"
	checkCards       probes.ID = "network.cards"
)

// Probes subscribes to the feed, and returns the checks that judge what it brings.
func Probes(s Sources) []probes.Probe {
	m := newMonitor(s)
	var reasons []probes.Reason
	for _, k := range kinds {
		reasons = append(reasons, k.reason)
	}
	s.Feed.Add("faults", m, reasons...)
	all := []probes.Probe{{
		ID: checkLog, Area: probes.Kernel, Run: m.checkLog,
		Reads: "/dev/kmsg, or else syslog(2); on Windows, the System log",
		Why:   "Most kernel and hardware faults are reported only there.",
	}, {
		ID: checkTasks, Area: probes.Kernel, OS: probes.Linux, Run: m.ruling(checkTasks, "no task of the host is hung"),
		Reads: "the kernel's log, and the state of each task that it calls hung",
		Why:   "A task that is blocked in the kernel cannot be killed, and holds up all that needs the same disk or lock.",
	}, {
		ID: checkKernel, Area: probes.Kernel, OS: probes.Linux, Run: m.ruling(checkKernel, "no oops in this boot, and no repeated lockups or stalls"),
		Reads: "the kernel's log, its counts of oopses and stalls, and kernel.tainted",
		Why:   "After an oops the kernel cannot be trusted, and a CPU that keeps stalling stops whatever is scheduled on it.",
	}, {
		ID: checkFilesystems, Area: probes.Disk, Run: m.checkFilesystems,
		Reads: "the kernel's log, ext4's error counts, and whether the node's own filesystems answer a read",
		Why:   "A filesystem that has failed may still show rw and free space, while the Node stays Ready.",
	}, {
		ID: checkDisks, Area: probes.Hardware, Run: m.ruling(checkDisks, "no failing disk or array is in use by the node"),
		Reads: "the kernel's log, the state of disks and arrays in /sys, and the host's mount table",
		Why:   "A disk that loses reads and writes damages images and pods' data before its filesystem gives up.",
	}, {
		ID: checkHardware, Area: probes.Hardware, Run: m.ruling(checkHardware, "no uncorrected memory, CPU or PCIe error in this boot"),
		Reads: "the kernel's log, the EDAC and AER counters, and HardwareCorrupted",
		Why:   "An error that was not corrected has lost data, and the part is likely to fail again.",
	}, {
		ID: checkGPU, Area: probes.Hardware, OS: probes.Linux, Run: m.ruling(checkGPU, "no NVIDIA GPU has been lost or needs a reset"),
		Reads: "the NVIDIA driver's records in the kernel's log",
		Why:   "Every job fails on a GPU that is lost or needs a reset.",
	}, {
		ID: checkTables, Area: probes.Network, OS: probes.Linux, Run: m.ruling(checkTables, "neither the conntrack nor a neighbor table has overflowed lately"),
		Reads: "the kernel's log, and the counters in /proc/net/stat",
		Why:   "A full table drops new connections at random, which pods see as timeouts.",
	}, {
		ID: checkCards, Area: probes.Network, OS: probes.Linux, Run: m.ruling(checkCards, "no network card keeps losing its link or hanging"),
		Reads: "the kernel's log, and each card's counts of lost links and transmit timeouts",
		Why:   "A flapping link drops connections, but is usually up when someone looks.",
	}}
	for i := range all {
		all[i].Stage, all[i].Source = probes.AfterJoin, s.Feed.Source
	}
	return all
}

func (m *monitor) checkLog(ctx context.Context) probes.Result {
	switch access, err := m.Feed.Await(ctx); {
	case err != nil:
		return probes.Unreadable("the kernel's log", err)
	case errors.Is(access.Err, kernlog.ErrNone):
		return probes.Skipped("%v", access.Err)
	case access.Err != nil:
		return unreadableLog(access)
	case access.Shared:
		return probes.Passed("the kernel's log is read from %s, for this node's pods and disks only, since the node is a container", access.Means)
	default:
		return probes.Passed("the kernel's log is read from %s", access.Means)
	}
}

func unreadableLog(access kernlog.Access) probes.Result {
	result := probes.Unreadable("the kernel's log", access.Err)
	if errors.Is(access.Err, fs.ErrPermission) {
		result.Remedy = host.ForOS("run nodevet as root; a pod or a service also needs the capability SYSLOG", result.Remedy)
	}
	return result
}

// ruling returns a check that reports the faults whose rules name it.
func (m *monitor) ruling(id probes.ID, healthy string) func(context.Context) probes.Result {
	return func(ctx context.Context) probes.Result {
		access, err := m.Feed.Await(ctx)
		if err != nil {
			return probes.Unreadable("the kernel's log", err)
		}
		if result, found := m.worst(m.newLookup(ctx, access.Live), id); found {
			return result
		}
		switch {
		case access.Shared && id != checkDisks:
			return probes.Skipped("this node is a container, and its kernel is another machine's")
		case errors.Is(access.Err, kernlog.ErrNone):
			return probes.Skipped("%v", access.Err)
		case access.Err != nil && id == checkHardware:
			return unreadableLog(access) // One such result for each condition is enough.
		case access.Err != nil && (id == checkTasks || id == checkGPU):
			return probes.Skipped("this check needs the kernel's log, which cannot be read")
		case access.Err != nil:
			return probes.Passed("%s, as far as the counters show; the kernel's log cannot be read", healthy)
		default:
			return probes.Passed("%s", healthy)
		}
	}
}

// worst returns the result for a check's worst fault. Of equals it takes the oldest, so that the reason does not change.
func (m *monitor) worst(l *lookup, id probes.ID) (probes.Result, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var problems []*fault
	for _, k := range kinds {
		if k.rule == nil || k.rule.check != id {
			continue
		}
		// A fault that has not been described is still being read.
		faults := slices.DeleteFunc(m.faults.ofKind(k), func(f *fault) bool { return f.subject == "" })
		for _, f := range faults {
			f.judge(l, time.Now())
		}
		blameSeveralPods(faults)
		problems = append(problems, slices.DeleteFunc(faults, func(f *fault) bool { return !f.status.IsProblem() })...)
	}
	if len(problems) == 0 {
		return probes.Result{}, false
	}
	slices.SortStableFunc(problems, func(a, b *fault) int { return cmp.Or(bySeverity(a, b), a.First.Compare(b.First)) })
	return resultOf(l, problems), true
}

// blameSeveralPods makes hung tasks the node's fault once they are in more than one pod.
func blameSeveralPods(faults []*fault) {
	stuck := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return !f.Applies || f.pod == "" })
	if slices.ContainsFunc(stuck, func(f *fault) bool { return f.pod != stuck[0].pod }) {
		for _, f := range stuck {
			f.status = probes.Fail
		}
	}
}

func resultOf(l *lookup, problems []*fault) probes.Result {
	f := problems[0]
	if f.message == "" {
		f.describe(l)
	}
	result := probes.Result{Status: f.status, Reason: f.kind.failureReason(), Message: f.message, Remedy: f.kind.rule.remedy, Cause: f.subject}
	if f.kind.rule.needs != once {
		result.Message = fmt.Sprintf("%d times or more in %s, %s", repeats, words.Span(repeatWindow), result.Message)
	}
	var rest []string
	for _, other := range problems[1:] {
		if name := fmt.Sprintf("%s (%s)", other.kind.reason, other.subject); !slices.Contains(rest, name) {
			rest = append(rest, name)
		}
	}
	if len(rest) > 0 {
		result.Message += "; also " + words.Few(rest)
	}
	if f.kind == filesystemFailed {
		return asDiskProblem(result, f, l.useOf(f.Seen.Key))
	}
	return result
}
