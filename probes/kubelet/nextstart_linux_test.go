package kubelet

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
)

const (
	unitFile = "/etc/systemd/system/kubelet.service"
	ownFlags = "--kubeconfig=/kubeconfig --config=/c --root-dir=/var/lib/case/root"
)

func program1(minor int) string { return fmt.Sprintf("\x7fELF\x00v1.%d.3\x00", minor) }

func joinedNode(t *testing.T) hosttest.Files {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("w1", nil, nil)
	hosttest.Must(t, err)
	return hosttest.Files{
		"/proc/uptime": "86400 1", "/proc/meminfo": "MemTotal: 4000000 kB\nMemFree: 1 kB\nMemAvailable: 1 kB\n", "/sys/devices/system/cpu/online": "0-3\n",
		"/bin/kubelet": program1(34), "/kubeconfig": hosttest.Kubeconfig("https://api", "/tls.crt"), "/tls.crt": string(certificate), "/tls.key": string(key),
		"/lab/ca.crt": hosttest.Certificate(t, "ca", -time.Hour, time.Hour), "/c": header + "tlsCertFile: tls.crt\ntlsPrivateKeyFile: tls.key\n",
		unitFile: "[Service]\nEnvironmentFile=-/flags\nExecStart=/bin/kubelet " + ownFlags + " $FLAGS",
	}
}

func wantObstacle(t *testing.T, next NextStart, want string) {
	t.Helper()
	if got := fmt.Sprint(next.Obstacles); next.Err != nil || (want == "") != (len(next.Obstacles) == 0) || !strings.Contains(got, want) {
		t.Errorf("got %s and the error %v, want %q", got, next.Err, want)
	}
}

func TestWhatKeepsTheKubeletFromStarting(t *testing.T) {
	var cases []struct {
		Name, Config, Flags, Mistake string
		Files                        map[string]string
	}
	table, err := os.ReadFile("testdata/starts.yaml")
	hosttest.Must(t, cmp.Or(err, yaml.UnmarshalStrict(table, &cases)))
	node := joinedNode(t)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			files := hosttest.Files{"/c": node["/c"] + c.Config, "/flags": "FLAGS=" + c.Flags}
			for name, content := range c.Files {
				files["/var/lib/case/"+name] = content
			}
			wantObstacle(t, finderFor(t, hosttest.New(t, node, files), "", "").NextStart(t.Context(), Version{}), c.Mistake)
		})
	}
}

func TestAnUpgradeIsJudgedAsTheTargetWillSeeIt(t *testing.T) {
	node := joinedNode(t)
	for _, c := range []struct {
		flags string
		minor uint
		want  string
	}{
		{"--pod-infra-container-image=pause", 34, ""},
		{"--pod-infra-container-image=pause", 35, "removed in 1.35"},
		{"--containerd=/run/containerd.sock", 36, ""},
		{"--containerd=/run/containerd.sock", 37, "removed in 1.37"},
		{"--feature-gates=SidecarContainers=true", 37, "removed by 1.37"},
		{"--feature-gates=GracefulNodeShutdown=false", 34, ""},
		{"--feature-gates=GracefulNodeShutdown=false", 35, "GracefulNodeShutdownBasedOnPodPriority"},
		{"--a-flag-of-the-vendor=1", 35, ""},
		{"--feature-gates=OfTheVendor=true", 35, ""},
	} {
		t.Run(fmt.Sprint(c.flags, c.minor), func(t *testing.T) {
			h := hosttest.New(t, node, running(ownFlags+" "+c.flags), hosttest.Files{"/flags": "FLAGS=" + c.flags})
			wantObstacle(t, finderFor(t, h, "", "1.34.3").NextStart(t.Context(), Version{Minor: c.minor}), c.want)
		})
	}
}

