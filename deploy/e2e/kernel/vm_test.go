//go:build e2e && vm && linux

package kernel

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

var (
	release = flag.String("kernel", "6.12", "the guest's kernel: 6.12, or the cloud kernel 6.1")
	churn   = flag.Duration("churn", 10*time.Minute, "how long pods come and go on the healthy node")
	capture = flag.Bool("capture", false, "save each fault's records as a fixture")
)

var conditions = []corev1.NodeConditionType{kernelProblem, hardwareProblem, networkProblem, diskProblem}

type vm struct {
	*lab.Node
	lab *lab.Lab
}

func TestVMKernelFaults(t *testing.T) {
	l := lab.Start(t)
	v := vm{l.AddVM(t, "vm", lab.Option("VM_KERNEL="+*release)), l}
	l.DeployAgent(t)
	v.Install(t)
	v.awaitHealthy(t)
	t.Run("a healthy boot and churn raise nothing", v.testChurn)
	t.Run("lookalikes raise nothing", func(t *testing.T) {
		before, from := v.totals(t), v.mark(t)
		v.Sh(t, lookalikes)
		v.save(t, "lookalikes", v.records(t, from))
		lab.Consistently(t, 5*time.Second, func() error { return v.countsRoseBy(t, before, nil) })
	})
	for _, f := range passing {
		t.Run(f.name, func(t *testing.T) { v.test(t, f) })
	}
	t.Run("a flood hides nothing", v.testFlood)
	t.Run("a flapping link", v.testFlapping)
	for _, f := range lasting {
		t.Run(f.name, func(t *testing.T) { v.test(t, f) })
	}
	t.Run("a restart neither replays nor misses", v.testRestart)
	t.Run("a panic", v.testPanic)
	t.Run("the root filesystem fails", v.testRootFailure)
}

// testRootFailure comes last and asks only the API server, since some kernels can start no program afterwards.
func (v vm) testRootFailure(t *testing.T) {
	before := v.totals(t)
	v.Sh(t, "mount -o remount,errors=remount-ro /; sync; echo lab >/sys/fs/ext4/vda/trigger_fs_error")
	failed := v.AwaitCondition(t, diskProblem, corev1.ConditionTrue, "mounted at /", "the kubelet's directory", "the runtime's images")
	t.Log(failed.Reason, ": ", failed.Message)
	lab.Consistently(t, 20*time.Second, func() error {
		if now := v.Condition(t, diskProblem); now.Reason != failed.Reason || now.Status != failed.Status {
			return fmt.Errorf("it became %+v", now)
		}
		return nil
	})
	if rise := v.totals(t)["FilesystemFailed"] - before["FilesystemFailed"]; rise != 1 {
		t.Errorf("it was counted %d times", rise)
	}
	// Where programs still start, the checks that do not read the log must see it too.
	if v.Exec(t, "true").Exit == 0 {
		out := v.Nodevet(t, "check", "--only", "nodefs,kubelet.directory", "-o", "wide")
		if t.Log(out); out.Exit != 1 || strings.Contains(out.Stdout, "is on a writable") {
			t.Fail()
		}
	}
}

