package taints

import (
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

var now = time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// tainted returns a day-old node that has had the taint, and its condition if it has one, for age.
func tainted(key string, age time.Duration) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w1", CreationTimestamp: ago(24 * time.Hour)}}
	node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	node.Spec.Unschedulable = key == corev1.TaintNodeUnschedulable
	if m, ok := mirrorOf(key); ok && m.condition != "" {
		node.Status.Conditions = []corev1.NodeCondition{{Type: m.condition, Status: m.status, LastTransitionTime: ago(age), Message: "its own words"}}
	}
	return node
}

func with(node *corev1.Node, change func(*corev1.Node)) *corev1.Node {
	change(node)
	return node
}

func born(key string, age time.Duration) *corev1.Node {
	return with(tainted(key, age), func(n *corev1.Node) { n.CreationTimestamp = ago(age) })
}

func failing(id health.ID, area health.Area, reason health.Reason) findings.Finding {
	result := health.Failed(reason, "measured %s", id).WithRemedy("mend it")
	result.ID = id
	return findings.Finding{Result: result, Area: area}
}

func said(age time.Duration, checks ...findings.Finding) *findings.Findings {
	return &findings.Findings{Time: now.Add(-age), Checks: checks}
}

func recovered(age time.Duration, f findings.Finding) *findings.Findings {
	f.Until = now.Add(-age)
	return &findings.Findings{Time: now, Recovered: []findings.Finding{f}}
}

