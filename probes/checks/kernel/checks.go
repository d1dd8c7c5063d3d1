package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	checkLog         health.ID = "kernel.log"
	checkTasks       health.ID = "kernel.tasks"
	checkKernel      health.ID = "kernel.faults"
	checkFilesystems health.ID = "disk.filesystems"
	checkDisks       health.ID = "hardware.disks"
	checkHardware    health.ID = "hardware.errors"
	checkGPU         health.ID = "hardware.gpu"
	checkTables      health.ID = "network.tables"
	checkCards       health.ID = "network.cards"
)

// subscribe returns the one monitor of a host. It follows the kernel's log in the agent, and otherwise reads it once.
func subscribe(env *node.Env) *monitor {
	m := newMonitor(env)
	var reasons []health.Reason
	for _, k := range kinds {
		reasons = append(reasons, k.reason)
	}
	m.Feed = kernlog.NewFeed(env.Host, env.Continuous)
	m.Feed.Add("faults", m, reasons...)
	return m
}

// problemsOf declares, alike, each kind of fault whose rule names a check.
func problemsOf(id health.ID, alike health.ProblemType) (all health.Problems) {
	for _, k := range kinds {
		if k.rule != nil && k.rule.check == id {
			alike.Reason = k.failureReason()
			all = append(all, alike)
		}
	}
	return all
}

// Log is the check kernel.log.
func Log(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkLog, Area: health.Kernel, Stage: health.AfterJoin, Source: m.Feed.Source,
		Reads: "/dev/kmsg, or else syslog(2); on Windows, the System log",
		Why:   "Most kernel and hardware faults are reported only there.",
		Run:   m.checkLog,
	}
}

// Tasks is the check kernel.tasks.
func Tasks(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkTasks, Area: health.Kernel, OS: health.Linux, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkTasks, health.ProblemType{Repair: health.Reboot}),
		Reads:    "the kernel's log, and the state of each task that it calls hung",
		Why:      "A task that is blocked in the kernel cannot be killed, and holds up all that needs the same disk or lock.",
		Run:      m.ruling(checkTasks, "no task of the host is hung"),
	}
}

// Faults is the check kernel.faults.
func Faults(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkKernel, Area: health.Kernel, OS: health.Linux, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkKernel, health.ProblemType{Repair: health.Reboot}),
		Reads:    "the kernel's log, its counts of oopses and stalls, and kernel.tainted",
		Why:      "After an oops the kernel cannot be trusted, and a CPU that keeps stalling stops whatever is scheduled on it.",
		Run:      m.ruling(checkKernel, "no oops in this boot, and no repeated lockups or stalls"),
	}
}

// Filesystems is the check disk.filesystems.
func Filesystems(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkFilesystems, Area: health.Disk, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: filesystemProblems(),
		Reads:    "the kernel's log, ext4's error counts, and whether the node's own filesystems answer a read",
		Why:      "A filesystem that has failed may still show rw and free space, while the Node stays Ready.",
		Run:      m.checkFilesystems,
	}
}

// Disks is the check hardware.disks.
func Disks(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkDisks, Area: health.Hardware, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkDisks, health.ProblemType{Repair: health.Replace}),
		Reads:    "the kernel's log, the state of disks and arrays in /sys, and the host's mount table",
		Why:      "A disk that loses reads and writes damages images and pods' data before its filesystem gives up.",
		Run:      m.ruling(checkDisks, "no failing disk or array is in use by the node"),
	}
}

// Hardware is the check hardware.errors.
func Hardware(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkHardware, Area: health.Hardware, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkHardware, health.ProblemType{Repair: health.Replace}),
		Reads:    "the kernel's log, the EDAC and AER counters, and HardwareCorrupted",
		Why:      "An error that was not corrected has lost data, and the part is likely to fail again.",
		Run:      m.ruling(checkHardware, "no uncorrected memory, CPU or PCIe error in this boot"),
	}
}

// GPU is the check hardware.gpu.
func GPU(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkGPU, Area: health.Hardware, OS: health.Linux, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkGPU, health.ProblemType{Repair: health.Reboot}),
		Reads:    "the NVIDIA driver's records in the kernel's log",
		Why:      "Every job fails on a GPU that is lost or needs a reset.",
		Run:      m.ruling(checkGPU, "no NVIDIA GPU has been lost or needs a reset"),
	}
}

// Tables is the check network.tables.
func Tables(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkTables, Area: health.Network, OS: health.Linux, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkTables, health.ProblemType{Shortage: true}),
		Reads:    "the kernel's log, and the counters in /proc/net/stat",
		Why:      "A full table drops new connections at random, which pods see as timeouts.",
		Run:      m.ruling(checkTables, "neither the conntrack nor a neighbor table has overflowed lately"),
	}
}

