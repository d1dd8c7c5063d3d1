package plan_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

const (
	controlPlane = "node-role.kubernetes.io/control-plane"
	master       = "node-role.kubernetes.io/master"
	rkeRoles     = "node-role.kubernetes.io/controlplane=true node-role.kubernetes.io/etcd=true:NoExecute"
	onWindows    = "nodeSelector: {kubernetes.io/os: windows}"
	windows      = "windows"
)

func TestAdviceForKnownSituations(t *testing.T) {
	cp := fixture.Node{Name: "cp", Taints: controlPlane}
	rancherLinux := fixture.Node{Name: "l1", Taints: "cattle.io/os=linux"}
	for name, c := range map[string]struct {
		objects string
		nodes   []fixture.Node
		phrases []string
	}{
		"both joined as control plane": {fixture.App(""), []fixture.Node{{Name: "a", Taints: master}, {Name: "b", Taints: master}},
			[]string{"has no worker", "Join a worker", "kubectl taint node a " + master + ":NoSchedule-", "!" + controlPlane}},
		"no worker under RKE": {fixture.App(""), []fixture.Node{{Name: "a", Taints: rkeRoles}, {Name: "b", Taints: rkeRoles}}, []string{"the worker role", fixture.NoUntainting}},
		"no Windows node has joined": {fixture.App(onWindows), []fixture.Node{rancherLinux},
			[]string{"no Windows node has joined", "Join a Windows worker", "cattle.io/os would not help", fixture.NoToleration}},
		"Windows image, no selector": {fixture.App("containers: [{name: c, image: mcr.microsoft.com/windows/nanoserver}]"), []fixture.Node{rancherLinux},
			[]string{"no Windows node has joined", fixture.NoToleration}},
		"Linux pod fits only Windows": {fixture.Template("Deployment", ""), []fixture.Node{rancherLinux, {Name: "win", OS: windows}},
			[]string{"fits only nodes that do not run Linux", "kubernetes.io/os: linux", "key: cattle.io/os"}},
		"DaemonSet misses RKE roles": {fixture.Template("DaemonSet", ""), []fixture.Node{
			{Name: "e1", Taints: "node-role.kubernetes.io/etcd=true:NoExecute"}, {Name: "c1", Taints: "node-role.kubernetes.io/controlplane=true"}, {Name: "w1"},
		}, []string{"on 1 of 3 nodes", "kept off c1 and e1", "effect: NoExecute\n  key: node-role.kubernetes.io/etcd", "patch daemonset/app", "Or: Only if it must run on every node"}},
		"DaemonSet and Windows": {fixture.Template("DaemonSet", ""), []fixture.Node{cp, {Name: "win", OS: windows, Taints: "os=windows"}}, []string{"kept off cp by", "!key: os", "!everything"}},
		"only worker is off": {fixture.App(""), []fixture.Node{cp, {Name: "w1", Taints: fixture.Unreachable, Conditions: "Ready=Unknown"}},
			[]string{"w1, the only worker,", "3 hours ago", "Switch w1 on", fixture.NoToleration}},
		"Docker Desktop is short of memory": {fixture.App(""), []fixture.Node{{Name: "docker-desktop", Taints: "node.kubernetes.io/memory-pressure", Conditions: "Ready=True MemoryPressure=True"}},
			[]string{"Docker Desktop more memory", "would not help", fixture.NoToleration, fixture.NoUntainting}},
		"no cloud controller": {fixture.App(""), []fixture.Node{{Name: "w1", Taints: "node.cloudprovider.kubernetes.io/uninitialized=true"}},
			[]string{"no pod here looks like a cloud controller", "--cloud-provider=external", fixture.NoToleration, fixture.NoUntainting}},
		"cordoned":          {fixture.App(""), []fixture.Node{cp, {Name: "w1", Spec: "unschedulable: true"}}, []string{"is cordoned", "kubectl uncordon w1", fixture.NoToleration}},
		"os=windows":        {fixture.App(onWindows), []fixture.Node{{Name: "l1"}, {Name: "win", OS: windows, Taints: "os=windows"}}, []string{"win, the only Windows node,", "value: windows"}},
		"worker is leaving": {fixture.App(""), []fixture.Node{cp, {Name: "w1", Taints: "karpenter.sh/disrupted"}}, []string{"Add a node", fixture.NoToleration}},
		"GPU pod": {fixture.App(fixture.Requesting("nvidia.com/gpu: 1")), []fixture.Node{{Name: "w1"}, {Name: "g1", Taints: "nvidia.com/gpu=present", Allocatable: "nvidia.com/gpu: 1"}},
			[]string{"key: nvidia.com/gpu"}},
		"no GPU anywhere":            {fixture.App(fixture.Requesting("nvidia.com/gpu: 1")), []fixture.Node{{Name: "g1", Taints: "nvidia.com/gpu=present"}}, []string{"device plugin", fixture.NoToleration}},
		"missing label":              {fixture.App("nodeSelector: {disk: ssd}"), []fixture.Node{cp, {Name: "w1"}}, []string{"No node matches its node selector", "kubectl label node w1 disk=ssd"}},
		"another zone":               {fixture.App("nodeSelector: {topology.kubernetes.io/zone: eu-1b}"), []fixture.Node{{Name: "w1", Labels: "topology.kubernetes.io/zone: eu-1a"}}, []string{"Add a node with", "!kubectl label"}},
		"another processor":          {fixture.App("nodeSelector: {kubernetes.io/arch: arm64}"), []fixture.Node{{Name: "w1", Labels: "kubernetes.io/arch: amd64"}}, []string{"Add a node with kubernetes.io/arch=arm64"}},
		"mistyped selector":          {fixture.Template("Deployment", "nodeSelector: {disktyp: ssd}"), []fixture.Node{{Name: "w1", Labels: "disktype: ssd"}}, []string{`{"disktyp":null,"disktype":"ssd"}`}},
		"retired role label":         {fixture.App("nodeSelector: {" + master + ": ''}"), []fixture.Node{{Name: "cp", Labels: controlPlane + ": ''"}}, []string{"selector to " + controlPlane}},
		"sibling label":              {fixture.App("nodeSelector: {pool: search}"), []fixture.Node{{Name: "a", Labels: "pool: searcher"}, {Name: "b", Labels: "pool: search", Spec: "unschedulable: true"}}, []string{"uncordon b", "!selector"}},
		"left-over taint":            {fixture.App(""), []fixture.Node{{Name: "w1", Taints: "key1=value1"}}, []string{"key: key1", "kubectl taint node w1 key1:NoSchedule-"}},
		"home-made fault taint":      {fixture.App(""), []fixture.Node{{Name: "w1", Taints: "example.com/disk-unhealthy=true"}}, []string{"whoever set", fixture.NoToleration, fixture.NoUntainting}},
		"aimed at the control plane": {fixture.App("nodeSelector: {" + controlPlane + ": ''}"), []fixture.Node{{Name: "a", Taints: controlPlane, Labels: controlPlane + ": ''"}, {Name: "b", Taints: controlPlane}}, []string{"tolerations:", "!Join"}},
		"bound":                      {fixture.Pod("app", "nodeName: w1", "phase: Pending"), []fixture.Node{{Name: "w1"}}, []string{"already bound to w1"}},
		"gated":                      {fixture.App("schedulingGates: [{name: quota}]"), []fixture.Node{{Name: "w1"}}, []string{"scheduling gate quota", "Once released, it fits"}},
		"volumes":                    {fixture.App("volumes: [{name: v, persistentVolumeClaim: {claimName: d}}]"), []fixture.Node{{Name: "w1"}}, []string{"Not judged: volumes", "lacks persistentvolumeclaims", "kubectl get nodes,pods,"}},
		"refused": {fixture.Pod("app", "", "phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: 0/4 nodes are available}]") + fixture.Pod("b", "nodeName: w1", ""),
			[]fixture.Node{{Name: "w1"}}, []string{"is undecided: the scheduler refused it", "counts 4 nodes"}},
		"tolerates a fault": {fixture.App("tolerations: [{operator: Exists}]"), []fixture.Node{{Name: "w1", Taints: fixture.Unreachable, Conditions: "Ready=Unknown"}}, []string{"only by tolerating a fault", "Switch w1 on"}},
	} {
		t.Run(name, func(t *testing.T) { fixture.Reads(t, fixture.Ask(t, c.objects, c.nodes...), c.phrases...) })
	}
}

