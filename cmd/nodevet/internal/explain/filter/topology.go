package filter

import (
	"slices"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// placedPod is a pod and its node.
type placedPod struct {
	*objects.Tenant
	node *Candidate
}

// placed returns the pods that meet a condition, node by node.
func (c *Cycle) placed(is func(*objects.Tenant) bool) (found []placedPod) {
	for _, node := range c.Candidates {
		for _, pod := range node.Pods {
			if is(pod) {
				found = append(found, placedPod{pod, node})
			}
		}
	}
	return found
}

// elsewhere returns one of the pods that is on another node, or nil.
func elsewhere(pods []placedPod, node *Candidate) *placedPod {
	if i := slices.IndexFunc(pods, func(p placedPod) bool { return p.node != node }); i >= 0 {
		return &pods[i]
	}
	return nil
}

// domains holds the pods that meet a condition, by their node's value of a topology key.
type domains struct {
	key     string
	is      func(*objects.Tenant) bool
	byValue map[string][]placedPod
}

func (c *Cycle) domainsOf(key string, is func(*objects.Tenant) bool) *domains {
	return newDomains(key, is, c.placed(is))
}

func newDomains(key string, is func(*objects.Tenant) bool, pods []placedPod) *domains {
	d := &domains{key, is, map[string][]placedPod{}}
	for _, pod := range pods {
		if value, found := pod.node.Labels[key]; found {
			d.byValue[value] = append(d.byValue[value], pod)
		}
	}
	return d
}

// find returns such a pod in the node's domain, if the node held the given pods, or nil.
func (d *domains) find(node *Candidate, pods []*objects.Tenant) *placedPod {
	value, found := node.Labels[d.key]
	if !found {
		return nil
	}
	if i := slices.IndexFunc(pods, d.is); i >= 0 {
		return &placedPod{pods[i], node}
	}
	return elsewhere(d.byValue[value], node)
}

// inAnyDomain reports whether any domain has such a pod, if the node held the given pods.
func (d *domains) inAnyDomain(node *Candidate, pods []*objects.Tenant) bool {
	for _, list := range d.byValue {
		if elsewhere(list, node) != nil {
			return true
		}
	}
	return d.find(node, pods) != nil
}

// describeNearness completes a sentence about the node, saying how it is near to a pod.
func (p placedPod) describeNearness(node *Candidate, key string) string {
	if p.node == node {
		return "runs " + p.ID
	}
	return "shares " + label(key, node.Labels[key]) + " with " + p.ID + " (on " + p.node.Name + ")"
}
