//go:build e2e && bench && linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// auditFor holds two heartbeats at their latest, and not three at their earliest.
const auditFor = 11*time.Minute + 30*time.Second

// requests is what one user asked of the API server.
type requests struct {
	lists, watches, writes, events, others int
	lastWriteBytes                         int
}

// endsWatch marks the second entry of a watch, which is no new request.
func endsWatch(event lab.AuditEvent) bool {
	return event.Verb == "watch" && event.Stage == "ResponseComplete"
}

func count(log []lab.AuditEvent, since time.Time) (n requests) {
	for _, event := range log {
		switch what := event.Verb + " " + event.ObjectRef.Resource; {
		case event.RequestReceivedTimestamp.Before(since), endsWatch(event):
		case what == "list nodes":
			n.lists++
		case what == "watch nodes":
			n.watches++
		case what == "patch nodes":
			n.writes, n.lastWriteBytes = n.writes+1, len(event.RequestObject)
		case what == "create events":
			n.events++
		default:
			n.others++
		}
	}
	return n
}

func (n requests) cells(name string) []string {
	return append([]string{name}, strings.Fields(fmt.Sprint(n.lists, n.watches, n.writes, n.events, n.others, n.lastWriteBytes))...)
}

func audit(t *testing.T, r *rig.Rig) {
	results := newTable(t, "Requests in the audit log, over "+auditFor.String(),
		"Agent", "Lists", "New watches", "Writes", "Events", "Others", "Bytes in a write")
	rig.SideBySide(t, map[string]func(*testing.T){
		"steady":   func(t *testing.T) { auditSteady(t, r, results) },
		"flapping": func(t *testing.T) { auditFlapping(t, r, results) },
	})
}

func auditSteady(t *testing.T, r *rig.Rig, results *table) {
	node := r.AddNode(t, "steady")
	agent := r.StartAgent(t, node, rig.Settings{})
	agent.AwaitHealthy(t)
	time.Sleep(30 * time.Second)
	start := time.Now()
	results.add(count(r.Audit(t, "agent-steady"), time.Time{}).cells("Starting, before that time")...)
	time.Sleep(auditFor)

	log := r.Audit(t, "agent-steady")
	got := count(log, start)
	results.add(got.cells("Steady")...)
	if want := (requests{writes: 2, lastWriteBytes: got.lastWriteBytes}); got != want || count(log, time.Time{}).watches != 1 {
		t.Errorf("a steady agent made %+v, and in all %+v", got, count(log, time.Time{}))
	}
	for _, event := range log {
		if event.ObjectRef.Resource == "nodes" && event.ObjectRef.Name != node.Name {
			t.Errorf("%s %s is not about the agent's own Node", event.Verb, event.RequestURI)
		}
	}
}

// auditFlapping takes the disk across its threshold again and again, under an agent with the default holds and one with none.
func auditFlapping(t *testing.T, r *rig.Rig, results *table) {
	const (
		writeBurst, writeEvery = 40, 20 * time.Second
		eventBurst, eventEvery = 30, time.Minute
	)
	node := r.AddNode(t, "flapping")
	r.Register(t, "unheld")
	start := time.Now()
	agents := map[string]*rig.Agent{
		"Flapping every 8 s":                 r.StartAgent(t, node, rig.Settings{}),
		"The same, with every hold set to 0": r.StartAgent(t, node, rig.Settings{NodeName: "unheld", Config: "holds: {fail: 0s, warn: 0s, recover: 0s}"}),
	}
	rig.Launch(t, node, "sh", "-ec", "while :; do /lab/fault fill disk; sleep 4; /lab/fault free disk; sleep 4; done")
	time.Sleep(auditFor)
	for name, agent := range agents {
		got, elapsed := count(r.Audit(t, "agent-"+agent.NodeName), start), time.Since(start)
		results.add(got.cells(name)...)
		if got.events == 0 || got.writes > writeBurst+int(elapsed/writeEvery) || got.events > eventBurst+int(elapsed/eventEvery) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
