// Package devices asks the scheduler's own allocator whether a node has the devices that resource claims want. The
// allocator says only yes or no, so this package counts what is short.
package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// searchLimit is how long the scheduler lets one search run.
const searchLimit = 10 * time.Second

// The API server drops the fields of a feature that is off, so whatever the objects use is on.
var features = structured.Features{
	AdminAccess: true, CompatibilityGroups: true, ConsumableCapacity: true, DerivedAttributes: true, DeviceBindingAndStatus: true, DeviceTaints: true,
	FractionalCapacityRange: true, ListTypeAttributes: true, OptionalNodeOperations: true, PartitionableDevices: true, PrioritizedList: true,
}

// Shortage is a request that a node cannot serve. Its counts narrow from left to right.
type Shortage struct {
	Claim, Class                      string
	Wanted, OfClass, Selected, Usable int
	// Holders are the claims that have the selected devices.
	Holders []string
}

// Together reports whether the request could be served alone, but not with the others and under the constraints.
func (s *Shortage) Together() bool { return s.Usable >= s.Wanted }

// Allocator knows a cluster's devices, and which are taken.
type Allocator struct {
	classes   classList
	published []*resourcev1.ResourceSlice
	holders   map[structured.DeviceID]string
	programs  *cel.Cache
	scheduler structured.Allocator
	// failure ends every later search, so that a cluster's worth of them cannot each take searchLimit.
	failure error
}

type classList []*resourcev1.DeviceClass

func (l classList) List() ([]*resourcev1.DeviceClass, error) { return l, nil }

func (l classList) Get(name string) (*resourcev1.DeviceClass, error) {
	if i := slices.IndexFunc(l, func(c *resourcev1.DeviceClass) bool { return c.Name == name }); i >= 0 {
		return l[i], nil
	}
	return nil, fmt.Errorf("there is no DeviceClass %s", name)
}

// NewAllocator takes every claim of the cluster, for the devices that they hold.
func NewAllocator(classes []*resourcev1.DeviceClass, published []*resourcev1.ResourceSlice, claims []*resourcev1.ResourceClaim) *Allocator {
	a := &Allocator{
		classes: classes, published: published, holders: map[structured.DeviceID]string{},
		programs: cel.NewCache(100, cel.Features{EnableConsumableCapacity: true, EnableListTypeAttributes: true}),
	}
	taken := structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	for _, claim := range claims {
		for _, result := range ptr.Deref(claim.Status.Allocation, resourcev1.AllocationResult{}).Devices.Results {
			switch id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device); {
			case ptr.Deref(result.AdminAccess, false):
			case result.ShareID != nil:
				taken.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
				taken.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
			default:
				taken.AllocatedDevices.Insert(id)
				a.holders[id] = claim.Namespace + "/" + claim.Name
			}
		}
	}
	a.scheduler, a.failure = structured.NewAllocator(context.Background(), features, taken, a.classes, published, a.programs)
	return a
}

// NewClaim is a claim that has no devices yet, with the defaults that the API server would give it.
func NewClaim(name string, spec resourcev1.ResourceClaimSpec) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{Spec: *spec.DeepCopy()}
	claim.Name = name
	fill := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		if *mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			*count = max(1, *count)
		}
	}
	for _, request := range claim.Spec.Devices.Requests {
		if exact := request.Exactly; exact != nil {
			fill(&exact.AllocationMode, &exact.Count)
		}
		for i := range request.FirstAvailable {
			fill(&request.FirstAvailable[i].AllocationMode, &request.FirstAvailable[i].Count)
		}
	}
	return claim
}

// Alternatives returns the ways that a request can be served, best first.
func Alternatives(request resourcev1.DeviceRequest) []resourcev1.DeviceSubRequest {
	if e := request.Exactly; e != nil {
		return []resourcev1.DeviceSubRequest{{DeviceClassName: e.DeviceClassName, Selectors: e.Selectors, AllocationMode: e.AllocationMode, Count: e.Count, Tolerations: e.Tolerations}}
	}
	return request.FirstAvailable
}

