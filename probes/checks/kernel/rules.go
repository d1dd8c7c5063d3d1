package kernel

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

const (
	// repeats faults within repeatWindow make a pattern of what might once be chance.
	repeats      = 3
	repeatWindow = 10 * time.Minute
	// tableQuiet spans several readings of the counters, since the log says little of a table that stays full.
	tableQuiet = 2 * time.Minute
	diskQuiet  = 30 * time.Minute
)

// repetition is how often a fault must occur before its rule applies.
type repetition int

const (
	once repetition = iota
	// repeatedly needs repeats with one key, and repeatedlyAnywhere with any.
	repeatedly
	repeatedlyAnywhere
)

// rule says when a fault fails a check, and what clears it. With neither quiet nor over, only a reboot does.
type rule struct {
	check health.ID
	// reason replaces the kind's in the result.
	reason health.Reason
	needs  repetition
	// blame decides whether the fault is the node's, and so fails, or warns, or passes. Without it, it fails.
	blame func(*lookup, *fault) health.Status
	// quiet clears the fault once it has not been seen for this long, and over once the host shows that.
	quiet time.Duration
	over  func(*lookup, *fault) bool
	// remedy is the next step. fails and clears are the rule's entry in the reference.
	remedy, fails, clears string
}

const (
	onTheNodesDisk = "It is on one of the node's own disks"
	replaceDisk    = "drain the node, then check the disk and its cable or its cloud volume; replace it if it has bad sectors"
	rebootNode     = "drain the node and restart it"
)

