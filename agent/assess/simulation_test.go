package assess

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// world is a host, its clocks and its API server, one second at a time.
type world struct {
	now     Instant
	results [3]health.Result
	crashes []time.Time
	away    bool
	// silence is the Node's annotation, and inPool whether its labels select the override.
	silence string
	inPool  bool
}

// simulated is an agent in the world, with a Node of its own.
type simulated struct {
	snapshot *Snapshot
	node     *corev1.Node
	// read is how many of the crashes its source has reported, or -1 before it has begun.
	read   int
	inPool bool
}

func (a *simulated) restart() { a.snapshot, a.read, a.inPool = Empty(benchRules()), -1, false }

// rulesOf gives the pool a condition of its own in place of HostPreconditionProblem, and lets it make the node unfit.
func rulesOf(inPool bool) *Rules {
	rules := benchRules()
	if own := (health.Condition{Type: "PoolProblem"}); inPool {
		rules.Checks[swap].ID, rules.Checks[swap].Area, rules.Checks[swap].Custom = "pool", own.Area(), health.Custom{Reason: "SwapOn", Condition: own}
		rules.Overrides, rules.Unfit.Conditions = []string{"pool"}, []string{"default", own.Type}
	}
	return &rules
}

func (a *simulated) second(t *testing.T, w *world) {
	t.Helper()
	step := func(in Inputs) { a.snapshot = Assess(a.snapshot, in, w.now) }
	if !w.away && (a.snapshot.Node == nil || a.inPool != w.inPool || a.node.Annotations[findings.SilenceAnnotation] != w.silence) {
		a.node = a.node.DeepCopy()
		metav1.SetMetaDataAnnotation(&a.node.ObjectMeta, findings.SilenceAnnotation, w.silence)
		in := Inputs{Node: &NodeVersion{a.node}}
		if a.inPool != w.inPool {
			a.inPool, in.Rules = w.inPool, rulesOf(w.inPool)
		}
		step(in)
	}
	if a.read < 0 {
		a.read, _ = strconv.Atoi(a.snapshot.Findings.Checkpoints["log"])
	}
	for ; a.read < len(w.crashes); a.read++ {
		crash := health.Occurred(w.crashes[a.read], "Crash", "daemon", "it crashed")
		step(Inputs{Batch: &Batch{"log", health.Batch{Occurrences: []health.Occurrence{crash}, Checkpoint: strconv.Itoa(a.read + 1)}}})
	}
	for i, result := range w.results {
		result.ID = a.snapshot.checks[i].ID
		step(Inputs{Run: &Run{Check: i, Result: benchRules().Checks[i].Problems.Classify(result)}})
	}
	if !w.away && (w.now.Elapsed%time.Minute == 0 || a.unsaved()) {
		a.write(t, w)
		step(Inputs{Node: &NodeVersion{a.node}})
	}
}

func (a *simulated) write(t *testing.T, w *world) {
	t.Helper()
	found := a.snapshot.Findings
	found.Time = w.now.Wall
	annotation, err := found.Encode()
	if err != nil {
		t.Fatal(err)
	}
	next := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{findings.Annotation: annotation, findings.SilenceAnnotation: w.silence}}}
	for _, c := range a.node.Status.Conditions {
		if conditionOf(a.snapshot, c.Type).Type == "" && !slices.Contains(a.snapshot.Retired, c.Type) {
			next.Status.Conditions = append(next.Status.Conditions, c)
		}
	}
	for _, c := range a.snapshot.Conditions {
		next.Status.Conditions = append(next.Status.Conditions,
			corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: metav1.NewTime(c.Since)})
	}
	a.node = next
}

func (a *simulated) unsaved() bool {
	stored, _ := findings.FromNode(a.node)
	if stored == nil {
		return true
	}
	have, want := FingerprintOf(stored), FingerprintOf(&a.snapshot.Findings)
	saved := have.SameChecks(want) && have.SameCounts(want)
	for _, c := range a.snapshot.Conditions {
		saved = saved && c.ShownOn(a.node)
	}
	return !saved
}

// shown is what a user sees on the Node, with or without the transition times.
func (a *simulated) shown(times bool) string {
	seen := map[string]string{}
	for _, c := range a.node.Status.Conditions {
		if seen[string(c.Type)] = string(c.Status) + " " + c.Reason; times {
			seen[string(c.Type)] += c.LastTransitionTime.UTC().String()
		}
	}
	stored, _ := findings.FromNode(a.node)
	failures := map[health.ID]int{}
	for _, past := range stored.Incidents {
		failures[past.Check] += past.Count
	}
	crashes := 0
	for _, o := range stored.Occurrences {
		crashes += o.Count
	}
	return fmt.Sprint(seen, failures, crashes, stored.OccurrenceTotals)
}

