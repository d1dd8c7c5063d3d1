package pressure

import (
	"context"
	"fmt"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

// Windows has no limit on threads or handles short of its memory, so these capacities are nodevet's own.
const (
	// memoryPerTask is the rule by which Linux sets threads-max.
	memoryPerTask = 128 << 10
	// handleCapacity is the most that one process can hold. A sound host has a hundredth of it.
	handleCapacity = 1 << 24
)

// windowsLoad is the part of a host that the Windows signals read.
type windowsLoad interface {
	Load() (host.Load, error)
	ProcessLoads() ([]host.ProcessLoad, error)
}

type windowsSignals struct{ windowsLoad }

// Handles is the check handles.available.
func Handles(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.HandlesAvailable, Area: health.PIDs, OS: health.Windows,
			Reads: "the number of open handles",
			Why:   "A process that leaks handles uses up the kernel's pools, and Kubernetes has no signal for it.",
		},
		margin: percent(70), floor: percent(5), measure: windowsSignals{env.Host}.handles, unwatched: true,
	}.on(env)
}

// unwatchedOnWindows drops the thresholds, which a mixed cluster's shared config may set and a Windows kubelet ignores.
func unwatchedOnWindows() kubelet.State {
	return kubelet.State{Settings: kubelet.Settings{NoThresholdSource: "Windows"}}
}

// memory is the commit charge from 1.31. Earlier kubelets take the private working sets from physical memory.
func (w windowsSignals) memory(_ context.Context, settings kubelet.Settings) (reading, *health.Result) {
	load, err := w.Load()
	if err != nil {
		return unreadable("the commit charge", err)
	}
	if settings.Version.AtLeast(31) {
		subject := "commit memory"
		if !settings.Version.Known() {
			subject += " (the signal from 1.31: see --kubelet-version)"
		}
		r := memoryReading(subject, load.CommitLimit-load.Committed, load.CommitLimit)
		r.relief += "; a larger page file also raises the limit"
		return r, nil
	}
	processes, err := w.ProcessLoads()
	if err != nil {
		return unreadable("the process table", err)
	}
	available := load.PhysicalMemory
	for _, process := range processes {
		available -= process.PrivateWorkingSet
	}
	return memoryReading("physical memory", available, load.PhysicalMemory), nil
}

// tasks counts processes and threads together, since Windows gives them ids from one table.
func (w windowsSignals) tasks(context.Context, kubelet.Settings) (reading, *health.Result) {
	load, err := w.Load()
	if err != nil {
		return unreadable("the number of processes", err)
	}
	capacity := load.PhysicalMemory / memoryPerTask
	return reading{
		subject: fmt.Sprintf("the host, with %d processes and %d threads,", load.Processes, load.Threads),
		noun:    "ids free (one for each 128 KiB of memory)", spell: plainCount,
		available: max(0, capacity-load.Processes-load.Threads), capacity: capacity,
		relief: "end at least %s processes or threads",
	}, nil
}

func (w windowsSignals) handles(context.Context, kubelet.Settings) (reading, *health.Result) {
	load, err := w.Load()
	if err != nil {
		return unreadable("the number of handles", err)
	}
	return reading{
		subject: fmt.Sprintf("the host, with %d open,", load.Handles), noun: "handles free", spell: plainCount,
		available: max(0, handleCapacity-load.Handles), capacity: handleCapacity,
		relief: "release at least %s handles",
	}, nil
}
