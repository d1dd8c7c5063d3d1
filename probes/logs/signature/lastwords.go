package signature

// DatabaseRemedy is the way back from damage to the file in which containerd records its containers and images.
func DatabaseRemedy(file string) string {
	return "drain the node, stop the kubelet and containerd, move " + file + " aside, and reboot; " +
		"images are then pulled again, and any that were imported by hand must be imported again"
}

// lastWords are the errors with which a daemon exits. A panic's is followed by the functions in its stack trace.
var lastWords = []Signature{{
	In: Running, Pattern: `(?:unknown flag|flag provided but not defined): (--?[\w.-]+)`,
	Example: "failed to parse kubelet flag: unknown flag: --network-plugin",
	Cause:   "this version has no flag $1", Remedy: "remove $1 from $where, then run `$restart`",
}, {
	In: Running, Pattern: `invalid argument ".*" for "(?:-\w, )?(--[\w-]+)" flag`,
	Example: `invalid argument "many" for "--max-pods" flag: strconv.ParseInt: parsing "many": invalid syntax`,
	Cause:   "its flag $1 has a value that it cannot read", Remedy: "correct $1 in $where, then run `$restart`",
}, {
	In: Running, Pattern: `(--node-labels)(?: in the 'kubernetes.io' namespace|: \[)`,
	Example: "unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [node-role.kubernetes.io/worker]",
	Cause:   "a kubelet may not give its own Node that label", Remedy: "take it out of $1 in $where, then run `$restart`; set it with `kubectl label` instead",
}, {
	In: Running, Pattern: `unrecognized feature gate: (\w+)`,
	Example: "unrecognized feature gate: CSIMigration",
	Cause:   "this version has no feature gate $1", Remedy: "remove $1 from its flags or its config file, then run `$restart`",
}, {
	In: Running, Pattern: `checkpoint file "([\w/\\:. -]+)"`,
	Example: `please drain this node and delete the CPU manager checkpoint file "/var/lib/kubelet/cpu_manager_state"`,
	Cause:   "its state file $1 is stale or damaged", Remedy: "drain the node, delete $1, then run `$restart`",
}, {
	In: Running, Pattern: `initialize checkpoint manager: could not restore state`,
	Example: "failed to run Kubelet: could not initialize checkpoint manager: could not restore state from checkpoint: unexpected end of JSON input",
	Cause:   "a state file of its is stale or damaged", Remedy: "drain the node, delete cpu_manager_state in the kubelet's directory, then run `$restart`",
}, {
	In: Running, Pattern: `cgroup driver: "(\w+)" is different from docker cgroup driver: "(\w+)"`,
	Example: `kubelet cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"`,
	Cause:   "the kubelet's cgroup driver is $1 and Docker's is $2",
	Remedy:  `set "exec-opts": ["native.cgroupdriver=$1"] in /etc/docker/daemon.json, restart Docker, then run ` + "`$restart`",
}, {
	In: Running, Pattern: `listen tcp\w? \S*:(\d+): bind: (?:address already in use|Only one usage)`,
	Example: "listen tcp 0.0.0.0:10250: bind: address already in use",
	Cause:   "port $1 is in use", Remedy: "stop the process that holds port $1, then run `$restart`",
}, {
	In: Running, Pattern: `specified both as a flag and in the configuration file: ([\w-]+)`,
	Example: "unable to configure the Docker daemon with file /d.json: the following directives are specified both as a flag and in the configuration file: hosts: (from flag: [fd://]",
	Cause:   "$1 is set both by a flag and in daemon.json", Remedy: "take it out of daemon.json or out of the unit's ExecStart, then run `$restart`",
}, {
	In: Running, Pattern: `invalid (disabled|required) plugin URI "([\w.-]+)"`,
	Example: `containerd: failed to load TOML from /c.toml: invalid disabled plugin URI "cri" expect io.containerd.x.vx`,
	Cause:   "from version 2 of its config, a plugin needs its full name", Remedy: "take $2 out of ${1}_plugins or write it in full, then run `$restart`",
}, {
	In: Running, Pattern: `(?i)failed to load kubelet config file,? (?:path: )?"?([\w/\\:.-]+\w)(?:[", ]|: open).*no such file`,
	Example: "failed to load kubelet config file, error: failed to load Kubelet config file /k.yaml, error open /k.yaml: no such file or directory",
	Cause:   "its config file $1 is missing", Remedy: "restore $1; on a host that kubeadm has not joined yet, `kubeadm join` writes it",
}, {
	In: Running, Pattern: `(?i)(?:failed to load kubelet config file,? (?:path: )?|failed to load TOML(?: from|:) |the Docker daemon with file )"?((?:\w:)?[\w.-]*[/\\.][\w/\\.-]*\w)`,
	Example: "failed to load TOML: /etc/containerd/config.toml: (3, 1): parsing error",
	Cause:   "its config file $1 is invalid", Remedy: "correct $1, then run `$restart`",
}, {
	In: Running, Pattern: `failed to unmarshal TOML at row (\d+)`,
	Example: "containerd: failed to unmarshal TOML at row 2 column 9: toml: expected ']' to close table name",
	Cause:   "line $1 of its config file, or of one that it imports, is invalid", Remedy: "correct it, then run `$restart`",
}, {
	In: Running, Pattern: `invalid Node Allocatable configuration`,
	Example: `Failed to start ContainerManager invalid Node Allocatable configuration. Resource "memory" has an allocatable of`,
	Cause:   "it reserves more than the host has", Remedy: "lower kubeReserved, systemReserved or evictionHard, then run `$restart`",
}, {
	In: Running, Pattern: `invalid kernel flag: ([\w/]+), expected value: (\d+)`,
	Example: "Failed to start ContainerManager invalid kernel flag: kernel/panic, expected value: 10, actual value: 0",
	Cause:   "protectKernelDefaults keeps it from setting the sysctl $1", Remedy: "set $1 to $2 in /etc/sysctl.d, with any other that the log names, and run `sysctl --system`, then `$restart`",
}, {
	In: Running, Pattern: `(?i)failed to validate kubelet configuration|invalid configuration: |invalid plugin config`,
	Example: "invalid configuration: maxPods must not be negative",
	Remedy:  "correct that setting, then run `$restart`",
}, {
	In: Running, Pattern: `(?i)running with swap on`,
	Example: "running with swap on is not supported",
	Remedy:  "run `swapoff -a` and take swap out of /etc/fstab, or set failSwapOn to false",
}, {
	In: Running, Pattern: `bbolt.*containerd/|metadata\.v1\.bolt.*(?:invalid database|checksum error|version mismatch|file size too small)`,
	Example: "failed to load plugin io.containerd.metadata.v1.bolt: invalid database",
	Cause:   "containerd's metadata database, meta.db, is damaged", Remedy: DatabaseRemedy("io.containerd.metadata.v1.bolt/meta.db under containerd's root"),
}, {
	In: Running, Pattern: `bbolt.*(?:docker|moby)/`,
	Example: "panic: page 3 already freed go.etcd.io/bbolt.(*Tx).Commit github.com/moby/buildkit/cache",
	Cause:   "one of Docker's databases is damaged",
	Remedy:  "the stack trace in its log shows which; move that .db file under Docker's data root aside, then run `$restart`",
}, {
	In: Running, Pattern: `(?:load|closed|open) segment ([\w-]+)`,
	Example: "raft_start(): io: load closed segment 1201-1244: corrupt",
	Cause:   "dqlite's segment $1 is damaged",
	Remedy: "run `microk8s stop`, copy /var/snap/microk8s/current/var/kubernetes/backend to a safe place, and restore it from a backup or another node; " +
		"deleting that segment and those after it also lets dqlite start, but loses their writes",
}, {
	In: Running, Pattern: `inotify_add_watch.*no space left`,
	Example: "inotify_add_watch /sys/fs/cgroup: no space left on device",
	Cause:   "root's inotify watches are used up, and no disk is full", Remedy: "raise fs.inotify.max_user_watches, then run `$restart`",
}, {
	In: Running, Pattern: `inotify.*too many open files|(?:fsnotify|cni conf) .*too many open files`,
	Example: "inotify_init: too many open files",
	Cause:   "root's inotify instances are used up", Remedy: "raise fs.inotify.max_user_instances, then run `$restart`",
}, {
	In: Running, Pattern: runtimeHandshake + `.*unknown service|create kubelet: .*unknown service runtime\.`,
	Example: "get remote runtime typed version failed: rpc error: code = Unimplemented desc = unknown service runtime.v1alpha2.RuntimeService",
	Cause:   "the runtime does not serve the CRI", Remedy: "fix the runtime first: `nodevet check --only runtime` says how",
}, {
	In: Running, Pattern: runtimeHandshake + `|create kubelet: .*while dialing`,
	Example: "unable to determine runtime API version: rpc error: code = Unavailable desc = connection error",
	Cause:   "it cannot reach the runtime", Remedy: "fix the runtime, or correct the kubelet's containerRuntimeEndpoint, then run `$restart`",
}, {
	In: Running, Pattern: `unable to load bootstrap kubeconfig`,
	Example: "failed to run Kubelet: unable to load bootstrap kubeconfig",
	Cause:   "it has no credentials that are still valid", Remedy: "check the clock; if it is right, issue a new kubeconfig for the kubelet or join the node again",
}, {
	In: Running, Pattern: `failed to get docker version`,
	Example: "failed to run Kubelet: failed to get docker version: Cannot connect to the Docker daemon at unix:///var/run/docker.sock",
	Cause:   "it cannot reach Docker", Remedy: "fix Docker; for another runtime, a kubelet before 1.24 needs --container-runtime=remote",
}, {
	In: Running, Pattern: `open /dev/kmsg: (?:no such file|operation not permitted)`,
	Example: "failed to create kubelet: open /dev/kmsg: no such file or directory",
	Cause:   "it cannot open /dev/kmsg, which LXC leaves out", Remedy: "pass /dev/kmsg into this host's container, then run `$restart`",
}, {
	In: Running, Pattern: `(?:open|stat) (/[\w/.@-]+(?:\.crt|\.pem|\.key|\.conf|config)): no such file`,
	Example: "failed to run Kubelet: invalid kubeconfig: stat /etc/kubernetes/kubelet.conf: no such file or directory",
	Cause:   "its file $1 is missing", Remedy: "restore $1, or correct the setting that names it, then run `$restart`",
}, {
	In: Running, Pattern: `(?:mkdir|open|chmod) (/[\w/.@-]+): read-only file system`,
	Example: "containerd: mkdir /var/lib/containerd/tmpmounts: read-only file system",
	Cause:   "$1 is on a read-only filesystem", Remedy: "see with `dmesg` whether its disk has failed; once it takes writes, run `$restart`",
}, {
	In: Running, Pattern: `ensure docker is not running or delete (/[\w/.-]+\w)`,
	Example: "failed to start daemon: pid file found, ensure docker is not running or delete /var/run/docker.pid",
	Cause:   "$1 names a process that runs", Remedy: "stop the other dockerd or, if there is none, delete $1; then run `$restart`",
}, {
	In: Running, Pattern: `error initializing graphdriver`,
	Example: "failed to start daemon: error initializing graphdriver: driver not supported",
	Cause:   "its storage driver does not work here", Remedy: "correct storage-driver in daemon.json or load its module, then run `$restart`; another driver starts with no images",
}, {
	In: Running, Pattern: `OOM killer|systemd-oomd`,
	Example: "A process of this unit has been killed by the OOM killer",
	Cause:   "it was killed for lack of memory", Remedy: "free memory or raise the unit's MemoryMax, then run `$restart`",
}}

// runtimeHandshake is the kubelet's first call to the runtime, as its releases have named it.
const runtimeHandshake = `(?:validate service connection|determine runtime API version|get remote runtime typed version)`
