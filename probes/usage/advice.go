package usage

import (
	"fmt"

	"nodevet/probes"
)

// adviceFor returns the step that fits the largest consumer that someone can act on.
// It never says to delete a file: any directory may be the runtime's, the kubelet's or a database's.
func adviceFor(area probes.Area, usage *probes.Usage) string {
	for _, consumer := range usage.Consumers[:min(named, len(usage.Consumers))] {
		if !significant(consumer.Amount, usage) {
			break
		}
		if step := stepFor(area, usage.Unit, consumer); step != "" {
			return fmt.Sprintf("start with %s: %s", label(consumer), step)
		}
	}
	return ""
}

func stepFor(area probes.Area, unit probes.Unit, c probes.Consumer) string {
	part, _ := mainPart(c)
	switch {
	case c.Kind == probes.ConsumerReserved, c.Kind == probes.ConsumerKernel:
		return ""
	case part.Kind == probes.PartDeletedFile:
		return fmt.Sprintf("restart %s, which frees the deleted file", part.Process)
	case part.Kind == probes.PartZombies:
		return fmt.Sprintf("restart %s, which clears its zombies, and make it wait for its children", part.Process)
	case area == probes.Disk:
		return diskStep(c.Kind, part.Kind)
	case unit == probes.Bytes:
		return memoryStep(c.Kind, part.Kind)
	case unit == probes.Tasks && c.Kind == probes.ConsumerUnit:
		return "restart it, and set TasksMax on the unit"
	case unit == probes.Tasks:
		return "restart it, and find what leaks its threads or processes"
	default:
		return "restart it, and find what it fails to close"
	}
}

func diskStep(kind probes.ConsumerKind, part probes.PartKind) string {
	switch {
	case part == probes.PartEmptyDir:
		return "give its workload an ephemeral-storage limit, or the emptyDir a sizeLimit"
	case part == probes.PartLogs:
		return "make it log less, give its workload an ephemeral-storage limit, and check the log rotation " +
			"(the kubelet's containerLogMaxSize and containerLogMaxFiles)"
	case kind == probes.ConsumerPod:
		return "give its workload an ephemeral-storage limit, and a volume for what it writes"
	case part == probes.PartUnused:
		return "prune the unused ones through the runtime, or lower the kubelet's imageGCHighThresholdPercent"
	case kind == probes.ConsumerImages:
		return "prune any that are unused through the runtime, or give the runtime a larger disk"
	case kind == probes.ConsumerJournal:
		return "lower SystemMaxUse in journald.conf"
	case kind == probes.ConsumerLogs:
		return "set up log rotation there"
	case kind == probes.ConsumerCoreDumps:
		return "find what crashes, and limit how many dumps are kept"
	default:
		return "find what writes there, and have that clean up or use another disk"
	}
}

func memoryStep(kind probes.ConsumerKind, part probes.PartKind) string {
	switch {
	case kind == probes.ConsumerPod && part == probes.PartTmpfs:
		return "give its workload a memory limit, and its memory-backed emptyDir a sizeLimit"
	case kind == probes.ConsumerPod:
		return "give its workload a memory limit, or lower the one that it has"
	case kind == probes.ConsumerTmpfs, part == probes.PartTmpfs:
		return "files in a tmpfs take memory, so find what writes them and limit the mount's size"
	case kind == probes.ConsumerUnit:
		return "restart it if it leaks, and set MemoryMax on the unit or count it in the kubelet's systemReserved"
	default:
		return "restart it if it leaks, or count it in the kubelet's systemReserved"
	}
}
