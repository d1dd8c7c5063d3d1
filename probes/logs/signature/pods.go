package signature

const (
	anyProcess = SandboxProcess | ContainerProcess
	anySandbox = Sandbox | Network | SandboxProcess
	anyStart   = anySandbox | Container | ContainerProcess | Pull | TokenMount | Mount

	// plugin is how the CNI library names the plugin that it ran. dockershim's did not.
	plugin = `^(?:plugin type="[\w.-]+"(?: name="[\w.-]+")? failed \(add\): )?`
	// fileCall is the start of Go's error for a call on a file.
	fileCall = `(?:mkdir|mkdirat|open|openat|write|stat|lstat|rename|symlink|chmod|chown|sync|fsync) (?:\S+ )?\S+: `
	// overlayMount is the start of Docker's and CRI-O's error for a container's root. Its options hold the pod's SELinux level.
	overlayMount = `(?:error )?creating overlay mount to \S+(?:, mount_data="(?:[^"\\]|\\.)*")?: `
	// runcDied is the shim's error for an OCI runtime that left no log.
	runcDied = `^unable to retrieve OCI runtime error \(open [^)]*\): `

	// SandboxImageRemedy is the way out for a node that lacks its sandbox image.
	SandboxImageRemedy = "import that image on this node, or name one that it can pull as the runtime's sandbox image and restart the runtime"
	reinstall          = "install $1 again; the runtime's package usually brings it"
	restartPlugin      = "restart this node's pod of the network plugin, and read its log"
	resetStore         = "drain the node, stop the runtime, move its whole root directory aside, and reboot"
	checkDisk          = "check the filesystem that holds that path, and its disk"
)

// calledOff come of a pod that is deleted as it starts, or of an earlier attempt that has not ended.
var calledOff = []Signature{{
	In: anyStart, Blame: Nobody,
	Pattern: `context canceled|is reserved for|name is reserved|pod was deleted|pods "[^"]*" not found|(?:Statfs|open netns|namespace path: lstat).*no such file` +
		`|failed to (?:get|find) sandbox (?:container task|id|")|sandbox container "[^"]*" is not running|cannot join network of a non running container`,
	Example: `failed to reserve sandbox name "web_shop_1_0": name "web_shop_1_0" is reserved for "3f"`,
}}

