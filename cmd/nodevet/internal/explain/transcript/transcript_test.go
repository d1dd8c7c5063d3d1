package transcript_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/cmd/nodevet/internal/explain/render"
	"nodevet/cmd/nodevet/internal/explain/transcript"
)

// described is what a real kubectl printed for three pods of deploy/e2e/explain/testdata/stuck.yaml.
func described(tb testing.TB, release string) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/kubectl-" + release + ".txt")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestADescriptionSurvivesBeingPasted(t *testing.T) {
	replacing := func(pattern, with string) func(string) string {
		return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
	}
	for name, paste := range map[string]func(string) string{
		"as it is":                    func(text string) string { return text },
		"in a ticket":                 func(text string) string { return "Any idea? Name: me\n\n```console\n" + text + "```\nThanks!\n" },
		"carriage returns":            replacing(`\n`, "\r"),
		"quoted":                      replacing(`(?m)^`, "> "),
		"not indented":                replacing(`(?m)^ +`, ""),
		"single spaces":               replacing(` +`, " "),
		"tabs":                        replacing(`  +`, "\t"),
		"no-break":                    replacing(`  `, "\u00a0\u00a0"),
		"double-spaced, from Windows": replacing(`\n`, "\r\n\r\n"),
	} {
		for _, release := range []string{"1.17", "1.34"} {
			t.Run(name+" "+release, func(t *testing.T) {
				text := paste(described(t, release))
				fixture.Reads(t, fixture.AskAbout(t, "references", text), "stuck on w1: the Secret cert is missing", "also needs the ConfigMap settings and the Secret db")
				fixture.Reads(t, fixture.AskAbout(t, "probed", text), "killed by its liveness probe", "at most 2 seconds")
				fixture.Reads(t, fixture.AskAbout(t, "too-big", text), "a lack of memory", "asks for 900Gi")
			})
		}
	}
}

