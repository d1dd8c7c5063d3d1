package stuck

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/logs/signature"
)

// fault is an error that is known by its words. In the remedy, {node} and {platform} are filled in.
type fault struct {
	pattern       *regexp.Regexp
	brief, remedy string
}

func newFault(pattern, brief, remedy string) fault {
	return fault{regexp.MustCompile("(?i)" + pattern), brief, remedy}
}

// match returns the first fault that a message shows, or nil.
func match(faults []fault, message string) *fault {
	if i := slices.IndexFunc(faults, func(f fault) bool { return f.pattern.MatchString(message) }); i >= 0 {
		return &faults[i]
	}
	return nil
}

func (s *subject) fill(text string) string {
	return strings.NewReplacer("{node}", s.nodeName(), "{platform}", s.platform()).Replace(text)
}

// specFaults are the runtime's refusals of something in the pod's own spec.
var specFaults = []fault{
	newFault(`sysctl|/proc/sys/`, "the runtime cannot set one of its sysctls", "remove or correct the sysctl that the message names"),
	newFault(`cpu\.(cfs_quota_us|max).*invalid argument`, "its CPU limit is not one that the kernel takes", "raise the CPU limit to at least 10m"),
	newFault(`sethostname|FQDN .* too long`, "its host name is too long", "shorten the pod's name, or remove setHostnameAsFQDN"),
	newFault(`seccomp profile|apparmor profile`, "the node lacks its security profile", "name a seccomp or AppArmor profile that is installed on {node}"),
	newFault(`/attr/(keycreate|exec): (invalid argument|permission denied)|selinux (label|options)`, "the node does not accept its SELinux label", "set seLinuxOptions to a type that the policy on {node} has"),
	newFault(`runAsNonRoot`, "runAsNonRoot forbids the image's user", "set runAsUser to a number other than 0"),
	newFault(`invalid UTF-8|nul+ byte|environment variable|setenv|argument list too long`, "its environment has a value that no process can take", "mount the Secret or ConfigMap that holds binary or very long data as a file, rather than as a variable"),
	newFault(`PostStartHook`, "its postStart hook fails", "correct the postStart hook; the kubelet kills a container whose hook fails"),
	newFault(`exec format error`, "its image is for another CPU", "use an image that is built for {platform}"),
	newFault(`executable file .*not found|exec:? .*no such file or directory|no command specified`, "its command is not in the image", "correct the container's command, or use an image that has it"),
	newFault(`exec:? .*(permission denied|is a directory)`, "its command is not executable", "name a file that the container's user may execute, or make it executable in the image"),
	newFault(`(mounting|mount) .*(not a directory|read-only file system)|subPath`, "a volume cannot be mounted at its mountPath", "correct the volume's mountPath or subPath: a file cannot cover a directory, nor be made inside a read-only volume"),
	newFault(`chdir to cwd`, "its working directory cannot be entered", "correct workingDir, or run as a user that may enter it"),
	newFault(`unable to find user|no users found`, "its user is not in the image", "set runAsUser to a number"),
}

// eventPrefix is what the kubelet puts before an error in an Event, and not in its log.
var eventPrefix = regexp.MustCompile(`^(?:\(combined from similar events\): )?(?:(?i:failed (?:to )?create pod sandbox)|Error): `)

// signatureOf asks the table by which the agent reads the same errors.
func signatureOf(step signature.Step, message string) signature.Match {
	return signature.Find(step, eventPrefix.ReplaceAllString(message, ""))
}

// nodeFault returns nil if that table has no remedy on the node.
func (s *subject) nodeFault(step signature.Step, message string) *fault {
	m := signatureOf(step, message)
	if m.Remedy == "" || m.Blame == signature.Workload {
		return nil
	}
	return &fault{brief: m.Expand(m.Cause, nil), remedy: "on " + s.nodeName() + ", " + m.Expand(m.Remedy, nil)}
}

