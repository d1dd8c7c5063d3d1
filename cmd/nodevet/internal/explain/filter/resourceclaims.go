package filter

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/devices"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// The kinds of reason that come from dynamic resource allocation.
const (
	KindResourceClaim Kind = "resourceClaim"
	KindDeviceClass   Kind = "deviceClass"
	KindDevices       Kind = "devices"
)

const resourceClaimsRule = "resource claims"

func resourceClaims(c *Cycle) check {
	pending, allocated := c.resolveResourceClaims()
	served := c.servedByClasses()
	var allocator *devices.Allocator
	if len(pending) > 0 && c.classesExist(pending) {
		allocator = c.newAllocator(resourceClaimsRule)
	}
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		for _, claim := range allocated {
			if selector := claim.Status.Allocation.NodeSelector; selector != nil {
				if near, _ := scheduling.MatchNodeSelectorTerms(node.Node.Node, selector); !near {
					result.add(&allocatedElsewhere{Cause{Kind: KindResourceClaim, Key: claim.Name, Effort: EffortNewMachine, Final: true}, selector})
				}
			}
		}
		claims, with := slices.Clone(pending), allocator
		for _, r := range served {
			if offered := node.Status.Allocatable[corev1.ResourceName(r.claim.Name)]; offered.IsZero() {
				claims, with = append(claims, r.claim), r.allocator()
			}
		}
		if with == nil {
			return
		}
		if shortage, err := with.Allocate(node.Node.Node, claims); err != nil {
			result.skip(Gap{Rule: resourceClaimsRule + " (" + err.Error() + ")"})
		} else if shortage != nil {
			effort := EffortFree + 1
			if shortage.Selected < shortage.Wanted {
				effort = EffortReserved - Effort(min(1, shortage.OfClass))
			}
			result.add(&noDevices{Cause{Kind: KindDevices, Key: shortage.Claim, Effort: effort}, shortage})
		}
	}
}

func (c *Cycle) resolveResourceClaims() (pending []*resourcev1.ResourceClaim, allocated []*resourcev1.ResourceClaim) {
	for _, ref := range c.Pod.Spec.ResourceClaims {
		name := ref.ResourceClaimName
		for _, status := range c.Pod.Status.ResourceClaimStatuses {
			if status.Name == ref.Name && name == nil {
				name = status.ResourceClaimName
			}
		}
		switch {
		case name != nil:
			switch claim := findNamed[resourcev1.ResourceClaim](c, *name); {
			case claim == nil:
			case claim.DeletionTimestamp != nil:
				c.add(&missingDeviceObject{Cause{Kind: KindResourceClaim, Key: *name}, "ResourceClaim", "is being deleted"})
			case claim.Status.Allocation != nil:
				allocated = append(allocated, claim)
			case !slices.ContainsFunc(pending, func(other *resourcev1.ResourceClaim) bool { return other.Name == *name }):
				pending = append(pending, devices.NewClaim(*name, claim.Spec))
			}
		case ref.ResourceClaimTemplateName != nil:
			if template := findNamed[resourcev1.ResourceClaimTemplate](c, *ref.ResourceClaimTemplateName); template != nil {
				pending = append(pending, devices.NewClaim(ref.Name, template.Spec.Spec))
			}
		}
	}
	return pending, allocated
}

// findNamed returns an object of the pod's namespace, or records why not.
func findNamed[T any](c *Cycle, name string) *T {
	object, presence := objects.Get[T](c.Store, c.Pod.Namespace, name)
	switch presence {
	case objects.Absent:
		c.add(&missingDeviceObject{Cause{Kind: KindResourceClaim, Key: name}, objects.KindOf[T]().Name, "does not exist"})
	case objects.Unknown:
		c.skip(unread[T](resourceClaimsRule))
	}
	return object
}

func (c *Cycle) classesExist(claims []*resourcev1.ResourceClaim) bool {
	classes, known := objects.List[resourcev1.DeviceClass](c.Store, "")
	if !known {
		c.skip(unread[resourcev1.DeviceClass](resourceClaimsRule))
		return false
	}
	var missing []string
	for _, claim := range claims {
		for _, request := range claim.Spec.Devices.Requests {
			for _, wanted := range devices.Alternatives(request) {
				name := wanted.DeviceClassName
				if !slices.Contains(missing, name) && !slices.ContainsFunc(classes, func(class *resourcev1.DeviceClass) bool { return class.Name == name }) {
					missing = append(missing, name)
					c.add(&missingDeviceClass{Cause{Kind: KindDeviceClass, Key: name}, claim.Name, classes})
				}
			}
		}
	}
	return len(missing) == 0
}

// newAllocator returns nil if the devices, or who has them, were not read.
func (c *Cycle) newAllocator(rule string) *devices.Allocator {
	classes, _ := objects.List[resourcev1.DeviceClass](c.Store, "")
	published, slicesKnown := objects.List[resourcev1.ResourceSlice](c.Store, "")
	claims, claimsKnown := objects.List[resourcev1.ResourceClaim](c.Store, "")
	if !slicesKnown {
		c.skip(unread[resourcev1.ResourceSlice](rule))
		return nil
	}
	if !claimsKnown { // Too few devices still shows.
		c.skip(unread[resourcev1.ResourceClaim](rule))
	}
	return devices.NewAllocator(classes, published, claims)
}

// servedResource is an extended resource that a DeviceClass provides where no device plugin does.
type servedResource struct {
	claim     *resourcev1.ResourceClaim
	allocator func() *devices.Allocator
}

