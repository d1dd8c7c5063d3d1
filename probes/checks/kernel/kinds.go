package kernel

import (
	"cmp"
	"time"

	"nodevet/probes/health"
)

// kind is one sort of fault: what it is called, how it is told, and when it fails a check.
type kind struct {
	reason health.Reason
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
	oomKill   = &kind{reason: "OOMKill", describe: describeOOMKill}
	pidLimit  = &kind{reason: "PIDLimitReached", describe: describePIDLimit, episode: time.Minute}
	fileLimit = &kind{reason: "FileLimitReached", episode: time.Minute,
		describe: plainly("fs.file-max", "the host has as many files open as fs.file-max allows")}
	allocationFailed = &kind{reason: "KernelAllocationFailed", episode: time.Minute,
		describe: plainly("kernel memory", "the kernel could not allocate memory for its own use")}
	socketMemory = &kind{reason: "TCPMemoryExhausted", episode: tableQuiet,
		describe: plainly("net.ipv4.tcp_mem", "TCP's buffers have reached net.ipv4.tcp_mem, so connections stall or are reset")}
	commitLimit  = &kind{reason: "MemoryExhausted", describe: plainly("memory", "Windows ran out of memory to commit")}
	serviceCrash = &kind{reason: "ServiceCrashed", describe: plainly("", "the service %s ended unexpectedly")}

	taskHung   = &kind{reason: "TaskHung", describe: describeHungTask, episode: 15 * time.Minute, rule: &hungTaskRule}
	nfsStall   = &kind{reason: "NFSServerStalled", describe: describeNFSStall, episode: 5 * time.Minute}
	softLockup = &kind{reason: "SoftLockup", describe: describeSoftLockup, rule: &stallRule}
	hardLockup = &kind{reason: "HardLockup", describe: plainly("CPU %s", "%s stopped taking interrupts"), rule: &hardLockupRule}
	rcuStall   = &kind{reason: "RCUStall", describe: describeRCUStall, episode: time.Second, rule: &stallRule}
	oops       = &kind{reason: "KernelOops", describe: describeOops, family: oopsFamily, rule: &oopsRule}
	warning    = &kind{reason: "KernelWarning", describe: describeWarning}
	initFailed = &kind{reason: "InitFailed", episode: time.Hour, rule: &initRule,
		describe: plainly("PID 1", "PID 1 has crashed or frozen, so systemd can start no service and no pod's cgroup")}
	stuckNetDevice = &kind{reason: "NetDeviceStuck", episode: time.Minute,
		describe: plainly("", "the kernel cannot remove the network device %s, which holds up the pod that had it")}
	uncleanReboot = &kind{reason: "UncleanReboot", describe: describeUncleanReboot, episode: time.Hour}

	filesystemError = &kind{reason: "FilesystemError", describe: onDevice("the filesystem on %s has an error"),
		family: filesystemFamily, rule: &filesystemErrorRule}
	filesystemFailed = &kind{reason: "FilesystemFailed", describe: onDevice("the filesystem on %s has failed, and takes no more writes"),
		episode: time.Minute, family: filesystemFamily, rule: &failedFilesystemRule}
	poolSuspended = &kind{reason: "StoragePoolSuspended", describe: onDevice("the ZFS pool %s is suspended, and all that uses it hangs"),
		episode: time.Minute, family: filesystemFamily, rule: &suspendedPoolRule}
	diskError   = &kind{reason: "DiskError", describe: onDevice("a read or write on %s failed"), family: diskFamily, rule: &diskErrorRule}
	mediumError = &kind{reason: "DiskMediumError", describe: onDevice("%s has a bad sector"), family: diskFamily, rule: &mediumErrorRule}
	diskTimeout = &kind{reason: "DiskTimeout", describe: onDevice("%s did not answer in time"),
		episode: time.Minute, family: diskFamily, rule: &diskTimeoutRule}
	diskOffline = &kind{reason: "DiskOffline", describe: onDevice("%s has gone offline"),
		episode: 10 * time.Minute, family: diskFamily, rule: &diskOfflineRule}
	raidDegraded = &kind{reason: "RAIDDegraded", describe: onDevice("the array %s has lost a disk"), episode: time.Minute, rule: &raidRule}

	machineCheck = &kind{reason: "MachineCheck", describe: plainly("CPU %s", "%s reported a hardware error that it could not correct"),
		family: machineFamily, rule: &uncorrectedRule}
	machineCheckCorrected = &kind{reason: "MachineCheckCorrected", describe: plainly("CPU %s", "%s logged a hardware error that did no harm"),
		family: machineFamily}
	memoryError = &kind{reason: "MemoryError", describe: plainly("", "%s had a memory error that could not be corrected"),
		family: machineFamily, rule: &uncorrectedRule}
	memoryErrorCorrected = &kind{reason: "MemoryErrorCorrected", describe: plainly("", "%s had a memory error that was corrected"),
		family: machineFamily}
	pagePoisoned = &kind{reason: "MemoryPagePoisoned", describe: plainly("memory page %s", "the kernel has given up the %s, since its contents are lost"),
		episode: time.Minute, family: machineFamily, rule: &uncorrectedRule}
	platformError = &kind{reason: "HardwareError", describe: plainly("firmware", "the firmware reported a hardware error that was not corrected"),
		family: machineFamily, rule: &uncorrectedRule}
	platformErrorCorrected = &kind{reason: "HardwareErrorCorrected", describe: plainly("firmware", "the firmware reported a hardware error that was corrected"),
		family: machineFamily}
	pcieError = &kind{reason: "PCIeError", describe: plainly("", "the PCIe device %s had an error that could not be corrected"),
		family: pcieFamily, rule: &uncorrectedRule}
	pcieErrorCorrected = &kind{reason: "PCIeErrorCorrected", describe: plainly("", "the PCIe device %s had an error that was corrected"),
		family: pcieFamily}

	gpuNotice           = &kind{reason: "GPUNotice", describe: onGPU("no action is known to be needed"), family: gpuFamily}
	gpuApplicationError = &kind{reason: "GPUApplicationError", describe: onGPU("the application needs a restart"), family: gpuFamily}
	gpuNeedsReset       = &kind{reason: "GPUNeedsReset", describe: onGPU("the GPU needs a reset"), family: gpuFamily, rule: &gpuResetRule}
	gpuNeedsReboot      = &kind{reason: "GPUNeedsReboot", describe: onGPU("the host needs a restart"), family: gpuFamily, rule: &gpuRebootRule}
	gpuInitFailed       = &kind{reason: "GPUInitFailed", describe: onGPU("its driver cannot start it"), episode: diskQuiet, family: gpuFamily, rule: &gpuInitRule}
	gpuLost             = &kind{reason: "GPULost", describe: onGPU("it has fallen off the bus, and the host needs a restart"),
		episode: time.Hour, family: gpuFamily, rule: &gpuRebootRule}

	conntrackFull = &kind{reason: "ConntrackTableFull", describe: describeConntrackFull, episode: tableQuiet, rule: &conntrackRule}
	neighborsFull = &kind{reason: "NeighborTableFull", episode: tableQuiet, rule: &neighborRule,
		describe: plainly("", "the neighbor table %s is full, so new peers cannot be reached")}
	portsExhausted  = &kind{reason: "PortsExhausted", describe: plainly("ports", "Windows has no free port for an outgoing connection"), episode: tableQuiet}
	linkDown        = &kind{reason: "LinkDown", describe: plainly("", "the link of %s went down"), family: linkFamily, rule: &flappingRule}
	transmitTimeout = &kind{reason: "TransmitTimeout", describe: plainly("", "%s stopped sending, and its driver was told to reset it"), rule: &transmitRule}
	cardHang        = &kind{reason: "NetworkCardHang", describe: plainly("", "the network card %s hung"), episode: time.Minute, rule: &silentLinkRule}

	// These are the errors that fit no pattern.
	storageError = &kind{reason: "StorageDeviceError", describe: describeStorageError, episode: unlistedEpisode, rule: &stalledDiskRule}
	networkError = &kind{reason: "NetworkDeviceError", describe: plainly("", "the network card %s reported an error"), episode: unlistedEpisode, rule: &silentLinkRule}
	gpuError     = &kind{reason: "GPUError", describe: plainly("GPU %s", "%s reported an error"), episode: unlistedEpisode}
	deviceError  = &kind{reason: "DeviceError", describe: plainly("", "the device %s reported an error"), episode: unlistedEpisode}
	coreError    = &kind{reason: "KernelError", describe: describeCoreError, episode: unlistedEpisode}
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
