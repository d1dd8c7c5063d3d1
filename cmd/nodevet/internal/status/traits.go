package status

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/peers"
	"nodevet/probes/words"
)

// Trait is something that nodes can have in common.
type Trait string

// Traits holds those that are known of one node.
type Traits map[Trait]string

const (
	pool         Trait = "pool"
	zone         Trait = "zone"
	instanceType Trait = "instanceType"
	osImage      Trait = "osImage"
	kernel       Trait = "kernel"
	runtime      Trait = "runtime"
	kubelet      Trait = "kubelet"
)

func allTraits() []Trait { return []Trait{pool, zone, instanceType, osImage, kernel, runtime, kubelet} }

func (t Trait) String() string {
	return cmp.Or(map[Trait]string{instanceType: "instance type", osImage: "OS"}[t], string(t))
}

func traitsOf(node *corev1.Node) Traits {
	info, labels := node.Status.NodeInfo, node.Labels
	traits := Traits{
		pool:         labels[peers.PoolLabel(labels)],
		zone:         cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone]),
		instanceType: cmp.Or(labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelInstanceType]),
		osImage:      info.OSImage, kernel: info.KernelVersion, runtime: info.ContainerRuntimeVersion, kubelet: info.KubeletVersion,
	}
	for trait, value := range traits {
		if traits[trait] = words.Line(value, maxName); value == "" {
			delete(traits, trait)
		}
	}
	return traits
}

// shared lists what all of the nodes have, and at most a tenth of the healthy ones.
func shared(nodes, healthy []*Node) (phrases []string) {
	if len(nodes) < 2 || len(healthy) == 0 {
		return nil
	}
	for _, trait := range allTraits() {
		value := nodes[0].Traits[trait]
		count := func(among []*Node) (n int) {
			for _, node := range among {
				if node.Traits[trait] == value {
					n++
				}
			}
			return n
		}
		switch also := count(healthy); {
		case value == "" || count(nodes) < len(nodes) || 10*also > len(healthy):
		case also == 0:
			phrases = append(phrases, fmt.Sprintf("%s %s", trait, value))
		default:
			phrases = append(phrases, fmt.Sprintf("%s %s (as on %d of those %d)", trait, value, also, len(healthy)))
		}
	}
	return phrases
}

// sharedFaults says, for the largest groups of nodes with one problem, what sets them apart from the other nodes.
func sharedFaults(r Report) (sentences []string) {
	const most = 3
	unwell := r.Unwell()
	others, called := r.Nodes[len(unwell):], "the healthy ones"
	if len(others) == 0 { // One warning that every node has must not hide what the failing ones share.
		others, called = slices.DeleteFunc(slices.Clone(unwell), func(n *Node) bool { return n.State != Warning }), "those that work"
	}
	for _, group := range groups(unwell) {
		if len(group) < 2 || len(sentences) == most {
			continue
		}
		reason, phrases := group[0].main().Reason, shared(group, others)
		switch {
		case len(phrases) > 0 && group[0].State != others[0].State:
			sentences = append(sentences, fmt.Sprintf("%d nodes share %s. Unlike %s, they all have %s.", len(group), reason, called, words.List(phrases)))
		case group[0].State == Failing:
			sentences = append(sentences, fmt.Sprintf("%d nodes share %s.", len(group), reason))
		}
	}
	return sentences
}