func (v vm) test(t *testing.T, f fault) {
	if f.hardware && *release == "6.1" {
		t.Skip("the cloud kernel does not have this hardware")
	}
	v.Sh(t, helpers+f.setup)
	undo := v.Fault(t, "", helpers+f.undo)
	before, wasTrue, from := v.totals(t), v.trueConditions(t), v.mark(t)
	if f.monitor != "" {
		lab.Run(t, v.lab.Command("monitor", v.Name, f.monitor)).OK(t)
	}
	if f.pod != "" {
		runPod(t, v.lab, f.name, f.pod)
	}
	v.Sh(t, helpers+f.induce)
	defer func() {
		if t.Failed() {
			t.Logf("the kernel logged:\n%s", v.records(t, from))
		}
	}()
	lab.Eventually(t, 90*time.Second, func() error { return v.countsRoseBy(t, before, map[health.Reason]int{f.reason: 1}, f.besides...) })
	records := v.records(t, from)
	v.save(t, f.name, records)
	// The first report may come before the lines that say more.
	lab.Eventually(t, time.Minute, func() error {
		seen := v.latest(t, f.reason)
		if f.subject != "" && seen.Subject != f.subject || slices.ContainsFunc(f.says, func(phrase string) bool { return !strings.Contains(seen.Message, phrase) }) {
			return fmt.Errorf("got %s: %s, want the subject %q and the phrases %q", seen.Subject, seen.Message, f.subject, f.says)
		}
		t.Logf("%s %s: %s", seen.Reason, seen.Subject, seen.Message)
		return nil
	})
	if f.condition != "" {
		t.Log(v.AwaitCondition(t, f.condition, corev1.ConditionTrue).Message)
	}
	// The counters are read again within this time, and must not count it a second time.
	lab.Consistently(t, 4*time.Second, func() error {
		if turned := slices.DeleteFunc(v.trueConditions(t), func(c corev1.NodeConditionType) bool { return c == f.condition || slices.Contains(wasTrue, c) }); len(turned) > 0 {
			return fmt.Errorf("%s turned True: %s", turned, v.Condition(t, turned[0]).Message)
		}
		return v.countsRoseBy(t, before, map[health.Reason]int{f.reason: 1}, f.besides...)
	})
	if f.record != "" {
		t.Logf("reported %s after its record", v.delay(t, f, records).Round(10*time.Millisecond))
	}
	if undo(); f.clears {
		v.AwaitCondition(t, f.condition, corev1.ConditionFalse)
	}
}

func (v vm) testChurn(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: churn-%d, labels: {app: churn}}, spec: {terminationGracePeriodSeconds: 1,
  volumes: [{name: v, emptyDir: {medium: Memory}}], containers: [{name: app, image: localhost/busybox:lab, volumeMounts: [{name: v, mountPath: /v}]}]}}`
	pods := 0
	for began := time.Now(); time.Since(began) < *churn; pods += 2 {
		v.lab.Apply(t, fmt.Sprintf(pod+"\n---\n"+pod, pods, pods+1))
		v.lab.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=4m", "pod", "-l", "app=churn")
		v.lab.Kubectl(t, "delete", "pod", "-l", "app=churn")
	}
	lab.Must(t, v.countsRoseBy(t, nil, nil))
	v.awaitHealthy(t)
	v.save(t, "healthy", v.records(t, 0))
	t.Logf("%d pods came and went; %s", pods, v.result(t, "kernel.log").Message)
}

func (v vm) testFlood(t *testing.T) {
	figure := func(metrics, name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindStringSubmatch(metrics)[1], 64)
		lab.Must(t, err)
		return value
	}
	before, metricsBefore := v.totals(t), v.metrics(t)
	took := v.Sh(t, helpers+`SECONDS=0; kernel what=flood count=100000 & sleep 1
		systemd-run -q --wait -u hidden -p MemoryMax=20M poke eat 60 || :; wait; echo -n $SECONDS`)
	expect := func() error {
		return v.countsRoseBy(t, before, map[health.Reason]int{"OOMKill": 1}, "DiskError", "KernelLogOverrun")
	}
	lab.Eventually(t, 90*time.Second, expect)
	lab.Consistently(t, 5*time.Second, expect)
	after, metrics := v.totals(t), v.metrics(t)
	rise := func(name string) float64 { return figure(metrics, name) - figure(metricsBefore, name) }
	t.Logf("in %s s: %d records counted, %d overruns, %.2f s of CPU, %.1f MiB more RSS, %.0f writes; the OOM kill: %s", took,
		after["DiskError"]-before["DiskError"], after["KernelLogOverrun"]-before["KernelLogOverrun"],
		rise("process_cpu_seconds_total"), rise("process_resident_memory_bytes")/(1<<20), rise("nodevet_publish_writes_total"), v.latest(t, "OOMKill").Message)
	if writes := rise("nodevet_publish_writes_total"); writes > 10 {
		t.Errorf("the flood cost %.0f writes", writes)
	}
}

// testFlapping relies on the counter alone, since the virtio driver logs nothing.
func (v vm) testFlapping(t *testing.T) {
	for range 3 {
		for _, state := range []string{"off", "on"} {
			lab.Run(t, v.lab.Command("monitor", v.Name, "set_link virtio-net-pci.0 "+state)).OK(t)
			time.Sleep(time.Second)
		}
	}
	t.Log(v.AwaitCondition(t, networkProblem, corev1.ConditionTrue, "the link of eth0 went down").Message)
}

func (v vm) testRestart(t *testing.T) {
	before, was := v.totals(t), v.Object(t).Status.Conditions
	namespace := v.AwaitAgent(t).Namespace
	v.lab.Kubectl(t, "-n", namespace, "patch", "daemonset", "nodevet", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"away":"yes"}}}}}`)
	v.lab.Kubectl(t, "-n", namespace, "wait", "--for=delete", "--timeout=4m", "pod", "-l", "app.kubernetes.io/component=agent")
	v.Sh(t, "systemd-run -q --wait -u unseen -p MemoryMax=20M poke eat 60 || :")
	v.lab.Kubectl(t, "label", "node", v.Name, "away=yes")
	v.AwaitAgent(t)
	expect := func() error { return v.countsRoseBy(t, before, map[health.Reason]int{"OOMKill": 1}) }
	lab.Eventually(t, time.Minute, expect)
	lab.Consistently(t, 15*time.Second, expect)
	for _, old := range was {
		if now := v.Condition(t, old.Type); slices.Contains(conditions, old.Type) && (now.Reason != old.Reason || !now.LastTransitionTime.Equal(&old.LastTransitionTime)) {
			t.Errorf("%+v became %+v", old, now)
		}
	}
	t.Log(v.Nodevet(t, "check", "--only", "kernel.log,kernel.tasks,kernel.faults,hardware,disk,network.tables,network.cards"))
	t.Log(v.lab.Nodevet(t, "explain", "node", v.Name))
}

