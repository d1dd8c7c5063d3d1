package pods

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
)

const (
	oci        = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: "
	cni        = `failed to setup network for sandbox "99c5": `
	dockerCNI  = `failed to set up sandbox container "99c5" network for pod "NAME": networkPlugin cni failed to set up pod "NAME_shop" network: `
	noAddress  = cni + `plugin type="ptp" failed (add): failed to allocate for range 0: no IP addresses available in range set`
	cniDown    = cni + `plugin type="calico" failed (add): stat /var/lib/calico/nodename: no such file or directory`
	unlisted   = cni + `plugin type="vendor" failed (add): the frobnicator of NAME (id 12ab) is bent`
	noSandbox  = "CreatePodSandboxError"
	klogHeader = "E1226 08:29:37.403394 378 a.go:1] "
)

var (
	replicas  = []string{"shop/web-7d9fb8c6b5-x2k4p", "shop/web-7d9fb8c6b5-qq7zt"}
	unrelated = []string{"shop/web-7d9fb8c6b5-x2k4p", "mail/coredns-0", "kube-systems/kube-proxy"}
	coreDNS   = []string{"kube-system/coredns-5d78c9869d-q7w4z", "kube-system/coredns-5d78c9869d-b7c9d"}
	epoch     = time.Now().Add(-time.Minute)
)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func uidOf(pod string) string { return strings.Replace(pod, "/", "-", 1) }

func syncError(pod, reason, err string) string {
	err = strings.ReplaceAll(err, "NAME", pod[strings.IndexByte(pod, '/')+1:])
	return fmt.Sprintf(`"Error syncing pod, skipping" err=%q pod=%q podUID=%q`, fmt.Sprintf(`failed to "Step" for "c" with %s: %q`, reason, err), pod, uidOf(pod))
}

func (h *history) fail(at int, pods []string, reason, err string) *history {
	for _, pod := range pods {
		h.readKubelet(logs.Line{Text: klogHeader + syncError(pod, reason, err), Time: second(at)}, true)
	}
	return h
}

func failing(pods []string, reason, err string) *history {
	return newHistory().fail(1, pods, reason, err)
}

func (h *history) verdict(seen ...start) health.Result {
	return health.Render(h.blame(seen...).result(logs.Location{}))
}

func (h *history) blame(seen ...start) verdict {
	h.suspects(second(60), func(pod string) owner { return ownerOf(pod, "nodevet") })
	standing := h.standing(second(60), h.starts(seen), nil)
	for i, f := range standing {
		standing[i].verified = f.byKubelet || f.byRuntime
	}
	return blame(standing)
}

func TestAPodsOwnMistakeIsNotShownHoweverManyHaveIt(t *testing.T) {
	for _, c := range [][2]string{
		{"ErrImagePull", `failed to pull and unpack image "x": not found`},
		{"ErrImagePull", `failed to do request: Head "https://one.example/v2/x": dial tcp: lookup one.example: no such host`},
		{"ImagePullBackOff", "Back-off pulling image"},
		{"CreateContainerConfigError", `secret "x" not found`},
		{"CrashLoopBackOff", "back-off 10s restarting failed container"},
		{"PostStartHookError", `failed to "a" for "b" with CreatePodSandboxError: "failed to get sandbox image"`},
		{"RunContainerError", oci + `exec: "/nope": stat /nope: no such file or directory`},
		{"RunContainerError", oci + `error during container init: error mounting "/var/lib/kubelet/pods/1/volumes/a" to rootfs at "/b": read-only file system`},
		{"CreateContainerError", "grpc: error while marshaling: string field contains invalid UTF-8"},
		{"CreateContainerError", "failed to create containerd container: mount callback failed on /var/lib/containerd/tmpmounts: no users found"},
		{noSandbox, oci + "error during container init: write /proc/sys/net/ipv4/ip_unprivileged_port_start: invalid argument"},
		{noSandbox, oci + "container init was OOM-killed (memory limit too low?)"},
		{noSandbox, cni + `reading pod bandwidth annotations: quantities must match`},
		{noSandbox, cni + `plugin type="calico" failed (add): pods "NAME" not found`},
	} {
		if got := failing(append(unrelated, coreDNS...), c[0], c[1]).verdict(); got.Status != health.Pass {
			t.Errorf("%s: %s", got.Status, got.Message)
		}
	}
}

