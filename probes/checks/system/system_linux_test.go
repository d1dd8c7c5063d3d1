package system

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"nodevet/probes/apiserver"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

const (
	pass = health.Pass
	warn = health.Warn
	fail = health.Fail
	skip = health.Skip
)

func TestLeftoversAreToldFromALiveNode(t *testing.T) {
	ca := files{"/etc/kubernetes/pki/ca.crt": ""}
	expectResults(t, JoinState,
		hostCase{name: "joined", joined: true, stage: health.BeforeJoin, status: warn, says: "already joined"},
		hostCase{name: "joined once", joined: true, stage: health.BeforeJoin, remove: []string{"/proc/70"}, status: fail, says: "`kubeadm reset`"},
		hostCase{name: "a worker with a CA", write: ca, status: fail, says: "ca.crt"},
		hostCase{name: "a control plane given its CA", role: distro.ControlPlane, write: ca, status: pass},
		hostCase{name: "a new disk for etcd", role: distro.ControlPlane, write: files{"/var/lib/etcd/lost+found/a": ""}, status: fail, says: "`rmdir /var/lib/etcd/lost+found`"},
		hostCase{name: "out of sight", links: map[string]string{"/var/lib/kubelet/pki": "pki"}, status: health.Unknown},
		hostCase{name: "old etcd data", role: distro.ControlPlane, write: files{"/var/lib/etcd/member/a": ""}, status: fail, says: "/var/lib/etcd"},
		hostCase{name: "an old identity", write: files{"/var/lib/kubelet/pki/kubelet-client-current.pem": ""}, status: warn},
	)
}

func TestSizeIsHeldToTheRole(t *testing.T) {
	small := files{"/proc/cpuinfo": "processor\t: 0\n", "/proc/meminfo": "MemTotal: 1000000 kB\n"}
	expectResults(t, Memory,
		hostCase{name: "control plane", role: distro.ControlPlane, write: small, status: fail, says: "needs 1.7 GiB"},
		hostCase{name: "worker", write: small, status: warn, says: "should have 2 GiB"},
		hostCase{name: "sold as 2 GiB", write: files{"/proc/meminfo": "MemTotal: 1900000 kB\n"}, status: pass},
		hostCase{name: "k3s agent", profile: "k3s", write: small, status: pass},
		hostCase{name: "one CPU", check: CPUs, role: distro.ControlPlane, write: small, status: fail, says: "has 1 CPU, and"},
	)
	expectResults(t, Allocatable,
		hostCase{name: "all reserved", joined: true, write: files{kubeletConfig: "kubeReserved: {memory: 2Gi}\nsystemReserved: {memory: 2Gi}"}, status: fail},
		hostCase{name: "none reserved", joined: true, write: files{kubeletConfig: "maxPods: 10"}, status: pass, says: "none is reserved"},
		hostCase{name: "no config yet", write: files{"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=\n"}, status: skip},
	)
	for memory, status := range map[int64]health.Status{1 << 30: fail, 2 << 30: warn, 8 << 30: pass} {
		if got := judgeDesktop(docker.Engine{CPUs: 4, Memory: memory}); got.Status != status {
			t.Errorf("%s is %s, want %s", got.Message, got.Status, status)
		}
	}
}

func TestTheNameMustBeValidAndStay(t *testing.T) {
	renamed := files{nameFile: "w2"}
	expectResults(t, HostName,
		hostCase{name: "underscore", write: files{nameFile: "My_Host"}, status: fail, says: "set-hostname my-host`"},
		hostCase{name: "too long", write: files{nameFile: strings.Repeat("a", 64)}, status: fail},
		hostCase{name: "capitals", write: files{nameFile: "W1"}, status: warn, says: "will be w1"},
		hostCase{name: "localhost", write: files{nameFile: "localhost"}, status: warn},
		hostCase{name: "overridden", write: files{nameFile: "a_b", "/etc/default/kubelet": "ARGS=--hostname-override=ab"}, status: pass},
	)
	expectResults(t, NodeName,
		hostCase{name: "renamed", joined: true, write: renamed, status: fail, says: "set-hostname w1`"},
		hostCase{name: "renamed, still Ready", joined: true, write: renamed, cluster: func(v *health.ClusterView) { v.SetNode("w1", true) }, status: warn},
		hostCase{name: "only the case differs", joined: true, write: files{nameFile: "W1"}, status: pass},
		hostCase{name: "named by the cloud", joined: true, status: skip, write: hosttest.Process(70, time.Hour,
			"kubelet", "--kubeconfig=/etc/kubernetes/kubelet.conf", "--cloud-provider=aws", "--hostname-override=other")},
		hostCase{name: "in a container's own namespace", joined: true, write: renamed, links: map[string]string{"/proc/1/ns/uts": "uts:[1]"}, status: skip},
	)
}