func (v vm) testPanic(t *testing.T) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boot := v.Sh(t, bootID)
	v.Sh(t, "journalctl --sync; sync; sysctl -q kernel.panic=1; systemd-run -q --on-active=2 --timer-property=AccuracySec=1 sh -c 'echo c >/proc/sysrq-trigger'")
	time.Sleep(20 * time.Second) // A connection that the panic cuts would never end.
	lab.Eventually(t, 2*lab.Timeout, func() error {
		if now := v.Exec(t, "sh", "-c", bootID); now.Exit != 0 || now.Stdout == boot {
			return fmt.Errorf("not yet restarted: %s", now)
		}
		return nil
	})
	v.Sh(t, "svc start containerd; svc start kubelet")
	v.awaitHealthy(t)
	lab.Eventually(t, lab.Timeout, func() error {
		if _, err := v.Get("/readyz"); err != nil {
			return err
		}
		if count := v.totals(t)["UncleanReboot"]; count != 1 {
			return fmt.Errorf("%d unclean reboots", count)
		}
		return nil
	})
	t.Log(v.latest(t, "UncleanReboot").Message)
}

func (v vm) awaitHealthy(t *testing.T) {
	t.Helper()
	for _, condition := range conditions {
		v.AwaitCondition(t, condition, corev1.ConditionFalse, "finds a problem")
	}
}

func (v vm) trueConditions(t *testing.T) (found []corev1.NodeConditionType) {
	for _, condition := range v.Object(t).Status.Conditions {
		if condition.Status == corev1.ConditionTrue && slices.Contains(conditions, condition.Type) {
			found = append(found, condition.Type)
		}
	}
	return found
}

