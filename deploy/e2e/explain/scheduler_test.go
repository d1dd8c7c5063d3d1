//go:build e2e && linux

package explain_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

const podsPerCluster = 100

var (
	clusters  = flag.Int("clusters", 4, "how many generated clusters to hold against the scheduler, each with 100 pods")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first generated cluster")
)

// TestAgreesWithTheScheduler asks nodevet about each generated pod twice: as a manifest against a dump, and live once it exists.
func TestAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.stop(t, "controller-manager", "scheduler")
	c.Apply(t, fixtures)
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*clusters; seed++ {
		w := &world{dice: dice{rand.New(rand.NewPCG(uint64(seed), 15))}, cluster: c, t: t}
		w.build()
		w.compare(seed, tally)
		w.clear()
		t.Logf("compared seed %d", seed)
	}
	t.Logf("%d pods in %d clusters: %v", *clusters*podsPerCluster, *clusters, tally)
	for kind := range strings.FieldsSeq(`fits blocked preempts taint nodeSelector nodeAffinity resources hostPort volumeClaim volumeNodeAffinity volumeZone
		volumeBinding storageCapacity volumeInUse volumeLimit topologySpread podAffinity podAntiAffinity existingAntiAffinity resourceClaim devices`) {
		if tally[kind] == 0 {
			t.Errorf("nothing turned on %q", kind)
		}
	}
}

func (w *world) compare(seed int, tally map[string]int) {
	const kinds = "nodes,pods,ns,pc,runtimeclasses,limits,pvc,pv,sc,csinodes,csidrivers,csistoragecapacities,volumeattachments,resourceclaims,deviceclasses,resourceslices"
	t := w.t
	dump := save(t, w.Kubectl(t, "get", kinds, "-A", "-o", "json"))
	manifests, names := map[string]string{}, map[string][]string{}
	for i := range podsPerCluster {
		pod := w.applicant(fmt.Sprint("app-", i))
		data, err := json.Marshal(pod)
		lab.Must(t, err)
		manifests[pod.Name], names[pod.Namespace] = string(data), append(names[pod.Namespace], pod.Name)
		lab.Must(t, w.send(http.MethodPost, inNamespace(pod.Namespace, "pods"), pod))
	}
	answers := map[string][]*answer{}
	saved := save(t, strings.Join(slices.Collect(maps.Values(manifests)), "\n"))
	for namespace, list := range names {
		for source, args := range map[string][]string{"live": nil, "from files": {"-f", dump, "-f", saved}} {
			var overview struct{ Pods []*answer }
			w.Nodevet(t, slices.Concat([]string{"explain", "pod", "-o", "json", "-n", namespace}, list, args)...).JSON(t, &overview)
			answers[source] = append(answers[source], overview.Pods...)
		}
	}
	oracle := w.askScheduler()
	for source, reports := range answers {
		if len(reports) != podsPerCluster {
			t.Fatalf("%d answers %s", len(reports), source)
		}
		for _, report := range reports {
			name := filepath.Base(report.Pod)
			if got, want := takers(report), oracle.takers(name); !slices.Equal(got, want) || len(report.NotEvaluated) > 0 {
				t.Errorf("seed %d: the scheduler takes %v, and nodevet %s %v\n%s\n%s %v\n%s", seed, want, source, got, oracle.said[name], report.Summary, report.Nodes, manifests[name])
			}
			if source == "live" {
				count(report, tally)
			}
		}
	}
}

// takers are the nodes that pass the scheduler's filters. Waiting for a provisioner comes after those.
func takers(report *answer) []string {
	if len(report.Blockers) == 0 || slices.ContainsFunc(report.Blockers, func(b blocker) bool { return b.Kind != "volumeProvisioning" }) {
		return report.Fits
	}
	var nodes []string
	for _, node := range report.Nodes {
		if len(node.Blockers) == 0 {
			nodes = append(nodes, node.Name)
		}
	}
	return nodes
}

// count tallies lone blockers, since only those are proved by the scheduler's refusal.
func count(report *answer, tally map[string]int) {
	tally[report.Verdict]++
	if len(report.Blockers) > 0 {
		tally[report.Blockers[0].Kind]++
		return
	}
	for _, node := range report.Nodes {
		if len(node.Preempts) > 0 {
			tally["preempts"]++
		} else if len(node.Blockers) == 1 {
			tally[node.Blockers[0].Kind]++
		}
	}
}

// oracle is a scheduler extender. It hears which nodes passed every filter, or could be cleared by preemption,
// and turns them all down. So it learns the whole answer for each pod, and the cluster never changes.
type oracle struct {
	mutex                 sync.Mutex
	feasible, preemptible map[string][]string
	said                  map[string]string
}

func (o *oracle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args struct {
		Pod                   corev1.Pod
		NodeNames             []string
		NodeNameToMetaVictims map[string]struct{}
	}
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if r.URL.Path == "/preempt" {
		o.preemptible[args.Pod.Name] = slices.Sorted(maps.Keys(args.NodeNameToMetaVictims))
		_, _ = io.WriteString(w, `{"NodeNameToMetaVictims": {}}`)
		return
	}
	o.feasible[args.Pod.Name] = slices.Sorted(slices.Values(args.NodeNames))
	refusals := map[string]string{}
	for _, name := range args.NodeNames {
		refusals[name] = "passed"
	}
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"FailedAndUnresolvableNodes": refusals}) // The scheduler reports a failure.
}

func (o *oracle) takers(pod string) []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if nodes := o.feasible[pod]; len(nodes) > 0 {
		return nodes
	}
	return o.preemptible[pod]
}

// askScheduler runs kube-scheduler until it has tried every pod. It starts afresh, so its caches are in step.
func (w *world) askScheduler() *oracle {
	t := w.t
	o := &oracle{feasible: map[string][]string{}, preemptible: map[string][]string{}, said: map[string]string{}}
	server := httptest.NewServer(o)
	defer server.Close()
	config := save(t, fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
extenders: [{urlPrefix: %q, filterVerb: filter, preemptVerb: preempt, nodeCacheCapable: true, httpTimeout: 1m}]
`, w.Kubeconfig, server.URL))
	log, err := os.Create(filepath.Join(w.Dir, "oracle.log"))
	lab.Must(t, err)
	defer log.Close()
	scheduler := exec.CommandContext(t.Context(), filepath.Join(lab.Tools(), "k8s/bin/kube-scheduler"), "--config", config, "--secure-port", "0")
	scheduler.Stderr = log
	lab.Must(t, scheduler.Start())
	defer func() { _, _ = scheduler.Process.Kill(), scheduler.Wait() }()
	lab.Eventually(t, lab.Timeout, func() error {
		var waiting corev1.PodList
		w.Get(t, "/api/v1/pods?fieldSelector=spec.nodeName=", &waiting)
		for _, pod := range waiting.Items {
			if len(pod.Status.Conditions) == 0 {
				return fmt.Errorf("the scheduler has not tried %s", pod.Name)
			}
			o.said[pod.Name] = pod.Status.Conditions[0].Message
		}
		return nil
	})
	return o
}

func refused(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}
