//go:build e2e && bench && linux

// Package bench measures the agent on real nodes, and prints Markdown. It runs outside CI: see docs/performance.md.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const scrapeEvery = 15 * time.Second

func TestMain(m *testing.M) {
	if kubeconfig := os.Getenv(fleetVariable); kubeconfig != "" {
		runFleet(kubeconfig)
	}
	m.Run()
}

// TestBench runs the selected parts side by side, each on nodes of its own.
func TestBench(t *testing.T) {
	shared := sync.OnceValue(func() *rig.Rig { return rig.Start(t, "LAB_GRACE=50s") }) // Kubernetes' default.
	parts := map[string]func(*testing.T, *rig.Rig){
		"race": race, "pressure": pressure, "restarts": restarts, "saturation": saturation,
		"audit": audit, "scale": scale, "soak": soak, "fleet": fleet,
	}
	subtests := map[string]func(*testing.T){}
	for name := range strings.FieldsSeq(os.Getenv("PARTS")) {
		switch part := parts[name]; {
		case name == "idle":
			subtests[name] = idle
		case part == nil:
			t.Fatalf("PARTS names %q, which is no part of the benchmark", name)
		default:
			r := shared()
			subtests[name] = func(t *testing.T) { part(t, r) }
		}
	}
	if len(subtests) == 0 {
		t.Fatal("PARTS names nothing to run")
	}
	rig.SideBySide(t, subtests)
}

// table gathers rows from tests that run side by side.
type table struct {
	mu   sync.Mutex
	rows []string
}

// newTable returns a table that is printed when the test ends, under the load that the machine then has.
func newTable(t *testing.T, title string, columns ...string) *table {
	t.Helper()
	rows := &table{}
	t.Cleanup(func() {
		load, _ := os.ReadFile("/proc/loadavg")
		fmt.Printf("\n### %s\n\n%s|%s\n%s\nLoad average: %s\n\n", title, row(columns), strings.Repeat("---|", len(columns)),
			strings.Join(rows.rows, ""), strings.Join(strings.Fields(string(load))[:3], " "))
	})
	return rows
}

func (t *table) add(cells ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = append(t.rows, row(cells))
}

func row(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread words times in seconds as their median and range.
func spread(seconds []float64) string {
	return fmt.Sprintf("%.1f s (%.1f to %.1f)", median(seconds), slices.Min(seconds), slices.Max(seconds))
}

func sleepUntil(moment time.Time) { time.Sleep(time.Until(moment)) }

// induce runs a script on the node, and returns when it began there, so that entering the node is not counted.
func induce(t *testing.T, node *lab.Node, script string) time.Time {
	t.Helper()
	var nanoseconds int64
	_, err := fmt.Sscan(node.Sh(t, "date +%s%N; "+script), &nanoseconds)
	lab.Must(t, err)
	return time.Unix(0, nanoseconds)
}
