package placement

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/inventory"
	"nodevet/agent/taints"
	"nodevet/probes"
	"nodevet/probes/words"
)

const maxText = 2048

// What it takes to clear an obstacle. The fix is aimed at the node whose obstacles add up to
// least, so the order says: do what the author meant, then heal or free the nodes that were
// meant for the pod, and only then move it onto nodes that are kept for something else.
const (
	effortSlip       = 1 // a toleration or selector that was meant to match
	effortIntended   = 2 // a taint made for pods like this one, or one that is about to lift
	effortUncordon   = 3
	effortRepair     = 4
	effortFree       = 5 // plus the share of the request that is missing
	effortRevive     = 6.5
	effortGrow       = 7
	effortCustom     = 8
	effortLeaving    = 10
	effortReserved   = 12
	effortRole       = 25
	effortRelabel    = 30
	effortNewMachine = 100
)

// obstacle is a blocker and what it takes to clear it.
type obstacle struct {
	Blocker
	// predicate completes a sentence whose subject is the node.
	predicate string
	effort    float64
	step      Step
	// toleration is set where tolerating is a safe way past a taint.
	toleration *corev1.Toleration
	taint      taints.Explanation
}

// candidate is a node, judged for the pod.
type candidate struct {
	*corev1.Node
	taints    []taints.Explanation
	obstacles []obstacle
	// selected is true if the pod's selector and affinity allow the node, and runs if it has the pod's operating system.
	selected, runs bool
}

// inquiry is one question about one cluster.
type inquiry struct {
	*subject
	inv        *inventory.Inventory
	candidates []*candidate
	// meant marks the tolerations that match a taint somewhere in the cluster, and so are no slips.
	meant []bool
	// selectsAny is true if some node meets the pod's selector and affinity, which are then taken as meant too.
	selectsAny bool
	// hosts holds every node's name and hostname label.
	hosts map[string]bool
}

// Explain judges a workload against every node of the inventory.
func Explain(workload *inventory.Workload, inv *inventory.Inventory, catalogue taints.Catalogue, now time.Time) *Report {
	nodes := inv.Nodes()
	described := catalogue.Describe(inv, nodes, now)
	q := &inquiry{subject: newSubject(workload), inv: inv, hosts: map[string]bool{}}
	for _, node := range nodes {
		q.hosts[node.Name], q.hosts[node.Labels[corev1.LabelHostname]] = true, true
	}
	q.markMeant(nodes)
	q.selectsAny = slices.ContainsFunc(nodes, q.selects)
	for i, node := range nodes {
		q.candidates = append(q.candidates, q.judge(node, described.Nodes[i].Taints))
	}
	q.settleOS()

	report := &Report{
		APIVersion: probes.APIVersion, Pod: q.claims.ID, Kind: workload.Kind, AsOf: described.AsOf, FromFiles: described.FromFiles,
		Fits: []string{}, Nodes: make([]Node, 0, len(nodes)), Unread: inv.Unread,
		NotEvaluated: q.notEvaluated(), BoundTo: q.boundTo(), SchedulingGates: q.gates(), SchedulerMessage: q.schedulerMessage(),
	}
	for _, c := range q.candidates {
		report.Nodes = append(report.Nodes, Node{c.Name, q.blockers(c)})
		if c.fits() {
			report.Fits = append(report.Fits, c.Name)
		}
	}
	q.conclude(report)
	report.finish()
	return report
}

func (q *inquiry) judge(node *corev1.Node, explained []taints.Explanation) *candidate {
	c := &candidate{Node: node, taints: explained}
	labels := q.labelObstacles(node)
	c.selected = len(labels) == 0
	tenants := q.neighbours(node)
	c.obstacles = slices.Concat(q.taintObstacles(c), labels, q.resourceObstacles(node, tenants), q.portObstacles(node, tenants))
	if q.Kind == inventory.DaemonSet && q.Applied && slices.ContainsFunc(q.inv.Tenants(node.Name), q.owns) {
		// A DaemonSet's pod stays where it is, unless it is evicted or no longer selected.
		c.obstacles = slices.DeleteFunc(c.obstacles, func(o obstacle) bool {
			return o.Kind == Taint && o.Effect == corev1.TaintEffectNoSchedule
		})
	}
	return c
}

func (q *inquiry) blockers(c *candidate) []Blocker {
	blockers := make([]Blocker, len(c.obstacles))
	for i, o := range c.obstacles {
		blockers[i] = o.Blocker
		blockers[i].Message = words.Line(o.Message, maxText)
		remedy := o.step.Text
		if len(o.step.Commands) > 0 {
			remedy += ": " + strings.Join(o.step.Commands, " && ")
		}
		if why := q.futile(c); o.toleration != nil && why != "" {
			remedy = "removing or tolerating it would not help: " + why
		} else if !c.runs {
			remedy = "none: the node runs " + osName(osOf(c.Node)) + ", and this is a " + osName(q.os) + " pod"
		}
		blockers[i].Remedy = words.Line(remedy, maxText)
	}
	return blockers
}

// futile says why no toleration would get the pod running on the node, if none would.
func (q *inquiry) futile(c *candidate) string {
	if !c.runs {
		return fmt.Sprintf("a %s pod cannot run on %s", osName(q.os), osName(osOf(c.Node)))
	}
	i := slices.IndexFunc(c.obstacles, func(o obstacle) bool { return o.toleration == nil })
	if i < 0 {
		return ""
	}
	return "the pod would still be stopped by " + c.obstacles[i].noun()
}

// noun names the obstacle in a few words.
func (o obstacle) noun() string {
	switch o.Kind {
	case Taint:
		return "the taint " + o.Key
	case Resources:
		return "a lack of " + resourceNoun(corev1.ResourceName(o.Key))
	case HostPort:
		return "host port " + o.Key + " being taken"
	case NodeSelector:
		return "its node selector"
	case NodeAffinity:
		return "its node affinity"
	default:
		return "its nodeName"
	}
}

func (c *candidate) fits() bool { return len(c.obstacles) == 0 }

func (c *candidate) effort() (sum float64) {
	for _, o := range c.obstacles {
		sum += o.effort
	}
	return sum
}

// shape is equal for nodes that are blocked by the same things.
func (c *candidate) shape() string {
	var shape strings.Builder
	for _, o := range c.obstacles {
		shape.WriteString(string(o.Kind) + " " + o.Key + " ")
	}
	return shape.String()
}

func (q *inquiry) where(keep func(*candidate) bool) []*candidate {
	return slices.DeleteFunc(slices.Clone(q.candidates), func(c *candidate) bool { return !keep(c) })
}

func names(candidates []*candidate) []string {
	list := make([]string, len(candidates))
	for i, c := range candidates {
		list[i] = c.Name
	}
	return list
}

// finish turns clauses into sentences that are safe to print.
func (r *Report) finish() {
	r.Summary = words.Line(r.Summary, maxText) + "."
	for i := range r.Notes {
		r.Notes[i] = sentence(r.Notes[i])
	}
	for i := range r.NotEvaluated {
		r.NotEvaluated[i] = words.Line(r.NotEvaluated[i], maxText)
	}
	for _, fix := range r.Fixes {
		for i := range fix.Steps {
			fix.Steps[i].Text = sentence(fix.Steps[i].Text)
		}
	}
	r.Remedy = remedyOf(r.Fixes)
}

// sentence takes a clause that starts with one of nodevet's own words, never with a name.
func sentence(clause string) string {
	clause = words.Line(clause, maxText)
	if clause == "" {
		return ""
	}
	if first := clause[0]; first >= 'a' && first <= 'z' {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}