// nodeSteps are the failures that no pod's spec can bring about. A handler other than runc is a pod's choice, through its RuntimeClass.
var nodeSteps = []Signature{{
	In: Sandbox, Blame: Node, Fault: SandboxImageMissing,
	Pattern: `^(?:failed to (?:get sandbox|pull|get) image|failed pulling image|error pulling sandbox image|(?:unable to )?pull image|(?:Error )?initializing source)`,
	Example: `failed to start sandbox "3f": failed to get sandbox image "pause:9": failed to pull image`,
	Remedy:  SandboxImageRemedy,
}, {
	In: SandboxProcess, Blame: Node, Pattern: `^exec: \\*"[^"]*": (?:stat \S+ no such file|executable file not found)`,
	Example: `container_linux.go:380: starting container process caused: exec: "/pause": stat /pause: no such file or directory`,
	Cause:   "the sandbox image is damaged", Remedy: "remove the sandbox image from this node, and pull it again",
}, {
	In: Sandbox, Blame: Node, Pattern: `^(?:container \w+ encountered an error during )?hcsshim::.*(?:operating system does not match|(?:Prepare|Activate|CreateScratch|Import)Layer)`,
	Example: `failed to start sandbox container for pod "web": Error response from daemon: hcsshim::CreateComputeSystem 3f: The container operating system does not match the host operating system.`,
	Remedy:  "pull a sandbox image that was built for this release of Windows, and exclude the runtime's directory from virus scans",
}, {
	In: Sandbox | Container, Blame: Node, Fault: RuntimeProgramMissing,
	Pattern: `^runtime "io\.containerd\.runc\.v\d" binary not installed "([\w-]+)"`,
	Example: `failed to create containerd task: failed to start shim: failed to resolve runtime path: runtime "io.containerd.runc.v2" binary not installed "containerd-shim-runc-v2": file does not exist`,
	Remedy:  reinstall,
}, {
	In: anyProcess, Blame: Node, Fault: RuntimeProgramMissing,
	Pattern: runcDied + `exec: "(runc)": executable file not found`,
	Example: `unable to retrieve OCI runtime error (open /run/log.json: no such file or directory): exec: "runc": executable file not found in $PATH`,
	Remedy:  reinstall,
}, {
	In: anyProcess, Blame: Node,
	Pattern: runcDied + `(?:fork/exec )?(?:\S*/)?(runc)(?: did not terminate succ?essfully: exit status|: (?:exec format error|permission denied|no such file|input/output))`,
	Example: `unable to retrieve OCI runtime error (open /run/log.json: no such file or directory): runc did not terminate successfully: exit status 127`,
	Cause:   "$1 does not run", Remedy: reinstall,
}, {
	In: anyProcess, Blame: Node, Pattern: `^(?:unable to )?(?:join session keyring|create session key).*quota exceeded`,
	Example: "unable to join session keyring: unable to create session key: disk quota exceeded",
	Cause:   "the kernel's quota of keys is used up, and no disk is full", Remedy: "raise kernel.keys.maxkeys and root_maxkeys",
}, {
	In: anyProcess, Blame: Node, Pattern: `^(?:(?:unable to )?init seccomp(?: caused)?: )?error loading seccomp filter.*errno 524`,
	Example: "unable to init seccomp: error loading seccomp filter into kernel: error loading seccomp filter: errno 524",
	Cause:   "the kernel's memory for BPF programs is used up", Remedy: "raise net.core.bpf_jit_limit",
}, {
	// containerd sets these in every sandbox. A pod can choose their values, which matter only once the file is open.
	In: SandboxProcess, Blame: Node, Pattern: `^open (?:sysctl |/proc/sys/)net.ipv4.(?:ip_unprivileged_port_start|ping_group_range)\b`,
	Example: "open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd 8: permission denied",
	Remedy:  "if this node is itself a container, update its AppArmor profile; otherwise switch off containerd's enable_unprivileged_ports and enable_unprivileged_icmp",
}, {
	In: Sandbox | SandboxProcess, Blame: Node,
	Pattern: `^(?:unable to apply cgroup configuration: )?(?:unable to start unit .*: )?(?:Failed to activate service 'org\.freedesktop\.systemd1'|dbus: connection closed|Activation of org\.freedesktop\.systemd1 timed out|dial unix \S*/(?:system_bus_socket|systemd/private):)`,
	Example: "failed to ensure that the pod: 1 cgroups exist and are correctly applied: failed to create container for [kubepods pod1] : dbus: connection closed by user",
	Cause:   "systemd does not answer", Remedy: "run `systemctl daemon-reexec`, and restart the kubelet and the runtime",
}, {
	In: Sandbox | SandboxProcess, Blame: Node,
	Pattern: `^(?:(?:unable to apply cgroup configuration|applying cgroup configuration for process caused):? \\*"?)?mkdir /sys/fs/cgroup/\S+: no space left`,
	Example: "mkdir /sys/fs/cgroup/memory/kubepods/pod1: no space left on device",
	Cause:   "the kernel has no room for another cgroup", Remedy: "drain the node and reboot it",
}, {
	// This is the pod's own cgroup. Those below it count against the pod's memory limit.
	In: Sandbox, Blame: Node, Pattern: `^mkdir /sys/fs/cgroup/\S+pod[0-9a-f_-]+(?:\.slice)?: cannot allocate memory`,
	Example: "mkdir /sys/fs/cgroup/memory/kubepods/burstable/pod1: cannot allocate memory",
	Cause:   "the kernel has no memory for another cgroup", Remedy: "drain the node and reboot it; a newer kernel leaks fewer",
}, {
	In: Sandbox, Blame: Node,
	Pattern: `^failed to create network namespace for sandbox(?: ` + quoted + `)?: (?:failed to (?:setup netns|create namespace|bind mount ns at \S+): )*(?:operation not permitted|no space left|` + fileCall + `(?:read-only|no space left))`,
	Example: `failed to create network namespace for sandbox "3f": failed to setup netns: failed to create namespace: no space left on device`,
	Remedy:  "check user.max_net_namespaces, fs.mount-max and the filesystem of /run/netns",
}, {
	In: Sandbox, Blame: Node,
	Pattern: `^(?:` + fileCall + `|` + overlayMount + `|failed to mount rootfs component.*: )?(?:read-only file system|input/output error|structure needs cleaning)(?:: unknown)?$`,
	Example: `Failed to create log directory for pod "web_shop(1)": mkdir /var/log/pods/shop_web_1: read-only file system`,
	Remedy:  checkDisk,
}, {
	In: Sandbox, Blame: Node,
	Pattern: `^(?:` + fileCall + `|` + overlayMount + `|failed to mount (?:rootfs component.*|sandbox shm): )(?:no space left on device|disk quota exceeded)`,
	Example: "failed to create containerd container: failed to create temp dir: mkdir /var/lib/containerd/new-1: no space left on device",
	Remedy:  "if no disk is full, a kernel limit is: `nodevet check --only limits` looks at mounts, cgroups, namespaces and inotify watches",
}, {
	In: Sandbox, Blame: Node, Pattern: `^(?:` + fileCall + `|pipe2?: |failed to create inotify fd: )too many open files`,
	Example: "failed to create containerd task: open /run/containerd/3f/log: too many open files",
	Remedy:  "raise fs.inotify.max_user_instances, or the runtime's LimitNOFILE",
}, {
	// A sandbox's layers are those of the node's own image.
	In: Sandbox, Blame: Node,
	Pattern: `^(?:failed to stat parent|layer not known|failed to rename: rename \S+/snapshots/|(?:` + overlayMount + `|(?:[Ss]tat|open) \S+/(?:overlay2?|snapshots)/\S+ )(?:no such file|too many levels))`,
	Example: "failed to create containerd container: failed to create snapshot: failed to stat parent: stat /var/lib/containerd/snapshots/1/fs: no such file or directory",
	Cause:   "the runtime's store of layers is damaged", Remedy: resetStore,
}, {
	In: Sandbox, Blame: Node, Fault: FileMissing, Pattern: `^open (/\S*resolv\.conf): no such file`,
	Example: `Failed to generate sandbox config for pod "web_shop(1)": open /run/systemd/resolve/resolv.conf: no such file or directory`,
	Remedy:  "restore $1, or correct the kubelet's resolvConf",
}, {
	In: TokenMount, Blame: Node, Fault: HostProgramMissing, Pattern: `^mount failed: exec: "([\w-]+)": executable file not found`,
	Example: `mount failed: exec: "mount": executable file not found in $PATH`,
	Cause:   "the kubelet cannot find the program $1", Remedy: "install $1",
}, {
	In: TokenMount, Blame: Node, Pattern: `^mount failed: (?:exit status|fork/exec \S+ (?:exec format|permission denied|no such file|input/output))`,
	Example: "mount failed: exit status 32",
	Cause:   "the kubelet cannot mount a tmpfs", Remedy: "run `mount -t tmpfs tmpfs DIR` on an empty directory here, and read the kernel's log",
}, {
	In: Network, Blame: Node, Fault: RuntimeProgramMissing, Pattern: plugin + `failed to find plugin "([\w.-]+)"`,
	Example: `plugin type="calico" failed (add): failed to find plugin "calico" in path [/opt/cni/bin]`,
	Remedy:  "install the CNI plugin $1, or restart this node's pod of the network plugin, which usually does",
}, {
	In: Network, Blame: Node, Pattern: plugin + `(?:failed to delegate add: )?failed to set bridge addr: "([\w.-]+)" already has an IP address different`,
	Example: `plugin type="flannel" failed (add): failed to delegate add: failed to set bridge addr: "cni0" already has an IP address different from 10.244.1.1/24`,
	Cause:   "the bridge $1 is left from an earlier pod range", Remedy: "drain the node, and run `ip link delete $1`",
}, {
	// Enough pods use up a range that is smaller than maxPods. It takes pods.addresses to tell that from a leak.
	In: Network, Fault: AddressesUsedUp, Pattern: `(?i)no IP(?: addresse)?s available|range is full|failed to assign an IP address|Assigned 0 out of`,
	Example: `plugin type="ptp" failed (add): failed to allocate for range 0: no IP addresses available in range set: 10.0.0.1-10.0.0.254`,
	Remedy:  "see `nodevet check --only pods.addresses` for leaked reservations; if there are none, enlarge the node's pod range or the plugin's pool, or lower maxPods",
}, {
	In: Network, Fault: TimedOut, Pattern: `signal: killed|deadline exceeded$`,
	Example: `plugin type="ptp" failed (add): netplugin failed with no error message: signal: killed`,
	Remedy:  "look for a network plugin that hangs, or is short of memory",
}, {
	In: Network, Blame: Node, Fault: FileMissing,
	Pattern: plugin + `(?:loadFlannelSubnetEnv failed: |failed to load flannel 'subnet.env' file: )?(?:open|stat) (/(?:run|var|etc)/\S+): no such file`,
	Example: `plugin type="flannel" failed (add): open /run/flannel/subnet.env: no such file or directory`,
	Cause:   "the network plugin's own pod has not written $1", Remedy: restartPlugin,
}, {
	// These are a plugin's first steps, before it has looked at the pod.
	In: Network, Blame: Node,
	Pattern: plugin + `(?:error getting ClusterInformation|unable to connect to Cilium (?:daemon|agent)|add cmd: Error received from AddNetwork gRPC call: rpc error: code = Unavailable` +
		`|CmdAdd \(shim\): failed to send CNI request: Post "http://dummy/cni": dial unix` +
		`|unable to allocate IP address: Post "?http://127\.0\.0\.1|incompatible CNI versions|cni (?:plugin|config) not initialized|netplugin failed with no error message: fork/exec|fork/exec /)`,
	Example: `plugin type="calico" failed (add): error getting ClusterInformation: connection is unauthorized: Unauthorized`,
	Remedy:  restartPlugin,
}, {
	// A pod chooses its endpoint's name servers and ports, which HNS refuses in other words.
	In: Network, Blame: Node,
	Pattern: plugin + `(?:(?:[Ff]ailed to create (?:the new HostCompute)?[Ee]ndpoint|error while \w+\S*|failed to create the new HNSEndpoint): )*` +
		`(?:(?:HNS failed with error |(?:hnsCall|hcn\w+) failed in Win32): (?:Element not found|The network was not found|The service has not|The RPC server)|[Nn]etwork (?:name )?\S+ not found)`,
	Example: "Failed to create endpoint: HNS failed with error : Element not found.",
	Cause:   "HNS has lost the pod network", Remedy: "restart the service hns, and then the network plugin, which creates the network again",
}, {
	// These plugins are given nothing from a pod's spec.
	In: Network, Blame: Node, Pattern: `^plugin type="(?:bridge|flannel|ipvlan|loopback|macvlan|ptp)"(?: name="[\w.-]+")? failed \(add\)`,
	Example: `plugin type="bridge" failed (add): failed to create bridge "cni0": operation not supported`,
	Remedy:  restartPlugin,
}}

