// Package pressure measures the kubelet's seven eviction signals and holds them to the kubelet's own thresholds.
package pressure

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"nodevet/probes/forecast"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

// gauges takes the measurements of one host.
type gauges struct{ *node.Env }

// signal declares one check.
type signal struct {
	health.Check
	margin, floor kubelet.Amount
	measure       func(context.Context, kubelet.Settings) (reading, *health.Result)
	// unwatched marks a signal that the Windows kubelet does not have.
	unwatched bool
}

const (
	mebibyte  = 1 << 20
	onWindows = runtime.GOOS == string(health.Windows)
)

func percent(share float64) kubelet.Amount { return kubelet.Amount{Percent: share} }

// on returns the signal's check, with its forecast and the names of its consumers.
func (s signal) on(env *node.Env) health.Check {
	if margin, set := env.Margins[s.ID]; set {
		s.margin = margin
	}
	if floor, set := env.Floors[s.ID]; set {
		s.floor = floor
	}
	built, judge := s.Check, &check{signal: s, kubelet: env.Kubelet}
	built.Pace, built.Run, built.Resume = cmp.Or(built.Pace, health.Fast), judge.run, judge.resume
	for _, reason := range []health.Reason{health.ReasonBelowEvictionThreshold, health.ReasonBelowFloor, health.ReasonBelowMinimumReclaim} {
		built.Problems = append(built.Problems, health.ProblemType{Reason: reason, Shortage: true})
	}
	if env.Continuous && slices.Contains(health.Signals(), s.ID) {
		built = forecast.Adding(built, env.ForecastHorizon)
	}
	return env.Consumers.Naming(built) // A forecast's warning starts a scan too.
}

// Memory is the check memory.available.
func Memory(env *node.Env) health.Check {
	measure := gauges{env}.hostMemory
	if onWindows {
		measure = windowsSignals{env.Host}.memory
	}
	return signal{
		Check: health.Check{
			ID: health.MemoryAvailable, Area: health.Memory,
			Reads: "/proc/meminfo and the root memory cgroup; on Windows, the commit charge",
			Why:   "Below the threshold the kubelet taints the node memory-pressure and evicts pods.",
		},
		margin: percent(5), floor: kubelet.Amount{Quantity: 100 * mebibyte}, measure: measure,
	}.on(env)
}

// PodMemory is the check allocatableMemory.available.
func PodMemory(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.AllocatableMemoryAvailable, Area: health.Memory, OS: health.Linux, Stage: health.AfterJoin,
			Reads: "the memory cgroup that holds all pods",
			Why:   "Pods can use up their share, and bring on memory-pressure, while the host has memory to spare.",
		},
		margin: percent(5), floor: kubelet.Amount{Quantity: 50 * mebibyte}, measure: gauges{env}.podMemory,
	}.on(env)
}

// NodeFS is the check nodefs.available.
func NodeFS(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.NodeFSAvailable, Area: health.Disk,
			Problems: nodeFS.failures(),
			Reads:    "the filesystem of the kubelet's root directory, and the host's mount table",
			Why:      "Below the threshold the kubelet taints the node disk-pressure, evicts pods and admits only critical ones.",
		},
		margin: percent(5), floor: percent(2), measure: gauges{env}.disk(nodeFS, space),
	}.on(env)
}

// NodeFSInodes is the check nodefs.inodesFree.
func NodeFSInodes(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.NodeFSInodesFree, Area: health.Disk, OS: health.Linux, Pace: health.Brisk,
			Reads: "the filesystem of the kubelet's root directory",
			Why:   "Many small files bring on disk-pressure while df still shows free space.",
		},
		margin: percent(5), floor: percent(2), measure: gauges{env}.disk(nodeFS, inodes),
	}.on(env)
}

// ImageFS is the check imagefs.available.
func ImageFS(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.ImageFSAvailable, Area: health.Disk,
			Problems: imageFS.failures(),
			Reads:    "the filesystem on which the runtime says that it keeps images",
			Why:      "Its threshold is 15% by default, so on a shared disk it trips before that of nodefs.",
		},
		margin: percent(5), floor: percent(2), measure: gauges{env}.disk(imageFS, space),
	}.on(env)
}

// ImageFSInodes is the check imagefs.inodesFree.
func ImageFSInodes(env *node.Env) health.Check {
	return signal{
		Check: health.Check{
			ID: health.ImageFSInodesFree, Area: health.Disk, OS: health.Linux, Pace: health.Brisk,
			Reads: "the filesystem on which the runtime says that it keeps images",
			Why:   "Image layers hold many small files, and a pull fails once inodes run out.",
		},
		margin: percent(5), floor: percent(2), measure: gauges{env}.disk(imageFS, inodes),
	}.on(env)
}

// PIDs is the check pid.available.
func PIDs(env *node.Env) health.Check {
	measure := gauges{env}.tasks
	if onWindows {
		measure = windowsSignals{env.Host}.tasks
	}
	return signal{
		Check: health.Check{
			ID: health.PIDAvailable, Area: health.PIDs,
			Reads: "/proc/loadavg, kernel.pid_max and kernel.threads-max; on Windows, the number of processes and threads",
			Why:   "With no PIDs left nothing can start, not even a login. The kubelet has no threshold for this by default.",
		},
		margin: percent(10), floor: percent(5), measure: measure, unwatched: onWindows,
	}.on(env)
}
