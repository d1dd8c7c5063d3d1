package system

import (
	"cmp"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

type files = hosttest.Files

const (
	kubeletConfig    = "/var/lib/kubelet/config.yaml"
	forwardFile      = "/proc/sys/net/ipv4/ip_forward"
	bridgeFile       = "/proc/sys/net/bridge/bridge-nf-call-iptables"
	nameFile         = "/proc/sys/kernel/hostname"
	modulesDir       = "/lib/modules/6.1.0-9/"
	kernelConfigFile = "/boot/config-6.1.0-9"
	swapHeader       = "Filename\tType\tSize\tUsed\tPriority\n"
	swapOn           = swapHeader + "/swap.img file 16380 0 -2\n"
	// listening is port 10250 on every address.
	listening = "   0: 00000000:280A 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 4242 1 0 100 0 0 10 0\n"
)

// preparedHost follows kubeadm's installation guide.
func preparedHost() files {
	host := files{
		"/proc/cpuinfo": "processor\t: 0\n\nprocessor\t: 1\n", "/proc/meminfo": "MemTotal: 3900000 kB\nMemFree: 3000000 kB\n",
		"/proc/swaps": swapHeader, "/proc/filesystems": "nodev\toverlay\n", "/proc/modules": "br_netfilter 32768 0 - Live 0x0\n",
		"/proc/1/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n", "/proc/1/net/tcp": "",
		"/proc/1/net/route": "eth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
		"/proc/self/status": "Name:\tx\nSeccomp:\t0\n",
		nameFile:            "w1\n", "/proc/sys/kernel/osrelease": "6.1.0-9\n", forwardFile: "1\n", bridgeFile: "1\n",
		"/proc/sys/net/netfilter/nf_conntrack_max": "1000\n", "/proc/sys/net/netfilter/nf_conntrack_count": "10\n",
		"/proc/sys/fs/inotify/max_user_instances": "128\n", "/proc/sys/fs/inotify/max_user_watches": "30000\n",
		"/proc/sys/fs/file-nr":              "900\t0\t18446744073709551615\n",
		"/sys/fs/cgroup/cgroup.controllers": "cpuset cpu io memory pids\n",
		kernelConfigFile: "CONFIG_" + strings.Join(strings.Fields("NAMESPACES NET_NS PID_NS IPC_NS UTS_NS CGROUPS CGROUP_BPF CGROUP_PIDS CGROUP_SCHED CPUSETS MEMCG "+
			"FAIR_GROUP_SCHED INET EXT4_FS PROC_FS NETFILTER_XT_TARGET_REDIRECT NETFILTER_XT_MATCH_COMMENT"), "=y\nCONFIG_") + "=m\n",
		"/etc/resolv.conf":       "nameserver 10.0.0.2\n",
		"/etc/sysctl.d/k8s.conf": "net.ipv4.ip_forward = 1\r\n", "/etc/modules-load.d/k8s.conf": "\uFEFFbr_netfilter\r\n",
		"/etc/systemd/system/multi-user.target.wants/kubelet.service": "", "/etc/systemd/system/multi-user.target.wants/containerd.service": "",
	}
	for program := range strings.FieldsSeq("sh kubeadm kubelet mount umount losetup cp iptables") {
		host["/usr/bin/"+program] = ""
	}
	for kind := range strings.FieldsSeq("ipc mnt net pid uts") {
		host["/proc/self/ns/"+kind] = ""
	}
	return host
}

// runningNode is what a join as w1 adds.
func runningNode(t *testing.T) files {
	t.Helper()
	all := hosttest.Process(70, time.Hour, "/usr/bin/kubelet", "--config="+kubeletConfig, "--kubeconfig=/etc/kubernetes/kubelet.conf")
	maps.Copy(all, files{
		kubeletConfig:                  "kubeReserved: {memory: 200Mi}\n",
		"/etc/kubernetes/kubelet.conf": hosttest.Kubeconfig("https://10.0.0.10:6443", "/client.pem"),
		"/client.pem":                  hosttest.Certificate(t, "system:node:w1", -time.Hour, time.Hour),
	})
	return all
}

// hostCase is a prepared host with something changed, and what one check should make of it.
type hostCase struct {
	name    string
	stage   health.Stage
	joined  bool
	profile string
	role    distro.Role
	version string
	write   files
	remove  []string
	links   map[string]string
	cluster func(*health.ClusterView)

	check  node.Definition
	status health.Status
	// says must be in the message or the remedy.
	says string
}

func (c hostCase) env(t *testing.T) *node.Env {
	t.Helper()
	fixture := hosttest.New(t, preparedHost())
	if c.joined {
		fixture.WriteAged(time.Hour, runningNode(t))
	}
	for _, path := range c.remove {
		fixture.Remove(path)
	}
	fixture.WriteAged(time.Hour, c.write)
	for path, target := range c.links {
		hosttest.Must(t, os.Symlink(target, fixture.Prepare(path)))
	}
	options := node.Options{ProfileName: c.profile, RoleName: string(c.role), KubeletVersion: c.version, Stage: cmp.Or(c.stage, health.BeforeJoin)}
	if c.joined {
		options.Stage = cmp.Or(c.stage, health.AfterJoin)
	}
	env := nodetest.Open(t, fixture.Host, options)
	if c.cluster != nil {
		c.cluster(env.Cluster)
	}
	return env
}

func expectResults(t *testing.T, check node.Definition, hostCases ...hostCase) {
	t.Helper()
	for _, c := range hostCases {
		t.Run(c.name, func(t *testing.T) {
			if c.check == nil {
				c.check = check
			}
			nodetest.Expect(t, c.env(t), c.check, c.status, c.says)
		})
	}
}

// clearProxies keeps the developer's shell out of the results.
func clearProxies(t *testing.T) {
	t.Helper()
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
}

func onlyInterface(name string) string {
	return "Inter-|\n face |\n" + name + ":" + strings.Repeat(" 0", 16) + "\n"
}

// QuietHosts returns hosts on which no check of this package may find a problem.
func QuietHosts(t *testing.T) map[string]*node.Env {
	t.Helper()
	bare := hostCase{remove: []string{"/proc", "/sys", "/etc", "/usr"}, write: files{nameFile: "w1"}}
	joinedBare := bare
	joinedBare.stage = health.AfterJoin
	return map[string]*node.Env{
		"prepared": hostCase{}.env(t), "joined": hostCase{joined: true}.env(t), "bare": bare.env(t), "bare, after a join": joinedBare.env(t),
	}
}