func TestTwoPodsThatFailAtAStepOfTheNodesBlameIt(t *testing.T) {
	for err, want := range map[string]health.Reason{
		cniDown: reasonNetwork,
		cni + `plugin type="ptp" failed (add): nobody has seen this before`:                                                            reasonNetwork,
		dockerCNI + `plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory`:                      reasonNetwork,
		dockerCNI + "Failed to create endpoint: hnsCall failed in Win32: The network was not found. (0x803b0001)":                      reasonNetwork,
		`failed to get sandbox image "pause:9": failed to pull image`:                                                                  reasonSandboxImage,
		`failed to start sandbox container for pod "NAME": Error response from daemon: mkdir /var/lib/docker/a: read-only file system`: reasonCannotStart,
		oci + "error during container init: open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd 8: permission denied":      reasonCannotStart,
		oci + "unable to join session keyring: disk quota exceeded":                                                                    reasonCannotStart,
		oci + "error loading seccomp filter into kernel: errno 524":                                                                    reasonCannotStart,
		"mkdir /var/log/pods/shop_NAME_1: read-only file system":                                                                       reasonCannotStart,
		"failed to create network namespace for sandbox: operation not permitted":                                                      reasonCannotStart,
	} {
		if got := failing(replicas[:1], noSandbox, err).verdict(); got.Status != health.Warn {
			t.Errorf("one pod: %s: %s", got.Status, got.Message)
		}
		got := failing(replicas, noSandbox, err).verdict()
		if got.Status != health.Fail || got.Reason != want || !strings.Contains(got.Message, err[len(err)-20:]) {
			t.Errorf("%s: %s %s: %s", err, got.Status, got.Reason, got.Message)
		}
	}
}

func TestAnErrorOfEitherPartysNeedsAPodThatNoTenantControls(t *testing.T) {
	for _, c := range [][2]string{
		{noSandbox, unlisted},
		{noSandbox, noAddress},
		{noSandbox, "context deadline exceeded"},
		{noSandbox, `failed to create network namespace for sandbox "1": failed to start noop process for unshare: fork/exec /proc/self/exe: no space left on device`},
		{noSandbox, `failed to start shim: runtime "io.containerd.runsc.v1" binary not installed "containerd-shim-runsc-v1": file does not exist`},
		{"RunContainerError", oci + "something new"},
		{"ErrImagePull", "write /var/lib/containerd/a: no space left on device"},
	} {
		for _, pods := range [][]string{unrelated, coreDNS} {
			got := failing(pods, c[0], c[1]).verdict()
			if got.Reason != reasonUnattributed || got.Status != health.Warn || !strings.Contains(got.Message, pods[1]) {
				t.Errorf("%s: %s: %s", c[1], got.Status, got.Message)
			}
		}
		h := failing(replicas[:1], c[0], c[1]).fail(1, coreDNS[:1], c[0], c[1])
		if got := h.verdict(); got.Status != health.Fail || !strings.Contains(got.Message, "not even "+coreDNS[0]) {
			t.Errorf("%s: %s: %s", c[1], got.Status, got.Message)
		}
	}
	if got := failing(coreDNS, noSandbox, unlisted).fail(1, unrelated, noSandbox, cni+"another error").verdict(); got.Status != health.Warn {
		t.Errorf("errors that differ: %s", got.Message)
	}
}

func TestTheWitnessIsTheControl(t *testing.T) {
	const witness = "nodevet/nodevet-witness-x2k4p"
	for want, pods := range map[health.Status][]string{
		health.Fail: {replicas[0], witness}, health.Warn: {replicas[0], "shop/nodevet-witness-x2k4p"}, health.Pass: {witness},
	} {
		if got := failing(pods, noSandbox, unlisted).verdict(); got.Status != want {
			t.Errorf("%s: %s: %s", pods, got.Status, got.Message)
		}
	}
	for err, want := range map[string]bool{unlisted: true, noAddress: false, cniDown: false, "context deadline exceeded": false, oci + "too many open files": false} {
		if failing(replicas, noSandbox, err).blame().wantsControl() != want {
			t.Errorf("%s: want a fresh start: %t", err, want)
		}
	}
	if failing(replicas, noSandbox, unlisted).fail(9, replicas, noSandbox, unlisted).blame(start{at: second(5)}).wantsControl() {
		t.Error("another pod has started, and is control enough")
	}
}

func TestAPodThatHasAFaultOfItsOwnProvesNothing(t *testing.T) {
	h := failing(replicas, noSandbox, oci+"container init was OOM-killed (memory limit too low?)").
		fail(2, replicas, noSandbox, oci+"mkdir /sys/fs/cgroup/memory/a: no space left on device")
	if got := h.verdict(); got.Status != health.Warn {
		t.Errorf("%s: %s", got.Status, got.Message)
	}
}

func TestWhatAStartDisproves(t *testing.T) {
	for name, c := range map[string]struct {
		err     string
		started start
		retried bool
		want    health.Status
	}{
		"a pod that starts":                    {cniDown, start{at: second(2)}, false, health.Pass},
		"one that had started before":          {cniDown, start{at: second(0)}, false, health.Fail},
		"one on the host's network":            {cniDown, start{at: second(2), hostNetwork: true}, false, health.Fail},
		"a container in an old sandbox":        {cniDown, start{at: second(2), container: true}, false, health.Fail},
		"pods that fail on while others start": {unlisted, start{at: second(2)}, true, health.Warn},
		"unless that can only be the node's":   {cniDown, start{at: second(2)}, true, health.Fail},
	} {
		pods := slices.Concat(replicas, coreDNS)
		h := failing(pods, noSandbox, c.err)
		h.verdict(c.started)
		if c.retried {
			h.fail(3, pods, noSandbox, c.err)
		}
		if got := h.verdict(); got.Status != c.want {
			t.Errorf("%s: %s: %s", name, got.Status, got.Message)
		}
	}
}