func TestAFragmentSaysWhatItCan(t *testing.T) {
	const pull = `Failed to pull image "r.io/x:1": not found`
	const nodes = "NAME STATUS ROLES AGE VERSION\nw1   NotReady <none> 9d v1.30.1\n"
	check := func(text string, verdict plan.Verdict, phrases ...string) fixture.Case {
		return fixture.Case{Objects: text, Verdict: verdict, Phrases: phrases}
	}
	fixture.Check(t, map[string]fixture.Case{
		"events of 1.5":  check("  5m\t1m\t4\t{kubelet w1}\tspec.containers{c}\tWarning\tFailed\t"+pull, plan.Stuck, "on w1", "no such name"),
		"events of 1.11": check("1m  5m  4  app.15a1b2c3d4e5f6a7  Pod  spec.containers{c}  Warning  Failed  kubelet, w1  "+pull, plan.Stuck, "on w1", "no such name"),
		"events of 1.13": check("LAST SEEN  TYPE  REASON  KIND  MESSAGE\n1m  Warning  Failed  Pod  "+pull, plan.Stuck, "no such name"),
		"all namespaces": check("shop  1m (x4 over 5m)  Warning  Failed  Pod/app  "+pull, plan.Stuck, "shop/app", "no such name"),
		"no source":      check("Warning  FailedScheduling  <unknown>    pod has unbound immediate PersistentVolumeClaims", plan.Blocked, "not bound"),
		"in a sentence":  check(`It says "0/3 nodes are available: 3 node(s) didn't match node selector." and I am lost`, plan.Blocked, "none of the 3 nodes", "selector"),
		"scheduled since": check("Warning FailedScheduling 9m default-scheduler 0/1 nodes are available: 1 Insufficient cpu.\n"+
			"Normal Scheduled 8m default-scheduler Successfully assigned default/app to w1\nNormal Started 7m kubelet Started container c", plan.Running),
		"a container's state":         check("State: Waiting\n  Reason: CrashLoopBackOff\nLast State: Terminated\n  Reason: OOMKilled\n  Exit Code: 137\nLimits:\n  memory: 64Mi", plan.Stuck, "limit is 64Mi"),
		"a part of its YAML":          check("  containerStatuses:\n  - name: c\n    lastState: {terminated: {exitCode: 0}}\n    state: {waiting: {reason: CrashLoopBackOff}}\n", plan.Stuck, "finishes"),
		"saved Events alone":          check(fixture.Object("Event", "e", "type: Warning, reason: Failed, involvedObject: {kind: Pod, name: app}, message: '"+pull+"'"), plan.Stuck, "no such name"),
		"a probe has the last word":   check("│ Normal Started 9m kubelet Started container c\n│ Warning Unhealthy 8m kubelet Liveness probe failed: timed out", plan.Stuck, "liveness probe"),
		"the kubelet's log says more": check("Warning FailedMount 1m kubelet Unable to mount volumes: timeout\n\nE0831 configmap.go:157] configmaps \"site\" not found", plan.Stuck, "ConfigMap site"),
		"terminating since who knows": check("Name: app\nNamespace: a\nNode: w1/\nStatus: Terminating (expires Wed, 23 May 2018 10:02:01 +0200)\nTermination Grace Period: 60s", plan.Undecided),
		"an evicted row":              check("app  0/1  Error  0  3h\n1m  Warning  Evicted  pod/app  The node was low on resource: memory.", plan.Stuck, "short of memory"),
		"no nodes shown":              check("app 0/1 ContainerCreating 0 3h\nkube-flannel-ds-x1 0/1 CrashLoopBackOff 9 3h", plan.Stuck, "may be its node", "logs kube-flannel-ds-x1"),
		"unready nodes":               check("app 0/1 Pending 0 3h\n"+nodes, plan.Undecided, "take no pod: w1"),
		"its status as JSON":          check("{\n  \"phase\": \"Failed\",\n  \"reason\": \"OutOfpods\"\n}\n", plan.Stuck, "a lack of pods"),
		"a reason and a message":      check("Reason: UnexpectedAdmissionError\nMessage: Allocate failed", plan.Stuck, "device plugin"),
		"a command in a sentence":     check("With `kubectl describe pod app` I get `"+pull+"`.", plan.Stuck, "no such name"),
		"beside a part of a node":     check("Warning  Failed  1m  kubelet  "+pull+"\n\nAllocatable:\n  cpu: 2\n", plan.Stuck, "no such name"),
		"an old row":                  check("app  0/1  ContainerCreating  0  3h", plan.Stuck, "3 hours", "describe pod app"),
		"a young row":                 check("app  0/1  ContainerCreating  0  9s", plan.Starting),
		"a Pending row":               check("app  0/1  Pending  0  3h", plan.Undecided, "lacks the pod's spec"),
		"its node":                    check("app  1/1  Terminating  0  3h  10.1.1.1  w1  <none>\n"+nodes, plan.Stuck, "its node is not ready"),
		"its plugin": check("default app 0/1 ContainerCreating 0 3h <none> w1\nkube-system calico-node-x1 0/1 CrashLoopBackOff 9 (1m ago) 3h 10.0.0.1 w1\n"+
			"$ kubectl describe pod app\nWarning  FailedCreatePodSandBox  1m  kubelet  failed to setup network", plan.Stuck, "kube-system/calico-node-x1", "keeps exiting"),
		"its log":                     check("app 0/1 CrashLoopBackOff 9 3h\n$ kubectl logs app\n{\"level\":\"info\"}\nexec /app: exec format error\n", plan.Stuck, "another CPU"),
		"its workload":                check("1m  Warning  FailedCreate  replicaset/app  Error creating: exceeded quota: budget, requested: cpu=1", plan.Blocked, "ResourceQuota budget"),
		"beside a part of a manifest": check("```\nkind: Pod\nspec:\n  containers: [\n```\nWarning  Failed  1m  kubelet  "+pull, plan.Stuck, "no such name"),
	})
}

func FuzzTranscript(f *testing.F) {
	f.Add(described(f, "1.34"))
	f.Add("app 0/1 Init:0/1 0 3h\nw1 Ready <none> 9d v1.30.1\n1m Warning FailedCreate job/j no")
	f.Fuzz(func(t *testing.T, text string) {
		var pasted transcript.Transcript
		inv := objects.New()
		inv.Query = &objects.Query{}
		pasted.Add([]byte(text), false)
		pasted.AddTo(inv, time.Now())
		for _, report := range render.ExplainAll(inv.Workloads, inv, nil, time.Now()).Pods {
			if report.Headline == "" || len(report.Fixes) == 0 || strings.Contains(report.Summary, "\x1b") {
				t.Errorf("%+v", report)
			}
		}
	})
}