// Allocate returns nil if the node can serve all the claims at once. An error says what could not be judged.
func (a *Allocator) Allocate(node *corev1.Node, claims []*resourcev1.ResourceClaim) (*Shortage, error) {
	if a.failure != nil || len(claims) == 0 {
		return nil, a.failure
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), searchLimit, errors.New("there are too many ways to combine its devices"))
	defer cancel()
	results, err := a.scheduler.Allocate(ctx, node, claims)
	if a.failure = context.Cause(ctx); len(results) > 0 || err != nil && !errors.Is(err, structured.ErrFailedAllocationOnNode) {
		return nil, err
	}
	first := &Shortage{Claim: claims[0].Name}
	for _, claim := range claims {
		for _, request := range claim.Spec.Devices.Requests {
			var counted []*Shortage
			for _, wanted := range Alternatives(request) {
				counted = append(counted, a.count(ctx, node, claim.Name, wanted))
			}
			if len(counted) > 0 && !slices.ContainsFunc(counted, (*Shortage).Together) {
				return counted[0], nil
			} else if len(counted) > 0 && first.Class == "" {
				first.Class = counted[0].Class
			}
		}
	}
	return first, nil
}

func (a *Allocator) count(ctx context.Context, node *corev1.Node, claim string, wanted resourcev1.DeviceSubRequest) *Shortage {
	s := &Shortage{Claim: claim, Class: wanted.DeviceClassName, Wanted: int(wanted.Count)}
	class, _ := a.classes.Get(s.Class)
	for _, slice := range a.published {
		for _, device := range slice.Spec.Devices {
			selects := func(selectors []resourcev1.DeviceSelector) bool {
				return a.selects(ctx, selectors, slice.Spec.Driver, device)
			}
			if class == nil || !reaches(node, &slice.Spec, device) || !selects(class.Spec.Selectors) {
				continue
			}
			if s.OfClass++; !selects(wanted.Selectors) {
				continue
			}
			s.Selected++
			if holder := a.holders[structured.MakeDeviceID(slice.Spec.Driver, slice.Spec.Pool.Name, device.Name)]; holder != "" {
				s.Holders = append(s.Holders, holder)
			} else if tolerated(device.Taints, wanted.Tolerations) {
				s.Usable++
			}
		}
	}
	if wanted.AllocationMode == resourcev1.DeviceAllocationModeAll {
		s.Wanted = max(1, s.Selected)
	}
	return s
}

func reaches(node *corev1.Node, slice *resourcev1.ResourceSliceSpec, device resourcev1.Device) bool {
	near, _ := structured.NodeMatches(features, node, ptr.Deref(cmp.Or(slice.NodeName, device.NodeName), ""), // An invalid selector matches nothing.
		ptr.Deref(cmp.Or(slice.AllNodes, device.AllNodes), false), cmp.Or(slice.NodeSelector, device.NodeSelector))
	return near
}

func (a *Allocator) selects(ctx context.Context, selectors []resourcev1.DeviceSelector, driver string, device resourcev1.Device) bool {
	input := cel.Device{Driver: driver, AllowMultipleAllocations: device.AllowMultipleAllocations, Attributes: device.Attributes, Capacity: device.Capacity}
	return !slices.ContainsFunc(selectors, func(selector resourcev1.DeviceSelector) bool {
		program := a.programs.GetOrCompile(ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression)
		if program.Error != nil {
			return true
		}
		matches, _, _ := program.DeviceMatches(ctx, input) // The allocator has reported any error that matters.
		return !matches
	})
}

func tolerated(taints []resourcev1.DeviceTaint, tolerations []resourcev1.DeviceToleration) bool {
	return !slices.ContainsFunc(taints, func(taint resourcev1.DeviceTaint) bool {
		return taint.Effect != resourcev1.DeviceTaintEffectNone &&
			!slices.ContainsFunc(tolerations, func(t resourcev1.DeviceToleration) bool { return resourceclaim.ToleratesTaint(t, taint) })
	})
}
