package system

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonQuota            health.Reason = "KernelLimitReached"
	reasonWatchesExhausted health.Reason = "InotifyWatchesExhausted"
)

// InotifyWatches is the check limits.inotify.watches.
func InotifyWatches(env *node.Env) health.Check {
	return health.Check{
		ID: "limits.inotify.watches", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonWatchesExhausted, "inotify", "fsnotify", "no space left")},
		Reads:    "whether root can add one more inotify watch and, if not or while the kubelet is down, each process's watches",
		Why:      "Without a watch the kubelet exits with `no space left on device`, though no disk is full.",
		Run:      (&watchCheck{checks: checks{env}}).run,
	}
}

// KernelLimits is the check limits.kernel.
func KernelLimits(env *node.Env) health.Check {
	return health.Check{
		ID: "limits.kernel", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsPods(reasonQuota, noSpace, overQuota, "cannot allocate memory", "mount failed: exit status 32")},
		Reads:    "root's keys in /proc/key-users, the numbers of mounts and memory cgroups, and the limits on namespaces",
		Why:      "At these limits no pod starts, and the error is `no space left on device` or `disk quota exceeded`.",
		Run:      checks{env}.quotas,
	}
}

// quota is how much of one limit is used.
type quota struct {
	what        string
	used, limit int64
	// setting is the sysctl that raises the limit. Without one, remedy is the way out.
	setting, remedy string
	// symptom is the error that a pod gets.
	symptom string
}

const (
	noSpace   = "no space left on device"
	overQuota = "disk quota exceeded"
)

func (s checks) quotas(context.Context) health.Result {
	const nearlyFull = 0.9
	all := s.readQuotas()
	if len(all) == 0 {
		return health.Skipped("this host does not show its kernel's limits")
	}
	var examined []string
	for _, q := range all {
		examined = append(examined, q.what)
	}
	result := health.Passed("%s are within the kernel's limits", words.List(examined))
	for _, q := range all {
		// A container takes a few of each at once.
		full := q.limit-q.used <= min(q.limit/100, 32)
		if !full && float64(q.used) < nearlyFull*float64(q.limit) || result.Status == health.Fail {
			continue
		}
		if q.setting != "" {
			q.remedy = "find what holds them, or " + s.Advice().Sysctls(sysctl{q.setting, max(2*q.limit, 1_000_000)}.String())
		}
		result = failIf(full)(reasonQuota, "%s are at %d of %d; at the limit a new pod fails with %q", q.what, q.used, q.limit, q.symptom).
			WithRemedy("%s", q.remedy).WithFacts(measured(q.used, q.limit)).AsEscalating()
		result.Cause = q.what
	}
	return result
}

func (s checks) readQuotas() []quota {
	var all []quota
	for _, line := range s.Host.ConfigLines("/proc/key-users") {
		keys := quota{what: "root's keys", setting: "kernel.keys.root_maxkeys", symptom: overQuota}
		size := quota{what: "the bytes of root's keys", setting: "kernel.keys.root_maxbytes", symptom: overQuota}
		var ignored int
		if _, err := fmt.Sscanf(line, "0: %d %d/%d %d/%d %d/%d", &ignored, &ignored, &ignored, &keys.used, &keys.limit, &size.used, &size.limit); err == nil {
			all = append(all, keys, size)
		}
	}
	mounts, _ := s.Host.Mounts()
	if limit, err := s.Host.Sysctl("fs.mount-max"); err == nil && len(mounts) > 0 {
		all = append(all, quota{what: "the host's mounts", used: int64(len(mounts)), limit: limit, setting: "fs.mount-max", symptom: noSpace})
	}
	for _, line := range s.Host.ConfigLines("/proc/cgroups") {
		// On cgroup v1 this counts the removed ones that the kernel has not freed, and each has a 16-bit id.
		if fields := strings.Fields(line); len(fields) == 4 && fields[0] == "memory" && fields[1] != "0" {
			used, _ := strconv.ParseInt(fields[2], 10, 64)
			all = append(all, quota{what: "memory cgroups", used: used, limit: 1<<16 - 1, symptom: noSpace, remedy: "drain the node and reboot it; a newer kernel leaks fewer"})
		}
	}
	// The kernel does not show how many namespaces are in use, so only a limit that forbids them is seen.
	for _, kind := range []string{"net", "mnt", "pid", "ipc", "uts"} {
		setting := "user.max_" + kind + "_namespaces"
		if limit, err := s.Host.Sysctl(setting); err == nil && limit == 0 {
			all = append(all, quota{what: kind + " namespaces (" + setting + ")", setting: setting, symptom: noSpace})
		}
	}
	return all
}