func FuzzTheOfferedNameIsValid(f *testing.F) {
	f.Add("my_host.")
	f.Add(strings.Repeat("a_", 40))
	f.Fuzz(func(t *testing.T, name string) {
		if faults := validation.IsDNS1123Label(validName(name)); len(faults) > 0 {
			t.Errorf("%q: %v", validName(name), faults)
		}
	})
}

func TestSwapIsHeldToTheKubeletsSetting(t *testing.T) {
	on, fstab := files{"/proc/swaps": swapOn}, files{"/etc/fstab": "# swap\r\nUUID=a-b none swap sw 0 0\r\n"}
	expectResults(t, SwapActive,
		hostCase{name: "on", write: on, status: fail, says: "swap is on (/swap.img) and failSwapOn is set"},
		hostCase{name: "on under a running kubelet", joined: true, write: on, status: fail, says: "cannot start or restart"},
		hostCase{name: "allowed", joined: true, write: files{"/proc/swaps": swapOn, kubeletConfig: "failSwapOn: false"}, status: pass},
		hostCase{name: "k3s allows it", profile: "k3s", write: on, status: pass},
		hostCase{name: "allowed by a dead kubelet's unit", stage: health.AfterJoin, status: pass, write: files{
			"/proc/swaps": swapOn, "/k.yaml": "failSwapOn: false",
			"/etc/systemd/system/kubelet.service": "[Service]\nExecStart=/bin/kubelet \\\n  --config /k.yaml $MORE\n",
		}},
	)
	expectResults(t, SwapAtBoot,
		hostCase{name: "fstab", write: fstab, status: warn, says: "UUID=a-b in /etc/fstab"},
		hostCase{name: "settings unread", joined: true, remove: []string{kubeletConfig}, write: fstab, status: health.Unknown},
		hostCase{name: "noauto", write: files{"/etc/fstab": "/s none swap sw,noauto 0 0\n#/t none swap sw 0 0"}, status: pass},
		hostCase{name: "target masked", write: fstab, links: map[string]string{"/etc/systemd/system/swap.target": "/dev/null"}, status: pass},
		hostCase{name: "unit masked", write: fstab, links: map[string]string{`/etc/systemd/system/dev-disk-by\x2duuid-a\x2db.swap`: "/dev/null"}, status: pass},
		hostCase{name: "Raspberry Pi OS", write: files{"/etc/systemd/system/multi-user.target.wants/dphys-swapfile.service": ""}, status: warn, says: "disable dphys"},
		hostCase{name: "Fedora", write: files{"/usr/lib/systemd/zram-generator.conf": "[zram0]\n"}, status: warn, says: "mask dev-zram0.swap"},
	)
}

func TestCgroups(t *testing.T) {
	v2, v1 := []string{"/sys/fs/cgroup/cgroup.controllers"}, files{"/sys/fs/cgroup/memory/tasks": ""}
	expectResults(t, CgroupVersion,
		hostCase{name: "v1, version unknown", remove: v2, write: v1, status: warn},
		hostCase{name: "v1 and 1.30", remove: v2, write: v1, version: "1.30", status: pass},
		hostCase{name: "v1 and 1.35", remove: v2, write: v1, version: "1.35", status: fail},
		hostCase{name: "v1 and a 1.35 that runs", joined: true, remove: v2, write: v1, version: "1.35", status: warn},
		hostCase{name: "v2 and 1.17", version: "1.17", status: fail},
	)
	expectResults(t, CgroupControllers,
		hostCase{name: "Raspberry Pi", write: files{v2[0]: "cpuset cpu io pids", "/boot/firmware/cmdline.txt": ""}, status: fail, says: "cgroup_memory=1 to the one line of /boot/firmware"},
		hostCase{name: "a kubelet that runs without", joined: true, write: files{v2[0]: "cpu memory pids"}, status: warn},
		hostCase{name: "v1", remove: v2, status: fail, says: "not enabled: memory |",
			write: files{"/proc/cgroups": "cpu 1 1 1\ncpuset 2 1 1\ncpuacct 1 1 1\nmemory 0 1 0\ndevices 3 1 1\nfreezer 4 1 1\npids 5 1 1\n"}},
	)
	onV1, onV2 := hostCase{remove: v2}.env(t), hostCase{}.env(t)
	for i, c := range []struct {
		got  health.Result
		want health.Status
	}{
		{(checks{onV2}).judgeDrivers("systemd", "cgroupfs", false), fail}, {(checks{onV1}).judgeDrivers("systemd", "cgroupfs", false), warn},
		{(checks{onV1}).judgeDrivers("systemd", "cgroupfs", true), fail}, {(checks{onV1}).judgeDrivers("cgroupfs", "systemd", false), fail},
	} {
		if c.got.Status != c.want {
			t.Errorf("case %d: %s is %s, want %s", i, c.got.Message, c.got.Status, c.want)
		}
	}
}

