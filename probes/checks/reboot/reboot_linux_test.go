package reboot_test

import (
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/checks/reboot"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

type files = hosttest.Files

const (
	header     = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncontainerRuntimeEndpoint: unix:///run/containerd/containerd.sock\n"
	config     = "/var/lib/kubelet/config.yaml"
	dropIn     = "/etc/systemd/system/kubelet.service.d/20.conf"
	wants      = "/etc/systemd/system/multi-user.target.wants/"
	runtimeCfg = "/etc/containerd/config.toml"
	mountTable = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:20 / /run rw - tmpfs tmpfs rw\n3 1 8:2 / /srv rw - xfs /dev/sda2 rw\n"
	dataMount  = "4 1 8:17 / /var/lib/containerd rw - ext4 /dev/sdb1 rw\n"
	grubCfg    = "/boot/grub/grub.cfg"
	resolved   = "/run/systemd/resolve/resolv.conf"
	cmdline    = "root=UUID=root ro"
)

func menu(args string) string {
	const release = "6.1.0-10"
	return `if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="${saved_entry}"
fi
function load_video {
  insmod all_video
}
menuentry 'Debian' --class os $menuentry_id_option 'simple' {
	linux /boot/vmlinuz-` + release + " " + args + `
	initrd /boot/initrd.img-` + release + `
}
submenu 'Advanced' $menuentry_id_option 'advanced' {
	menuentry 'Debian, with Linux 6.1.0-9' $menuentry_id_option 'old' {
		linux /boot/vmlinuz-6.1.0-9 ` + cmdline + `
		initrd /boot/initrd.img-6.1.0-9
	}
	menuentry 'Debian (recovery mode)' {
		linux /boot/vmlinuz-6.1.0-9 ` + cmdline + ` single
		initrd /boot/initrd.img-6.1.0-9
	}
}`
}

// stockNode is a kubeadm worker on Debian that has run for a day, with a newer kernel installed.
func stockNode(t *testing.T) *hosttest.Fixture {
	t.Helper()
	const modules = "kernel/fs/overlayfs/overlay.ko:\nkernel/net/bridge/br_netfilter.ko.xz:\n"
	h := hosttest.New(t,
		hosttest.Process(1, 24*time.Hour, "/sbin/init"), hosttest.Process(6, 23*time.Hour, "/usr/bin/containerd"),
		hosttest.Process(7, 23*time.Hour, "/usr/bin/kubelet", "--config="+config, "--kubeconfig=/etc/kubernetes/kubelet.conf"),
		files{
			"/run/systemd/system/x": "", "/run/systemd/units/invocation:kubelet.service": "", "/run/containerd/containerd.sock": "",
			"/proc/1/mountinfo": mountTable, "/proc/cmdline": "BOOT_IMAGE=/boot/vmlinuz-6.1.0-9 " + cmdline, "/proc/modules": "br_netfilter 1 0\n", "/proc/sys/kernel/osrelease": "6.1.0-9",
			"/proc/sys/kernel/hostname": "w1", "/etc/hostname": "w1\n", "/etc/resolv.conf": "", "/sys/fs/cgroup/cgroup.controllers": "cpu",
			"/usr/bin/kubelet": "\x00v1.34.3\x00", "/usr/bin/containerd": "\x001.7.24\x00", "/var/lib/containerd/x": "",
			"/lib/systemd/system/kubelet.service":    "[Service]\nEnvironmentFile=-/flags\nExecStart=/usr/bin/kubelet --config=" + config + " --kubeconfig=/etc/kubernetes/kubelet.conf $FLAGS",
			"/lib/systemd/system/containerd.service": "[Service]\nExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/bin/containerd",
			config:                                   header + "cgroupDriver: systemd\n",
			runtimeCfg:                               "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions = {SystemdCgroup = true}",
			"/etc/kubernetes/kubelet.conf":           hosttest.Kubeconfig("https://api.invalid", "/client.pem"),
			"/client.pem":                            hosttest.Certificate(t, "system:node:w1", -time.Hour, 1000*time.Hour),
			"/etc/fstab": "UUID=root / ext4 errors=remount-ro 0 1\nLABEL=my\\040data /srv xfs defaults,nouuid 0 2\n/dev/sr0 /media/cdrom udf,iso9660 user,noauto 0 0\n" +
				"/dev/sdz9 none swap sw 0 0\nnas:/a /mnt/a nfs defaults 0 0\ntmpfs /tmp tmpfs nosuid 0 0\n/dev/sdy /mnt/b ext4 nofail 0 0\n/gone /mnt/c none bind\n",
			"/dev/disk/by-uuid/root": "", `/dev/disk/by-label/my\x20data`: "", "/dev/sda2": "",
			grubCfg: menu(cmdline), "/boot/vmlinuz-6.1.0-9": "k", "/boot/vmlinuz-6.1.0-10": "k",
			"/boot/initrd.img-6.1.0-9": strings.Repeat("i", 100), "/boot/initrd.img-6.1.0-10": strings.Repeat("i", 90),
			"/lib/modules/6.1.0-9/modules.dep": modules, "/lib/modules/6.1.0-10/modules.dep": modules,
			wants + "nftables.service": "", "/etc/nftables.conf": "chain input { type filter hook input priority filter; }",
		})
	for _, program := range []string{"/usr/bin/kubelet", "/usr/bin/containerd"} {
		hosttest.Must(t, os.Chmod(h.Prepare(program), 0o700))
	}
	return h
}

func all() map[string]node.Definition {
	return map[string]node.Definition{
		"kubelet": reboot.Kubelet, "runtime": reboot.Runtime, "units": reboot.Units, "fstab": reboot.Fstab, "storage": reboot.Storage,
		"kernel": reboot.Kernel, "cgroups": reboot.Cgroups, "identity": reboot.Identity, "firewall": reboot.Firewall, "certificates": reboot.Certificates,
	}
}

// gone, as a file's content, removes it.
const gone = "\x00gone"

func TestEachFaultIsFoundByItsCheckAndByNoOther(t *testing.T) {
	fstab := func(line string) files { return files{"/etc/fstab": line} }
	expired := hosttest.Certificate(t, "system:node:w1", -1000*time.Hour, -time.Hour)
	for name, c := range map[string]struct {
		change      files
		check, says string
	}{
		"nothing":                {},
		"a harmless edit":        {change: files{config: header + "cgroupDriver: systemd\nmaxPods: 200"}},
		"a bad edit":             {files{"/flags": "FLAGS=--network-plugin=cni"}, "kubelet", "removed in 1.24"},
		"a lost file":            {files{"/etc/resolv.conf": gone, config: header + "cgroupDriver: systemd\nresolvConf: /etc/resolv.conf"}, "kubelet", "does not exist"},
		"Docker's config":        {files{runtimeCfg: "disabled_plugins = ['cri']"}, "runtime", "containerd 1.7 would run no pod"},
		"a lost config":          {files{runtimeCfg: ""}, "runtime", "cgroup driver would be systemd and that of containerd 1.7 would be cgroupfs"},
		"the kubelet's driver":   {files{config: header}, "runtime", "cgroup driver would be cgroupfs"},
		"a mistyped socket":      {files{"/flags": "FLAGS=--container-runtime-endpoint=unix:///run/contanerd.sock"}, "runtime", "look for its runtime at /run/contanerd.sock"},
		"a second ExecStart":     {files{"/etc/systemd/system/containerd.service.d/a.conf": "[Service]\nExecStart=/usr/bin/containerd"}, "units", "2 ExecStart lines"},
		"a lost variables file":  {files{dropIn: "[Service]\nEnvironmentFile=/etc/proxy.env"}, "units", "/etc/proxy.env"},
		"a file made at boot":    {change: files{dropIn: "[Service]\nEnvironmentFile=/run/metadata/flatcar"}},
		"a unit that was purged": {files{dropIn: "[Unit]\nRequires=docker.service"}, "units", "docker.service, which is not installed"},
		"a lost program":         {files{dropIn: "[Service]\nExecStartPre=/opt/prepare.sh"}, "units", "/opt/prepare.sh does not exist"},

		"a lost disk":       {fstab("UUID=gone /data ext4 defaults 0 2"), "fstab", "mounts /data from UUID=gone, which is not there"},
		"nofail too late":   {fstab("/dev/sdb1 /data ext4 defaults, nofail 0 2"), "fstab", "/dev/sdb1"},
		"a mistyped option": {fstab("/dev/sda2 /srv xfs default 0 2"), "fstab", "the option default, which is not defaults"},
		"a wrong type":      {fstab("/dev/sda2 /srv ext4 defaults 0 2"), "fstab", "holds xfs"},
		"a blank disk": {
			files{"/etc/fstab": "/dev/sdc /data ext4 defaults", "/dev/sdc": "", "/sys/class/block/sdc/dev": "8:32\n", "/run/udev/data/b8:32": "E:ID_BUS=scsi"},
			"fstab", "holds no filesystem",
		},

		"a file on a tmpfs": {files{"/run/a/ca.crt": expired, "/flags": "FLAGS=--client-ca-file=/run/a/ca.crt"}, "storage", "/run/a/ca.crt, which is on a tmpfs"},
		"one that a unit makes": {change: files{
			"/run/a/ca.crt": expired, "/flags": "FLAGS=--client-ca-file=/run/a/ca.crt",
			wants + "fetch.service": "[Service]\nType=oneshot\nExecStart=/opt/fetch.sh", "/opt/fetch.sh": "#!/bin/sh\ncp /etc/ca.crt /run/a/",
		}},
		"Ubuntu's resolver":      {change: files{resolved: "", "/flags": "FLAGS=--resolv-conf=" + resolved, wants + "systemd-resolved.service": ""}},
		"one that is disabled":   {files{resolved: "", "/flags": "FLAGS=--resolv-conf=" + resolved}, "storage", "systemd-resolved will not start"},
		"a disk mounted by hand": {files{"/proc/1/mountinfo": mountTable + dataMount}, "storage", "nothing mounts that on /var/lib/containerd"},
		"one in fstab":           {change: files{"/proc/1/mountinfo": mountTable + dataMount, "/dev/sdb1": "", "/etc/fstab": "/dev/sdb1 /var/lib/containerd/ ext4 nofail"}},
		"one under an old name":  {files{"/proc/1/mountinfo": mountTable + dataMount, "/etc/fstab": "/dev/sdc1 /var/lib/containerd ext4 nofail"}, "storage", "nothing mounts"},
		"one with a unit":        {change: files{"/proc/1/mountinfo": mountTable + dataMount, "/etc/systemd/system/var-lib-containerd.mount": "[Mount]"}},
		"a bind onto itself":     {change: files{"/proc/1/mountinfo": mountTable + "4 1 8:1 /var/lib/kubelet /var/lib/kubelet rw - ext4 /dev/sda1 rw\n"}},

		"a lost initramfs":     {files{"/boot/initrd.img-6.1.0-10": gone}, "kernel", "initrd.img-6.1.0-10, the initramfs of its default kernel, is missing"},
		"one that was cut":     {files{"/boot/initrd.img-6.1.0-10": "i"}, "kernel", "where the running kernel's has"},
		"an older default":     {change: files{"/boot/initrd.img-6.1.0-10": gone, "/boot/grub/grubenv": "saved_entry=advanced>old"}},
		"a recovery entry":     {files{"/boot/grub/grubenv": "next_entry=1>1"}, "kernel", "has single"},
		"another root":         {files{grubCfg: menu("root=UUID=other")}, "kernel", "UUID=other"},
		"lost modules":         {files{"/lib/modules/6.1.0-10": gone}, "kernel", "has no modules"},
		"a module in use":      {files{"/lib/modules/6.1.0-10/modules.dep": "kernel/overlay.ko:"}, "kernel", "lacks br_netfilter"},
		"another boot loader":  {files{"/boot/grub": gone, "/boot/initrd.img-6.1.0-10": gone}, "kernel", "vmlinuz-6.1.0-10, has no initramfs"},
		"a loader's own entry": {files{grubCfg: "blscfg", "/boot/loader/entries/a-6.1.0-10.conf": "linux /vmlinuz-6.1.0-10\ninitrd /initramfs.img $tuned_initrd"}, "kernel", "/boot/initramfs.img"},

		"no memory controller": {files{grubCfg: menu(cmdline + " cgroup_disable=memory")}, "cgroups", "lack the memory"},
		"back to cgroup v1": {
			files{grubCfg: menu(cmdline + " systemd.unified_cgroup_hierarchy=0"), config: header + "cgroupDriver: systemd\nfailCgroupV1: true"},
			"cgroups", "refuses cgroup v1",
		},
		"a new host name":  {files{"/etc/hostname": "Other\n"}, "identity", "take the name other from /etc/hostname, and its Node is w1"},
		"hostnamectl":      {files{"/etc/hostname": "other", "/proc/sys/kernel/hostname": "other"}, "identity", "take the name other from the host name"},
		"a name by a flag": {change: files{"/etc/hostname": "other\n", "/flags": "FLAGS=--hostname-override=w1"}},
		"a stopped wall":   {files{wants + "firewalld.service": ""}, "firewall", "firewalld is stopped now"},
		"one that is open": {change: files{wants + "firewalld.service": "", "/etc/firewalld/zones/public.xml": `<port port="10250" protocol="tcp"/>`}},
		"an old client":    {files{"/client.pem": expired}, "certificates", "/client.pem expired"},
		"an old etcd": {
			files{config: header + "cgroupDriver: systemd\nstaticPodPath: /srv/manifests", "/pki/peer.crt": expired, "/srv/manifests/etcd.yml": `---
{kind: Pod, metadata: {name: etcd}, spec: {volumes: [{name: a, hostPath: {path: /pki}}],
  containers: [{command: [etcd, --peer-cert-file=/tls/peer.crt], volumeMounts: [{name: a, mountPath: /tls}]}]}}`},
			"certificates", "/pki/peer.crt, which a static pod needs, expired",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, change := stockNode(t), maps.Clone(c.change)
			maps.DeleteFunc(change, func(file, content string) bool {
				if content == gone {
					h.Remove(file)
				}
				return content == gone
			})
			h.Write(change)
			env := nodetest.Open(t, h.Host, node.Options{Stage: health.BeforeReboot})
			for id, definition := range all() {
				if id == c.check {
					nodetest.Expect(t, env, definition, health.Fail, c.says)
				} else {
					nodetest.Expect(t, env, definition, health.Pass, "")
				}
			}
		})
	}
}

