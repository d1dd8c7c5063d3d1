package signature

import "testing"

// Each error is put together as its runtime does it, from the outermost caller inwards.
func TestEachRuntimesWording(t *testing.T) {
	const (
		kubelet    = `Failed to create sandbox for pod "web_shop(1)": rpc error: code = Unknown desc = `
		crioStore  = `creating pod sandbox with name "k8s_web_shop_1_0": `
		crioMount  = `failed to mount container k8s_POD_web_shop_1_0 in pod sandbox k8s_web_shop_1_0(3f): creating overlay mount to /var/lib/containers/storage/overlay/a/merged, `
		crioCNI    = `failed to create pod network sandbox k8s_web_shop_1_0(3f): error adding pod shop_web to CNI network "cbr0": `
		crioRunc   = `container create failed: time="2025-01-01T00:00:00Z" level=error msg="runc create failed: unable to start container process: `
		containerd = `failed to start sandbox "3f": failed to create containerd `
		docker     = `failed to create a sandbox for pod "web": Error response from daemon: error creating overlay mount to /var/lib/docker/overlay2/a-init/merged: `
		multus     = `plugin type="multus-shim" name="multus-cni-network" failed (add): CmdAdd (shim): `
	)
	for _, c := range []struct {
		err   string
		blame Blame
		fault Fault
	}{
		{crioCNI + `plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory`, Node, FileMissing},
		{crioCNI + `plugin type="calico" failed (add): failed to find plugin "calico" in path [/opt/cni/bin/]`, Node, RuntimeProgramMissing},
		{crioCNI + multus + `failed to send CNI request: Post "http://dummy/cni": dial unix /run/multus/multus.sock: connect: connection refused`, Node, ""},
		{crioCNI + multus + `CNI request failed with status 400: cannot parse: failed to send CNI request: Post "http://dummy/cni": dial unix /a`, Either, ""},
		{crioStore + `initializing source docker://pause:9: pinging container registry`, Node, SandboxImageMissing},
		{crioStore + `unable to pull image or OCI artifact: pull image err: initializing source docker://pause:9`, Node, SandboxImageMissing},
		{crioStore + `creating read-write layer with ID "a": mkdir /var/lib/containers/storage/overlay/a: read-only file system`, Node, ""},
		{"error " + crioStore + `error creating read-write layer with ID "a": Stat /var/lib/containers/storage/overlay/b: no such file or directory`, Node, ""},
		{crioStore + "layer not known", Node, ""},
		{crioMount + `mount_data="lowerdir=/a,context=\"u:r:t:s0:c1,c2\"": no space left on device`, Node, ""},
		{crioRunc + `unable to init seccomp: error loading seccomp filter into kernel: error loading seccomp filter: errno 524"`, Node, ""},
		{"cri-o configured with systemd cgroup manager, but did not receive slice as parent: /kubepods/pod1", Either, CgroupDriversDiffer},
		{"cri-o configured with cgroupfs cgroup manager, but received systemd slice as parent: kubepods-pod1.slice", Either, CgroupDriversDiffer},
		{"the requested sandbox k8s_web_shop_1_0 is now ready and will be provided to the kubelet on next retry: error reserving pod name k8s_web_shop_1_0 for id 3f: name is reserved", Nobody, ""},
		{"pod set memory limit 1024 too low; should be at least 12582912 bytes", Workload, ""},
		{"failed to pin namespaces [0xc1]: [pinns:w]: failed to write to /proc/sys/net/ipv4/ip_local_port_range: Invalid argument exit status 1", Workload, ""},
		{`failed to parse ingress bandwidth: quantities must match the regular expression`, Workload, ""},

		// A pod chooses its SELinux level, which is an option of its root's mount.
		{crioMount + `mount_data="context=\"u:r:t:a\": no space left on device\"": invalid argument`, Either, ""},
		{docker + "invalid argument", Either, ""},
		{docker + "no such file or directory", Node, ""},
		// It chooses its handler too, and with that its snapshotter.
		{containerd + "container: error unpacking image: failed to extract layer sha256:a: failed to get reader from content store: content digest sha256:b: not found", Either, ImageNotUnpacked},
		// containerd remembers where it first found a shim.
		{containerd + "task: failed to start shim: start failed: : fork/exec /usr/bin/containerd-shim-runc-v2: no such file or directory", Either, RuntimeProgramMissing},
		{containerd + "task: failed to start shim: start failed: fork/exec /usr/bin/containerd-shim-runc-v2: exec format error", Either, RuntimeProgramMissing},
	} {
		if got := Find(Sandbox, kubelet+c.err); got.Blame != c.blame || got.Fault != c.fault {
			t.Errorf("%s: blame %d and fault %q, from %q", c.err, got.Blame, got.Fault, got.Rest)
		}
	}
}

func TestAMissingCommandIsTheWorkloadsUnderRuncAndCrun(t *testing.T) {
	for _, said := range []string{
		`time="2025-01-01T00:00:00Z" level=error msg="runc create failed: unable to start container process: exec: \"/a\": stat /a: no such file or directory"`,
		"executable file `/a` not found in $PATH: No such file or directory",
	} {
		if got := Find(Container, "container create failed: "+said); got.Blame != Workload {
			t.Errorf("%s: blame %d", said, got.Blame)
		}
	}
}
