package placement

import (
	"fmt"
	"strings"
	"testing"
)

func object(kind, name, rest string) string {
	return fmt.Sprintf("---\n{kind: %s, metadata: {name: %s, uid: u}, %s}\n", kind, name, rest)
}

// wide marks a dump as holding every kind of storage object that the cluster has.
const wide = "---\n{kind: Namespace, metadata: {name: default}}\n---\n{kind: PriorityClass, metadata: {name: high}, value: 9}\n"

const refusedStatus = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: 2026-03-09T07:00:00Z, message: %q}]"

type ruleCase struct {
	objects string
	verdict Verdict
	phrases []string
}

func checkRules(t *testing.T, cases map[string]ruleCase, nodes ...node) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			report := ask(t, c.objects, nodes...)
			if reads(t, report, c.phrases...); report.Verdict != c.verdict || c.verdict == Blocked && len(report.Fits) > 0 {
				t.Errorf("the verdict is %s, and it fits %v", report.Verdict, report.Fits)
			}
		})
	}
}

func TestAClaimIsFollowedToItsCause(t *testing.T) {
	const mounts, asks = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", "accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}"
	claim := func(spec string) string {
		return app(mounts) + object("PersistentVolumeClaim", "data", "spec: {"+asks+", "+spec+"}, status: {phase: Pending}")
	}
	bound := app(mounts) + object("PersistentVolumeClaim", "data", "spec: {volumeName: pv}, status: {phase: Bound}")
	volume := func(spec, phase string) string {
		return object("PersistentVolume", "pv", "spec: {accessModes: [ReadWriteOnce], storageClassName: manual, "+spec+"}, status: {phase: "+phase+"}")
	}
	class := func(name, rest string) string { return object("StorageClass", name, rest) }
	const onHost = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w9]}]}]}}"
	statefulSet := "---\nkind: StatefulSet\nmetadata: {name: app}\nspec: {template: {spec: {containers: [{name: c}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {" + asks + "}}]}\n"
	checkRules(t, map[string]ruleCase{
		"claims not collected":  {app(mounts), Undecided, []string{"lacks persistentvolumeclaims"}},
		"volumes not collected": {bound, Undecided, []string{"lacks persistentvolumes"}},
		"classes not collected": {claim("storageClassName: fast"), Undecided, []string{"lacks storageclasses"}},
		"limits not collected":  {bound + volume("csi: {driver: d, volumeHandle: h}", "Bound"), Undecided, []string{"lacks csinodes"}},
		"all collected":         {wide + bound + volume("csi: {driver: d, volumeHandle: h}", "Bound"), Fits, nil},
		"no such claim":         {wide + app(mounts) + object("PersistentVolumeClaim", "dta", "spec: {}"), Blocked, []string{"data does not exist", "claimName to dta"}},
		"the scheduler says so": {pod("app", mounts, fmt.Sprintf(refusedStatus, `persistentvolumeclaim "data" not found`)), Blocked, []string{"data does not exist"}},
		"no such class":         {claim("storageClassName: fats") + class("fast", "provisioner: d"), Blocked, []string{"StorageClass fats, which does not exist", "storageClassName fast", "!delete"}},
		"volume too small":      {wide + claim("storageClassName: manual") + volume("capacity: {storage: 1Gi}", "Available"), Blocked, []string{"capacity of 1Gi, not 2Gi"}},
		"released volume": {
			wide + claim("storageClassName: manual") + volume("capacity: {storage: 2Gi}, persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: default, name: data, uid: old}", "Released"),
			Blocked, []string{"is Released", "the data stays", "!delete"},
		},
		"provisioner fails": {
			claim("storageClassName: fast") + class("fast", "provisioner: d") +
				object("Event", "e", "type: Warning, reason: ProvisioningFailed, message: quota exceeded, involvedObject: {kind: PersistentVolumeClaim, namespace: default, name: data}"),
			Blocked, []string{"says: quota exceeded"},
		},
		"its node is gone":         {bound + volume(onHost, "Bound"), Blocked, []string{"there is no such node", "Bring w9 back", "!delete"}},
		"template with no default": {wide + statefulSet + class("fast", "provisioner: d"), Blocked, []string{"claim data-app-0 would not be bound"}},
		"template with a default":  {wide + statefulSet + strings.Replace(class("fast", "provisioner: d"), "uid: u", "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}", 1), Fits, nil},
		"pod that names its node": {
			wide + template("Job", mounts+", nodeName: w1") + object("PersistentVolumeClaim", "data", "spec: {storageClassName: late}") + class("late", "provisioner: d, volumeBindingMode: WaitForFirstConsumer"),
			Blocked, []string{"Replace nodeName"},
		},
	}, node{name: "w1", labels: "kubernetes.io/hostname: w1"})
}

