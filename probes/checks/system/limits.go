package system

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"nodevet/probes/health"
	"nodevet/probes/node"
)

const (
	reasonInotifyLow       health.Reason = "InotifyLimitLow"
	reasonInotifyExhausted health.Reason = "InotifyExhausted"
	reasonFilesFull        health.Reason = "FileHandlesNearlyFull"
)

// Inotify is the check limits.inotify.
func Inotify(env *node.Env) health.Check {
	return env.Consumers.Naming(health.Check{
		ID: "limits.inotify", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonInotifyExhausted, "inotify", "fsnotify", "too many open files")},
		Reads:    "fs.inotify.max_user_instances and max_user_watches, and whether root can open one more instance",
		Why:      "Root's pods share the kubelet's allowance. Once it is spent, `kubectl logs -f` fails and the kubelet cannot restart.",
		Run:      checks{env}.inotify,
	})
}

// OpenFiles is the check limits.files.
func OpenFiles(env *node.Env) health.Check {
	return env.Consumers.Naming(health.Check{
		ID: "limits.files", Area: health.Precondition, OS: health.Linux,
		Reads: "/proc/sys/fs/file-nr",
		Why:   "At the host's limit no pod can open a file or a socket.",
		Run:   checks{env}.fileHandles,
	})
}

func (s checks) inotify(context.Context) health.Result {
	const instancesName, watchesName = "fs.inotify.max_user_instances", "fs.inotify.max_user_watches"
	// These are the kernel's own defaults, which are enough for a node with few pods.
	const fewestInstances, fewestWatches = 128, 7000
	instances, err := s.Host.Sysctl(instancesName)
	watches, watchesErr := s.Host.Sysctl(watchesName)
	if err := cmp.Or(err, watchesErr); err != nil {
		return cannotRead("its inotify limits", err)
	}
	found := fmt.Sprintf("each user may have %d inotify instances and %d watches", instances, watches)
	raise := s.Advice().Sysctls(sysctl{instancesName, max(2*instances, 1024)}.String(), sysctl{watchesName, max(watches, 1<<20)}.String())
	switch {
	case s.Host.InotifyExhausted():
		return health.Failed(reasonInotifyExhausted, "root has used all of its %d inotify instances", instances).
			WithRemedy("%s", raise)
	case instances < fewestInstances || watches < fewestWatches:
		return health.Warned(reasonInotifyLow, "%s, which is below the kernel's defaults", found).WithRemedy("%s", raise)
	default:
		return health.Passed("%s", found)
	}
}

func (s checks) fileHandles(context.Context) health.Result {
	counts, err := s.Host.ReadFile("/proc/sys/fs/file-nr")
	var used, free, limit uint64
	if err == nil {
		_, err = fmt.Sscan(string(counts), &used, &free, &limit)
	}
	if err != nil {
		return cannotRead("its count of open files", err)
	}
	return s.judgeTable(reasonFilesFull, "the table of open files", int64(used), sysctl{"fs.file-max", int64(min(limit, math.MaxInt64))})
}
