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

// largest describes who has taken the most since an earlier census, among those that the wait's limit binds.
// It is empty if nobody but the daemon itself took enough to matter.
func (t *takers) largest(ctx context.Context, wait Wait, daemon int, before census) string {
	after := t.count(ctx)
	seconds := after.at.Sub(before.at).Seconds()
	if wait.reason == reasonCPUStolen || len(before.uses) == 0 || seconds <= 0 {
		return ""
	}
	earlier := map[int]host.Use{}
	for _, use := range before.uses {
		earlier[use.PID] = use
	}
	pods, taken, own := t.podNames(), map[string]float64{}, 0.0
	for _, use := range after.uses {
		amount := wait.resource.taken(earlier[use.PID], use, seconds)
		if use.PID == daemon {
			own = amount
		} else if amount > 0 {
			if membership := cgroup.MembershipOf(t.Host.BestEffort(), use.PID); wait.limit.File == "" || wait.limit.Binds(membership) {
				taken[ownerOf(use, membership, pods)] += amount
			}
		}
	}
	var top string
	for _, owner := range slices.Sorted(maps.Keys(taken)) {
		if taken[owner] > taken[top] {
			top = owner
		}
	}
	switch amount := taken[top]; {
	case amount <= own:
		return ""
	case wait.resource == memory:
		return fmt.Sprintf("%s has the most memory, %s", top, words.Bytes(int64(amount)))
	case wait.resource == diskTime:
		return fmt.Sprintf("%s does the most I/O, %s a second", top, words.Bytes(int64(amount)))
	default:
		return fmt.Sprintf("%s takes the most CPU, %.2f CPUs", top, amount)
	}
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
	case place.Unit != "":
		return place.Unit
	default:
		return "the program " + use.Name
	}
}
