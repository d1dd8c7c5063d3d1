package describe

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/description"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

const (
	kubeletHead   = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	runtimeConfig = "/etc/containerd/config.toml"
	runtimeText   = "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\"]\nsandbox_image = \"pause:3.10\"\n"
	cniConfig     = "/etc/cni/net.d/10-net.conflist"
	registryDir   = "/etc/containerd/certs.d/r.example.com"
	bundle        = "/etc/ssl/certs/ca-certificates.crt"
	routes        = "Iface Destination Gateway Flags RefCnt Use Metric Mask\n%s 00000000 0100000A 0003 0 0 0 00000000\n"
)

// worker is node number n of a pool. Its name, address, subnet, interface, ids and size are its own.
func worker(t *testing.T, n int, public, corporate string, flags ...string) []hosttest.Files {
	t.Helper()
	name, link := fmt.Sprint("w", n), fmt.Sprint("enp", n)
	kubelet := append([]string{"/usr/bin/kubelet", "--config", kubeletConfig, fmt.Sprint("--node-ip=10.0.0.", n), "--provider-id=aws:///i-" + name}, flags...)
	return []hosttest.Files{hosttest.Process(100+n, time.Hour, kubelet...), hosttest.Process(200+n, time.Hour, "/usr/bin/containerd"), {
		kubeletConfig: kubeletHead + "clusterDNS: [10.96.0.10]\nsyncFrequency: 0s\nevictionHard: {memory.available: 200Mi}\n",
		runtimeConfig: runtimeText + fmt.Sprintf("stream_server_address = \"10.0.0.%d\"\n", n),
		cniConfig:     fmt.Sprintf(`{"name": "net", "plugins": [{"type": "ptp", "nodename": %q, "mtu": 1450, "ipam": {"subnet": "10.244.%d.0/24"}}]}`, name, n),
		bundle:        public + corporate, registryDir + "/ca.crt": corporate,

		"/usr/share/ca-certificates/mozilla/public.crt": public,
		"/etc/ssl/certs/ssl-cert-snakeoil.pem":          hosttest.Certificate(t, name, 0, time.Hour),
		"/opt/cni/bin/ptp":                              "a program",
		"/etc/resolv.conf":                              "nameserver 10.0.0.250\nsearch example.com\n",
		"/etc/hosts":                                    fmt.Sprintf("127.0.0.1 localhost\n10.0.0.%d %s\n", n, name),
		"/etc/os-release":                               "PRETTY_NAME=\"Debian 12\"\n",
		"/etc/sysctl.d/k8s.conf":                        "net.ipv4.ip_forward = 1\n",
		"/proc/cmdline":                                 fmt.Sprintf("root=PARTUUID=0000%d-01 ro rd.luks.uuid=%08d-0000-4000-8000-00000000abcd\n", n, n),
		"/proc/modules":                                 "br_netfilter 1 0 - Live 0x0\n" + strings.Repeat("nfs 1 0 - Live 0x0\n", n%2),
		"/proc/meminfo":                                 fmt.Sprintf("MemTotal: %d kB\nMemFree: 1 kB\nMemAvailable: 1 kB\n", n<<22),
		"/proc/net/route":                               fmt.Sprintf(routes, link),
		"/proc/1/mountinfo":                             "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n",
		"/proc/swaps":                                   "Filename Type Size Used Priority\n",
		"/sys/class/net/" + link + "/mtu":               "9000\n",
		"/sys/class/net/veth" + name + "/mtu":           "1450\n",

		fmt.Sprintf("/proc/%d/environ", 200+n): "HTTPS_PROXY=http://proxy:3128\x00NO_PROXY=.svc," + name + "\x00INVOCATION_ID=" + name + "\x00",

		"/proc/sys/kernel/hostname":                               name + "\n",
		"/proc/sys/kernel/osrelease":                              "6.1.0\n",
		"/proc/sys/kernel/random/boot_id":                         name + "\n",
		"/proc/sys/kernel/threads-max":                            fmt.Sprintln(n * 31000),
		"/proc/sys/kernel/ns_last_pid":                            fmt.Sprintln(n),
		"/proc/sys/fs/file-nr":                                    fmt.Sprintln(n),
		"/proc/sys/net/ipv4/ip_forward":                           "1\n",
		"/proc/sys/net/ipv4/tcp_unheard_of":                       "0\n",
		"/proc/sys/net/ipv4/conf/" + link + "/rp_filter":          "0\n",
		"/proc/sys/net/ipv4/conf/veth" + name + "/rp_filter":      fmt.Sprintln(n),
		"/proc/sys/net/ipv4/tcp_fastopen_key":                     "planted\n",
		"/proc/sys/vm/stat_refresh":                               "planted\n",
		"/proc/sys/fs/binfmt_misc/status":                         "planted\n",
		"/proc/sys/net/ipv4/neigh/default/base_reachable_time":    "planted\n",
		"/proc/sys/net/ipv4/neigh/default/base_reachable_time_ms": "30000\n",
	}}
}