func (v vm) metrics(t *testing.T) (text string) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() (err error) {
		text, err = v.Get("/metrics")
		return err
	})
	return text
}

var totalLine = regexp.MustCompile(`(?m)^nodevet_occurrences_total\{reason="(\w+)"\} (\S+)`)

func (v vm) totals(t *testing.T) map[health.Reason]int {
	t.Helper()
	totals := map[health.Reason]int{}
	for _, line := range totalLine.FindAllStringSubmatch(v.metrics(t), -1) {
		count, _ := strconv.ParseFloat(line[2], 64)
		totals[health.Reason(line[1])] = int(count)
	}
	return totals
}

// countsRoseBy requires every count to have risen by just what is wanted, but for those of some reasons.
func (v vm) countsRoseBy(t *testing.T, before, want map[health.Reason]int, except ...health.Reason) error {
	for reason, count := range v.totals(t) {
		if rise := count - before[reason]; rise != want[reason] && !slices.Contains(except, reason) {
			return fmt.Errorf("%s rose by %d, want %d", reason, rise, want[reason])
		}
	}
	return nil
}

func (v vm) status(t *testing.T) (report health.Report) {
	t.Helper()
	text, err := v.GetLocal(t, "/status")
	lab.Must(t, err)
	lab.Must(t, json.Unmarshal([]byte(text), &report))
	return report
}

func (v vm) result(t *testing.T, id health.ID) health.Result {
	checks := v.status(t).Checks
	return checks[slices.IndexFunc(checks, func(r health.Result) bool { return r.ID == id })]
}

func (v vm) latest(t *testing.T, reason health.Reason) (latest health.Occurrence) {
	for _, o := range v.status(t).Occurrences {
		if o.Reason == reason {
			latest = o
		}
	}
	return latest
}

// mark logs the wall clock, which ties the log's own to it, and returns the number of that record.
func (v vm) mark(t *testing.T) int {
	t.Helper()
	sequence, err := strconv.Atoi(strings.TrimSpace(v.Sh(t, `echo "lab: $EPOCHREALTIME" >/dev/kmsg; poke records 0 | grep ';lab: ' | tail -1 | cut -d, -f2`)))
	lab.Must(t, err)
	return sequence
}

func (v vm) records(t *testing.T, from int) string {
	return v.Sh(t, "poke records "+strconv.Itoa(from))
}

// findRecord returns the timestamp and the text of the first record that has a part.
func findRecord(t *testing.T, records, part string) (logged time.Duration, text string) {
	t.Helper()
	found := regexp.MustCompile(`(?m)^\d+,\d+,(\d+),.*?;(.*` + regexp.QuoteMeta(part) + `.*)`).FindStringSubmatch(records)
	if found == nil {
		t.Fatalf("no record has %q", part)
	}
	logged, _ = time.ParseDuration(found[1] + "us")
	return logged, found[2]
}

// delay is the time from a fault's record to its line in the agent's log, by the guest's clock.
func (v vm) delay(t *testing.T, f fault, records string) time.Duration {
	t.Helper()
	marked, mark := findRecord(t, records, "lab: ")
	logged, _ := findRecord(t, records, f.record)
	epoch, err := time.ParseDuration(strings.TrimPrefix(mark, "lab: ") + "s")
	lab.Must(t, err)
	line := v.Sh(t, "grep -hw "+string(f.reason)+" /var/log/pods/*nodevet*/*/*.log | grep -v ' is now ' | tail -1 | cut -d' ' -f1")
	reported, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(line))
	lab.Must(t, err)
	return reported.Sub(time.Unix(0, 0).Add(epoch + logged - marked))
}

func (v vm) save(t *testing.T, name, records string) {
	if *capture {
		dir := lab.RepoPath("probes/checks/kernel/testdata/linux-" + *release)
		lab.Must(t, os.MkdirAll(dir, 0o750))
		lab.Must(t, os.WriteFile(filepath.Join(dir, name+".kmsg"), []byte(records), 0o600))
	}
}
