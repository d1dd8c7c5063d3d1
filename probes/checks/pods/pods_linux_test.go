package pods

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

const kubeletPID = 70

// fixture is a node with a kubelet, the daemons' logs and no runtime.
type fixture struct {
	*hosttest.Fixture
	t *testing.T
}

func newFixture(t *testing.T, pods ...string) fixture {
	f := fixture{hosttest.New(t, hosttest.Process(kubeletPID, time.Hour, "kubelet"), hosttest.Files{
		"/kubelet.log": "", "/containerd.log": "", "/var/lib/kubelet/pods/other/etc-hosts": "", "/var/log/pods/other/0.log": "",
	}), t}
	for _, pod := range pods {
		f.Write(hosttest.Files{
			"/var/lib/kubelet/pods/" + uidOf(pod) + "/volumes/v":                           "",
			"/var/log/pods/" + strings.Replace(pod, "/", "_", 1) + "_" + uidOf(pod) + "/c": "",
		})
	}
	return f
}

func (f fixture) env() *node.Env {
	return nodetest.Open(f.t, f.Host, node.Options{Stage: health.AfterJoin, LogLocations: node.LogLocations{Kubelet: "/kubelet.log", Runtime: "/containerd.log"}})
}

func (f fixture) appendTo(log, text string) {
	file, err := os.OpenFile(f.Root+log, os.O_APPEND|os.O_WRONLY, 0)
	hosttest.Must(f.t, err)
	defer file.Close()
	_, err = file.WriteString(text + "\n")
	hosttest.Must(f.t, err)
}

func (f fixture) says(pid int, ago time.Duration, message string) {
	f.appendTo("/kubelet.log", fmt.Sprintf("E%s %d a.go:1] %s", time.Now().UTC().Add(-ago).Format("0102 15:04:05.000000"), pid, message))
}

func (f fixture) fail(pid int, pods []string, err string) {
	for _, pod := range pods {
		f.says(pid, 30*time.Second, syncError(pod, noSandbox, err))
	}
}

func (f fixture) volumeFails(operation, plugin, pod, err string) {
	for _, ago := range []time.Duration{50 * time.Second, 10 * time.Second} {
		f.says(kubeletPID, ago, fmt.Sprintf(`Operation for "v" failed. No retries. Error: %s failed for volume "v" (UniqueName: "kubernetes.io/%s/v") pod %q (UID: %q) : %s`,
			operation, plugin, pod[strings.IndexByte(pod, '/')+1:], uidOf(pod), err))
	}
}

func (f fixture) deletePods(pods []string) {
	for _, pod := range pods {
		f.Remove("/var/lib/kubelet/pods/" + uidOf(pod))
	}
}

func TestForgedLinesNeverBlameTheNode(t *testing.T) {
	const carrier = "configmap references non-existent config key: a"
	for name, forge := range map[string]func(fixture){
		"a wrong PID": func(f fixture) { f.fail(71, replicas, cniDown) },
		"every PID": func(f fixture) {
			for pid := range 100 {
				f.fail(kubeletPID+pid, replicas, cniDown)
			}
		},
		"no PID": func(f fixture) {
			for _, pod := range replicas {
				f.appendTo("/kubelet.log", fmt.Sprintf(`{"msg":"Error syncing pod, skipping","err":"mkdir /a: read-only file system","pod":%q,"podUID":%q}`, pod, uidOf(pod)))
			}
		},
		"another's name for its own pod": func(f fixture) {
			f.fail(kubeletPID, replicas[:1], unlisted)
			f.says(kubeletPID, 30*time.Second, strings.Replace(syncError(replicas[1], noSandbox, unlisted), `pod="shop/web`, `pod="kube-system/dns`, 1))
		},
	} {
		f := newFixture(t, replicas...)
		f.says(kubeletPID, 40*time.Second, carrier)
		forge(f)
		if got := nodetest.Run(t, f.env(), Start); got.Status != health.Warn {
			t.Errorf("%s: %s: %s", name, got.Status, got.Message)
		}
	}
	f := newFixture(t, replicas...)
	f.fail(69, unrelated, cniDown)
	f.says(kubeletPID, 40*time.Second, carrier)
	f.fail(kubeletPID, replicas, cniDown)
	nodetest.Expect(t, f.env(), Start, health.Fail, "has not written /var/lib/calico/nodename")
}

func TestOneErrorOfAPodThatWasBeingDeletedDoesNotCount(t *testing.T) {
	f := newFixture(t)
	f.fail(kubeletPID, replicas, cniDown)
	nodetest.Expect(t, f.env(), Start, health.Pass, "no pod that fails")
}

func TestAnOutageEndsOnlyWithAStartOrWithItsCause(t *testing.T) {
	for name, end := range map[string]func(fixture){
		"a start": func(f fixture) {
			f.appendTo("/containerd.log", fmt.Sprintf(`time=%q level=info msg="RunPodSandbox for &PodSandboxMetadata{Name:a,Uid:1,Namespace:b,} returns sandbox id \"1\""`,
				time.Now().Format(time.RFC3339)))
		},
		"the file is back": func(f fixture) { f.Write(hosttest.Files{"/var/lib/calico/nodename": "w1"}) },
	} {
		f := newFixture(t, replicas...)
		f.fail(kubeletPID, replicas, cniDown)
		before := nodetest.Expect(t, f.env(), Start, health.Fail, "new pods cannot start")
		f.deletePods(replicas)
		f.Write(hosttest.Files{"/kubelet.log": ""})

		var stored health.Result
		encoded, err := json.Marshal(before)
		hosttest.Must(t, err)
		hosttest.Must(t, json.Unmarshal(encoded, &stored))
		restarted := func(env *node.Env) health.Check {
			check := Start(env)
			check.Resume(stored)
			return check
		}
		if after := nodetest.Run(t, f.env(), restarted); after.Status != health.Fail || after.Message != before.Message || !after.NoShortage {
			t.Errorf("after a restart: %s: %s", after.Status, after.Message)
		}
		end(f)
		if got := nodetest.Run(t, f.env(), restarted); got.Status != health.Pass {
			t.Errorf("%s: %s: %s", name, got.Status, got.Message)
		}
	}
}