func open(t *testing.T, files ...hosttest.Files) (*hosttest.Fixture, *Reader) {
	t.Helper()
	h := hosttest.New(t, files...)
	modes := map[string]os.FileMode{"file-nr": 0o444, "boot_id": 0o444, "osrelease": 0o444, "tcp_fastopen_key": 0o600}
	for _, set := range files {
		for name := range set {
			if mode, special := modes[filepath.Base(name)]; special {
				hosttest.Must(t, os.Chmod(h.Prepare(name), mode))
			} else if strings.HasPrefix(name, sysctlRoot) || strings.HasPrefix(name, "/opt/") {
				hosttest.Must(t, os.Chmod(h.Prepare(name), 0o744))
			}
		}
	}
	return h, NewReader(nodetest.Open(t, h.Host, node.Options{}))
}

// differences is what `nodevet diff A B` counts.
func differences(a, b description.Description) string {
	var found []string
	description.Pairs(a, b, func(key description.Key, inA, _ *description.Setting) {
		if !key.Own() && !key.Minor() && !description.Same(key, a, b) && (key.Name == "" || !a.Unread(key)) {
			if inA == nil {
				inA = &description.Setting{Value: "absent"}
			}
			found = append(found, strings.TrimSpace(fmt.Sprint(key, ": ", inA.Value, inA.Unread, " ", inA.Source)))
		}
	})
	return strings.Join(found, "\n")
}