func TestKernelCapabilities(t *testing.T) {
	overlay := func(index, content string) files {
		return files{"/proc/filesystems": "\text4\n", modulesDir + index: content}
	}
	expectResults(t, Overlay,
		hostCase{name: "loadable", write: overlay("modules.dep", "kernel/fs/overlayfs/overlay.ko.zst:\n"), status: pass},
		hostCase{name: "absent", write: overlay("modules.dep", ""), status: fail},
		hostCase{name: "only the next kernel's modules", write: overlay("../6.2/modules.dep", "kernel/overlay.ko:"), status: fail},
		hostCase{name: "absent under running pods", joined: true, write: overlay("modules.dep", ""), status: warn},
	)
	expectResults(t, KernelFeatures,
		hostCase{name: "no network namespaces", remove: []string{"/proc/self/ns/net"}, status: fail, says: "net namespaces"},
		hostCase{name: "LXC", write: files{"/dev/null": ""}, status: fail, says: "/dev/kmsg"},
		hostCase{name: "old", check: KernelVersion, version: "1.33", write: files{"/proc/sys/kernel/osrelease": "3.10.0-1160.el7"}, status: fail},
		hostCase{name: "RHEL 8 and 1.34", check: KernelVersion, version: "1.34", write: files{"/proc/sys/kernel/osrelease": "4.18.0-553.el8"}, status: warn},
		hostCase{name: "settings unread", check: Tunables, joined: true, remove: []string{kubeletConfig}, status: skip, says: "not known"},
		hostCase{name: "protected", check: Tunables, joined: true, status: fail, says: "sysctl -w kernel.panic=10 >>",
			write: files{kubeletConfig: "protectKernelDefaults: true", "/proc/sys/kernel/panic": "0", "/proc/sys/vm/overcommit_memory": "1"}},
	)
	expectResults(t, OpenFiles,
		hostCase{name: "files full", write: files{"/proc/sys/fs/file-nr": "1000 0 1000"}, status: fail},
		hostCase{name: "few watches", check: Inotify, write: files{"/proc/sys/fs/inotify/max_user_watches": "100"}, status: warn},
	)
}

func TestNetfilterFailsOnlyWhereItBreaksSomething(t *testing.T) {
	off := files{forwardFile: "0"}
	expectResults(t, Forwarding,
		hostCase{name: "kubeadm", write: off, status: fail},
		hostCase{name: "unknown installer", profile: "generic", write: off, status: warn},
		hostCase{name: "k3s turns it on", profile: "k3s", write: off, status: pass},
		hostCase{name: "no pods yet", joined: true, write: off, status: warn},
		hostCase{name: "pods", joined: true, write: files{forwardFile: "0", "/proc/1/net/dev": onlyInterface("veth1a")}, status: fail},
		hostCase{name: "a container's own network", write: off, links: map[string]string{"/proc/1/ns/net": "net:[1]"}, status: skip},
	)
	unloaded := []string{bridgeFile, "/proc/modules"}
	expectResults(t, BridgeNetfilter,
		hostCase{name: "not loaded", remove: unloaded, status: warn, says: "modprobe br_netfilter"},
		hostCase{name: "built in", remove: unloaded, write: files{modulesDir + "modules.builtin": "kernel/net/bridge/br_netfilter.ko\n"}, status: pass},
		hostCase{name: "Flannel", joined: true, write: files{bridgeFile: "0", "/proc/1/net/dev": onlyInterface("cni0")}, status: fail},
		hostCase{name: "Calico", joined: true, remove: unloaded, write: files{"/proc/1/net/dev": onlyInterface("cali12")}, status: pass},
	)
	const count = "/proc/sys/net/netfilter/nf_conntrack_count"
	expectResults(t, Conntrack,
		hostCase{name: "nearly full", write: files{count: "920"}, status: warn},
		hostCase{name: "full", write: files{count: "999"}, status: fail},
		hostCase{name: "absent", remove: []string{"/proc/sys/net/netfilter"}, status: warn},
	)
}