// workloadMistakes keep the commonest mistakes in a spec or an image from being shown as a warning about the node.
var workloadMistakes = []Signature{{
	In: anySandbox | Container | ContainerProcess, Blame: Workload,
	Pattern: `memory limit (?:\d+ )?too low|memory\.(?:limit_in_bytes|max)|cpu\.(?:cfs_quota_us|max)|hugetlb|Minimum memory limit|no runtime for|[Rr]untime ?[Hh]andler` +
		`|load (?:local )?seccomp profile|(?i:apparmor) profile not found|selinux (?:label|options)|write (?:(?:to )?/proc/sys/|sysctl)|failed to construct FQDN|bandwidth annotations|parse (?:in|e)gress bandwidth` +
		`|network-attachment-definition|file name too long|invalid UTF-8|contains? (?:a )?null?\b`,
	Example: `failed to get sandbox runtime: no runtime for "kata" is configured`,
}, {
	In: Container | ContainerProcess, Blame: Workload,
	Pattern: `^exec: |^executable file .* not found|no command specified|argument list too long|no users found|no groups found|unable to find (?:user|group)|no matching entries|chdir to cwd|setenv: invalid` +
		`|(?:error )?mounting \\*"/\S*(?:/pods/|/volumes/).* to rootfs`,
	Example: `failed to generate container "3f" spec: failed to generate spec: no command specified`,
}, {
	In: TokenMount | Mount, Blame: Workload,
	Pattern: `(?:configmap|secret)s? "[^"]*" not found|references non-existent|not registered|hostPath type check failed|file name too long|storage requested, but|unknown storage medium` +
		`|^(?:write|open|mkdir) \S+~(?:projected|secret|downward-api)/.*: (?:no space left|invalid argument)`,
	Example: `configmap "settings" not found`,
}, {
	// The API server is away, or the pod has gone. kubelet.contact tells of the first.
	In: TokenMount | Mount, Blame: Nobody, Pattern: `failed to fetch token|failed to sync \w+ cache`,
	Example: "failed to sync configmap cache: timed out waiting for the condition",
}}