// Cards is the check network.cards.
func Cards(env *node.Env) health.Check {
	m := node.Shared(env, subscribe)
	return health.Check{
		ID: checkCards, Area: health.Network, OS: health.Linux, Stage: health.AfterJoin, Source: m.Feed.Source,
		Problems: problemsOf(checkCards, health.ProblemType{Repair: health.Reboot}),
		Reads:    "the kernel's log, and each card's counts of lost links and transmit timeouts",
		Why:      "A flapping link drops connections, but is usually up when someone looks.",
		Run:      m.ruling(checkCards, "no network card keeps losing its link or hanging"),
	}
}

func (m *monitor) checkLog(ctx context.Context) health.Result {
	switch access, err := m.Feed.Await(ctx); {
	case err != nil:
		return health.Unreadable("the kernel's log", err)
	case errors.Is(access.Err, kernlog.ErrNone):
		return health.Skipped("%v", access.Err)
	case access.Err != nil:
		return unreadableLog(access)
	case access.Shared:
		return health.Passed("the kernel's log is read from %s, for this node's pods and disks only, since the node is a container", access.Means)
	default:
		return health.Passed("the kernel's log is read from %s", access.Means)
	}
}

func unreadableLog(access kernlog.Access) health.Result {
	result := health.Unreadable("the kernel's log", access.Err)
	if errors.Is(access.Err, fs.ErrPermission) {
		result.Remedy = host.ForOS("run nodevet as root; a pod or a service also needs the capability SYSLOG", result.Remedy)
	}
	return result
}

// ruling returns a check that reports the faults whose rules name it.
func (m *monitor) ruling(id health.ID, healthy string) func(context.Context) health.Result {
	return func(ctx context.Context) health.Result {
		access, err := m.Feed.Await(ctx)
		if err != nil {
			return health.Unreadable("the kernel's log", err)
		}
		if result, found := m.worst(m.newLookup(ctx, access.Live), id); found {
			return result
		}
		switch {
		case access.Shared && id != checkDisks:
			return health.Skipped("this node is a container, and its kernel is another machine's")
		case errors.Is(access.Err, kernlog.ErrNone):
			return health.Skipped("%v", access.Err)
		case access.Err != nil && id == checkHardware:
			return unreadableLog(access) // One such result for each condition is enough.
		case access.Err != nil && (id == checkTasks || id == checkGPU):
			return health.Skipped("this check needs the kernel's log, which cannot be read")
		case access.Err != nil:
			return health.Passed("%s, as far as the counters show; the kernel's log cannot be read", healthy)
		default:
			return health.Passed("%s", healthy)
		}
	}
}

// worst returns the result for a check's worst fault. Of equals it takes the oldest, so that the reason does not change.
func (m *monitor) worst(l *lookup, id health.ID) (health.Result, bool) {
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
		return health.Result{}, false
	}
	slices.SortStableFunc(problems, func(a, b *fault) int { return cmp.Or(bySeverity(a, b), a.First.Compare(b.First)) })
	return resultOf(l, problems), true
}

// blameSeveralPods makes hung tasks the node's fault once they are in more than one pod.
func blameSeveralPods(faults []*fault) {
	stuck := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return !f.Applies || f.pod == "" })
	if slices.ContainsFunc(stuck, func(f *fault) bool { return f.pod != stuck[0].pod }) {
		for _, f := range stuck {
			f.status = health.Fail
		}
	}
}

func resultOf(l *lookup, problems []*fault) health.Result {
	f := problems[0]
	if f.message == "" {
		f.describe(l)
	}
	result := health.Result{Status: f.status, Reason: f.kind.failureReason(), Message: f.message, Remedy: f.kind.rule.remedy, Cause: f.subject}
	if f.kind.rule.needs != once {
		result.Message = fmt.Sprintf("%d times or more in %s, %s", repeats, words.Span(repeatWindow), f.message)
	} else if f.outcome != "" {
		result.Message = f.outcome + ", after " + f.message
	}
	var rest []string
	for _, other := range problems[1:] {
		if name := fmt.Sprintf("%s (%s)", other.kind.reason, other.subject); !slices.Contains(rest, name) {
			rest = append(rest, name)
		}
	}
	if len(rest) > 0 {
		result = result.Noting("also %s", words.Few(rest))
	}
	if f.kind == filesystemFailed {
		return asDiskProblem(result, f, l.useOf(f.Seen.Key))
	}
	return result
}
