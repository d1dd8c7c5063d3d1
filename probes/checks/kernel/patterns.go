package kernel

import "regexp"

// role is what a record adds to the story of a fault.
type role int

const (
	// primary tells of a fault.
	primary role = iota
	// echo tells of a fault too, but is not counted when a primary record of its family is near.
	echo
	// preface gives details for the next primary record of its kind, and sequel for the last one.
	preface
	sequel
	// recovery says that a fault is over.
	recovery
)

// pattern is one wording of a record. Its named groups fill the fields of an observation.
type pattern struct {
	kind *kind
	role role
	// hint is a part of every such record. The expression is compiled only once a record has it.
	hint string
	// expression must match the whole record.
	expression string
	// refine may change the observation, even its kind, and returns false to drop it.
	refine func(*matcher, *observation) bool
}

func (p *pattern) compile() *regexp.Regexp { return regexp.MustCompile(`^(?:` + p.expression + `)$`) }

// Parts that several expressions share.
const (
	device      = `(?P<key>[\w!.:-]+)`
	pciAddress  = `(?P<key>[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])`
	processName = `(?P<process>.{1,64})`
	blockPrefix = `(?:(?:end_request|blk_update_request|print_req_error): )?`
	btrfsDevice = `\(device (?P<key>[\w!.-]+)(?::? state \w+)?\)`
	// function is a place in the kernel's code, as "name+0x1a/0x40 [module]".
	function  = `(?:\[<[0-9a-f]+>\] +)*(?P<detail>[\w.]+)\+0x[0-9a-f]+/0x[0-9a-f]+(?: \[.+\])?.{0,4}`
	aerPrefix = `(?:\S+ )?` + pciAddress + `: (?:AER: )?`
	aerSource = `\S+ \S+: AER: (?:Multiple )?`
	cper      = `(?:\{\d+\})?\[Hardware Error\]: +`
	gpu       = `(?:PCI:)?(?P<key>(?:[0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2})(?:\.\d)?`
	nic       = `(?P<key>[\w.@-]{1,15})`
	// nicPrefix is a driver's name, with or without the address of its device.
	nicPrefix = `(?:[\w-]+ \S+ |[\w-]+: )?`
	// These are the names under which Windows's drivers log.
	windowsStorage = `(?i:stor\w+|\w*scsi\w*|vio\w+|\w*nvme\w*|xenvbd|iaStor\w*|LSI_\w+|megasas\w*|percsas\w*|vhdmp)`
	windowsNetwork = `(?i:(?:Microsoft-Windows-)?NDIS|netvsc|netkvm|vmxnet3\w*|ena|gvnic|mlx\w+|e1\w+express|ixg\w+|i40e\w*|icea\w*|b57nd\w+|bnxt\w*)`
)