func TestEachDriftIsOneDifference(t *testing.T) {
	public, corporate := hosttest.Certificate(t, "Public", 0, time.Hour), hosttest.Certificate(t, "Corp", 0, time.Hour)
	_, reader := open(t, worker(t, 1, public, corporate)...)
	peer := reader.Read(t.Context())
	usual := worker(t, 2, public, corporate)[2]
	edited := func(file, from, to string) hosttest.Files {
		return hosttest.Files{file: strings.Replace(usual[file], from, to, 1)}
	}
	for want, c := range map[string]struct {
		files hosttest.Files
		flags []string
	}{
		"": {
			hosttest.Files{kubeletConfig: "\ufeff" + strings.ReplaceAll(kubeletHead+"maxPods: 110\nsyncFrequency: 60s\n", "\n", "\r\n")},
			[]string{"--cluster-dns=10.96.0.10", "--eviction-hard", "memory.available<200Mi"},
		},
		"kubelet clusterDNS: 10.96.0.11 " + kubeletConfig:                                  {files: edited(kubeletConfig, ".10]", ".11]")},
		"kubelet maxPods: 37 the flag --max-pods":                                          {flags: []string{"--max-pods", "37"}},
		"kubelet somethingNew.deep: 1 " + kubeletConfig:                                    {files: hosttest.Files{kubeletConfig: usual[kubeletConfig] + "somethingNew: {deep: 1}\n"}},
		"runtime cri.sandbox_image: pause:3.2 " + runtimeConfig:                            {files: edited(runtimeConfig, "3.10", "3.2")},
		"cni plugins.ptp.mtu: 1500 " + cniConfig:                                           {files: edited(cniConfig, "1450", "1500")},
		"cni plugin ptp: a build of 1 bytes /opt/cni/bin":                                  {files: hosttest.Files{"/opt/cni/bin/ptp": "a"}},
		"MTU of the default interface: 1500":                                               {files: hosttest.Files{"/sys/class/net/enp2/mtu": "1500"}},
		"dns nameserver: 8.8.8.8 /etc/resolv.conf":                                         {files: edited("/etc/resolv.conf", "10.0.0.250", "8.8.8.8")},
		"proxy NO_PROXY of runtime: w2":                                                    {files: edited("/proc/202/environ", ".svc,", "")},
		"service firewalld: enabled":                                                       {files: hosttest.Files{"/etc/systemd/system/multi-user.target.wants/firewalld.service": ""}},
		"iptables: legacy":                                                                 {files: hosttest.Files{"/usr/sbin/iptables": ""}},
		"runtime hard limit on open files: 4096":                                           {files: hosttest.Files{"/proc/202/limits": "Max open files   1024   4096   files\n"}},
		"dns fixed names: r.example.com=10.9.9.9,w2=10.0.0.2 /etc/hosts":                   {files: hosttest.Files{"/etc/hosts": usual["/etc/hosts"] + "10.9.9.9 r.example.com # old\n"}},
		"cmdline nosmt: present":                                                           {files: edited("/proc/cmdline", " ro ", " ro nosmt ")},
		"module br_netfilter: absent":                                                      {files: hosttest.Files{"/proc/modules": ""}},
		"kernel: 6.12.0":                                                                   {files: hosttest.Files{"/proc/sys/kernel/osrelease": "6.12.0"}},
		"sysctl net.ipv4.tcp_unheard_of: 1":                                                {files: hosttest.Files{"/proc/sys/net/ipv4/tcp_unheard_of": "1"}},
		"sysctl kernel.threads-max: 500":                                                   {files: hosttest.Files{"/proc/sys/kernel/threads-max": "500"}},
		"sysctl net.ipv4.conf.DEFAULT-INTERFACE.rp_filter: 1":                              {files: hosttest.Files{"/proc/sys/net/ipv4/conf/enp2/rp_filter": "1"}},
		"mount at /var/lib/kubelet/pki: tmpfs":                                             {files: hosttest.Files{"/proc/1/mountinfo": usual["/proc/1/mountinfo"] + "2 1 0:9 / /var/lib/kubelet/pki rw - tmpfs tmpfs rw\n"}},
		"sysctl net.ipv4.ip_forward: 0 not /etc/sysctl.d/k8s.conf, which gives 1":          {files: hosttest.Files{"/proc/sys/net/ipv4/ip_forward": "0"}},
		"registry r.example.com CA: a file with no certificate " + registryDir + "/ca.crt": {files: hosttest.Files{registryDir + "/ca.crt": ""}},
		"CA Corp (" + fingerprintOf(corporate) + "): absent":                               {files: hosttest.Files{bundle: public}},
		"kubelet: " + kubeletConfig + " has a syntax error\na syntax error in " + kubeletConfig + ": present": {files: hosttest.Files{kubeletConfig: "a: ["}},
	} {
		_, reader := open(t, append(worker(t, 2, public, corporate, c.flags...), c.files)...)
		if got := differences(reader.Read(t.Context()), peer); got != want {
			t.Errorf("with %v and %q:\n got: %s\nwant: %s", slices.Collect(maps.Keys(c.files)), c.flags, got, want)
		}
	}
}

func fingerprintOf(certificate string) (found string) {
	eachCertificate([]byte(certificate), func(der []byte) { found = fingerprint(der) })
	return found
}

