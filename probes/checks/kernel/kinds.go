package kernel

import (
	"cmp"
	"time"

	"nodevet/probes/health"
)

// kind is one sort of fault: what it is called, how it is told, and when it fails a check.
type kind struct {
	reason health.Reason
	// about is its entry in the reference.
	about string
	// describe names what it happened to, and says what happened.
	describe func(*lookup, *observation) (subject, message string)
	// episode makes records that are no further apart than this count as one fault.
	episode time.Duration
	// family groups the kinds whose records may tell of the same fault.
	family *family
	// rule is nil for a kind that is only ever an occurrence.
	rule *rule
}

// family is a group of kinds, within which an echo is not counted beside the record that it repeats.
type family struct {
	// of maps a key to what the family's records of one fault have in common.
	of func(key string) string
}

var (
	sameKey = func(key string) string { return key }
	anyKey  = func(string) string { return "" }

	diskFamily       = &family{diskOf}
	filesystemFamily = &family{sameKey}
	machineFamily    = &family{anyKey}
	oopsFamily       = &family{anyKey}
	pcieFamily       = &family{sameKey}
	gpuFamily        = &family{sameKey}
	linkFamily       = &family{sameKey}
)

// unlistedEpisode keeps the first record of a driver's long complaint, which is the one that says what went wrong.
const unlistedEpisode = 5 * time.Minute

// failureReason is the reason of the result, which for a few kinds is not that of the occurrence.
func (k *kind) failureReason() health.Reason { return cmp.Or(k.rule.reason, k.reason) }

