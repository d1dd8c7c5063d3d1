package render

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/cmd/nodevet/internal/explain/stuck"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Overview is the answer to `explain pod` for several pods.
type Overview struct {
	APIVersion string `json:"apiVersion"`
	// Verdict is the worst of the pods'.
	Verdict  plan.Verdict `json:"verdict"`
	Headline string       `json:"headline"`
	// Groups are the pods that have one cause, worst first.
	Groups []*Group `json:"groups"`
	// Pods has a report for each. Unless they were named, only the first of a group lists its nodes.
	Pods      []*Report `json:"pods"`
	Unread    []string  `json:"unread,omitempty"`
	AsOf      time.Time `json:"asOf"`
	FromFiles bool      `json:"fromFiles,omitempty"`
	// Named is true if the pods were asked about by name, so that each is to be told in full.
	Named bool `json:"-"`
}

// Group is the pods that have one cause.
type Group struct {
	Verdict plan.Verdict `json:"verdict"`
	Kind    filter.Kind  `json:"kind,omitempty"`
	Key     string       `json:"key,omitempty"`
	Pods    []string     `json:"pods"`
	// First is the report that stands for them all.
	First *Report `json:"-"`

	// owner keeps apart the stuck pods of different workloads, whose containers fail for reasons of their own.
	owner objects.Ref
}

// ExplainAll judges several workloads, and groups them by cause.
func ExplainAll(workloads []*objects.Workload, inv *objects.Inventory, catalogue taints.Catalogue, now time.Time) *Overview {
	cluster := filter.NewCluster(inv, catalogue, now)
	o := &Overview{
		APIVersion: health.APIVersion, Verdict: plan.Running, Groups: []*Group{}, Pods: []*Report{},
		Unread: inv.Unread, AsOf: cluster.Now, FromFiles: inv.Dated(), Named: inv.Query != nil && len(inv.Query.Refs) > 0,
	}
	stuck.BlameNetworkPlugins(cluster)
	var last *plan.Plan
	for _, workload := range workloads {
		if last == nil || o.Named || !interchangeable(last.Pod.Workload, workload) {
			last = decide(cluster, workload, o.Named)
			o.add(last, render(workload, last))
			continue
		}
		// Replicas that wait alike are judged once, since each takes a pass over the whole cluster.
		twin := *last
		twin.Cycle = last.For(workload)
		o.add(&twin, render(workload, &twin))
	}
	slices.SortStableFunc(o.Groups, func(a, b *Group) int {
		if a.Verdict != b.Verdict {
			return severity(b.Verdict) - severity(a.Verdict)
		}
		return len(b.Pods) - len(a.Pods)
	})
	o.conclude()
	return o
}

// interchangeable reports whether two pods are waiting copies of one template, with nothing of their own.
func interchangeable(a, b *objects.Workload) bool {
	plain := func(w *objects.Workload) bool {
		spec := &w.Pod.Spec
		return w.Kind == objects.Pod && w.Detail == objects.Complete && spec.NodeName == "" && w.Pod.DeletionTimestamp == nil && w.Pod.Status.NominatedNodeName == "" &&
			len(spec.ResourceClaims) == 0 && !slices.ContainsFunc(spec.Volumes, isEphemeral)
	}
	owner, x, y := objects.OwnerOf(a.Pod), &a.Pod.Spec, &b.Pod.Spec
	return plain(a) && plain(b) && owner.ReplicaSet != "" && owner == objects.OwnerOf(b.Pod) && a.Namespace == b.Namespace &&
		len(x.Tolerations) == len(y.Tolerations) && len(x.SchedulingGates) == len(y.SchedulingGates) && len(a.Pod.Status.Conditions) == len(b.Pod.Status.Conditions)
}

func isEphemeral(v corev1.Volume) bool { return v.Ephemeral != nil }

func (o *Overview) add(p *plan.Plan, report *Report) {
	cause := Group{Verdict: p.Verdict, First: report}
	if lead := p.Lead(); lead != nil {
		cause.Kind = lead.Why().Kind
		if !lead.Why().Kind.KeyedByPod() {
			cause.Key = lead.Why().Key
		}
		if p.Verdict == plan.Stuck && cause.Kind != filter.KindNode && cause.Kind != filter.KindFinalizer {
			cause.owner = p.Pod.Target.Ref
		}
	}
	i := slices.IndexFunc(o.Groups, func(g *Group) bool {
		return g.Verdict == cause.Verdict && g.Kind == cause.Kind && g.Key == cause.Key && g.owner == cause.owner
	})
	if i < 0 || o.Named {
		report.listNodes(p)
	}
	if i < 0 {
		i, o.Groups = len(o.Groups), append(o.Groups, &cause)
	}
	o.Groups[i].Pods, o.Pods = append(o.Groups[i].Pods, report.Pod), append(o.Pods, report)
}

func severity(v plan.Verdict) int {
	return slices.Index([]plan.Verdict{plan.Running, plan.Stopping, plan.Starting, plan.Fits, plan.Undecided, plan.Stuck, plan.Blocked}, v)
}

func (o *Overview) conclude() {
	if len(o.Groups) == 0 {
		o.Headline = "No pod is Pending. None is stuck or has failed."
		return
	}
	o.Verdict = o.Groups[0].Verdict
	var shares []string
	for _, verdict := range []plan.Verdict{plan.Blocked, plan.Stuck, plan.Undecided, plan.Fits, plan.Starting, plan.Stopping, plan.Running} {
		count := 0
		for _, g := range o.Groups {
			if g.Verdict == verdict {
				count += len(g.Pods)
			}
		}
		switch {
		case count == 0:
		case verdict == plan.Fits:
			shares = append(shares, fmt.Sprint(count, " would fit"))
		case count == 1:
			shares = append(shares, fmt.Sprint("1 is ", verdict))
		default:
			shares = append(shares, fmt.Sprint(count, " are ", verdict))
		}
	}
	o.Headline = fmt.Sprintf("Of %s, %s.", words.Count(len(o.Pods), "pod"), words.List(shares))
}
