//go:build e2e && bench && linux

package bench

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
	"nodevet/agent/kube"
	"nodevet/agent/publish"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const (
	fleetSize = 200
	fleetUser = "agent-fleet"
	// fleetVariable turns this test binary into the fleet, which has to run on the lab's network.
	fleetVariable = "BENCH_FLEET_KUBECONFIG"
)

func fleetNames() []string {
	names := make([]string, fleetSize)
	for i := range names {
		names[i] = fmt.Sprintf("fleet-%d", i)
	}
	return names
}

// runFleet runs the agent's own publisher for each Node, each on a connection of its own. It never returns.
func runFleet(kubeconfig string) {
	ctx := context.Background()
	for _, name := range fleetNames() {
		api, err := kube.OwnNode(kube.Access{Kubeconfig: kubeconfig}, name, func(time.Time) {})
		if err != nil {
			log.Fatal(err)
		}
		link := publish.NewLink(api, name, slog.With("node", name))
		writer, snapshot := link.NewNodeWriter(findings.Heartbeat), assess.Empty(assess.Rules{})
		go writer.Run(ctx)
		go link.Watch(ctx, func(node *corev1.Node) {
			snapshot = assess.Assess(snapshot, assess.Inputs{Node: &assess.NodeVersion{Object: node}}, assess.Instant{Wall: time.Now()})
			writer.Show(snapshot)
		})
	}
	select {}
}

func fleet(t *testing.T, r *rig.Rig) {
	if len(strings.Fields(os.Getenv("PARTS"))) > 1 {
		t.Fatal("fleet kills the API server, so it runs alone")
	}
	r.Register(t, fleetNames()...)
	kubeconfig := filepath.Join(r.Dir, "fleet.kubeconfig")
	lab.Must(t, os.WriteFile(kubeconfig, []byte(r.KubeconfigFor(rig.APIServer, r.AgentIdentity(t, fleetUser).User())), 0o600))
	self, err := os.Executable()
	lab.Must(t, err)
	r.Daemon(t, "fleet", "env", fleetVariable+"="+kubeconfig, self)
	awaitFleet(t, r, "patch", time.Time{})

	results := newTable(t, fmt.Sprintf("%d publishers after the API server is killed", fleetSize),
		"Stopped for", "Half are back within", "All within", "Requests in the busiest second", "Lists", "Watches", "Writes")
	for _, outage := range []time.Duration{0, time.Minute} {
		time.Sleep(10 * time.Second)
		killed := killAPIServer(t, r)
		time.Sleep(outage)
		lab.Eventually(t, lab.Timeout, func() error { return lab.Run(t, r.Command("up")).Err() })
		returns := awaitFleet(t, r, "watch", killed)

		audited, bySecond := r.Audit(t, fleetUser), map[int64]int{}
		for _, event := range audited {
			if event.RequestReceivedTimestamp.After(killed) && !endsWatch(event) {
				bySecond[event.RequestReceivedTimestamp.Unix()]++
			}
		}
		peak, n := slices.Max(slices.Collect(maps.Values(bySecond))), count(audited, killed)
		results.add(outage.String(), fmt.Sprintf("%.1f s", returns[fleetSize/2].Sub(returns[0]).Seconds()),
			fmt.Sprintf("%.1f s", returns[fleetSize-1].Sub(returns[0]).Seconds()),
			fmt.Sprint(peak), fmt.Sprint(n.lists), fmt.Sprint(n.watches), fmt.Sprint(n.writes))
		if total := n.lists + n.watches + n.writes; peak > total/3 {
			t.Errorf("%d of %d requests came in one second", peak, total)
		}
	}
}

func killAPIServer(t *testing.T, r *rig.Rig) time.Time {
	t.Helper()
	record, err := os.ReadFile(filepath.Join(r.Dir, "apiserver.pid"))
	lab.Must(t, err)
	var pid int
	_, err = fmt.Sscan(string(record), &pid)
	lab.Must(t, err)
	lab.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	killed := time.Now()
	time.Sleep(time.Second) // The lab starts a new one only when this one has gone.
	return killed
}

// awaitFleet waits until each publisher has succeeded with a verb, and returns when they did, in order.
func awaitFleet(t *testing.T, r *rig.Rig, verb string, since time.Time) []time.Time {
	t.Helper()
	first := map[string]time.Time{}
	lab.Eventually(t, lab.Timeout, func() error {
		time.Sleep(5 * time.Second) // The log is long.
		for _, event := range slices.Backward(r.Audit(t, fleetUser)) {
			if event.Verb == verb && event.ResponseStatus.Code == 200 && event.RequestReceivedTimestamp.After(since) {
				first[event.ObjectRef.Name] = event.RequestReceivedTimestamp
			}
		}
		if len(first) < fleetSize {
			return fmt.Errorf("only %d publishers have made a %s", len(first), verb)
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(first), time.Time.Compare)
}