var (
	hungTaskRule = rule{check: checkTasks, blame: blameHungTask, over: ranAgain,
		remedy: "find what it waits for with `cat /proc/PID/stack`; thaw, repair or unmount that filesystem, or else " + rebootNode,
		fails:  "A task of the host, or tasks of two pods, stay blocked. Waiting for a file server does not count",
		clears: "The task runs again or ends"}
	stallRule = rule{check: checkKernel, needs: repeatedlyAnywhere, quiet: repeatWindow,
		remedy: "on a VM, look for stolen CPU time; otherwise read the stack in `dmesg`, drain the node and try another kernel",
		fails:  "3 in 10 minutes", clears: "10 minutes without one"}
	hardLockupRule = rule{check: checkKernel, quiet: diskQuiet,
		remedy: "keep the stack from `dmesg`, then " + rebootNode,
		fails:  "At once", clears: "30 minutes without one"}
	oopsRule = rule{check: checkKernel,
		remedy: "keep the oops from `dmesg`, then " + rebootNode + ": the task that died may still hold locks",
		fails:  "At once", clears: "A reboot"}
	initRule = rule{check: checkKernel, blame: blameInit,
		remedy: "keep `journalctl -b _PID=1`, drain the node, and restart it with `reboot -f`, since a plain reboot needs systemd",
		fails:  "At once", clears: "A reboot"}

	filesystemErrorRule = rule{check: checkFilesystems, blame: byUser(health.Warn, health.Pass), quiet: diskQuiet,
		remedy: "drain the node, and check the filesystem with its repair tool",
		fails:  "Never. It warns, except on a pod's volume", clears: "30 minutes without one"}
	failedFilesystemRule = rule{check: checkFilesystems, blame: byUser(health.Fail, health.Pass), over: unmounted,
		remedy: "drain the node, look for disk errors in `dmesg`, then unmount and repair the filesystem, or restart the node",
		fails:  onTheNodesDisk, clears: "It is unmounted or mounted afresh"}
	suspendedPoolRule = rule{check: checkFilesystems, blame: byUser(health.Fail, health.Warn), over: poolResumed,
		remedy: "find the failed disks with `zpool status`, reconnect them, then run `zpool clear`",
		fails:  onTheNodesDisk, clears: "The pool resumes"}
	stalledDiskRule = rule{check: checkDisks, blame: blameStalledDisk, over: watchedEnough(blameStalledDisk),
		remedy: "drain the node, then check the disk, its controller and its cable or its cloud volume",
		fails:  "Within 10 minutes of it, one of the node's own disks finishes no I/O for 30 seconds", clears: "I/O goes on"}
	diskErrorRule = rule{check: checkDisks, blame: byUser(health.Fail, health.Pass), quiet: diskQuiet,
		remedy: replaceDisk, fails: onTheNodesDisk, clears: "30 minutes without one"}
	mediumErrorRule = rule{check: checkDisks, blame: byUser(health.Fail, health.Warn), over: removed,
		remedy: replaceDisk, fails: onTheNodesDisk, clears: "A reboot, or the disk is removed"}
	diskTimeoutRule = rule{check: checkDisks, needs: repeatedly, blame: byUser(health.Fail, health.Pass), quiet: repeatWindow,
		remedy: replaceDisk, fails: "3 in 10 minutes, on one of the node's own disks", clears: "10 minutes without one"}
	diskOfflineRule = rule{check: checkDisks, blame: byUser(health.Fail, health.Pass), over: backOnline,
		remedy: replaceDisk, fails: onTheNodesDisk, clears: "It is running again, or has been unmounted and removed"}
	raidRule = rule{check: checkDisks, blame: blameArray, over: arrayWhole,
		remedy: "find the failed disk in /proc/mdstat and replace it with mdadm",
		fails:  "At once, except on a pod's volume. A rebuilding array only warns", clears: "The array is whole again, or stopped"}

	uncorrectedRule = rule{check: checkHardware,
		remedy: rebootNode + "; have the part replaced, or move a VM to another host",
		fails:  "At once", clears: "A reboot"}
	gpuResetRule = rule{check: checkGPU,
		remedy: rebootNode + ", which resets the GPU; have it inspected if this comes back",
		fails:  "At once", clears: "A reboot, or the driver's Xid 154 says that no action is needed"}
	gpuInitRule = rule{check: checkGPU, blame: func(*lookup, *fault) health.Status { return health.Warn }, quiet: diskQuiet,
		remedy: rebootNode + "; if `nvidia-smi` still lacks the GPU, check its power and the driver's version",
		fails:  "Never. It warns", clears: "30 minutes without one"}
	gpuRebootRule = rule{check: checkGPU,
		remedy: rebootNode + "; have the GPU inspected if this comes back",
		fails:  "At once", clears: "A reboot"}

	conntrackRule = rule{check: checkTables, blame: blameConntrack, quiet: tableQuiet,
		remedy: "raise kube-proxy's conntrack.maxPerCore, or net.netfilter.nf_conntrack_max where there is no kube-proxy",
		fails:  "At once, unless the table is that of a pod's own network", clears: "2 minutes without a drop"}
	neighborRule = rule{check: checkTables, quiet: tableQuiet,
		remedy: "raise net.ipv4.neigh.default.gc_thresh2 and gc_thresh3, or those of ipv6 for ndisc_cache",
		fails:  "At once", clears: "2 minutes without an overflow"}
	flappingRule = rule{check: checkCards, reason: "LinkFlapping", needs: repeatedly, blame: blameLink, quiet: repeatWindow,
		remedy: "check the cable, the transceiver and the switch's port",
		fails:  "3 in 10 minutes, as `LinkFlapping`, if the default route depends on that link alone. Otherwise it warns",
		clears: "10 minutes without one"}
	silentLinkRule = rule{check: checkCards, blame: blameSilentLink, over: watchedEnough(blameSilentLink),
		remedy: "restart the node from its console, then update the card's driver and firmware",
		fails:  "Within 10 minutes of it, the card that the default route depends on carries nothing for 30 seconds", clears: "Traffic flows again"}
	transmitRule = rule{check: checkCards, needs: repeatedly, blame: blameLink, quiet: repeatWindow,
		remedy: "drain the node, then update the card's driver and firmware",
		fails:  "3 in 10 minutes, if the default route depends on that card alone. Otherwise it warns",
		clears: "10 minutes without one"}
)