func TestEveryPrintedTolerationIsSafeAndSufficient(t *testing.T) {
	safe := []string{controlPlane, "team=a", "team=b:NoExecute", "cattle.io/os=linux", "os=windows", "nvidia.com/gpu=present"}
	unsafe := []string{"node.kubernetes.io/disk-pressure", "node.kubernetes.io/not-ready", "node.cilium.io/agent-not-ready", "ToBeDeletedByClusterAutoscaler"}
	random, applied := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		nodes := []fixture.Node{{Name: "a"}, {Name: "b"}, {Name: "c", OS: windows}}
		for i := range nodes {
			for _, taint := range slices.Concat(safe, unsafe) {
				if random.IntN(4) == 0 {
					nodes[i].Taints += " " + taint
				}
			}
		}
		spec := []string{"nodeSelector: {kubernetes.io/os: linux}", onWindows}[random.IntN(2)]
		for _, fix := range fixture.Ask(t, fixture.App(spec), nodes...).Fixes {
			last := fix.Steps[len(fix.Steps)-1]
			if slices.ContainsFunc(unsafe, func(key string) bool { return strings.Contains(last.YAML+strings.Join(last.Commands, ""), key) }) {
				t.Fatalf("unsafe on %v: %+v", nodes, last)
			}
			if len(fix.Steps) > 1 || last.YAML == "" {
				continue
			}
			applied++
			fixed := "---\nkind: Pod\nmetadata: {name: app}\nspec:\n  containers: [{name: c}]\n  " + spec + "\n  " + strings.ReplaceAll(last.YAML, "\n", "\n  ") + "\n"
			if after := fixture.Ask(t, fixed, nodes...); !slices.Contains(after.Fits, fix.Node) {
				t.Fatalf("%s is not enough for %s of %v", last.YAML, fix.Node, nodes)
			}
		}
	}
	if applied < 30 {
		t.Errorf("only %d fixes were tolerations", applied)
	}
}

