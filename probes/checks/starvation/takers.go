package starvation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/cgroup"
	"nodevet/probes/host"
	"nodevet/probes/host/cgrouppath"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// censusTimeout is needed because a process that is stuck in exec holds up a read of its counters.
const censusTimeout = 2 * time.Second

// census is every process at one moment.
type census struct {
	at   time.Time
	uses []host.Use
}

// takers names who has a resource that a daemon waits for. It runs only while one does.
type takers struct {
	*node.Env
	counting bounded.Single[census]
}

func (t *takers) count(ctx context.Context) census {
	ctx, cancel := bounded.WithTimeout(ctx, censusTimeout, context.DeadlineExceeded)
	defer cancel()
	counted, _ := t.counting.Do(ctx, func() (census, error) { return census{time.Now(), t.Host.BestEffort().Uses()}, nil })
	return counted
}

// taker is a pod, or one program of a service.
type taker struct {
	name   string
	amount float64
	// faults is how many pages a second are read back by pid, the process of it that does so most.
	faults float64
	pid    int
}

// largest returns who has taken the most since an earlier census, among those that the wait's limit binds.
// It finds nobody unless somebody took more than the daemon itself.
func (t *takers) largest(ctx context.Context, wait Wait, daemon int, before census) (top taker, found bool) {
	after := t.count(ctx)
	seconds := after.at.Sub(before.at).Seconds()
	if wait.reason == reasonCPUStolen || len(before.uses) == 0 || seconds <= 0 {
		return top, false
	}
	earlier := map[int]host.Use{}
	for _, use := range before.uses {
		earlier[use.PID] = use
	}
	pods, all, own := t.podNames(), map[string]taker{}, 0.0
	for _, use := range after.uses {
		amount := wait.resource.taken(earlier[use.PID], use, seconds)
		if use.PID == daemon {
			own = amount
		}
		if use.PID == daemon || amount <= 0 {
			continue
		}
		if membership := cgroup.MembershipOf(t.Host.BestEffort(), use.PID); wait.limit.File == "" || wait.limit.Binds(membership) {
			name := ownerOf(use, membership, pods)
			owner := all[name]
			owner.name, owner.amount = name, owner.amount+amount
			if faults := float64(use.MajorFaults-earlier[use.PID].MajorFaults) / seconds; faults > owner.faults {
				owner.faults, owner.pid = faults, use.PID
			}
			all[name] = owner
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].amount > top.amount {
			top = all[name]
		}
	}
	return top, top.amount > own
}

// blame describes the largest taker, if there is one. Where that is itself a victim, the wait gets a better remedy.
func (t *takers) blame(ctx context.Context, wait Wait, daemon int, before census) (Wait, string) {
	top, found := t.largest(ctx, wait, daemon, before)
	switch {
	case !found:
		return wait, ""
	case wait.resource == memory:
		return wait, fmt.Sprintf("%s has the most memory, %s", top.name, words.Bytes(int64(top.amount)))
	case wait.resource == cpuTime:
		return wait, fmt.Sprintf("%s takes the most CPU, %.2f CPUs", top.name, top.amount)
	}
	note := fmt.Sprintf("%s does the most I/O, %s a second", top.name, words.Bytes(int64(top.amount)))
	if limit, met := t.thrashesAt(top); met {
		wait.remedy = "raise the memory limit of " + top.name + ", or stop it"
		note += ", and keeps reading its own pages back under a memory limit of " + words.Bytes(limit.Bytes)
	}
	return wait, note
}

// thrashesAt finds the memory limit that makes a taker read from the disk without end, instead of being killed.
func (t *takers) thrashesAt(top taker) (cgroup.MemoryLimit, bool) {
	if top.faults >= 10*thrashing {
		h := t.Host.BestEffort()
		for _, limit := range cgroup.Locate(h, top.pid, cgroup.MembershipOf(h, top.pid)).MemoryLimits() {
			if limit.Hits > 0 {
				return limit, true
			}
		}
	}
	return cgroup.MemoryLimit{}, false
}

func (r resource) taken(before, after host.Use, seconds float64) float64 {
	switch r {
	case memory:
		return float64(after.Resident)
	case diskTime:
		return float64(after.IO-before.IO) / seconds
	default:
		return (after.CPU - before.CPU).Seconds() / seconds
	}
}

// podNames reads the names of the pods' log directories, NAMESPACE_NAME_UID, which needs no daemon.
func (t *takers) podNames() map[string]string {
	names := map[string]string{}
	for _, dir := range t.Host.BestEffort().Names(t.Kubelet.Last().Settings.PodLogsDir) {
		if fields := strings.Split(dir, "_"); len(fields) == 3 {
			names[fields[2]] = fields[0] + "/" + fields[1]
		}
	}
	return names
}

func ownerOf(use host.Use, membership cgroup.Membership, pods map[string]string) string {
	switch place := cgrouppath.Parse(string(membership)); {
	case pods[place.PodUID] != "":
		return "the pod " + pods[place.PodUID]
	case place.PodUID != "":
		return "the pod " + place.PodUID
	case strings.HasPrefix(place.Unit, use.Name+"."):
		return place.Unit
	case place.Unit != "":
		return "the program " + use.Name + " in " + place.Unit
	default:
		return "the program " + use.Name
	}
}