// byUser blames a device's fault by who uses it. A pod's volume passes, and any other of the host's mounts warns.
func byUser(node, unmounted health.Status) func(*lookup, *fault) health.Status {
	return func(l *lookup, f *fault) health.Status {
		switch l.useOf(f.Seen.Key).user {
		case theNode:
			return node
		case pods:
			return health.Pass
		case nobody:
			return unmounted
		default:
			return health.Warn
		}
	}
}

func unmounted(l *lookup, f *fault) bool { return l.useOf(f.Seen.Key).user == nobody }

func removed(l *lookup, f *fault) bool {
	return l.live && unmounted(l, f) && !l.host.Exists("/sys/class/block/"+f.Seen.Key)
}

func backOnline(l *lookup, f *fault) bool {
	const windowsQuiet = diskQuiet // Windows does not say when a disk is back.
	state := readWord(l.host, "/sys/class/nvme/"+f.Seen.Key+"/state") + readWord(l.host, "/sys/block/"+diskOf(f.Seen.Key)+"/device/state")
	if state == "" {
		return unmounted(l, f) || l.useOf(f.Seen.Key).user == unknownUser && time.Since(f.Last) > windowsQuiet
	}
	// A controller that is found down is still live for the moment that it takes to begin its reset.
	return (state == "live" || state == "running") && time.Since(f.Last) > time.Second
}

func blameArray(l *lookup, f *fault) health.Status {
	switch {
	case l.useOf(f.Seen.Key).user == pods:
		return health.Pass
	case readWord(l.host, "/sys/block/"+f.Seen.Key+"/md/sync_action") == "recover":
		return health.Warn // A new RAID 5 begins that way too.
	default:
		return health.Fail
	}
}

func arrayWhole(l *lookup, f *fault) bool {
	dir := "/sys/block/" + f.Seen.Key + "/md"
	if missing, known := readNumber(l.host, dir+"/degraded"); known {
		return missing == 0
	}
	state := readWord(l.host, dir+"/array_state")
	return state == "clear" || state == "inactive" || state == "" && l.live
}

// blameHungTask passes a task that is one pod's. The check fails when there are those of two.
func blameHungTask(l *lookup, f *fault) health.Status {
	pid, _ := strconv.Atoi(f.Seen.Key)
	pod := l.ownerOfTask(pid, f.Seen.Process).pod
	_, remote := awaited(framesOf(l, f.Seen))
	switch {
	case remote && pod == "": // A server that is away would fail every node that mounts it.
		return health.Warn
	case remote:
		return health.Pass
	case pod != "":
		f.pod = pod
		return health.Pass
	}
	// The kernel has a thread for each filesystem's journal, as in jbd2/sdb-8 and xfsaild/sdb.
	worker, device, _ := strings.Cut(f.Seen.Process, "/")
	if (worker == "jbd2" || worker == "xfsaild") && l.useOf(strings.TrimSuffix(device, "-8")).user == pods {
		return health.Pass
	}
	return health.Fail
}

// blameConntrack asks the host's own counter, since older kernels do not say whose table was full.
func blameConntrack(l *lookup, f *fault) health.Status {
	if drops, known := readColumn(l.host, conntrackStats, "drop"); f.Seen.Key != "" || known && drops == 0 {
		return health.Pass
	}
	return health.Fail
}

func blameLink(l *lookup, f *fault) health.Status {
	routes, _ := l.host.DefaultRoutes()
	if len(routes) == 0 || slices.ContainsFunc(routes, func(r host.Route) bool { return dependsOn(l.host, r.Interface, f.Seen.Key) }) {
		return health.Fail
	}
	return health.Warn
}

// dependsOn reports whether an interface is a card, or a VLAN or bridge over it, with no bond to stand in for it.
func dependsOn(h *host.Host, name, card string) bool {
	dir := "/sys/class/net/" + name
	if name == card || len(strings.Fields(readWord(h, dir+"/bonding/slaves"))) > 1 {
		return name == card
	}
	return slices.ContainsFunc(h.Names(dir), func(entry string) bool {
		lower, isLink := strings.CutPrefix(entry, "lower_")
		return isLink && lower != name && dependsOn(h, lower, card)
	})
}