func TestEachTaintGetsItsCause(t *testing.T) {
	const disk, notReady, unreachable = corev1.TaintNodeDiskPressure, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable
	full := failing(health.NodeFSAvailable, health.Disk, health.ReasonBelowEvictionThreshold)
	dead := failing(health.KubeletHealth, health.Kubelet, health.ReasonKubeletNotRunning)
	noNetwork := failing(health.RuntimeHealth, health.Runtime, health.ReasonNetworkNotReady)
	unreadable := full
	unreadable.Status = health.Unknown
	healed := func(age time.Duration) *corev1.Node {
		return with(tainted(disk, age), func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse })
	}
	for name, c := range map[string]struct {
		node         *corev1.Node
		found        *findings.Findings
		reason, text string
		fault        bool
	}{
		"host cause":          {tainted(disk, time.Minute), said(0, full), "BelowEvictionThreshold", "measured nodefs.available | mend it", true},
		"no agent":            {tainted(disk, time.Minute), nil, "DiskPressure", "short of disk", true},
		"stale findings":      {tainted(disk, time.Hour), said(time.Hour, full), "DiskPressure", "stale (60 minutes old), and said: measured", true},
		"lingering":           {tainted(disk, time.Hour), recovered(time.Minute, full), "Recovered", "lift by 2026-03-09 12:04:20 UTC. The cause was: measured", true},
		"lingering too long":  {tainted(disk, time.Hour), recovered(20*time.Minute, full), "Overdue", "should have lifted", true},
		"earlier incident":    {tainted(disk, time.Minute), recovered(4*time.Minute, full), "NoHostCause", "its own words", true},
		"another area":        {tainted(corev1.TaintNodeMemoryPressure, time.Minute), said(0, full), "NoHostCause", `no cause; the kubelet says "its own words"`, true},
		"floor never taints":  {tainted(disk, time.Minute), said(0, failing(health.NodeFSInodesFree, health.Disk, health.ReasonBelowFloor)), "NoHostCause", "no cause", true},
		"could not look":      {tainted(disk, time.Minute), said(0, unreadable), "HostUnreadable", "could not look", true},
		"condition just gone": {healed(time.Second), nil, "Recovered", "about to lift", true},
		"condition long gone": {healed(time.Hour), nil, "Overdue", "no matching condition", true},
		"kubelet died under it": {with(tainted(disk, time.Second), func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }),
			said(0, full), "BelowEvictionThreshold", "measured", true},
		"dead kubelet":        {tainted(unreachable, time.Minute), said(0, dead), "KubeletNotRunning", "nodevet's agent says", true},
		"unheard kubelet":     {tainted(unreachable, time.Minute), said(0), "NoHostCause", "the machine is up", true},
		"switched off":        {tainted(unreachable, time.Minute), said(3 * time.Minute), "HostSilent", "probably switched off", true},
		"unrelated docker":    {tainted(notReady, time.Minute), said(0, failing(health.DockerEngine, health.Runtime, "Down")), "NoHostCause", "its own words", true},
		"new node":            {born(notReady, 5*time.Second), said(0, noNetwork), "Starting", "starting up", false},
		"new node, no daemon": {born(notReady, 5*time.Second), said(0, failing(health.RuntimeHealth, health.Runtime, "Down")), "Down", "measured", true},
		"never got a network": {born(notReady, time.Hour), said(0, noNetwork), "NetworkNotReady", "measured", true},
		"cordon":              {tainted(corev1.TaintNodeUnschedulable, 0), said(0), "Cordoned", "kubectl uncordon w1", false},
		"cordon, no taint":    {with(tainted(corev1.TaintNodeUnschedulable, 0), func(n *corev1.Node) { n.Spec.Taints = nil }), nil, "Cordoned", "cordoned", false},
		"initializing":        {born(Uninitialized, time.Minute), nil, "Starting", "wait", false},
		"never initialized":   {born(Uninitialized, 3*time.Hour), nil, "Overdue", "stuck for 3 hours", true},
		"stuck add-on":        {born("efs.csi.aws.com/agent-not-ready", time.Hour), nil, "Overdue", "add-on", false},
		"stuck scale-down": {with(tainted(scaleDown, 0), func(n *corev1.Node) {
			n.Spec.Taints[0].Value = strconv.FormatInt(now.Add(-3*time.Hour).Unix(), 10)
		}), nil, "Overdue", "stuck for 3 hours", false},
		"unknown":       {written("kubectl-taint", "team"), nil, "Custom", "perhaps kubectl-taint", false},
		"control codes": {tainted("a\x1b[2J", 0), nil, "Custom", `a\x1b[2J`, false},
		"known to the agent": {tainted("bad-dimm", 0), &findings.Findings{Time: now, Taints: []findings.Taint{
			{Key: "bad-dimm", Effect: corev1.TaintEffectNoSchedule, Class: "fault", Reason: "Configured", Cause: "memory errors"},
		}}, "Configured", "memory errors", true},
	} {
		t.Run(name, func(t *testing.T) {
			e := Catalogue{}.Explain(c.node, c.found, now)[0]
			if text := e.Owner + " | " + e.Cause + " | " + e.Remedy; e.Reason != c.reason || e.Fault != c.fault || !strings.Contains(text, c.text) || e.Overdue != (c.reason == "Overdue") {
				t.Errorf("got %+v\nwant %s, fault %v, %q", e, c.reason, c.fault, c.text)
			}
		})
	}
}

func TestFaultsNamesEachFaultOnce(t *testing.T) {
	node := tainted(corev1.TaintNodeUnreachable, time.Hour)
	node.Spec.Unschedulable = true
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	reason, message := Faults(Catalogue{}.Explain(node, nil, now))
	if reason != "Unreachable" || strings.Count(message, "node.kubernetes.io/") != 1 {
		t.Errorf("got %s: %s", reason, message)
	}
}

func TestAUsersEntryWinsExceptOverKubernetesOwnFaults(t *testing.T) {
	catalogue := Catalogue{{Key: "no*", Class: Dedicated}}
	for key, want := range map[string]Class{"node-role.kubernetes.io/master": Dedicated, corev1.TaintNodeDiskPressure: Fault, "other": Custom} {
		if got := catalogue.lookup(corev1.Taint{Key: key}).Class; got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
}

func TestUnusableEntriesAreRefused(t *testing.T) {
	for _, entry := range []Entry{{Class: Fault}, {Key: "*", Class: Role}, {Key: "a=b", Class: Role}, {Key: "a", Class: "bad"}} {
		if (Catalogue{entry}).Validate() == nil {
			t.Errorf("accepted %+v", entry)
		}
	}
	if err := Catalogue(known).Validate(); err != nil {
		t.Error(err)
	}
}
