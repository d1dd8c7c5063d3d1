package filter

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
)

func (c *Cycle) checkLimit(limitRange string, limit corev1.LimitRangeItem) {
	switch limit.Type {
	case corev1.LimitTypePod:
		options := podresource.PodResourcesOptions{ExcludeOverhead: true}
		c.checkBounds(limitRange, limit, "the pod", podresource.PodRequests(c.Pod.Pod, options), podresource.PodLimits(c.Pod.Pod, options))
	case corev1.LimitTypeContainer:
		for _, container := range c.Pod.containers() {
			c.checkBounds(limitRange, limit, "container "+container.Name, container.Resources.Requests, container.Resources.Limits)
		}
	}
}

func (c *Cycle) checkBounds(limitRange string, limit corev1.LimitRangeItem, holder string, requests, limits corev1.ResourceList) {
	each := func(bound string, list corev1.ResourceList, breaks func(request, ceiling, allowed resource.Quantity) bool) {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if breaks(requests[name], limits[name], list[name]) {
				c.add(&outOfRange{Cause{Kind: KindLimitRange, Key: limitRange}, holder, bound, name, requests[name], limits[name], list[name]})
			}
		}
	}
	each("min", limit.Min, func(request, _, allowed resource.Quantity) bool { return request.Cmp(allowed) < 0 })
	each("max", limit.Max, func(request, ceiling, allowed resource.Quantity) bool {
		return ceiling.IsZero() || ceiling.Cmp(allowed) > 0 || request.Cmp(allowed) > 0
	})
	each("maxLimitRequestRatio", limit.MaxLimitRequestRatio, func(request, ceiling, allowed resource.Quantity) bool {
		return ceiling.IsZero() || ceiling.AsApproximateFloat64() > request.AsApproximateFloat64()*allowed.AsApproximateFloat64()*(1+1e-9)
	})
	each("default limit", limit.Default, func(request, ceiling, allowed resource.Quantity) bool {
		return ceiling.Equal(allowed) && request.Cmp(ceiling) > 0
	})
}

type outOfRange struct {
	Cause
	holder, bound           string
	resource                corev1.ResourceName
	request, limit, allowed resource.Quantity
}

func (r *outOfRange) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief: "the LimitRange " + r.Key + " refuses the pod",
		Message: fmt.Sprintf("the LimitRange %s has a %s of %s for %s, and %s has a request of %s and a limit of %s",
			r.Key, r.bound, &r.allowed, r.resource, r.holder, &r.request, &r.limit),
		Remedies: []kubectl.Step{c.Pod.Target.Edit(fmt.Sprintf("give %s a %s request and limit that the LimitRange %s allows", r.holder, r.resource, r.Key))},
	}
}
