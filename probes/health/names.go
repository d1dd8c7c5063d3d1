package health

// ID names a check. Its dot-separated prefixes select groups of checks.
type ID string

// The ids that more than one package refers to. The first seven are the kubelet's eviction signals.
const (
	MemoryAvailable            ID = "memory.available"
	AllocatableMemoryAvailable ID = "allocatableMemory.available"
	NodeFSAvailable            ID = "nodefs.available"
	NodeFSInodesFree           ID = "nodefs.inodesFree"
	ImageFSAvailable           ID = "imagefs.available"
	ImageFSInodesFree          ID = "imagefs.inodesFree"
	PIDAvailable               ID = "pid.available"
	HandlesAvailable           ID = "handles.available"
	KubeletHealth              ID = "kubelet.health"
	KubeletCertificate         ID = "kubelet.certificate"
	KubeletServing             ID = "kubelet.serving"
	KubeletDirectory           ID = "kubelet.directory"
	NodeName                   ID = "node.name"
	RuntimeHealth              ID = "runtime.health"
	DockerEngine               ID = "docker.engine"
	PodsStart                  ID = "pods.start"
	DockerEdition              ID = "docker.edition"
)

// Signals lists the checks that mirror the kubelet's eviction signals.
func Signals() []ID {
	return []ID{
		MemoryAvailable, AllocatableMemoryAvailable,
		NodeFSAvailable, NodeFSInodesFree, ImageFSAvailable, ImageFSInodesFree,
		PIDAvailable,
	}
}

// Reason is one CamelCase word for why a check has its status. It is always a constant, since it becomes a metric label.
type Reason string

// The reasons that more than one package refers to.
const (
	ReasonAccessDenied           Reason = "AccessDenied"
	ReasonBelowEvictionThreshold Reason = "BelowEvictionThreshold"
	// ReasonBelowFloor is a shortage that the kubelet has no threshold for, and so never taints for.
	ReasonBelowFloor Reason = "BelowFloor"
	// ReasonBelowMinimumReclaim is a signal back above its threshold that the kubelet still counts as tripped.
	ReasonBelowMinimumReclaim Reason = "BelowMinimumReclaim"
	ReasonKubeletNotRunning   Reason = "KubeletNotRunning"
	ReasonKubeletRestarting   Reason = "KubeletRestarting"
	ReasonKubeletHung         Reason = "KubeletHung"
	ReasonKubeletStarved      Reason = "KubeletStarved"
	ReasonRuntimeStarved      Reason = "RuntimeStarved"
	ReasonDockerStarved       Reason = "DockerStarved"
	ReasonNetworkNotReady     Reason = "NetworkNotReady"
	ReasonWitnessMissing      Reason = "WitnessMissing"
	// ReasonStarting is a daemon that began moments ago and does not answer yet.
	ReasonStarting Reason = "Starting"

	reasonOK            Reason = "OK"
	reasonNotApplicable Reason = "NotApplicable"
	reasonUnreadable    Reason = "Unreadable"
	reasonStarved       Reason = "OutOfResources"
)