func TestFitsIsSaidOnlyWhenEverythingWasJudged(t *testing.T) {
	gpu := "containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]"
	other := pod("other", "nodeName: w1", "phase: Running")
	aged := strings.Replace(app(""), "namespace: default", "namespace: default, creationTimestamp: 2026-03-09T11:00:00Z", 1)
	checkRules(t, map[string]ruleCase{
		"refused":              {pod("app", "", fmt.Sprintf(refusedStatus, "0/1 nodes are available: 1 odd")) + other, Undecided, []string{"cannot find why", "!stale"}},
		"profile's affinity":   {pod("app", "", fmt.Sprintf(refusedStatus, "didn't match scheduler-enforced node affinity")), Undecided, []string{"addedAffinity"}},
		"node joined since":    {pod("app", "", fmt.Sprintf(refusedStatus, "0/0 nodes are available")), Fits, []string{"stale"}},
		"never tried":          {aged, Undecided, []string{"no scheduler has tried the pod in 60 minutes"}},
		"scheduler stopped":    {aged + object("Lease", "kube-scheduler", "spec: {renewTime: '2026-03-09T10:00:00.000000Z'}"), Blocked, []string{"last renewed its Lease 2 hours ago"}},
		"another scheduler":    {app("schedulerName: volcano") + pod("volcano-scheduler-1", "nodeName: w1", "phase: Running"), Undecided, []string{"rules of scheduler volcano"}},
		"pod group":            {app("schedulingGroup: {podGroupName: train}"), Undecided, []string{"PodGroup train"}},
		"served by a class":    {template("Deployment", gpu) + object("DeviceClass", "gpu", "spec: {extendedResourceName: nvidia.com/gpu}"), Undecided, []string{"DeviceClass gpu", "!device plugin"}},
		"unread runtime class": {template("Deployment", "runtimeClassName: kata"), Undecided, []string{"runtime class"}},
		"kubelet feature": {
			pod("app", "hostNetwork: true, hostUsers: false", fmt.Sprintf(refusedStatus, "")), Blocked, []string{"does not declare the feature UserNamespacesHostNetwork"},
		},
		"not a Windows image": {app("containers: [{name: c, image: 'acme/observercore:1.2'}]"), Fits, nil},
		"resized sidecar": {
			app(requesting("cpu: 1")) + pod("other", "nodeName: w1, initContainers: [{name: s, restartPolicy: Always}]", "phase: Running, initContainerStatuses: [{name: s, allocatedResources: {cpu: 1500m}}]"),
			Blocked, []string{"default/other holds 1500m"},
		},
	}, node{name: "w1"})
	checkRules(t, map[string]ruleCase{
		"admission may tolerate": {template("Deployment", gpu), Undecided, []string{"fits wherever the admission plugin ExtendedResourceToleration is on"}},
	}, node{name: "g1", taints: "nvidia.com/gpu=present", allocatable: "nvidia.com/gpu: 1"})
}

func TestPriorityAndAdmissionApplyToTemplates(t *testing.T) {
	full := pod("other", "nodeName: w1, "+requesting("cpu: 2"), "phase: Running")
	quota := func(hard string) string {
		return object("ResourceQuota", "q", "spec: {hard: {"+hard+"}}, status: {used: {requests.cpu: 500m}}")
	}
	limits := func(limit string) string {
		return object("LimitRange", "l", "spec: {limits: [{type: Container, "+limit+"}]}")
	}
	failing := func(message string) string {
		return template("Deployment", "") + fmt.Sprintf("status: {conditions: [{type: ReplicaFailure, status: 'True', message: %q}]}\n", message)
	}
	checkRules(t, map[string]ruleCase{
		"preempts":        {template("DaemonSet", "priorityClassName: system-node-critical, "+requesting("cpu: 1")) + full, Fits, []string{"lets it preempt default/other"}},
		"never preempts":  {app("priority: 9, priorityClassName: polite, preemptionPolicy: Never, "+requesting("cpu: 1")) + full, Blocked, []string{"preemptionPolicy is Never"}},
		"no such class":   {wide + template("Job", "priorityClassName: higher"), Blocked, []string{"PriorityClass higher does not exist"}},
		"over quota":      {template("Job", requesting("cpu: 1")) + quota("requests.cpu: 1"), Blocked, []string{"500m is in use", `"1500m"`}},
		"within quota":    {template("Job", requesting("cpu: 500m")) + quota("requests.cpu: 1"), Fits, nil},
		"unstated":        {template("Job", "") + quota("limits.memory: 1Gi"), Blocked, []string{"every container must state it"}},
		"default request": {template("Job", "") + limits("defaultRequest: {cpu: 3}"), Blocked, []string{"the LimitRange l sets this"}},
		"above the limit": {template("Job", requesting("cpu: 1")) + limits("default: {cpu: 500m}"), Blocked, []string{"default limit of 500m"}},
		"pod security": {
			template("Job", "hostPID: true") + "---\n{kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n", Blocked, []string{"hostPID=true"},
		},
		"webhook":         {failing(`admission webhook "policy.example.com" denied the request: no latest tag`), Blocked, []string{"webhook policy.example.com refuses", "no latest tag"}},
		"service account": {failing(`serviceaccount "web" not found`), Blocked, []string{`serviceaccount "web" not found`}},
	}, node{name: "w1"})
}

