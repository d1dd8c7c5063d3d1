//go:build e2e && bench && linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// raceTries spread evenly over the peer's 10 seconds fall evenly over our 2 seconds too. Five would all hit one spot.
const raceTries = 7

type daemonFault struct {
	name, induce, repair string
	ours, theirs         corev1.NodeConditionType
	// ready is what Kubernetes itself comes to say of the Node.
	ready  corev1.ConditionStatus
	target float64
}

func daemonFaults() []daemonFault {
	return []daemonFault{
		{"Kubelet exits", "svc stop kubelet", "svc start kubelet", rig.KubeletProblem, peerKubelet, corev1.ConditionUnknown, 0.4},
		{"containerd exits", "svc stop containerd", "svc start containerd", rig.RuntimeProblem, peerRuntime, corev1.ConditionFalse, 0.4},
		{"Kubelet frozen", "svc pause kubelet", "svc resume kubelet", rig.KubeletProblem, peerKubelet, corev1.ConditionUnknown, 0.6},
		{"containerd frozen", "svc pause containerd", "svc resume containerd", rig.RuntimeProblem, peerRuntime, corev1.ConditionFalse, 0.6},
	}
}

func race(t *testing.T, r *rig.Rig) {
	faults := daemonFaults()
	rows, subtests := make([][]string, len(faults)), map[string]func(*testing.T){}
	for i, fault := range faults {
		name := strings.ToLower(strings.ReplaceAll(fault.name, " ", "-"))
		subtests[name] = func(t *testing.T) { rows[i] = fault.race(t, r, r.AddNode(t, name)) }
	}
	rig.SideBySide(t, subtests)
	results := newTable(t, fmt.Sprintf("From the fault to the condition: median and range of %d tries", raceTries),
		"Fault", "nodevet", "node-problem-detector", "Ratio", "Target", "Kubernetes, one try")
	for _, cells := range rows {
		results.add(cells...)
	}
}

func (f daemonFault) race(t *testing.T, r *rig.Rig, node *lab.Node) []string {
	history, agent := r.Follow(t, node.Name), r.StartAgent(t, node, rig.Settings{})
	scrape(t, r, agent.MetricsURL())
	epoch, hasPeer := time.Now(), peerDir() != ""
	if hasPeer {
		epoch = startPeer(t, r, node).Started
		scrape(t, r, peerMetricsURL(node))
	}
	var (
		ours, theirs []float64
		kubernetes   float64
	)
	for try := range raceTries {
		if hasPeer {
			history.Await(t, f.theirs, corev1.ConditionFalse)
		}
		// Starting a new agent on the peer's beat sets its own. With nothing to recall, the last try is no relapse.
		beat := epoch.Add(time.Since(epoch).Truncate(peerPeriod) + peerPeriod)
		agent.Wrapper.Stop()
		forget(t, r, node)
		sleepUntil(beat)
		agent = agent.Another(t)
		history.AwaitHealthy(t)
		history.Await(t, corev1.NodeReady, corev1.ConditionTrue)
		sleepUntil(slot(beat, try, raceTries))

		began := induce(t, node, f.induce)
		ours = append(ours, delay(t, history, f.ours, corev1.ConditionTrue, began))
		if hasPeer {
			theirs = append(theirs, delay(t, history, f.theirs, corev1.ConditionTrue, began))
		}
		if try == raceTries-1 {
			kubernetes = delay(t, history, corev1.NodeReady, f.ready, began)
		}
		node.Sh(t, f.repair)
	}
	t.Logf("nodevet: %.2f, peer: %.2f", ours, theirs)
	cells := []string{f.name, spread(ours), "-", "-", "-"}
	if hasPeer {
		cells = append([]string{f.name, spread(ours), spread(theirs)}, against(t, f.name, median(ours), median(theirs), f.target)...)
	}
	return append(cells, fmt.Sprintf("%.0f s", kubernetes))
}

func forget(t *testing.T, r *rig.Rig, node *lab.Node) {
	t.Helper()
	r.Kubectl(t, "annotate", "node", node.Name, findings.Annotation+"-")
}

// slot returns the next moment, at least a period after the beat, that lies in the middle of this try's share of a period.
func slot(beat time.Time, try, tries int) time.Time {
	moment := beat.Add(peerPeriod + peerPeriod*time.Duration(2*try+1)/time.Duration(2*tries))
	for moment.Before(time.Now()) {
		moment = moment.Add(peerPeriod)
	}
	return moment
}

// delay returns the seconds from a fault until the API first showed a status.
func delay(t *testing.T, history *rig.History, kind corev1.NodeConditionType, status corev1.ConditionStatus, began time.Time) float64 {
	t.Helper()
	history.Await(t, kind, status)
	changes := history.Since(began, kind)
	first := slices.IndexFunc(changes, func(c rig.Change) bool { return c.Status == status })
	if first < 0 {
		t.Fatalf("%s was %s before the fault", kind, status)
	}
	return changes[first].Seen.Sub(began).Seconds()
}

// pressure races our conditions against the taints of a kubelet that looks every 10 seconds, as the peer does.
func pressure(t *testing.T, r *rig.Rig) {
	const tries = 10
	results := newTable(t, fmt.Sprintf("From the start of the fault: median and range of %d tries", tries),
		"Resource", "nodevet's condition", "The taint", "Condition first")
	subtests := map[string]func(*testing.T){}
	for resource, kinds := range map[string]struct{ ours, taint corev1.NodeConditionType }{
		"disk":   {rig.DiskProblem, corev1.TaintNodeDiskPressure},
		"memory": {rig.MemoryProblem, corev1.TaintNodeMemoryPressure},
		"pids":   {rig.PIDProblem, corev1.TaintNodePIDPressure},
	} {
		subtests[resource] = func(t *testing.T) {
			node := r.AddNode(t, resource, lab.MemoryMiB(640), "NODE_PIDS=400")
			history, agent, epoch := r.Follow(t, node.Name), r.StartAgent(t, node, rig.Settings{}), time.Now()
			var ours, theirs []float64
			wins := 0
			for try := range tries {
				history.Await(t, kinds.taint, "")
				// Each new agent begins at another point of its 2 seconds, in an order unlike that of the faults.
				beat := epoch.Add(time.Since(epoch).Truncate(peerPeriod) + peerPeriod)
				agent.Wrapper.Stop()
				forget(t, r, node)
				sleepUntil(beat.Add(time.Duration(3*try%tries) * 200 * time.Millisecond))
				agent = agent.Another(t)
				history.AwaitHealthy(t)
				sleepUntil(slot(beat, try, tries))

				began := induce(t, node, "/lab/fault fill "+resource)
				ours = append(ours, delay(t, history, kinds.ours, corev1.ConditionTrue, began))
				theirs = append(theirs, delay(t, history, kinds.taint, corev1.ConditionTrue, began))
				if ours[try] < theirs[try] {
					wins++
				}
				node.Sh(t, "/lab/fault free "+resource)
			}
			t.Logf("nodevet: %.2f, taint: %.2f", ours, theirs)
			if wins < tries-1 {
				t.Errorf("the condition came first in %d of %d tries, and the target is %d", wins, tries, tries-1)
			}
			results.add(resource, spread(ours), spread(theirs), fmt.Sprintf("%d of %d", wins, tries))
		}
	}
	rig.SideBySide(t, subtests)
}