func TestTheRuntimesLogShowsStartsFailuresAndHangs(t *testing.T) {
	h := newHistory()
	say := func(at int, level, namespace, name, rest string) {
		h.readRuntime(logs.Line{Time: second(at), Text: fmt.Sprintf(
			`time="x" level=%s msg="RunPodSandbox for &PodSandboxMetadata{Name:%s,Uid:uid-%[2]s,Namespace:%s,Attempt:0,}%s`, level, name, namespace, rest)})
	}
	say(-100, "info", "shop", "a", `"`)
	say(1, "error", "shop", "b", fmt.Sprintf(` failed, error" error=%q`, cniDown))
	if got := h.verdict(); got.Status != health.Warn {
		t.Fatalf("two errors that differ: %s", got.Message)
	}
	say(-100, "info", "kube-system", "dns", `"`)
	if got := h.verdict(); got.Status != health.Fail || got.Reason != reasonTimedOut || !strings.Contains(got.Message, unanswered) {
		t.Fatalf("two that hang: %s", got.Message)
	}
	say(5, "info", "shop", "d", `"`)
	say(6, "info", "shop", "d", ` returns sandbox id \"1\""`)
	if got := h.verdict(); got.Status != health.Pass {
		t.Errorf("after a start: %s", got.Message)
	}
}

func TestBothLogsWordOneErrorAlike(t *testing.T) {
	h := failing(coreDNS[:1], noSandbox, `Failed to create sandbox for pod "a": rpc error: code = Unknown desc = it is bent`)
	h.readRuntime(logs.Line{Time: second(2),
		Text: `time="x" level=error msg="RunPodSandbox for &PodSandboxMetadata{Name:mail,Uid:1,Namespace:a,Attempt:0,} failed, error" error="it is bent"`})
	if got := h.verdict(); got.Status != health.Fail {
		t.Error(got.Message)
	}
}

func TestOtherWordingsOfTheKubelets(t *testing.T) {
	const operation = klogHeader + `Operation for "{volumeName:x}" failed. No retries permitted until 2026-12-26 (durationBeforeRetry 1s). Error: `
	for text, want := range map[string]attempt{
		klogHeader + `Error syncing pod 12 ("web_shop(12)"), skipping: failed to "CreatePodSandbox" for "web_shop(12)" with CreatePodSandboxError: "why"`:                                                                                             {"shop/web", "12", signature.Sandbox, "", "why"},
		`{"ts":1,"msg":"Error syncing pod, skipping","err":"[failed to \"A\" for \"b\" with CrashLoopBackOff: \"x\", failed to \"KillContainer\" for \"c\" with KillContainerError: \"why\"]","pod":{"name":"web","namespace":"shop"},"podUID":"12"}`: {"shop/web", "12", signature.Stop, "", "why"},
		operation + `MountVolume.SetUp failed for volume "v" (UniqueName: "kubernetes.io/projected/12-v") pod "web" (UID: "12") : why`:                                                                                                                {"web", "12", signature.TokenMount, "v", "why"},
		operation + `MountVolume.SetUp failed for volume "kube-api-access-x2k4p" (UniqueName: "kubernetes.io/csi/a") pod "web" (UID: "12") : why`:                                                                                                     {"web", "12", signature.Mount, "kube-api-access-x2k4p", "why"},
		operation + `"MountVolume.MountDevice failed for volume \"v\" (UniqueName: \"u\") pod \"web\" (UID: \"12\") : why\nOutput: more"`:                                                                                                             {"web", "12", signature.Mount, "v", "why Output: more"},
		operation + `UnmountVolume.TearDown failed for volume "v" (UniqueName: "u") pod "12" (UID: "12") : why`:                                                                                                                                       {"", "12", signature.Unmount, "v", "why"},
		operation + `UnmountDevice failed for volume "v" (UniqueName: "u") on node "w1" : why`:                                                                                                                                                        {"", "", signature.Unmount, "v", "why"},
	} {
		if got, found := parseKubelet(text); !found || got != want {
			t.Errorf("%s gave %+v", text, got)
		}
	}
}

func TestAFloodOfPodsIsBounded(t *testing.T) {
	h := newHistory()
	for i := range 2 * maxPods {
		h.fail(1, []string{fmt.Sprint("shop/web-", i)}, noSandbox, cniDown)
	}
	if got := h.verdict(); len(h.starting) != maxPods || len(got.Message) > 500 {
		t.Errorf("%d pods: %s", len(h.starting), got.Message)
	}
}

func TestTheSizeOfARange(t *testing.T) {
	for r, want := range map[addressRange]int64{
		{Subnet: "10.1.2.0/24"}: 253, {Subnet: "10.1.2.1/24"}: 253, {Subnet: "10.1.2.0/29"}: 5, {Subnet: "usePodCidr"}: 0, {Subnet: "fd00::/64"}: 0,
		{"10.1.0.0/16", "10.1.2.10", "10.1.2.19"}: 10,
	} {
		if got := r.size(); got != want {
			t.Errorf("%v has %d", r, got)
		}
	}
}