func TestABoundPodIsRunningOrStuckForACause(t *testing.T) {
	bound := func(node, status string) string { return pod("app", "nodeName: "+node, status) }
	waiting := func(state string) string {
		return bound("w1", "phase: Pending, containerStatuses: [{name: c, image: 'x:1', "+state+"}]")
	}
	creating := func(reason, message string) string {
		return waiting("state: {waiting: {reason: ContainerCreating}}") +
			object("Event", "e", fmt.Sprintf("type: Warning, reason: %s, message: %q, involvedObject: {kind: Pod, namespace: default, name: app}", reason, message))
	}
	deleted := func(object, extra string) string {
		return strings.Replace(object, "namespace: default", "namespace: default, deletionTimestamp: 2026-03-09T10:00:00Z"+extra, 1)
	}
	checkRules(t, map[string]ruleCase{
		"running":       {bound("w1", "phase: Running"), Running, []string{"is running on w1"}},
		"completed":     {bound("w1", "phase: Succeeded"), Running, []string{"run to completion"}},
		"image":         {waiting("state: {waiting: {reason: ErrImagePull, message: 'x:1: not found'}}"), Stuck, []string{"cannot be pulled", "Correct the image's name or tag"}},
		"out of memory": {waiting("state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}"), Stuck, []string{"runs out of memory"}},
		"mount":         {creating("FailedMount", `secret "tls" not found`), Stuck, []string{`secret "tls" not found`, "Create that Secret"}},
		"multi-attach":  {creating("FailedAttachVolume", "Multi-Attach error for volume"), Stuck, []string{"attached to another node", "Recreate"}},
		"sandbox":       {creating("FailedCreatePodSandBox", "no IP addresses available in range set"), Stuck, []string{"sandbox cannot be created", "pod addresses"}},
		"no events":     {waiting("state: {waiting: {reason: ContainerCreating}}"), Stuck, []string{"has no Events", "get events"}},
		"finalizer":     {deleted(bound("w1", "phase: Running"), ", finalizers: [example.com/hold]"), Stuck, []string{"finalizer example.com/hold"}},
		"a finalizer that is not the cause": {
			deleted(bound("w1", "phase: Running, containerStatuses: [{name: c, state: {running: {}}}]"), ", deletionGracePeriodSeconds: 30, finalizers: [batch.kubernetes.io/job-tracking]"),
			Stuck, []string{"the kubelet has not stopped it", "!finalizer"},
		},
		"last words": {
			waiting("state: {terminated: {exitCode: 1, message: 'cannot log in with password=hunter2'}}"), Stuck, []string{"Container c ended with exit status 1 (cannot log in with password=xxxxx)"},
		},
		"a signed URL":      {waiting("state: {waiting: {reason: ErrImagePull, message: 'GET https://blob/x?X-Amz-Signature=abc1 failed'}}"), Stuck, []string{"Signature=xxxxx failed"}},
		"a mount's options": {creating("FailedMount", "mount -o user=a,password=hunter2 failed"), Stuck, []string{"password=xxxxx failed"}},
		"dead node":         {deleted(bound("lost", "phase: Running"), ""), Stuck, []string{"its node does not answer", "Do not force"}},
		"agent knows":       {strings.Replace(creating("FailedCreatePodSandBox", "deadline exceeded"), "nodeName: w1", "nodeName: sick", 1) + sickNode, Stuck, []string{"containerd does not answer", "restart containerd"}},
	}, node{name: "w1"}, node{name: "lost", taints: unreachable, conditions: "Ready=Unknown"})
}

const sickNode = `---
kind: Node
metadata:
  name: sick
  annotations:
    nodevet.io/findings: '{"version":1,"time":"2026-03-09T12:00:00Z","checks":[{"id":"runtime.health","status":"fail","message":"containerd does not answer","remedy":"restart containerd"}]}'
`

func TestTaintAdviceKnowsWhoseTaintItIs(t *testing.T) {
	cilium := strings.Replace(template("DaemonSet", ""), "name: app", "name: app-cilium", 1)
	reads(t, askAbout(t, "app-cilium", cilium, node{name: "w1", taints: "node.cilium.io/agent-not-ready"}), "key: node.cilium.io/agent-not-ready", "what lifts it")
	for _, taint := range []string{"ignore-taint.cluster-autoscaler.kubernetes.io/gpu-driver", "NodeWithImpairedVolumes"} {
		reads(t, ask(t, app("tolerations: [{key: '*', operator: Exists}]"), node{name: "w1", taints: taint}), noToleration, noUntainting)
	}
	reads(t, ask(t, app("tolerations: [{key: any, operator: Exists}]"), node{name: "w1", taints: "team=a"}), `"any", which is no wildcard`)
	reads(t, ask(t, app(""), node{name: "w1", taints: "team=a", labels: "cloud.google.com/gke-nodepool: blue"}), "GKE node pool blue", noUntainting)
}
