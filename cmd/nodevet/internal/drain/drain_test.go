package drain_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/drain"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/read"
)

const noBudgets = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudgetList, items: []}\n" + fixture.Wide

// replica is a ready pod of the workload that its name begins with.
type replica struct{ name, node, kind, meta, spec, ready string }

func (r replica) String() string {
	app, _, _ := strings.Cut(r.name, "-")
	owner := fmt.Sprintf("ownerReferences: [{kind: %s, name: %s, controller: true}], ", cmp.Or(r.kind, "StatefulSet"), app)
	if r.kind == "none" {
		owner = ""
	}
	return fmt.Sprintf(`---
{kind: Pod, metadata: {<<: {name: %s, namespace: default, uid: u, %slabels: {app: %s}}, %s}, spec: {<<: {nodeName: %s, containers: [{name: c}]}, %s},
 status: {phase: Running, conditions: [{type: Ready, status: '%s'}]}}
`, r.name, owner, app, r.meta, cmp.Or(r.node, "a"), r.spec, cmp.Or(r.ready, "True"))
}

func budget(name, spec string, healthy, desired, expected int) string {
	return fmt.Sprintf(`---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: default, uid: u}, spec: {<<: {selector: {matchLabels: {app: db}}}, %s},
 status: {currentHealthy: %d, desiredHealthy: %d, expectedPods: %d, disruptionsAllowed: %d}}
`, name, spec, healthy, desired, expected, max(0, healthy-desired))
}

func node(name, labels string) fixture.Node {
	return fixture.Node{Name: name, Labels: "kubernetes.io/hostname: " + name + ", " + labels}
}

