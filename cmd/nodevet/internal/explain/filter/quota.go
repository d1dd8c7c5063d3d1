package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// KindQuota is a ResourceQuota that refuses the pod.
const KindQuota Kind = "quota"

func quotas(c *Cycle) check {
	if !c.needsCreating() {
		return nil
	}
	all, known := objects.List[corev1.ResourceQuota](c.Store, c.Pod.Namespace)
	if !known && c.Live {
		c.skip(unread[corev1.ResourceQuota](creation))
	}
	if !known && !c.Live {
		c.noticeQuota()
	}
	usage := c.Pod.quotaUsage()
	for _, quota := range all {
		if !c.Pod.inScope(&quota.Spec) {
			continue
		}
		cause := Cause{Kind: KindQuota, Key: quota.Name}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			asked, total := usage[name], quota.Status.Used[name].DeepCopy()
			total.Add(asked)
			if container := c.Pod.omits(name); container != "" {
				c.add(&unstatedUse{cause, name, container})
			} else if !asked.IsZero() && total.Cmp(quota.Spec.Hard[name]) > 0 {
				c.add(&overQuota{cause, name, asked, quota.Status.Used[name], quota.Spec.Hard[name], total})
			}
		}
	}
	return nil
}

// quotaUsage is what the pod counts as, under each name that a quota may use.
func (p *Pod) quotaUsage() corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range podresource.PodRequests(p.Pod, podresource.PodResourcesOptions{}) {
		if usage["requests."+name] = amount; !isExtended(name) {
			usage[name] = amount
		}
	}
	for name, amount := range podresource.PodLimits(p.Pod, podresource.PodResourcesOptions{}) {
		if !isExtended(name) {
			usage["limits."+name] = amount
		}
	}
	return usage
}

// omits names a container that does not state the CPU or memory that a quota counts, which the quota then refuses.
func (p *Pod) omits(counted corev1.ResourceName) string {
	bare, isLimit := strings.CutPrefix(strings.TrimPrefix(string(counted), "requests."), "limits.")
	name := corev1.ResourceName(bare)
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory || podresource.IsPodLevelResourcesSet(p.Pod) {
		return ""
	}
	for _, container := range p.containers() {
		stated := container.Resources.Requests
		if isLimit {
			stated = container.Resources.Limits
		}
		if _, found := stated[name]; !found {
			return container.Name
		}
	}
	return ""
}

func (p *Pod) inScope(quota *corev1.ResourceQuotaSpec) bool {
	var rules []corev1.ScopedResourceSelectorRequirement
	if quota.ScopeSelector != nil {
		rules = slices.Clone(quota.ScopeSelector.MatchExpressions)
	}
	for _, scope := range quota.Scopes {
		rules = append(rules, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(rules, func(rule corev1.ScopedResourceSelectorRequirement) bool { return !p.meetsScope(rule) })
}

func (p *Pod) meetsScope(rule corev1.ScopedResourceSelectorRequirement) bool {
	switch rule.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (p.Spec.ActiveDeadlineSeconds != nil) == (rule.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		asked := podresource.PodRequests(p.Pod, podresource.PodResourcesOptions{ExcludeOverhead: true})
		return (asked.Cpu().IsZero() && asked.Memory().IsZero()) == (rule.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		listed, named := slices.Contains(rule.Values, p.Spec.PriorityClassName), p.Spec.PriorityClassName != ""
		return map[corev1.ScopeSelectorOperator]bool{
			corev1.ScopeSelectorOpIn: listed, corev1.ScopeSelectorOpNotIn: !listed, corev1.ScopeSelectorOpExists: named, corev1.ScopeSelectorOpDoesNotExist: !named,
		}[rule.Operator]
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(slices.Concat(p.affinityTerms(), p.antiAffinityTerms()), func(t corev1.PodAffinityTerm) bool {
			return len(t.Namespaces) > 0 || t.NamespaceSelector != nil
		})
	}
	return false
}

type overQuota struct {
	Cause
	resource                  corev1.ResourceName
	asked, used, hard, needed resource.Quantity
}

func (r *overQuota) Explain(c *Cycle, _ *Candidate) Wording {
	raise := kubectl.Patch(c.Pod.Namespace, "resourcequota/"+r.Key, kubectl.Add("/spec/hard/"+kubectl.Escape(string(r.resource)), r.needed.String()))
	return Wording{
		Brief:   "the ResourceQuota " + r.Key + " has no room for the pod",
		Message: fmt.Sprintf("the ResourceQuota %s allows %s of %s; %s is in use, and the pod needs %s", r.Key, &r.hard, r.resource, &r.used, &r.asked),
		Remedies: append([]kubectl.Step{run(fmt.Sprintf("have the quota's owner raise %s; %s makes room for one pod", r.resource, &r.needed), raise)},
			advise("ask for less, or stop other pods in namespace %s", c.Pod.Namespace)...),
	}
}

type unstatedUse struct {
	Cause
	resource  corev1.ResourceName
	container string
}

func (r *unstatedUse) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    "the ResourceQuota " + r.Key + " refuses the pod",
		Message:  fmt.Sprintf("the ResourceQuota %s counts %s, so every container must state it, and %s does not", r.Key, r.resource, r.container),
		Remedies: []kubectl.Step{c.Pod.Target.Edit(fmt.Sprintf("set %s for container %s", r.resource, r.container))},
	}
}