// sandboxFaults are the node's faults for which a pod's owner needs other words than the agent's.
var sandboxFaults = []fault{
	newFault(`sandbox image|pull(ing)? image`, "the node cannot pull the sandbox (pause) image", "let {node} reach that registry, with a proxy or credentials in its container runtime's settings, or point the runtime at a sandbox image that it can pull"),
	newFault(`no (more )?(free |available )?ip(v4)?( address(es)?|s)? (are )?available|failed to assign an ip|failed to allocate for range|range is full|no available (ip|address)|pool is (full|exhausted)`, "the node has run out of pod addresses", "free or add pod addresses on {node}: its range or subnet is used up, or its network plugin has leaked them"),
	newFault(`no runtime for|runtime ?handler`, "the node lacks its runtime handler", "add that handler to the container runtime's config on {node}, or give the RuntimeClass a node selector for the nodes that have it"),
	newFault(`subnet\.env|/var/lib/calico/nodename|cilium\.sock|127\.0\.0\.1:(6784|50051)`, "the network plugin's daemon is not running on the node", "get the network plugin's pod running on {node}; if that plugin was uninstalled, remove its file from /etc/cni/net.d there"),
	newFault(`(network|cni).*:6?443.*(i/o timeout|no route to host|connection refused)`, "the network plugin cannot reach the API server", "check that kube-proxy runs on {node}, and that no firewall or proxy there is in the way to that address"),
	newFault(`(network|cni).*unauthorized`, "the network plugin's token is no longer accepted", "restart the network plugin's pod on {node}, which writes a new token"),
	newFault(`cni (plugin not initialized|config uninitialized)|no cni configuration|NetworkPluginNotReady`, "the node has no network plugin", "install a network plugin (CNI) if the cluster has none; otherwise get its pod running on {node}"),
}

var mountFaults = []fault{
	newFault(`registered CSI drivers|does not contain driver|csi\.sock: connect`, "its CSI driver is not running on the node", "install that CSI driver, or get its node plugin running on {node}"),
	newFault(`hostPath type check failed|path "[^"]*" does not exist`, "a path that it mounts is not on the node", "create that path on {node}, or keep the pod on nodes that have it"),
	newFault(`bad option; for several filesystems|helper program|unknown filesystem type|executable file not found|command not found`, "the node lacks the program that mounts its volume", "install the client for that kind of volume on {node}, such as nfs-common or cifs-utils"),
	newFault(`access denied by server|mount error\(13\)`, "the file server refuses the node", "export the share to the address of {node}, and check its path and credentials"),
	newFault(`reason given by server: no such file|mount error\(2\)`, "the file server has no such share", "correct the volume's path, or create it on the server"),
	newFault(`failed to resolve|could not resolve`, "the node cannot resolve the storage server's name", "use an address or a name that {node} itself can resolve, since a node does not use the cluster's DNS"),
	newFault(`mount.*(connection (timed out|refused)|no route to host|network is unreachable)`, "the node cannot reach the storage server", "check that the server is up, and that no firewall keeps {node} from it"),
	newFault(`fsck|bad superblock|structure needs cleaning`, "its volume's filesystem cannot be mounted", "check the volume's fsType and mount options; if they are right, take a snapshot and repair the filesystem"),
	newFault(`code = (DeadlineExceeded|Aborted)`, "its CSI driver does not finish the operation", "read the CSI driver's log for {node}, and check that it can reach the storage system"),
	newFault(`resource busy|already mounted`, "its volume is in use on the node", "find what holds the device on {node}, such as an old mount or multipathd, and free it"),
	newFault(`failed to sync \w+ cache|failed to fetch token`, "the kubelet cannot get what it mounts from the API server", "run `nodevet check` on {node}, and check that the API server answers it"),
}