// judge drains each set of nodes, such as "a" or "a,b". The cluster has the nodes a and b, unless the parts replace them.
func judge(t *testing.T, sets string, parts ...any) string {
	t.Helper()
	var text strings.Builder
	for _, part := range append([]any{node("a", ""), node("b", "")}, parts...) {
		fmt.Fprint(&text, part)
	}
	reader := read.Reader{Into: objects.New()}
	reader.Into.Query = &objects.Query{Pods: func(*corev1.Pod) bool { return true }}
	if err := reader.Read("fixture", strings.NewReader(text.String())); err != nil {
		t.Fatal(err)
	}
	cluster := filter.NewCluster(reader.Into, nil, time.Time{})
	var drained [][]*corev1.Node
	for set := range strings.FieldsSeq(sets) {
		var nodes []*corev1.Node
		for name := range strings.SplitSeq(set, ",") {
			nodes = append(nodes, cluster.NodeNamed(name).Node)
		}
		drained = append(drained, nodes)
	}
	var out strings.Builder
	if err := report.Write(&out, report.Text, drain.Judge(cluster, drained), drain.Print); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestDrain(t *testing.T) {
	const (
		finishes, warns, harms, blocks, unknown = "would finish.", "would finish, with warnings.", "would finish, but do harm.", "would not finish.", "could not be fully judged."

		pinned = "nodeSelector: {kubernetes.io/hostname: a}"
		claims = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}]}]"
		claim  = "---\n{kind: PersistentVolumeClaim, metadata: {name: data, namespace: default, uid: u, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: pv}, status: {phase: Bound}}\n"
	)
	db0, db1, spare, big := replica{name: "db-0"}, replica{name: "db-1"}, replica{name: "db-9", node: "b"}, fixture.Requesting("cpu: 1500m")
	etcd := func(node, ready string) replica {
		return replica{name: "etcd-" + node, node: node, kind: "Node", ready: ready, meta: "namespace: kube-system, labels: {component: etcd}, annotations: {kubernetes.io/config.mirror: x}"}
	}
	for name, c := range map[string]struct {
		parts         []any
		verdict, says string
	}{
		"a replica with room elsewhere":   {[]any{db0, spare}, finishes, "This evicts 1 pod:\n  kubectl drain a --ignore-daemonsets\n"},
		"a DaemonSet's pod stays":         {[]any{replica{name: "log", kind: "DaemonSet", spec: "volumes: [{name: v, emptyDir: {}}]"}}, finishes, "0 pods:\n  kubectl drain a --ignore-daemonsets\n"},
		"the last replica":                {[]any{db0, replica{name: "db-9", node: "b", ready: "False"}}, warns, "StatefulSet default/db would have no ready replica"},
		"a budget paces the last two":     {[]any{db0, db1, budget("db", "", 2, 1, 2)}, finishes, ""},
		"an emptyDir":                     {[]any{replica{name: "db-0", spec: "volumes: [{name: v, emptyDir: {}}]"}, spare}, warns, "--delete-emptydir-data"},
		"a running job":                   {[]any{replica{name: "backup", kind: "Job"}}, warns, "running work of Job default/backup"},
		"no controller":                   {[]any{replica{name: "shell", kind: "none"}}, blocks, "refuses to evict default/shell"},
		"a budget of every pod":           {[]any{db0, budget("db", "minAvailable: 1", 1, 1, 1)}, blocks, "it needs 1 ready, of 1 pod"},
		"a budget that is used up":        {[]any{db0, budget("db", "", 2, 2, 3)}, blocks, "nodevet explain pod -n default -l app=db"},
		"an empty selector covers all":    {[]any{replica{name: "web"}, budget("db", "selector: {}", 1, 1, 1)}, blocks, "no eviction of StatefulSet default/web"},
		"a null selector covers nothing":  {[]any{db0, spare, budget("db", "selector: null", 1, 1, 1)}, finishes, ""},
		"an operator may lift its budget": {[]any{replica{name: "db-0", kind: "InstanceManager"}, budget("db", "minAvailable: 1", 1, 1, 1)}, unknown, "until the operator of InstanceManager db"},
		"it has not, since the cordon":    {[]any{replica{name: "db-0", kind: "InstanceManager"}, budget("db", "minAvailable: 1", 1, 1, 1), fixture.Node{Name: "a", Spec: "unschedulable: true"}}, blocks, "operator's log"},
		"two budgets":                     {[]any{db0, budget("one", "", 3, 1, 3), budget("two", "", 3, 1, 3)}, blocks, "the budgets one and two"},
		"an unready pod, budget met":      {[]any{replica{name: "db-0", ready: "False"}, budget("db", "", 1, 1, 2)}, finishes, ""},
		"an unready pod, budget not met":  {[]any{replica{name: "db-0", ready: "False"}, budget("db", "", 0, 1, 2)}, blocks, "AlwaysAllow"},
		"it hangs on an unready pod":      {[]any{replica{name: "db-0", ready: "False"}, db1, budget("db", "", 1, 1, 2)}, unknown, "only if pods that are not ready"},
		"a budget runs out":               {[]any{replica{name: "db-0", spec: pinned}, replica{name: "db-1", spec: pinned}, budget("db", "", 2, 1, 2)}, blocks, "allows 1 eviction"},
		"room for one of two":             {[]any{replica{name: "db-0", spec: big}, replica{name: "web", spec: big}}, harms, "1 pod of StatefulSet default/web would have nowhere to go: the closest node, b, has 500m"},
		"only by preemption":              {[]any{replica{name: "db-0", spec: big + ", priority: 9"}, replica{name: "web", node: "b", spec: big}}, harms, "such as default/web on b"},
		"it follows a pod that moves": {[]any{spare, db0, replica{name: "cache-9", node: "b"}, replica{name: "web"}, replica{name: "web-9", node: "c"}, fixture.Node{Name: "c", Taints: "kept"},
			replica{name: "cache-0", spec: "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}"}}, finishes, ""},
		"it tolerates the cordon": {[]any{replica{name: "db-0", spec: "tolerations: [{operator: Exists}]"}, spare}, warns, "straight back to a"},
		"a local volume": {[]any{replica{name: "db-0", spec: claims}, claim, fixture.Object("PersistentVolume", "pv",
			"spec: {local: {path: /d}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}}")}, harms, "volume of its claim data"},
		"a hostPath volume":      {[]any{replica{name: "db-0", spec: claims}, spare, claim, fixture.Object("PersistentVolume", "pv", "spec: {hostPath: {path: /data}}")}, warns, "written to a hostPath"},
		"a pod that never ends":  {[]any{replica{name: "db-0", meta: "deletionTimestamp: 2026-03-09T11:00:00Z, finalizers: [example.com/keep]"}}, blocks, "60 minutes ago, and still has the finalizer example.com/keep"},
		"a dead kubelet":         {[]any{db0, spare, fixture.Node{Name: "a", Conditions: "Ready=Unknown"}}, blocks, "the kubelet of a does not report"},
		"etcd can spare one":     {[]any{node("c", ""), etcd("a", ""), etcd("b", ""), etcd("c", "")}, finishes, ""},
		"etcd has lost one":      {[]any{node("c", ""), etcd("a", ""), etcd("b", ""), etcd("c", "False")}, harms, "needs 2 of its 3 members and would have 1"},
		"the only member of k3s": {[]any{node("a", "node-role.kubernetes.io/etcd: 'true'"), spare}, warns, "back etcd up first"},
		"no pod was collected":   {nil, unknown, "holds no pod"},
	} {
		t.Run(name, func(t *testing.T) {
			got := judge(t, "a", append(c.parts, noBudgets)...)
			if t.Log(got); !strings.HasPrefix(got, "A drain of a "+c.verdict) || !strings.Contains(got, c.says) {
				t.Errorf("want %q and %q", c.verdict, c.says)
			}
		})
	}
}

func TestFilesWithNoBudgetProveNothing(t *testing.T) {
	if got := judge(t, "a", replica{name: "db-0"}, fixture.Wide); !strings.Contains(got, "could not be fully judged") || !strings.Contains(got, "poddisruptionbudgets") {
		t.Error(got)
	}
}

func TestNodesTogetherAndOneAtATime(t *testing.T) {
	parts := []any{replica{name: "db-0"}, replica{name: "db-1", node: "b"}, noBudgets}
	if got := judge(t, "a b", parts...); !strings.HasPrefix(got, "Each of the 2 nodes can be drained") {
		t.Error(got)
	}
	if got := judge(t, "a,b", parts...); !strings.Contains(got, "2 pods of StatefulSet default/db would have nowhere to go") {
		t.Error(got)
	}
	got := judge(t, "a b", append(parts, budget("db", "maxUnavailable: 0", 2, 2, 2))...)
	if !strings.HasPrefix(got, "2 of 2 nodes cannot be drained safely") || !strings.Contains(got, "FAIL  a, b\n") {
		t.Error(got)
	}
}