func (c *Cycle) servedByClasses() (served []servedResource) {
	for _, request := range c.Pod.Usage.Requests {
		if class := c.classServing(request.Name); class != nil {
			var spec resourcev1.ResourceClaimSpec
			spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "r", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class.Name, Count: request.Amount}}}
			served = append(served, servedResource{devices.NewClaim(string(request.Name), spec), sync.OnceValue(func() *devices.Allocator {
				return c.newAllocator(fmt.Sprintf("the devices of DeviceClass %s, which serves %s", class.Name, request.Name))
			})})
		}
	}
	return served
}

// classServing returns the DeviceClass that stands for an extended resource, or nil.
func (c *Cycle) classServing(name corev1.ResourceName) *resourcev1.DeviceClass {
	if !isExtended(name) {
		return nil
	}
	classes, _ := objects.List[resourcev1.DeviceClass](c.Store, "")
	for _, class := range classes {
		if ptr.Deref(class.Spec.ExtendedResourceName, "") == string(name) || string(name) == resourcev1.ResourceDeviceClassPrefix+class.Name {
			return class
		}
	}
	return nil
}

type missingDeviceObject struct {
	Cause
	kind, state string
}

func (r *missingDeviceObject) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    fmt.Sprintf("its %s %s %s", r.kind, r.Key, r.state),
		Message:  fmt.Sprintf("the pod's resourceClaims name the %s %s, which %s in namespace %s", r.kind, r.Key, r.state, c.Pod.Namespace),
		Remedies: advise("create the %s %s in namespace %s, or correct the name in the pod", r.kind, r.Key, c.Pod.Namespace),
	}
}

type missingDeviceClass struct {
	Cause
	claim   string
	classes []*resourcev1.DeviceClass
}

func (r *missingDeviceClass) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{
		Brief: "the DeviceClass " + r.Key + " does not exist", Message: fmt.Sprintf("its resource claim %s asks for the DeviceClass %s, which does not exist", r.claim, r.Key),
		Remedies: advise("install the DRA driver for %s, or turn on that part of it, so that it creates the DeviceClass and publishes the devices; the class alone would not be enough", r.Key),
	}
	var names, drivers []string
	for _, class := range r.classes {
		if names = append(names, class.Name); Similar(r.Key, class.Name) {
			w.NearMiss = "there is a DeviceClass named " + class.Name
			w.Remedies = append(advise("correct deviceClassName to %s in the claim or its template, and create both it and the pod again", class.Name), w.Remedies...)
		}
	}
	if len(names) > 0 {
		w.Message += " (the cluster has " + words.Few(names) + ")"
	}
	published, known := objects.List[resourcev1.ResourceSlice](c.Store, "")
	for _, slice := range published {
		drivers = append(drivers, slice.Spec.Driver)
	}
	if slices.Contains(drivers, r.Key) {
		w.Remedies = advise("create the DeviceClass %s from its driver's manifests; the driver publishes its devices already", r.Key)
	} else if known {
		w.Message += ", and no ResourceSlice is from a driver of that name"
	}
	return w
}

type allocatedElsewhere struct {
	Cause
	needs *corev1.NodeSelector
}

func (r *allocatedElsewhere) Explain(*Cycle, *Candidate) Wording {
	return Wording{
		Brief:     "the location of the devices of its claim " + r.Key,
		Predicate: fmt.Sprintf("cannot reach the devices that the ResourceClaim %s already has, which need a node with %s", r.Key, describeSelector(r.needs)),
		Remedies:  advise("let the pod run where those devices are, or give it a claim of its own with a ResourceClaimTemplate"),
	}
}

type noDevices struct {
	Cause
	*devices.Shortage
}

func (r *noDevices) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{Brief: "a lack of devices of the DeviceClass " + r.Class}
	asker := "the resource claim " + r.Claim
	if strings.Contains(r.Claim, "/") {
		asker = "the pod's request for " + r.Claim
	}
	asks := fmt.Sprintf(", and %s asks for %d", asker, r.Wanted)
	switch {
	case r.Together():
		w.Predicate = "has devices for each of the pod's requests, but no set that serves them all at once and meets their constraints"
		w.Remedies = advise("ask for fewer devices, loosen the constraints of %s, or free devices on %s%s", asker, node.Name, c.orAddNode())
	case r.OfClass == 0:
		w.Predicate = "has no device of the DeviceClass " + r.Class + " in any ResourceSlice" + asks
		w.Remedies = advise("get the DRA driver for %s running on a node that has the hardware, so that it publishes the devices; or add such a node", r.Class)
	case r.Selected < r.Wanted:
		w.Predicate = fmt.Sprintf("has %s of the DeviceClass %s, of which %d meet the request's selectors%s", words.Count(r.OfClass, "device"), r.Class, r.Selected, asks)
		w.Remedies = advise("loosen the selectors of %s or ask for fewer devices, or add a node that has such devices", asker)
	case len(r.Holders) > 0:
		w.Predicate = fmt.Sprintf("has %d of its %s of the DeviceClass %s free (%s has the rest)%s", r.Usable, words.Count(r.Selected, "device"), r.Class, few(r.Holders), asks)
		w.Remedies = advise("wait for the pods of %s to end%s", few(r.Holders), c.orAddNode())
	default:
		w.Predicate = fmt.Sprintf("has only %d devices of the DeviceClass %s that are not tainted%s", r.Usable, r.Class, asks)
		w.Remedies = advise("read the taints in the ResourceSlices of %s, and repair the devices that they report", node.Name)
	}
	return w
}
