package pods

import (
	"slices"
	"strings"

	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words/lazy"
)

// owner is who chooses a pod's spec.
type owner int

const (
	tenant owner = iota
	// cluster is the cluster's administrator, who can make mistakes too, also in the witness's image or limits.
	cluster
)

// ownerOf goes by the namespace, since a tenant can choose all else: a pod's name, its labels and its priority.
func ownerOf(pod, witnessNamespace string) owner {
	if strings.HasPrefix(pod, "kube-system/") || witnessNamespace != "" && strings.HasPrefix(pod, witnessNamespace+"/nodevet-witness-") {
		return cluster
	}
	return tenant
}

// ground is why pods' failures are shown, from the weakest to the strongest.
type ground int

const (
	noGround ground = iota
	// eitherParty is an error that a pod's spec or the node could cause.
	eitherParty
	// severalRegistries cannot be reached.
	severalRegistries
	// onePod has failed in a way that only the node can cause, which is not yet an outage.
	onePod
	// The rest are evidence that no tenant can produce, and only they blame the node.
	controlPod
	nodeStep
)

// verdict is the pods that fail in one way, oldest first, and what that shows.
type verdict struct {
	ground ground
	alike  []failure
}

func (v verdict) blamesNode() bool { return v.ground >= controlPod }

// outranks puts what blames the node first and, of those, what stops pods now before what stopped pods that have gone.
func (v verdict) outranks(other verdict) bool {
	if v.blamesNode() && other.blamesNode() && v.current() != other.current() {
		return v.current()
	}
	return v.ground > other.ground
}

func (v verdict) current() bool {
	return slices.ContainsFunc(v.alike, func(f failure) bool { return !f.gone })
}

// wantsControl reports whether a fresh start of the witness would tell whose fault an error is. It would not where
// tenants can use something up, and it would then cost the witness its address or its place.
func (v verdict) wantsControl() bool {
	if v.ground != eitherParty {
		return false
	}
	f := v.alike[0]
	return f.fault == "" && f.step != signature.Pull && f.disproved.IsZero() &&
		!logs.ContainsAny(f.err, "no space left", "quota exceeded", "temporarily unavailable", "cannot allocate memory", "too many")
}

// blame returns the strongest verdict. It takes the failures oldest first, so that the one that is quoted stays the same.
func blame(standing []failure) verdict {
	var (
		strongest verdict
		kinds     []string
	)
	for _, f := range standing {
		if slices.Contains(kinds, f.kind) {
			continue
		}
		kinds = append(kinds, f.kind)
		if v := blameAlike(filter(standing, func(other failure) bool { return other.kind == f.kind && other.settled })); v.outranks(strongest) {
			strongest = v
		}
	}
	return strongest
}

var registry = lazy.Regexp(`(?:Head|Get) "?https?://([^/"]+)`)

func blameAlike(alike []failure) verdict {
	proven := filter(alike, func(f failure) bool { return f.verified && !f.alsoOwnFault })
	atNodeStep := filter(proven, func(f failure) bool { return f.blame == signature.Node || f.confirmed })
	// While other pods get past a step, it is something in these pods that stops them.
	unrivalled := filter(proven, func(f failure) bool { return f.disproved.IsZero() && f.fault != signature.RegistryUnreachable })
	hasControl := slices.ContainsFunc(unrivalled, func(f failure) bool { return f.owner == cluster })
	here := filter(alike, func(f failure) bool { return !f.gone })
	switch {
	case len(atNodeStep) > 1:
		return verdict{nodeStep, atNodeStep}
	case len(alike) == 0, alike[0].blame == signature.Workload:
		return verdict{}
	// One workload of the cluster's own runs on every node, and its mistake would condemn them all.
	case hasControl && workloads(unrivalled) > 1:
		return verdict{controlPod, unrivalled}
	case len(here) == 0:
		return verdict{}
	case len(atNodeStep) == 1:
		return verdict{onePod, atNodeStep}
	case alike[0].fault == signature.RegistryUnreachable:
		if workloads(here) > 1 && len(distinct(here, func(f failure) string { return registry().FindString(f.err) })) > 1 {
			return verdict{severalRegistries, here}
		}
	case len(here) > 1 || here[0].repeated():
		return verdict{eitherParty, here}
	}
	return verdict{}
}

func workloads(failures []failure) int {
	return len(distinct(failures, func(f failure) string { return workloadOf(f.pod) }))
}

var nameLike = lazy.Regexp(`[A-Za-z0-9][A-Za-z0-9.-]*`)

// kindOf is the same for every pod that has one error.
func kindOf(a attempt, m signature.Match) string {
	if m.Known() {
		return m.Pattern
	}
	namespace, name, _ := strings.Cut(a.pod, "/")
	return logs.Quote(nameLike().ReplaceAllStringFunc(m.Rest, func(word string) string {
		if word == name || word == namespace || strings.ContainsAny(word, "0123456789") {
			return "N"
		}
		return word
	}))
}

func filter(failures []failure, keep func(failure) bool) []failure {
	var kept []failure
	for _, f := range failures {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func distinct(failures []failure, of func(failure) string) []string {
	var found []string
	for _, f := range failures {
		found = append(found, of(f))
	}
	slices.Sort(found)
	return slices.Compact(found)
}