var (
	oomKill = &kind{reason: "OOMKill", describe: describeOOMKill,
		about: "The kernel killed a process for memory, at its own limit or because the node ran out"}
	pidLimit = &kind{reason: "PIDLimitReached", describe: describePIDLimit, episode: time.Minute,
		about: "A pod or a unit could not start a process or a thread"}
	fileLimit = &kind{reason: "FileLimitReached", episode: time.Minute,
		describe: plainly("fs.file-max", "the host has as many files open as fs.file-max allows"),
		about:    "The host ran out of file handles"}
	allocationFailed = &kind{reason: "KernelAllocationFailed", episode: time.Minute,
		describe: plainly("kernel memory", "the kernel could not allocate memory for its own use"),
		about:    "The kernel could not get memory for itself, because memory is short or fragmented, or a cgroup is at its limit"}
	socketMemory = &kind{reason: "TCPMemoryExhausted", episode: tableQuiet,
		describe: plainly("net.ipv4.tcp_mem", "TCP's buffers have reached net.ipv4.tcp_mem, so connections stall or are reset"),
		about:    "The sockets of the host and its pods hold as much memory as net.ipv4.tcp_mem allows"}
	commitLimit = &kind{reason: "MemoryExhausted", describe: plainly("memory", "Windows ran out of memory to commit"),
		about: "Windows ran out of memory to commit"}
	serviceCrash = &kind{reason: "ServiceCrashed", describe: plainly("", "the service %s ended unexpectedly"),
		about: "A Windows service ended unexpectedly"}

	taskHung = &kind{reason: "TaskHung", describe: describeHungTask, episode: 15 * time.Minute, rule: &hungTaskRule,
		about: "A task has been blocked in the kernel for longer than kernel.hung_task_timeout_secs"}
	nfsStall = &kind{reason: "NFSServerStalled", describe: describeNFSStall, episode: 5 * time.Minute,
		about: "An NFS server does not answer. That is not this node's fault, and would hit every node at once"}
	softLockup = &kind{reason: "SoftLockup", describe: describeSoftLockup, rule: &stallRule,
		about: "A CPU stayed in the kernel without letting anything else run"}
	hardLockup = &kind{reason: "HardLockup", describe: plainly("CPU %s", "%s stopped taking interrupts"), rule: &hardLockupRule,
		about: "A CPU stopped taking interrupts"}
	rcuStall = &kind{reason: "RCUStall", describe: describeRCUStall, episode: time.Second, rule: &stallRule,
		about: "A CPU or a task stalled RCU, which keeps the kernel from freeing memory"}
	oops = &kind{reason: "KernelOops", describe: describeOops, family: oopsFamily, rule: &oopsRule,
		about: "The kernel hit a bug and killed the task. The kubelet sets panic_on_oops, so this is usually an UncleanReboot"}
	warning = &kind{reason: "KernelWarning", describe: describeWarning,
		about: "The kernel met something that should not happen, and went on"}
	initFailed = &kind{reason: "InitFailed", episode: time.Hour, rule: &initRule,
		describe: plainly("PID 1", "PID 1 has crashed or frozen, so systemd can start no service and no pod's cgroup"),
		about:    "PID 1 crashed, or systemd has frozen"}
	stuckNetDevice = &kind{reason: "NetDeviceStuck", episode: time.Minute,
		describe: plainly("", "the kernel cannot remove the network device %s, which holds up the pod that had it"),
		about:    "A network device cannot be removed, since something still holds it"}
	uncleanReboot = &kind{reason: "UncleanReboot", describe: describeUncleanReboot, episode: time.Hour,
		about: "The last boot ended in a panic, a reset or a loss of power"}

	filesystemError = &kind{reason: "FilesystemError", describe: onDevice("the filesystem on %s has an error"),
		family: filesystemFamily, rule: &filesystemErrorRule,
		about: "ext4, XFS, btrfs or NTFS found damage or could not reach its disk, and went on"}
	filesystemFailed = &kind{reason: "FilesystemFailed", describe: onDevice("the filesystem on %s has failed, and takes no more writes"),
		episode: time.Minute, family: filesystemFamily, rule: &failedFilesystemRule,
		about: "A filesystem shut down or went read-only after an error"}
	poolSuspended = &kind{reason: "StoragePoolSuspended", describe: onDevice("the ZFS pool %s is suspended, and all that uses it hangs"),
		episode: time.Minute, family: filesystemFamily, rule: &suspendedPoolRule,
		about: "A ZFS pool stopped all I/O after a failure"}
	diskError = &kind{reason: "DiskError", describe: onDevice("a read or write on %s failed"), family: diskFamily, rule: &diskErrorRule,
		about: "A read or write failed"}
	mediumError = &kind{reason: "DiskMediumError", describe: onDevice("%s has a bad sector"), family: diskFamily, rule: &mediumErrorRule,
		about: "A disk could not read or write a sector of its own"}
	diskTimeout = &kind{reason: "DiskTimeout", describe: onDevice("%s did not answer in time"),
		episode: time.Minute, family: diskFamily, rule: &diskTimeoutRule,
		about: "A disk or its controller did not answer a command in time"}
	diskOffline = &kind{reason: "DiskOffline", describe: onDevice("%s has gone offline"),
		episode: 10 * time.Minute, family: diskFamily, rule: &diskOfflineRule,
		about: "A disk or its controller is down"}
	raidDegraded = &kind{reason: "RAIDDegraded", describe: onDevice("the array %s has lost a disk"), episode: time.Minute, rule: &raidRule,
		about: "A software RAID array lost a member"}

	machineCheck = &kind{reason: "MachineCheck", describe: plainly("CPU %s", "%s reported a hardware error that it could not correct"),
		family: machineFamily, rule: &uncorrectedRule,
		about: "A CPU reported an uncorrected error"}
	machineCheckCorrected = &kind{reason: "MachineCheckCorrected", describe: plainly("CPU %s", "%s logged a hardware error that did no harm"),
		family: machineFamily,
		about:  "A CPU reported a corrected error, or one of unknown severity"}
	memoryError = &kind{reason: "MemoryError", describe: plainly("", "%s had a memory error that could not be corrected"),
		family: machineFamily, rule: &uncorrectedRule,
		about: "A memory controller reported an uncorrected error"}
	memoryErrorCorrected = &kind{reason: "MemoryErrorCorrected", describe: plainly("", "%s had a memory error that was corrected"),
		family: machineFamily,
		about:  "A memory controller corrected an error"}
	pagePoisoned = &kind{reason: "MemoryPagePoisoned", describe: plainly("memory page %s", "the kernel has given up the %s, since its contents are lost"),
		episode: time.Minute, family: machineFamily, rule: &uncorrectedRule,
		about: "The kernel gave up a page of memory after an uncorrected error"}
	platformError = &kind{reason: "HardwareError", describe: plainly("firmware", "the firmware reported a hardware error that was not corrected"),
		family: machineFamily, rule: &uncorrectedRule,
		about: "The firmware reported a fatal or recoverable error, as CPER or WHEA"}
	platformErrorCorrected = &kind{reason: "HardwareErrorCorrected", describe: plainly("firmware", "the firmware reported a hardware error that was corrected"),
		family: machineFamily,
		about:  "The firmware reported a corrected error"}
	pcieError = &kind{reason: "PCIeError", describe: plainly("", "the PCIe device %s had an error that could not be corrected"),
		family: pcieFamily, rule: &uncorrectedRule,
		about: "A PCIe device or its link had an uncorrected error"}
	pcieErrorCorrected = &kind{reason: "PCIeErrorCorrected", describe: plainly("", "the PCIe device %s had an error that was corrected"),
		family: pcieFamily,
		about:  "A PCIe link corrected an error"}

	gpuNotice = &kind{reason: "GPUNotice", describe: onGPU("no action is known to be needed"), family: gpuFamily,
		about: "An NVIDIA error code (Xid) is harmless or unknown"}
	gpuApplicationError = &kind{reason: "GPUApplicationError", describe: onGPU("the application needs a restart"), family: gpuFamily,
		about: "An NVIDIA error means that the application must restart"}
	gpuNeedsReset = &kind{reason: "GPUNeedsReset", describe: onGPU("the GPU needs a reset"), family: gpuFamily, rule: &gpuResetRule,
		about: "An NVIDIA GPU must be reset"}
	gpuNeedsReboot = &kind{reason: "GPUNeedsReboot", describe: onGPU("the host needs a restart"), family: gpuFamily, rule: &gpuRebootRule,
		about: "An NVIDIA GPU needs the host to restart"}
	gpuInitFailed = &kind{reason: "GPUInitFailed", describe: onGPU("its driver cannot start it"), episode: diskQuiet, family: gpuFamily, rule: &gpuInitRule,
		about: "NVIDIA's driver cannot initialize a GPU"}
	gpuLost = &kind{reason: "GPULost", describe: onGPU("it has fallen off the bus, and the host needs a restart"),
		episode: time.Hour, family: gpuFamily, rule: &gpuRebootRule,
		about: "An NVIDIA GPU has left the bus"}

	conntrackFull = &kind{reason: "ConntrackTableFull", describe: describeConntrackFull, episode: tableQuiet, rule: &conntrackRule,
		about: "The conntrack table was full, so packets were dropped"}
	neighborsFull = &kind{reason: "NeighborTableFull", episode: tableQuiet, rule: &neighborRule,
		describe: plainly("", "the neighbor table %s is full, so new peers cannot be reached"),
		about:    "The ARP or NDP table had no room for another peer"}
	portsExhausted = &kind{reason: "PortsExhausted", describe: plainly("ports", "Windows has no free port for an outgoing connection"), episode: tableQuiet,
		about: "Windows ran out of ephemeral ports"}
	linkDown = &kind{reason: "LinkDown", describe: plainly("", "the link of %s went down"), family: linkFamily, rule: &flappingRule,
		about: "A network card or a member of a bond lost its link"}
	transmitTimeout = &kind{reason: "TransmitTimeout", describe: plainly("", "%s stopped sending, and its driver was told to reset it"), rule: &transmitRule,
		about: "A network card's transmit queue hung"}
	cardHang = &kind{reason: "NetworkCardHang", describe: plainly("", "the network card %s hung"), episode: time.Minute, rule: &silentLinkRule,
		about: "An Intel network card's driver found it hung"}

	// These are the errors that fit no pattern.
	storageError = &kind{reason: "StorageDeviceError", describe: describeStorageError, episode: unlistedEpisode, rule: &stalledDiskRule,
		about: "A disk that is in use, or its controller or transport, logged some other error"}
	networkError = &kind{reason: "NetworkDeviceError", describe: plainly("", "the network card %s reported an error"), episode: unlistedEpisode, rule: &silentLinkRule,
		about: "A network card that is in use logged some other error"}
	gpuError = &kind{reason: "GPUError", describe: plainly("GPU %s", "%s reported an error"), episode: unlistedEpisode,
		about: "A GPU or an accelerator logged some other error"}
	deviceError = &kind{reason: "DeviceError", describe: plainly("", "the device %s reported an error"), episode: unlistedEpisode,
		about: "A device of unknown purpose logged an error"}
	coreError = &kind{reason: "KernelError", describe: describeCoreError, episode: unlistedEpisode,
		about: "The kernel's memory, network or filesystem code logged some other error"}
)

// kinds lists every kind, in the order of the reference.
var kinds = []*kind{
	oomKill, pidLimit, fileLimit, allocationFailed, socketMemory, commitLimit, serviceCrash,
	taskHung, nfsStall, softLockup, hardLockup, rcuStall, oops, warning, initFailed, stuckNetDevice, uncleanReboot,
	filesystemError, filesystemFailed, poolSuspended, diskError, mediumError, diskTimeout, diskOffline, raidDegraded,
	machineCheck, machineCheckCorrected, memoryError, memoryErrorCorrected, pagePoisoned,
	platformError, platformErrorCorrected, pcieError, pcieErrorCorrected,
	gpuNotice, gpuApplicationError, gpuNeedsReset, gpuNeedsReboot, gpuInitFailed, gpuLost,
	conntrackFull, neighborsFull, portsExhausted, linkDown, transmitTimeout, cardHang,
	storageError, networkError, gpuError, deviceError, coreError,
}