// patterns is every wording that is known, old and new. The first that matches a record is taken.
// Many records begin with a process's name, so an expression must ask for more than any 15 characters can supply.
var patterns = []pattern{
	{oomKill, preface, "memory: usage", `memory: usage \d+kB, limit (?P<detail>\d+)kB, failcnt \d+`, nil},
	{oomKill, preface, "killed as a result", `Task in (?P<cgroup>/.*) killed as a result of limit of (?P<limit>/.*)`, nil},
	{oomKill, preface, "or sacrifice child", `(?P<scope>Memory cgroup out of memory|Out of memory).*: Kill process \d+ \(.*\) score \d+ or sacrifice child`, nil},
	{oomKill, preface, "memory.oom.group", `Tasks in /.* are going to be killed due to memory\.oom\.group set`, (*matcher).beginGroupKill},
	{oomKill, primary, "oom-kill:", `oom-kill:constraint=(?P<scope>\w+),.*?(?:,oom_memcg=(?P<limit>/.*?))?(?:,task_memcg=(?P<cgroup>/.*?))?,task=` + processName + `,pid=(?P<pid>\d+),uid=\d+`, (*matcher).chooseVictim},
	{oomKill, primary, "Killed process", `(?:(?P<scope>Memory cgroup out of memory|Out of memory)(?: \(\w+\))?: )?Killed process (?P<pid>\d+) \(` + processName + `\),? (?:UID \d+, )?total-vm:\d+kB.*`, (*matcher).killVictim},
	{pidLimit, primary, "fork rejected", `cgroup: fork rejected by pids controller in (?P<key>/.*)`, nil},
	{allocationFailed, primary, "Unable to allocate memory on", `SLUB: Unable to allocate memory on (?:node|CPU) .*gfp=.*`, nil},
	{allocationFailed, primary, "page allocation failure", `.{1,15}: page allocation failure[:.] order:\d+, mode:.*`, nil},
	{allocationFailed, primary, ": vmalloc", `.{1,15}: vmalloc(?:: allocation failure| error)[:,] .*mode:.*`, nil},
	{socketMemory, primary, "tuning tcp_mem", `TCP: out of memory -- consider tuning tcp_mem`, nil},
	{fileLimit, primary, "file-max", `VFS: file-max limit \d+ reached`, nil},

	{taskHung, primary, "for more than", `INFO: task ` + processName + `:(?P<key>\d+) blocked (?:in I/O wait )?for more than (?P<scope>\d+) seconds\.?`, nil},
	{taskHung, sequel, "+0x", ` *` + function, (*matcher).addFrame},
	{nfsStall, primary, "not responding", `(?:nfs|lockd): server (?P<key>\S+) not responding(?:, still trying|, timed out)?`, nil},
	{nfsStall, recovery, " OK", `(?:nfs|lockd): server (?P<key>\S+) OK`, nil},
	{softLockup, primary, "soft lockup", `(?:(?:NMI )?watchdog: )?BUG: soft lockup - CPU#(?P<key>\d+) stuck for (?P<detail>\d+)s! \[` + processName + `:(?P<pid>\d+)\]`, nil},
	{hardLockup, primary, "hard LOCKUP", `(?:(?:NMI )?watchdog: )?(?:CPU\d+: )?Watchdog detected hard LOCKUP on cpu (?P<key>\d+)`, nil},
	{hardLockup, primary, "hard LOCKUP", `watchdog: CPU (?P<key>\d+) self-detected hard LOCKUP.*`, nil},
	{rcuStall, primary, "INFO: rcu_", `(?:rcu: )?INFO: rcu_\w+ (?:self-)?detected (?:expedited )?stalls?(?: on|, but) .*`, nil},
	{rcuStall, sequel, "idle=", `(?:rcu: )?\s+(?P<detail>\d+)(?:-\S+)?: \(.*\) idle=.*`, nil},
	{rcuStall, sequel, "kthread starved", `(?:rcu: )?rcu_\w+ kthread starved for .* ->cpu=(?P<detail>\d+)`, nil},
	{oops, primary, "BUG: ", `BUG: (?:kernel NULL pointer dereference|unable to handle (?:kernel|page fault))\b.*`, nil},
	{oops, primary, "Unable to handle kernel", `Unable to handle kernel .* at virtual address [0-9a-f]+`, nil},
	{oops, primary, " BUG at ", `[Kk]ernel BUG at \S+(?:!| \[verbose debug info unavailable\])`, nil},
	{oops, echo, " [#", `(?:Oops|Internal error|general protection fault|invalid opcode|divide error|stack segment|double fault|int3)[^\[]*: [0-9a-f]{4,} \[#\d+\](?: +[A-Z][A-Z0-9_]*)*`, nil},
	{oops, sequel, "+0x", `(?:RIP: [0-9a-f]{4}:|IP: |pc : )` + function, nil},
	{warning, primary, "WARNING: ", `WARNING: (?:CPU: \d+ PID: \d+ )?at (?P<key>[^\s,]+)(?: \S+\+0x.*|, CPU#.*| \[.*| 0x.*)?`, (*matcher).unlessTransmitTimeout},
	{warning, primary, "WARNING: ", `WARNING: (?P<key>\S+:\d+) at .*, CPU#\d+: .*`, nil},
	{initFailed, primary, "[1]: segfault", `(?P<process>[\w.-]{1,15})\[1\]: segfault at [0-9a-f]+ ip [0-9a-f]+ sp .*`, nil},
	{initFailed, primary, "traps: ", `traps: (?P<process>[\w.-]{1,15})\[1\] (?:general protection(?: fault)?|trap [a-z0-9 ]+) ip:[0-9a-f]+ sp:.*`, nil},
	{initFailed, primary, "systemd[1]: ", `systemd\[1\]: (?P<scope>Freezing execution|Caught <[A-Z]+>).*`, nil},
	{stuckNetDevice, primary, "unregister_netdevice", `unregister_netdevice: waiting for (?P<key>\S+) to become free\. Usage count = -?\d+`, nil},

	{filesystemFailed, primary, "Remounting filesystem", `EXT[234]-fs \(` + device + `\): (?:error: )?Remounting filesystem read-only`, nil},
	{filesystemFailed, primary, "shut down requested", `EXT4-fs \(` + device + `\): (?P<scope>shut down) requested \(\d+\)`, nil},
	{filesystemFailed, primary, "Aborting journal", `Aborting journal on device (?P<key>[\w!:-]+)-\d+\.`, nil},
	{filesystemFailed, primary, "Shutting down filesystem", `XFS \(` + device + `\): .*(?P<scope>Shutting down) filesystem\.?`, nil},
	{filesystemFailed, primary, "due to log error", `XFS \(` + device + `\): Filesystem has been (?P<scope>shut down) due to log error.*`, nil},
	{filesystemFailed, primary, "forced readonly", `BTRFS info ` + btrfsDevice + `: forced readonly`, nil},
	{filesystemFailed, recovery, "mounted filesystem", `EXT4-fs \(` + device + `\): mounted filesystem .*`, nil},
	{filesystemFailed, recovery, "): Ending ", `XFS \(` + device + `\): Ending (?:clean mount|recovery.*)`, nil},
	{filesystemFailed, recovery, "BTRFS info", `BTRFS info ` + btrfsDevice + `: (?:first mount of filesystem .*|has skinny extents|using .* checksum algorithm)`, nil},
	{poolSuspended, primary, "has been suspended", `WARNING: Pool '(?P<key>[\w.: -]+)' has encountered an uncorrectable I/O failure and has been suspended\.`, nil},
	{filesystemError, echo, "-fs error (device", `EXT[234]-fs error \(device ` + device + `\)(?::| in) .*`, nil},
	{filesystemError, echo, "XFS (", `XFS \(` + device + `\): (?:(?:metadata|log) I/O error|Metadata (?:corruption|CRC error) detected|Internal error |Corruption warning).*`, nil},
	{filesystemError, echo, "BTRFS", `BTRFS(?:: error| error| critical) ` + btrfsDevice + `(?::| in) .*`, nil},

	{mediumError, primary, "critical medium", blockPrefix + `critical medium error, dev ` + device + `, sector \d+.*`, (*matcher).onFixedDisk},
	{diskOffline, primary, "device offline", blockPrefix + `device offline error, dev ` + device + `, sector \d+.*`, (*matcher).onFixedDisk},
	{diskError, primary, " error, dev ", blockPrefix + `(?:I/O|timeout|protection|recoverable transport|reservation conflict|critical (?:target|nexus|space allocation)) error, dev ` + device + `, sector \d+.*`, (*matcher).onFixedDisk},
	{diskError, echo, "Buffer I/O error", `Buffer I/O error on dev(?:ice)? ` + device + `, logical block \d+.*`, (*matcher).onFixedDisk},
	{diskOffline, primary, "offline", `sd (?P<key>\d+:\d+:\d+:\d+): (?:\[\w+\] )?(?:rejecting I/O to offline device|Device offlined - not ready after error recovery)`, (*matcher).nameSCSIDisk},
	{diskTimeout, primary, " timeout", `nvme ` + device + `: I/O .*QID \d+ timeout(?:, (?:aborting|reset controller|disable controller).*)?`, nil},
	{diskOffline, primary, "nvme ", `nvme ` + device + `: (?:controller is down; will reset|Disabling device after reset failure|Removing after probe failure|Device not ready; aborting reset).*`, nil},
	{raidDegraded, primary, "Disk failure on", `md/\w+:(?P<key>md\w+): Disk failure on [\w!-]+(?:, disabling device| detected, failing array)\..*`, nil},

	{machineCheck, primary, "Machine Check", `(?:mce: )?\[Hardware Error\]: CPU (?P<key>\d+): Machine Check(?: Exception)?: +[0-9a-f]+ Bank \d+: (?P<scope>[0-9a-f]{16})`, (*matcher).byMachineCheckStatus},
	{machineCheck, primary, "[Hardware Error]: ", `\[Hardware Error\]: (?:Uncorrected, software \w+|System Fatal) error\.`, nil},
	{machineCheckCorrected, primary, "no action required", `\[Hardware Error\]: (?:Corrected|Deferred) error, no action required\.`, nil},
	{machineCheck, echo, "Uncorrected hardware memory", `(?:mce: )?Uncorrected hardware memory error in user-access at [0-9a-f]+`, nil},
	{machineCheckCorrected, echo, "Machine check events", `(?:mce: )?\[Hardware Error\]: Machine check events logged`, nil},
	{memoryError, primary, " UE ", `EDAC (?:\w+ )?MC\d+: (?P<count>\d+) UE .*?on (?P<key>[^(]+) \(.*page:0x.*`, nil},
	{memoryErrorCorrected, primary, " CE ", `EDAC (?:\w+ )?MC\d+: (?P<count>\d+) CE .*?on (?P<key>[^(]+) \(.*page:0x.*`, nil},
	{memoryError, primary, ": UE ", `EDAC (?P<key>MC\d+): UE (?:page 0x|row |- no information).*`, nil},
	{memoryErrorCorrected, primary, ": CE ", `EDAC (?P<key>MC\d+): CE (?:page 0x|row |- no information).*`, nil},
	{pagePoisoned, primary, "Memory failure: ", `Memory failure: (?P<key>0x[0-9a-f]+): .+`, nil},
	{pagePoisoned, primary, "MCE 0x", `MCE (?P<key>0x[0-9a-f]+): (?:recovery action for .+|.+ recovery): \w+`, nil},
	{platformError, primary, "event severity", cper + `event severity: (?:fatal|recoverable)`, nil},
	{platformErrorCorrected, primary, "event severity", cper + `event severity: corrected`, nil},
	{platformError, sequel, "section_type", cper + `section_type: (?P<detail>.+)`, nil},
	{platformErrorCorrected, sequel, "section_type", cper + `section_type: (?P<detail>.+)`, nil},
	// What the hardware reports while the kernel starts is left over from the last boot.
	{machineCheck, recovery, "Freeing unused kernel", `Freeing unused kernel .*`, nil},
	{platformError, recovery, "Freeing unused kernel", `Freeing unused kernel .*`, nil},
	{pcieError, primary, "PCIe Bus Error", aerPrefix + `PCIe Bus Error: severity=Uncorrect(?:ed|able)\b.*`, nil},
	{pcieErrorCorrected, primary, "PCIe Bus Error", aerPrefix + `PCIe Bus Error: severity=Correct(?:ed|able)\b.*`, nil},
	{pcieError, echo, "AER: ", aerSource + `Uncorrect(?:ed|able) \(\S+\) error (?:message )?received(?::| from) ` + pciAddress, nil},
	{pcieErrorCorrected, echo, "AER: ", aerSource + `Correct(?:ed|able) error (?:message )?received(?::| from) ` + pciAddress, nil},

	{gpuNotice, primary, "NVRM: Xid", `NVRM: Xid \(` + gpu + `(?: [^)]*)?\): (?P<scope>\d+)(?:, pid=(?P<pid>\d+)(?:, name=(?P<process>[^,]*))?)?(?P<detail>,.*)?`, (*matcher).classifyXid},
	{gpuInitFailed, primary, "RmInitAdapter failed", `NVRM: GPU ` + gpu + `: RmInitAdapter failed!.*`, (*matcher).nameGPU},
	{gpuLost, primary, "fallen off the bus", `NVRM: (?:GPU (?:at )?|The NVIDIA GPU )` + gpu + `[: ].*fallen off the bus.*`, (*matcher).nameGPU},

	{conntrackFull, primary, "table full", `(?:(?:nf|ip)_conntrack: ){1,2}table full(?: in netns (?P<key>\d+))?, dropping packet\.?`, nil},
	{neighborsFull, primary, "table overflow", `(?:neighbour: )?(?P<key>arp_cache|ndisc_cache): neighbou?r table overflow!`, nil},
	{neighborsFull, primary, "table overflow", `(?:(?P<key>(?i:ipv[46])): ){0,2}Neighbour table overflow\.?`, (*matcher).nameNeighborTable},
	{transmitTimeout, primary, "NETDEV WATCHDOG", `NETDEV WATCHDOG: ` + nic + `(?: \(\S*\))?: transmit (?:queue \d+ )?timed out.*`, nil},
	{transmitTimeout, primary, "NETDEV WATCHDOG", nicPrefix + nic + `: NETDEV WATCHDOG: CPU: \d+: transmit queue \d+ timed out.*`, nil},
	{cardHang, primary, "Unit Hang", nicPrefix + nic + `: Detected (?:Hardware|Tx) Unit Hang.*`, nil},
	{linkDown, primary, "NIC Link is", nicPrefix + `(?:[\w.@-]+: (?:\w+: )?)??` + nic + `:? NIC Link is [Dd]own\b.{0,40}`, (*matcher).unlessNeverUp},
	{linkDown, primary, "own", nicPrefix + nic + `: (?i:link (?:is )?down)[.!]?`, (*matcher).unlessNeverUp},
	{linkDown, echo, "definitely down", `(?:bonding: )?[\w.@-]+: \(slave ` + nic + `\): link status definitely down, disabling slave`, nil},
	{linkDown, echo, "definitely down", `(?:bonding: )?[\w.@-]+: link status definitely down for interface ` + nic + `, disabling it`, nil},

	// Windows' System log, in the words of eventlog.Event.String.
	{uncleanReboot, primary, "event ", `event (?:Microsoft-Windows-Kernel-Power 41|EventLog 6008) level \d:.*`, nil},
	{diskTimeout, primary, "event ", `event ` + windowsStorage + ` 129 level \d: (?:\w+=)?(?P<key>[^;]*).*`, nil},
	{diskError, primary, "event ", `event [Dd]isk 15[34] level \d: (?:.*?; (?P<key>\d+)(?:;.*)?|.*)`, (*matcher).nameWindowsDisk},
	{mediumError, primary, "event ", `event [Dd]isk 7 level \d:(?: .*?Harddisk(?P<key>\d+))?.*`, (*matcher).nameWindowsDisk},
	{diskOffline, primary, "event ", `event [Dd]isk 157 level \d: (?:.*?; (?P<key>\d+)(?:;.*)?|.*)`, (*matcher).nameWindowsDisk},
	{filesystemError, primary, "event ", `event (?:Microsoft-Windows-)?Ntfs (?:55|98) level [123]: (?:.*?DriveName=(?P<key>[^;]*))?.*`, nil},
	{platformError, primary, "event ", `event Microsoft-Windows-WHEA-Logger (?:1|16|18|20) level \d:.*`, nil},
	{platformErrorCorrected, primary, "event ", `event Microsoft-Windows-WHEA-Logger (?:17|19) level \d:.*`, nil},
	{commitLimit, primary, "event ", `event Microsoft-Windows-Resource-Exhaustion-Detector 2004 level \d:.*`, nil},
	{portsExhausted, primary, "event ", `event Tcpip (?:4227|4231) level \d:.*`, nil},
	{serviceCrash, primary, "event ", `event Service Control Manager (?:7031|7034) level \d: (?:param1=)?(?P<key>[^;]*).*`, nil},
	{storageError, primary, "event ", `event (?P<key>` + windowsStorage + `|[Dd]isk|partmgr|mpio|(?:Microsoft-Windows-)?(?:Ntfs|ReFS\w*)) \d+ level [12]:.*`, nil},
	{networkError, primary, "event ", `event (?P<key>` + windowsNetwork + `) \d+ level [12]:.*`, nil},
}