func TestNoTokenCanBeMounted(t *testing.T) {
	for err, want := range map[string]string{
		`mount failed: exec: "mount": executable file not found in $PATH`:                                    "install mount",
		"mount failed: exit status 32\nMounting command: mount\nOutput: mount: /a: No space left on device.": "exit status 32 Output: mount: /a: No space left",
	} {
		f := newFixture(t, replicas...)
		for _, pod := range replicas {
			f.volumeFails("MountVolume.SetUp", "projected", pod, err)
		}
		if got := nodetest.Expect(t, f.env(), Start, health.Fail, want); got.NoShortage != (want == "install mount") {
			t.Errorf("%s: a shortage is ruled out: %t", want, got.NoShortage)
		}
	}
}

func TestTheFaultThatStopsPodsNowIsTheOneNamed(t *testing.T) {
	f := newFixture(t, unrelated[1:]...)
	for _, pod := range replicas {
		f.volumeFails("MountVolume.SetUp", "projected", pod, "mount failed: exit status 32")
	}
	nodetest.Expect(t, f.env(), Start, health.Fail, "exit status 32")
	f.fail(kubeletPID, unrelated[1:], cniDown)
	nodetest.Expect(t, f.env(), Start, health.Fail, "/var/lib/calico/nodename")
}

func TestVolumesThatKeepFailingOnlyWarn(t *testing.T) {
	f := newFixture(t, replicas...)
	f.volumeFails("MountVolume.SetUp", "configmap", replicas[0], `configmap "a" not found`)
	nodetest.Expect(t, f.env(), Volumes, health.Pass, "no volume")
	for _, pod := range replicas {
		f.volumeFails("MountVolume.SetUp", "nfs", pod, "mount failed: exit status 32\nOutput: you might need a /sbin/mount.<type> helper program.")
	}
	nodetest.Expect(t, f.env(), Volumes, health.Warn, "lacks the mount helper")
	nodetest.Expect(t, f.env(), Start, health.Pass, "no pod that fails")

	f.volumeFails("UnmountVolume.TearDown", "nfs", replicas[0], "unmount failed: exit status 32\nOutput: umount: /a: target is busy.")
	nodetest.Expect(t, f.env(), Stop, health.Warn, replicas[0]+" cannot terminate, since the volume v does not unmount: unmount failed: exit status 32 Output: umount: /a: target is busy.")
	f.deletePods(replicas)
	nodetest.Expect(t, f.env(), Volumes, health.Pass, "no volume")
	nodetest.Expect(t, f.env(), Stop, health.Pass, "no pod")
}

func TestAllOfMountsOutputCounts(t *testing.T) {
	f := newFixture(t, replicas...)
	f.volumeFails("MountVolume.SetUp", "nfs", replicas[0],
		"mount failed: exit status 32\nMounting command: systemd-run\nOutput: Running scope as unit: run-1.scope\nmount: bad option (you might\n    need a /sbin/mount.<type> helper)")
	f.says(kubeletPID, time.Second, "something else")
	f.appendTo("/kubelet.log", "and its second line")
	nodetest.Expect(t, f.env(), Volumes, health.Warn, "for that filesystem: mount failed: exit status 32 Output: mount: bad option (you might need a /sbin/mount.<type> helper) |")
}

func TestADriverThatRegistersInAnotherDirectory(t *testing.T) {
	for dir, says := range map[string]string{"/var/lib/kubelet": "set the kubelet's directory to /data in the driver's", "/data": "or has not registered"} {
		f := newFixture(t)
		f.Write(hosttest.Process(kubeletPID, time.Hour, "kubelet", "--root-dir=/data"))
		f.Write(hosttest.Files{"/data/pods/" + uidOf(replicas[0]) + "/volumes/v": "", dir + "/plugins_registry/disk.example-reg.sock": ""})
		f.volumeFails("MountVolume.MountDevice", "csi", replicas[0], "driver name disk.example not found in the list of registered CSI drivers")
		nodetest.Expect(t, f.env(), Volumes, health.Warn, says)
	}
}

func TestTheAddressOfASandboxThatIsBeingMadeIsNotLeaked(t *testing.T) {
	f := newFixture(t, replicas...)
	f.Remove("/var/lib/kubelet/pods/other")
	f.WriteAged(time.Hour, hosttest.Files{"/pool/1": "running\r\neth0", "/pool/2": "old\r\neth0"})
	f.Write(hosttest.Files{"/pool/3": "new\r\neth0", "/pool/4": "newer\r\neth0"})
	c := checksOf(f.env())
	sandboxes := []*runtimeapi.PodSandbox{{Id: "running", Metadata: &runtimeapi.PodSandboxMetadata{Uid: uidOf(replicas[0])}}}
	for reserved, want := range map[string]int64{"1 3": 0, "1 2 3": 1, "1 3 4": 1, "1 2": 1} {
		if leaked, _ := c.compare("/pool", strings.Fields(reserved), sandboxes, c.starting(t.Context(), sandboxes)); leaked != want {
			t.Errorf("%d of %s are leaked", leaked, reserved)
		}
	}
}