// change makes one thing happen in the world.
func (w *world) change(random *rand.Rand) {
	switch check := random.IntN(len(w.results) + 4); {
	case check == len(w.results)+2:
		w.silence = [...]string{"", "SwapOn", "kubelet=" + w.now.Wall.Add(150*time.Second).Format(time.RFC3339), "?"}[random.IntN(4)]
	case check == len(w.results)+3:
		w.inPool = w.inPool != !w.away
	case check == len(w.results):
		w.away = !w.away
	case check > len(w.results):
		w.now.Wall = w.now.Wall.Add(time.Duration(random.IntN(240)-120) * time.Second)
	case check == swap && w.away && w.inPool: // An agent that starts now does not know its pool, and would miss this.
	case w.results[check].Status != health.Pass:
		w.results[check] = pass
	default:
		w.results[check] = [...]health.Result{dead, warn, swapOn}[check]
	}
}

// Two agents live through the same faults, clock steps, silences, changes of pool and API outages, and one of them is
// restarted at random moments.
// A restart cannot save what the API server has not been told, so none falls while an outage holds back a write.
func TestARestartChangesNoConditionNoTransitionTimeAndNoCount(t *testing.T) {
	const phases, phase = 16, 100
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := &world{now: Instant{Wall: time.Unix(1e9, 0).UTC()}, results: [3]health.Result{pass, pass, pass}}
		steady, restarted := &simulated{node: &corev1.Node{}}, &simulated{node: &corev1.Node{}}
		steady.restart()
		restarted.restart()
		for p := range phases {
			restartAt := random.IntN(phase / 2)
			for second := range phase {
				w.now = w.now.minus(-time.Second)
				if random.IntN(150) == 0 {
					w.crashes = append(w.crashes, w.now.Wall)
				}
				if second == restartAt && !restarted.unsaved() {
					requireSeamlessRestart(t, seed, w, restarted)
				} else {
					restarted.second(t, w)
				}
				steady.second(t, w)
			}
			if !w.away && steady.shown(false) != restarted.shown(false) {
				t.Fatalf("seed %d, phase %d:\n  steady    %s\n  restarted %s", seed, p, steady.shown(false), restarted.shown(false))
			}
			w.change(random)
		}
	}
}

// requireSeamlessRestart compares one second with a restart and without. A restart begins a hold again, so a change
// that is due in that very second may come later.
func requireSeamlessRestart(t *testing.T, seed uint64, w *world, a *simulated) {
	t.Helper()
	before, twin := a.shown(true), *a
	twin.second(t, w)
	a.restart()
	a.second(t, w)
	if after := a.shown(true); twin.shown(true) == before && after != before {
		t.Fatalf("seed %d:\n  before %s\n  after  %s", seed, before, after)
	}
}

func TestAStepOfTheClockNeitherHastensNorDelaysAHold(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, time.Hour} {
		b := newBench(t)
		b.hold(kubelet, pass, 1)
		b.hold(kubelet, dead, 1)
		b.now.Wall = b.now.Wall.Add(step)
		b.hold(kubelet, dead, 1)
		b.expectKubelet(corev1.ConditionFalse, "")
		b.hold(kubelet, dead, 1)
		b.expectKubelet(corev1.ConditionTrue, "")
	}
}

func TestAStepLeavesEarlierSnapshotsAsTheyWere(t *testing.T) {
	describe := func(s *Snapshot) string {
		results, _ := s.Latest()
		return fmt.Sprintf("%+v %+v %+v", s.Findings, s.Conditions, results)
	}
	random := rand.New(rand.NewPCG(1, 2))
	w := &world{now: Instant{Wall: time.Unix(1e9, 0)}, results: [3]health.Result{pass, pass, pass}}
	a := &simulated{node: &corev1.Node{}}
	a.restart()
	earlier := map[*Snapshot]string{}
	for second := range 600 {
		if w.now = w.now.minus(-time.Second); second%15 == 0 {
			w.change(random)
			w.crashes = append(w.crashes, w.now.Wall)
		}
		a.second(t, w)
		earlier[a.snapshot] = describe(a.snapshot)
	}
	for s, was := range earlier {
		if now := describe(s); now != was {
			t.Fatalf("was %s\nnow %s", was, now)
		}
	}
}