func TestAJoinByIPv6NeedsIPv6ForwardingInstead(t *testing.T) {
	for value, status := range map[string]health.Status{"0": fail, "1": pass} {
		s := hostCase{write: files{forwardFile: "0", "/proc/sys/net/ipv6/conf/default/forwarding": value}}.env(t)
		var err error
		s.Server, err = apiserver.New(s.Host, "[2001:db8::1]:6443", "") // This check does not contact it.
		hosttest.Must(t, err)
		nodetest.Expect(t, s, Forwarding, status, ipv6Forward)
	}
}

func TestAMissingMemoryControllerExplainsWhyMemoryIsUnknown(t *testing.T) {
	cause := nodetest.Expect(t, hostCase{write: files{"/sys/fs/cgroup/cgroup.controllers": "cpuset cpu pids"}}.env(t), CgroupControllers, fail, "")
	if got := health.Diagnose([]health.Result{{ID: health.MemoryAvailable, Status: health.Unknown}, cause})[0]; got.CausedBy != cause.ID {
		t.Errorf("got %+v", got)
	}
}

func TestWhatARebootWouldLose(t *testing.T) {
	sysctls, modules := []string{"/etc/sysctl.d"}, []string{"/etc/modules-load.d"}
	expectResults(t, SysctlsAtBoot,
		hostCase{name: "set by hand", remove: sysctls, status: warn, says: "no file sets it"},
		hostCase{name: "overridden", write: files{"/usr/lib/sysctl.d/z.conf": "net/ipv4/ip_forward=0"}, status: warn, says: "z.conf sets it to 0"},
		hostCase{name: "shadowed by /etc", write: files{"/usr/lib/sysctl.d/k8s.conf": "net.ipv4.ip_forward=0"}, status: pass},
		hostCase{name: "under its other name", remove: sysctls, write: files{"/etc/sysctl.conf": "-net.ipv4.conf.all.forwarding = 1"}, status: pass},
		hostCase{name: "a file that systemd ignores", remove: sysctls, write: files{"/etc/sysctl.conf": "net.ipv4.ip_forward=1", "/run/systemd/system/a": ""}, status: warn},
	)
	expectResults(t, ModulesAtBoot,
		hostCase{name: "loaded by hand", remove: modules, status: warn},
		hostCase{name: "loaded by a unit", remove: modules, status: pass,
			write: files{"/etc/systemd/system/kubelet.service.d/a.conf": "[Service]\nExecStartPre=-/sbin/modprobe br_netfilter\n"}},
	)
}

func TestProgramsAndTheKubeletsDirectory(t *testing.T) {
	expectResults(t, Programs,
		hostCase{name: "no mount", remove: []string{"/usr/bin/mount"}, status: fail, says: "install mount"},
		hostCase{name: "an older kubeadm", version: "1.29", status: fail, says: "conntrack"},
		hostCase{name: "no iptables", remove: []string{"/usr/bin/iptables"}, status: warn},
		hostCase{name: "no AppArmor parser", check: AppArmor, write: files{"/sys/module/apparmor/parameters/enabled": "Y\n"}, status: warn},
	)
	mounted := func(options string) files {
		return files{"/var/lib/kubelet/a": "", "/proc/1/mountinfo": "2 1 8:2 / /var " + options + " - ext4 /dev/sda2 rw\n"}
	}
	expectResults(t, KubeletDirectory,
		hostCase{name: "noexec", write: mounted("rw,noexec"), status: warn, says: "remount,exec /var`"},
		hostCase{name: "read-only", write: mounted("ro"), status: fail},
	)
}