func TestTheProgramOnDiskCountsAndNotTheOneThatRuns(t *testing.T) {
	const flag = "--cloud-config=/cloud"
	h := hosttest.New(t, joinedNode(t), running(ownFlags+" "+flag), hosttest.Files{"/flags": "FLAGS=" + flag, "/bin/kubelet": program1(33)})
	hosttest.Must(t, os.Link(h.Prepare("/bin/kubelet"), h.Prepare("/proc/7/exe")))
	finder := finderFor(t, h, "", "")
	if next := finder.NextStart(t.Context(), Version{}); !next.Proven || next.Settings.Version.Minor != 33 {
		t.Errorf("got %+v", next)
	}
	h.Remove("/bin/kubelet")
	h.Write(hosttest.Files{"/bin/kubelet": program1(34)})
	wantObstacle(t, finder.NextStart(t.Context(), Version{}), "--cloud-config in kubelet.service was removed in 1.34")
}

func TestACheckpointMustFitTheCPUs(t *testing.T) {
	node := joinedNode(t)
	for state, want := range map[string]string{
		`"defaultCpuSet":"0-3"`:                               "",
		`"defaultCpuSet":"0,3","entries":{"pod":{"a":"1-2"}}`: "",
		`"defaultCpuSet":"0-1"`:                               "was written for the CPUs 0-1, and pods will have 0-3",
		`"defaultCpuSet":"2-3","entries":{"pod":{"a":"0-1"}}`: "now reserved",
	} {
		h := hosttest.New(t, node, hosttest.Files{
			"/flags": "FLAGS=--cpu-manager-policy=static --reserved-cpus=0", "/var/lib/case/root/cpu_manager_state": `{"policyName":"static",` + state + "}",
		})
		wantObstacle(t, finderFor(t, h, "", "").NextStart(t.Context(), Version{}), want)
	}
}

func TestADistributionsOwnLayoutIsRead(t *testing.T) {
	const (
		generated = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf"
		oldGate   = header + "featureGates: {CloudDualStackNodeIPs: true}"
	)
	for _, c := range []struct {
		profile string
		files   hosttest.Files
		want    string
	}{
		{"k3s", hosttest.Files{"/etc/rancher/k3s/config.yaml": "kubelet-arg: [max-pod=200]"}, "config.yaml is not a flag"},
		{"k3s", hosttest.Files{"/etc/rancher/k3s/config.yaml": "kubelet-arg: ["}, "not a YAML map"},
		{"k3s", hosttest.Files{generated: oldGate}, ""},
		{"k3s", hosttest.Files{generated: header, "/etc/rancher/k3s/config.yaml": "kubelet-arg: [config=/own]", "/own": oldGate}, "/own: the feature gate"},
		{"rke2", hosttest.Files{"/etc/rancher/rke2/config.yaml.d/a.yaml": "kubelet-arg: [container-runtime=remote]"}, "removed in 1.27"},
		{"k0s", hosttest.Files{"/etc/systemd/system/k0sworker.service": "[Service]\nExecStart=/bin/k0s worker --kubelet-extra-args=--cloud-config=/c"}, "removed in 1.34"},
		{"microk8s", hosttest.Files{distro.MicroK8sData + "/args/kubelet": "--max-pod=200\n"}, "args/kubelet is not a flag"},
		{"microk8s", hosttest.Files{distro.MicroK8sData + "/args/kubelet": "--container-runtime=remote\n--log-dir=/l\n"}, ""},
		{"microk8s", hosttest.Files{distro.MicroK8sData + "/args/kubelet": "--log-dir=/l", distro.MicroK8sData + "/var/lock/no-arg-sanitisation": ""}, "removed in 1.26"},
		{"rke2", hosttest.Files{"/etc/rancher/rke2/config.yaml": "kubelet-arg: [log-file=/l, alsologtostderr]"}, ""},
		{"k3s", hosttest.Files{"/etc/rancher/k3s/config.yaml": "kubelet-arg: [log-file=/l]"}, "removed in 1.26"},
	} {
		h := hosttest.New(t, c.files)
		profile, _, err := distro.Choose(c.profile, h.Host)
		hosttest.Must(t, err)
		finder, err := NewFinder(h.Host, profile, "", "")
		hosttest.Must(t, err)
		wantObstacle(t, finder.NextStart(t.Context(), Version{Minor: 34}), c.want)
	}
}