func TestAdviceIsNeitherUnsafeNorFutile(t *testing.T) {
	const port80 = "containers: [{name: c, ports: [{containerPort: 80, hostPort: 80}]}]"
	owned := func(object, kind, name string) string {
		hash := name[strings.LastIndex(name, "-")+1:]
		return strings.Replace(object, "namespace: default", "namespace: default, labels: {pod-template-hash: "+hash+"}, ownerReferences: [{controller: true, apiVersion: apps/v1, kind: "+kind+", name: "+name+"}]", 1)
	}
	holder := func(replicaSet string) string {
		return owned(fixture.Pod("old", "nodeName: w1, "+port80, "phase: Running"), "ReplicaSet", replicaSet)
	}
	w1, cp := fixture.Node{Name: "w1"}, fixture.Node{Name: "cp", Taints: controlPlane}
	off := func(name string) fixture.Node {
		return fixture.Node{Name: name, Taints: fixture.Unreachable, Conditions: "Ready=Unknown"}
	}
	unready := func(name string) fixture.Node {
		return fixture.Node{Name: name, Taints: controlPlane + " node.kubernetes.io/not-ready", Conditions: "Ready=False"}
	}
	const keyless = "tolerations: [{operator: Exists, effect: NoExecute}], "
	for name, c := range map[string]struct {
		objects string
		nodes   []fixture.Node
		phrases []string
	}{
		"keyless toleration and a full worker": {fixture.App(keyless+fixture.Requesting("cpu: 2")) + fixture.Pod("b", "nodeName: w1, "+fixture.Requesting("cpu: 1"), ""), []fixture.Node{cp, w1}, []string{"w1, the only worker", fixture.NoToleration}},
		"keyless toleration and maintenance":   {fixture.App(keyless), []fixture.Node{{Name: "w1", Taints: "example.com/maintenance"}}, []string{fixture.NoToleration, "!change the effect"}},
		"no worker and not ready": {fixture.App(""), []fixture.Node{unready("a"), unready("b")},
			[]string{"has no worker; node a, like every other node, has the taint node.kubernetes.io/not-ready", "kubectl taint node a " + controlPlane + ":NoSchedule-\n", "!not-ready:"}},
		"DaemonSet's pod on a full node": {owned(fixture.App(fixture.Requesting("cpu: 2")), "DaemonSet", "d") + fixture.Pod("b", "nodeName: w1, "+fixture.Requesting("cpu: 1"), ""), []fixture.Node{w1}, []string{"free 1 of", "!add a node"}},
		"DaemonSet and lost nodes": {fixture.Template("DaemonSet", ""), []fixture.Node{w1, off("w2"), off("w3"), {Name: "w4", Taints: "karpenter.sh/disrupted"}},
			[]string{"likewise for w3", "Leave w4 alone", "!Add a node"}},
		"DaemonSet that lifts the taint": {fixture.Template("DaemonSet", ""), []fixture.Node{{Name: "w1", Taints: "node.cilium.io/agent-not-ready"}}, []string{"deadlocked", fixture.NoToleration}},
		"rollout in its own way":         {owned(fixture.App(port80), "ReplicaSet", "web-new") + holder("web-old"), []fixture.Node{w1}, []string{"in place of default/old", "maxUnavailable"}},
		"Deployment that already runs":   {fixture.Template("Deployment", port80) + holder("app-old"), []fixture.Node{w1}, []string{"already runs default/old"}},
		"init container":                 {fixture.App(fixture.Requesting("cpu: 1") + ", initContainers: [{name: i, resources: {requests: {cpu: 3}}}]"), []fixture.Node{w1}, []string{"1 for container c; 3 for init container i"}},
		"cores for millicores":           {fixture.App(fixture.Requesting("cpu: 500")), []fixture.Node{w1}, []string{"was 500m meant?"}},
		"bound out of range":             {fixture.App("tolerations: [{key: sla, operator: Gt, value: '950'}]"), []fixture.Node{{Name: "w1", Taints: "sla=900"}}, []string{`greater than 950, not "900"`, "if the pod belongs"}},
		"bound with the wrong effect":    {fixture.App("tolerations: [{key: sla, operator: Lt, value: '950', effect: NoExecute}]"), []fixture.Node{{Name: "w1", Taints: "sla=900"}}, []string{"toleration has the effect NoExecute"}},
		"another region":                 {fixture.App("nodeSelector: {topology.kubernetes.io/region: us-east-1}"), []fixture.Node{{Name: "w1", Labels: "topology.kubernetes.io/region: us-west-1"}}, []string{"Add a node with", "!Correct"}},
		"tied to a lost node":            {fixture.App("nodeSelector: {kubernetes.io/hostname: w3}"), []fixture.Node{w1}, []string{"tied to w3, which is not among the nodes"}},
		"empty windowsOptions":           {fixture.App("securityContext: {windowsOptions: {}}"), []fixture.Node{w1}, []string{"fits the only node", "!Windows"}},
		"tolerates both systems":         {fixture.App("tolerations: [{key: os, value: windows}, {key: cattle.io/os, value: linux}]"), []fixture.Node{w1}, []string{"fits the only node", "!Windows"}},
		"system only assumed":            {fixture.Template("DaemonSet", ""), []fixture.Node{w1, {Name: "win", OS: windows}}, []string{"if that is all that its images are built for"}},
		"not ready with no taint":        {fixture.App(""), []fixture.Node{{Name: "w1", Conditions: "Ready=False"}}, []string{"is not ready, yet has no taint"}},
		"evicted":                        {fixture.Pod("app", "nodeName: w1", "phase: Failed, reason: Evicted, message: Low on disk."), []fixture.Node{w1}, []string{"Failed (Evicted: Low on disk)."}},
		"label that reads as a flag":     {fixture.App("nodeSelector: {--server: x}"), []fixture.Node{w1}, []string{"!kubectl label"}},
	} {
		t.Run(name, func(t *testing.T) { fixture.Reads(t, fixture.Ask(t, c.objects, c.nodes...), c.phrases...) })
	}
	for _, other := range []string{"web-new", "web-api-old"} {
		if remedy := fixture.Ask(t, owned(fixture.App(port80), "ReplicaSet", "web-new")+holder(other), w1).Remedy; strings.Contains(remedy, "maxUnavailable") {
			t.Errorf("a pod of %s is taken for an old revision: %q", other, remedy)
		}
	}
}