func TestNetwork(t *testing.T) {
	holder := hosttest.Process(90, time.Hour, "nginx")
	holder["/proc/1/net/tcp"] = listening
	socket := map[string]string{"/proc/90/fd/3": "socket:[4242]"}
	expectResults(t, Ports,
		hostCase{name: "taken", write: holder, links: socket, status: fail, says: "port 10250, which the kubelet needs, is held by nginx (pid 90)"},
		hostCase{name: "taken, holder cannotRead", write: files{"/proc/1/net/tcp6": listening}, status: fail},
		hostCase{name: "taken from a dead kubelet", joined: true, remove: []string{"/proc/70"}, write: holder, links: socket, status: fail},
		hostCase{name: "held by the kubelet", joined: true, stage: health.BeforeJoin, write: files{"/proc/1/net/tcp": listening}, status: skip},
	)
	const zeros = "00000000000000000000000000000000 00 "
	expectResults(t, Route,
		hostCase{name: "IPv4", status: pass, says: "10.0.0.1 on eth0"},
		hostCase{name: "only the kernel's reject route", status: warn,
			write: files{"/proc/1/net/route": "", "/proc/1/net/ipv6_route": zeros + zeros + zeros + "1 0 00200200 lo"}},
		hostCase{name: "IPv6", status: pass, says: "fe80::1",
			write: files{"/proc/1/net/route": "", "/proc/1/net/ipv6_route": zeros + zeros + "fe800000000000000000000000000001 0 1 0 00000003 eth0"}},
	)
	stub := files{hostResolver: "nameserver 127.0.0.53\n", upstreamResolver: "nameserver 10.0.0.2\n"}
	expectResults(t, Resolver,
		hostCase{name: "the stub", joined: true, write: stub, status: warn, says: "resolvConf to " + upstreamResolver},
		hostCase{name: "kubeadm will avoid the stub", write: stub, status: pass},
		hostCase{name: "k3s will avoid the stub", profile: "k3s", write: stub, status: skip},
		hostCase{name: "a missing file", joined: true, write: files{kubeletConfig: "resolvConf: " + upstreamResolver}, status: fail},
		hostCase{name: "ufw", check: Firewall, write: files{"/etc/ufw/ufw.conf": "ENABLED=yes\n"}, status: warn},
	)
}

func TestProxiesOfTheDaemons(t *testing.T) {
	const proxy = "HTTPS_PROXY=http://user:se/cr@et@proxy:3128"
	expectResults(t, Proxy,
		hostCase{name: "the kubelet's", joined: true, write: files{"/proc/70/environ": proxy + "\x00"}, status: warn, says: "of the kubelet (http://proxy:3128) |"},
		hostCase{name: "excepted by range", joined: true, write: files{"/proc/70/environ": proxy + "\x00no_proxy=10.0.0.0/8"}, status: pass},
		hostCase{name: "the runtime's unit", joined: true, status: warn, says: "the runtime",
			write: files{"/etc/systemd/system/containerd.service.d/proxy.conf": "[Service]\r\nEnvironment=\"A=b\" \"" + proxy + "\"\r\n"}},
		hostCase{name: "an environment file", joined: true, status: warn, says: "the runtime", write: files{
			"/lib/systemd/system/containerd.service": "[Service]\nEnvironmentFile=-/etc/environment\n", "/etc/environment": `https_proxy="proxy:1"`,
		}},
	)
}

func TestTheAgentComparesTheClock(t *testing.T) {
	off := func(by time.Duration) func(*health.ClusterView) {
		return func(v *health.ClusterView) { v.SetServerTime(time.Now().Add(by)) }
	}
	expectResults(t, ClockSkew,
		hostCase{name: "no cluster", joined: true, status: skip},
		hostCase{name: "right", joined: true, cluster: off(0), status: pass},
		hostCase{name: "a minute", joined: true, cluster: off(-time.Minute), status: warn, says: "ahead of"},
		hostCase{name: "an hour", joined: true, cluster: off(time.Hour), status: fail, says: "60 minutes behind"},
	)
}

func TestSettingsThatCannotBeReadDoNotPass(t *testing.T) {
	for file, check := range map[string]node.Definition{
		"/etc/fstab": SwapAtBoot, "/etc/sysctl.d/99-late.conf": SysctlsAtBoot, "/etc/ufw/ufw.conf": Firewall, "/etc/resolv.conf": Resolver,
	} {
		// A directory in its place refuses root too.
		expectResults(t, check, hostCase{name: file, remove: []string{file}, write: files{file + "/x": ""}, status: health.Unknown, says: "cannot read " + file})
	}
}