func TestNoSecretIsDescribed(t *testing.T) {
	_, reader := open(t, append(worker(t, 1, "", "", "--some-token=planted", "--bearer", "abcdef.planted123456789"), hosttest.Files{
		kubeletConfig: kubeletHead + "staticPodURL: https://me:planted@example.com/pods?key=planted\nstaticPodURLHeader: {X-Thing: [planted]}\n",
		runtimeConfig: runtimeText + "[plugins.\"io.containerd.grpc.v1.cri\".registry.configs.\"r.example.com\".auth]\nusername = \"planted\"\nidentitytoken = \"planted\"\n" +
			"[proxy_plugins.x]\nenv = [\"A=planted\"]\nargs = [\"--password\", \"planted\"]\n",
		cniConfig:                   `{"plugins": [{"type": "calico", "policy": {"k8s_auth_token": "planted"}, "etcd_key": "planted", "odd": "planted0123456789abcdef"}]}`,
		registryDir + "/hosts.toml": "[host.\"https://me:planted@mirror\".header]\nx-custom = \"planted\"\n",
		"/proc/cmdline":             "ro k3os.token=planted ds=nocloud;s=http://seed/?planted",
		"/proc/201/environ":         "https_proxy=http://me:pl@nted/planted@proxy:3128\x00AWS_SECRET=planted\x00OTHER=planted\x00",
	})...)
	d := reader.Read(t.Context())
	for _, setting := range d {
		if strings.Contains(setting.Name+setting.Value+setting.Source, "nted") {
			t.Errorf("got %s", []string{setting.Name, setting.Value})
		}
	}
	if got := d.Value(description.Key{Section: description.Proxy, Name: "HTTPS_PROXY of runtime"}); got != "http://proxy:3128" {
		t.Errorf("the proxy is %q", got)
	}
	if i := slices.IndexFunc(d, func(s description.Setting) bool { return s.Name == "" }); i >= 0 {
		t.Errorf("a section was not read: %+v", d[i])
	}
}

func TestWhatCannotBeReadIsNotAbsent(t *testing.T) {
	h, reader := open(t, worker(t, 1, "", "")...)
	h.Remove("/etc/resolv.conf")
	h.Write(hosttest.Files{"/etc/resolv.conf/is-a-directory": ""})
	if d := reader.Read(t.Context()); !d.Unread(description.Key{Section: description.DNS, Name: "nameserver"}) || d.Unread(description.Kernel) {
		t.Errorf("got %v", d.In(description.DNS))
	}
}

func TestAnEditAwaitsTheDaemonsRestart(t *testing.T) {
	h, reader := open(t, worker(t, 1, "", "")...)
	unapplied := description.Key{Section: description.Runtime, Name: description.Unapplied}
	reader.Read(t.Context())
	h.Write(hosttest.Files{runtimeConfig: runtimeText})
	if got := reader.Read(t.Context()).Value(unapplied); got != "cri.stream_server_address" || reader.Restarted() {
		t.Errorf("after the edit, %q awaits a restart", got)
	}
	h.Remove("/proc/201")
	h.Write(hosttest.Process(300, time.Second, "/usr/bin/containerd"))
	if !reader.Restarted() || reader.Read(t.Context()).Find(unapplied) != nil {
		t.Error("the restart was not seen, or the edit still awaits it")
	}
}

// BenchmarkRead describes this machine, as the agent does once in each interval.
func BenchmarkRead(b *testing.B) {
	env, err := node.Open(node.Options{})
	hosttest.Must(b, err)
	defer env.Close()
	reader := NewReader(env)
	d := reader.Read(b.Context())
	b.ReportAllocs()
	for b.Loop() {
		reader.Read(b.Context())
	}
	b.ReportMetric(float64(len(d)), "settings")
	b.ReportMetric(float64(len(d.Pack())), "packed-bytes")
}

func TestImportsOfImportsAreDescribed(t *testing.T) {
	_, reader := open(t, append(worker(t, 1, "", ""), hosttest.Files{
		runtimeConfig:                   "imports = ['conf.d/*.toml']\n" + runtimeText,
		"/etc/containerd/conf.d/a.toml": "imports = ['../more.toml', '../config.toml']",
		"/etc/containerd/more.toml":     "root = '/srv'",
	})...)
	if got := reader.Read(t.Context()).Find(description.Key{Section: description.Runtime, Name: "root"}); got == nil || got.Source != "/etc/containerd/more.toml" {
		t.Errorf("got %+v", got)
	}
}