// logFaults are what ends a program for a cause outside it. Each pattern matches only words that are safe to quote.
var logFaults = []fault{
	newFault(`exec format error`, "is built for another CPU", "use an image that is built for {platform}; if the command is a script, give it a #! line"),
	newFault(`CPU does not support x86-64-v\d|requires a CPU with AVX`, "needs a newer CPU", "use an image for older CPUs, or let the machine pass on its host's CPU features"),
	newFault(`error while loading shared libraries`, "lacks a library", "add the library to the image"),
	newFault(`address already in use`, "finds its port taken", "use another port, or stop what holds it: on the host's network a program of {node}, and otherwise another container of the pod"),
	newFault(`too many open files`, "runs out of files or inotify instances", "run `nodevet check` on {node}, which shows the limits and who uses them"),
	newFault(`pod cidr not assigned`, "finds no pod range on its node", "give kube-controller-manager --allocate-node-cidrs and --cluster-cidr; kubeadm does so for --pod-network-cidr"),
	newFault(`bridge-nf-call-iptables: no such file`, "needs the kernel module br_netfilter", "load br_netfilter on {node}, and list it in /etc/modules-load.d"),
	newFault(`dial tcp [\d.]+\.0\.1:443: (i/o timeout|connect: [a-z ]+)`, "cannot reach the API server's Service", "check that kube-proxy and the network plugin run on {node}, and that no firewall drops their packets"),
}

// memoryLimit is that of one container, or with none given of the whole pod. It is nil if there is none.
func (s *subject) memoryLimit(c *container) *resource.Quantity {
	if c != nil && !c.spec.Resources.Limits.Memory().IsZero() {
		return c.spec.Resources.Limits.Memory()
	}
	if whole := s.Pod.Spec.Resources; whole != nil && !whole.Limits.Memory().IsZero() {
		return whole.Limits.Memory()
	}
	if c != nil || len(s.Pod.Spec.Containers) == 0 {
		return nil
	}
	total := &resource.Quantity{}
	for _, container := range s.Pod.Spec.Containers {
		limit, limited := container.Resources.Limits[corev1.ResourceMemory]
		if !limited {
			return nil
		}
		total.Add(limit)
	}
	return total
}

// blameOwnSpec reports whether the pod's own spec is why the runtime refuses its sandbox, or one of its containers.
func (s *subject) blameOwnSpec(found *cause, reason, message string, c *container) bool {
	const runtimeNeeds = 6 << 20 // What runc itself may take to start a process, and the least that Docker accepts.
	step := signature.Container
	if c == nil {
		step = signature.Sandbox
	}
	// The node's faults have many of the same words, such as those for a runc that is missing.
	if signatureOf(step, message).Blame == signature.Node {
		return false
	}
	limit, said := s.memoryLimit(c), reason+" "+message
	fault := match(specFaults, said)
	// With too little memory the runtime dies wherever it happens to be, so its words vary.
	tooLow := limit != nil && limit.Value() < runtimeNeeds && fault == nil && !mentions(said, "network", "image", "configerror")
	switch {
	case tooLow || mentions(said, "memory limit too low", "minimum memory limit", "possibly oom-killed"):
		found.Brief = "its memory limit is too low for it to start"
		if limit != nil {
			if found.say("its memory limit is %s", limit); strings.HasSuffix(limit.String(), "m") {
				found.say("a small m means thousandths of a byte, so %si was probably meant", strings.ToUpper(limit.String()))
			}
		}
		found.do(s.edit("raise the memory limit, to 32Mi at the least"))
	case fault == nil && (limit != nil || s.Pod.Workload.Detail == objects.StatusOnly) && mentions(said, "init-p: broken pipe", "init-p: connection reset", "container that has stopped"):
		found.say("the runtime's first process in the pod died, as it does when the pod's memory limit is too low for it").do(s.edit("raise the memory limit"))
	case fault != nil:
		found.Brief = fault.brief
		found.do(s.edit("%s", s.fill(fault.remedy)))
	default:
		return false
	}
	return true
}