// unattributed may be either party's, and have a next step all the same.
var unattributed = []Signature{{
	// A tiny memory limit gives this too, when it ends the sandbox and its cgroup early.
	In: SandboxProcess, Pattern: `^(?:error )?setting cgroup config for procHooks process(?: caused)?: open\w* /sys/fs/cgroup/\S+/cpu\.(?:weight|shares): no such file`,
	Example: "error setting cgroup config for procHooks process: openat2 /sys/fs/cgroup/kubepods.slice/a.scope/cpu.weight: no such file or directory",
	Remedy:  "check the pod's memory limit; if other pods fail too, delegate the cpu controller to the pods' cgroup, and stop any real-time process that keeps it from being enabled",
}, {
	// A handler with a snapshotter of its own unpacks the sandbox image again, from layers that may have been discarded.
	In: Sandbox, Fault: ImageNotUnpacked, Pattern: `^(?:error unpacking image|parent snapshot \S+ does not exist)`,
	Example: "failed to create containerd container: error unpacking image: failed to extract layer sha256:3f: not found",
	Cause:   "the runtime lacks a layer of the sandbox image", Remedy: "remove that image from this node and pull it again; if that does not help, " + resetStore,
}, {
	// containerd remembers where it found a shim. A directory that went with its pod gives the same error.
	In: Sandbox | Container, Fault: RuntimeProgramMissing,
	Pattern: `^(?:: )?fork/exec \S*/(containerd-shim-runc-v\d): (?:exec format error|permission denied|no such file)`,
	Example: "failed to start shim: start failed: : fork/exec /usr/bin/containerd-shim-runc-v2: no such file or directory",
	Remedy:  reinstall,
}, {
	In: Sandbox | SandboxProcess, Fault: CgroupDriversDiffer,
	Pattern: `^(?:expected cgroupsPath to be of format|cri-o configured with \w+ cgroup manager|cgroup-parent for systemd cgroup)`,
	Example: `expected cgroupsPath to be of format "slice:prefix:name" for systemd cgroups, got "/kubepods/pod1/3f" instead`,
	Remedy:  "give the kubelet and each of the runtime's handlers the same cgroup driver",
}, {
	In: Pull, Pattern: `no space left|read-only file system|input/output error|/var/lib/`,
	Example: "failed to pull and unpack image: write /var/lib/containerd/ingest/data: input/output error",
	Remedy:  checkDisk,
}, {
	In: Pull, Fault: RegistryUnreachable, Pattern: `proxyconnect|socks connect|dial tcp: lookup|network is unreachable|i/o timeout|x509:`,
	Example: `Head "https://registry.example/v2/": dial tcp: lookup registry.example: no such host`,
	Remedy:  "check this host's name servers, proxy settings, clock and trusted certificates",
}, {
	In: Pull, Blame: Workload, Pattern: `.`,
	Example: `failed to resolve reference "registry.example/web:9": not found`,
}, {
	In: anySandbox, Fault: TimedOut, Pattern: `deadline exceeded|operation timeout|has not finished creating`,
	Example: "rpc error: code = DeadlineExceeded desc = context deadline exceeded",
	Remedy:  "look for a network plugin, a pull of the sandbox image or a disk that hangs",
}, {
	In: Mount, Pattern: `you might need a /sbin/mount\.<type> helper`,
	Example: "mount failed: exit status 32 Output: bad option; for several filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper program.",
	Cause:   "this node lacks the mount helper for that filesystem", Remedy: "install it; NFS's is in nfs-common or nfs-utils, and SMB's in cifs-utils",
}, {
	In: Mount | Unmount, Fault: DriverMissing, Pattern: `driver name ([\w.-]+) not found in the list of registered CSI drivers`,
	Example: "kubernetes.io/csi: mounter.SetUpAt failed to get CSI client: driver name disk.example not found in the list of registered CSI drivers",
	Cause:   "the CSI driver $1 is not running on this node, or has not registered",
	Remedy:  "start the driver's pod on this node, or if it runs, read the log of its registrar",
}, {
	In: Unmount, Pattern: `(?:target|device|resource) (?:is )?busy`,
	Example: "unmount failed: exit status 32 Output: umount: /var/lib/kubelet/pods/1/volumes/a: target is busy.",
	Remedy:  "find what holds it with `fuser -vm` and `findmnt -R` on that path",
}}