func TestANodeThatWorksOnlyWarns(t *testing.T) {
	h := stockNode(t)
	h.Write(files{"/etc/fstab": "UUID=gone /data ext4 defaults"})
	if got := nodetest.Expect(t, nodetest.Open(t, h.Host, node.Options{Stage: health.AfterJoin}), reboot.Fstab, health.Warn, "emergency shell"); !got.Type.AtRestart {
		t.Errorf("its type is %+v", got.Type)
	}
}

func TestDockerStopsANodeOnlyWherePodsUseIt(t *testing.T) {
	for endpoint, want := range map[string]health.Status{"": health.Warn, "unix:///run/cri-dockerd.sock": health.Fail} {
		h := stockNode(t)
		h.Write(files{
			wants + "docker.service": "", "/lib/systemd/system/docker.service": "[Service]\nExecStart=/usr/bin/dockerd -H fd://",
			"/etc/docker/daemon.json": `{"hosts": ["tcp://127.0.0.1:2375"]}`,
		})
		nodetest.Expect(t, nodetest.Open(t, h.Host, node.Options{Stage: health.BeforeReboot, CRIEndpoint: endpoint}), reboot.Docker, want, "by the flag -H")
	}
}

func TestAnUpgrade(t *testing.T) {
	const sandboxFlag = "--pod-infra-container-image=pause"
	for name, c := range map[string]struct {
		minor  uint
		change files
		check  node.Definition
		status health.Status
		says   string
	}{
		"a stock node":           {37, nil, reboot.Kubelet, health.Pass, "the kubelet 1.37 will accept"},
		"a version to come":      {38, nil, reboot.Kubelet, health.Unknown, "newer than 1.37"},
		"a flag of the user's":   {35, files{"/flags": "FLAGS=" + sandboxFlag}, reboot.Kubelet, health.Fail, "removed in 1.35"},
		"one that kubeadm wrote": {35, files{"/flags": "FLAGS=" + sandboxFlag, "/var/lib/kubelet/kubeadm-flags.env": sandboxFlag}, reboot.Kubelet, health.Warn, "kubeadm upgrade node"},
		"an old containerd":      {35, files{"/usr/bin/containerd": "\x00v1.5.9\x00"}, reboot.RuntimeSupport, health.Fail, "containerd 1.5 lacks"},
		"a supported one":        {37, nil, reboot.RuntimeSupport, health.Pass, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := stockNode(t)
			h.Write(c.change)
			env := nodetest.Open(t, h.Host, node.Options{Stage: health.BeforeUpgrade, UpgradeTo: kubelet.Version{Minor: c.minor}})
			nodetest.Expect(t, env, c.check, c.status, c.says)
		})
	}
}
