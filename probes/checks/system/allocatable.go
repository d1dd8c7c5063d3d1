package system

import (
	"context"
	"fmt"
	"strconv"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const reasonNothingAllocatable health.Reason = "NothingAllocatable"

// Allocatable is the check host.allocatable.
func Allocatable(env *node.Env) health.Check {
	return health.Check{
		ID: "host.allocatable", Area: health.Precondition, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonNothingAllocatable, "node allocatable")},
		Reads:    "the kubelet's reservations and thresholds, against the host's memory, CPUs, disk and PIDs",
		Why:      "With more set aside than the host has, the kubelet exits.",
		Run:      checks{env}.allocatable,
	}
}

// reservation is what the kubelet holds back from pods, of one resource.
type reservation struct {
	resource                      string
	spell                         func(int64) string
	capacity, reserved, threshold int64
}

func (r reservation) left() int64 { return r.capacity - r.reserved - r.threshold }

func (s checks) allocatable(ctx context.Context) health.Result {
	state := s.Kubelet.Look(ctx)
	settings := state.Settings
	total, err := s.Host.Memory()
	if err != nil {
		return cannotRead("the size of memory", err)
	}
	if state.SettingsErr != nil {
		return withoutSettings(state.SettingsErr)
	}
	memory := reservation{"memory", words.Bytes, total.Total, settings.ReservedMemory, settings.Hard[health.MemoryAvailable].Of(total.Total)}
	for _, r := range append([]reservation{memory}, s.otherReservations(ctx, settings)...) {
		if r.capacity > 0 && r.left() <= 0 {
			return s.nothingAllocatable(r)
		}
	}
	facts := measured(memory.left(), memory.capacity)
	share := fmt.Sprintf("pods may take %s of %s", words.Bytes(memory.left()), words.Bytes(memory.capacity))
	switch {
	case settings.Assumed:
		return health.Skipped("the kubelet has no config yet to say what is reserved")
	case memory.reserved == 0: // That is how kubeadm, k3s, RKE2, k0s and microk8s install it.
		return health.Passed("%s, and none is reserved for the host's daemons", share).WithFacts(facts)
	default:
		return health.Passed("%s, and %s is reserved for the host's daemons", share, words.Bytes(memory.reserved)).WithFacts(facts)
	}
}

// otherReservations measures only the resources of which something is reserved.
func (s checks) otherReservations(ctx context.Context, settings kubelet.Settings) (all []reservation) {
	if reserved := settings.ReservedMilliCPU; reserved > 0 {
		cpus := func(thousandths int64) string { return strconv.FormatFloat(float64(thousandths)/1000, 'f', -1, 64) }
		all = append(all, reservation{"CPU", cpus, 1000 * s.Host.CPUs(ctx), reserved, 0})
	}
	if reserved := settings.ReservedStorage; reserved > 0 {
		disk, _ := s.Host.Filesystem(ctx, settings.RootDir)
		all = append(all, reservation{"ephemeral storage", words.Bytes, disk.Capacity, reserved, settings.Hard[health.NodeFSAvailable].Of(disk.Capacity)})
	}
	if reserved := settings.ReservedPIDs; reserved > 0 {
		limit, _ := s.Host.Sysctl("kernel.pid_max")
		all = append(all, reservation{"PID", func(n int64) string { return strconv.FormatInt(n, 10) }, limit, reserved, 0})
	}
	return all
}

func (s checks) nothingAllocatable(r reservation) health.Result {
	held := r.spell(r.reserved) + " is reserved"
	if r.threshold > 0 {
		held += " and " + r.spell(r.threshold) + " is the eviction threshold"
	}
	result := health.Failed(reasonNothingAllocatable, "no %s is left for pods: %s, of %s", r.resource, held, r.spell(r.capacity)).
		WithRemedy("lower kubeReserved and systemReserved in %s, or use a larger machine", s.Advice().KubeletConfig()).
		WithFacts(measured(0, r.capacity))
	if result.Cause = r.resource; r.left() == 0 { // With exactly nothing left, the kubelet still starts.
		return result.Sparing(health.KubeletHealth)
	}
	return result
}
