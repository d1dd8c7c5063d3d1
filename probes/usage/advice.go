package usage

import (
	"fmt"

	"nodevet/probes/health"
)

// adviceFor returns the step that fits the largest consumer that someone can act on.
// It never says to delete a file: any directory may be the runtime's, the kubelet's or a database's.
// Nor does it say to cap a unit: the runtime's holds every pod's shim, and any may be the one that runs the kubelet.
func adviceFor(area health.Area, usage *health.Usage) string {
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

func stepFor(area health.Area, unit health.Unit, c health.Consumer) string {
	part, _ := mainPart(c)
	switch {
	case c.Kind == health.ConsumerReserved, c.Kind == health.ConsumerKernel, c.Name == "init.scope": // That is systemd itself.
		return ""
	case part.Kind == health.PartDeletedFile:
		return fmt.Sprintf("restart %s, which frees the deleted file", part.Process)
	case part.Kind == health.PartZombies:
		return fmt.Sprintf("restart %s, which clears its zombies, and make it wait for its children", part.Process)
	case area == health.Disk:
		return diskStep(c.Kind, part.Kind)
	case unit == health.Bytes:
		return memoryStep(c.Kind, part.Kind)
	case unit == health.Tasks:
		return "restart it, and find what leaks its threads or processes"
	default:
		return "restart it, and find what it fails to close"
	}
}

func diskStep(kind health.ConsumerKind, part health.PartKind) string {
	switch {
	case part == health.PartEmptyDir:
		return "give its workload an ephemeral-storage limit, or the emptyDir a sizeLimit"
	case part == health.PartLogs:
		return "make it log less, give its workload an ephemeral-storage limit, and check the log rotation " +
			"(the kubelet's containerLogMaxSize and containerLogMaxFiles)"
	case kind == health.ConsumerPod:
		return "give its workload an ephemeral-storage limit, and a volume for what it writes"
	case part == health.PartUnused:
		return "prune the unused ones through the runtime, or lower the kubelet's imageGCHighThresholdPercent"
	case kind == health.ConsumerImages:
		return "prune any that are unused through the runtime, or give the runtime a larger disk"
	case kind == health.ConsumerJournal:
		return "lower SystemMaxUse in journald.conf"
	case kind == health.ConsumerLogs:
		return "set up log rotation there"
	case kind == health.ConsumerCoreDumps:
		return "find what crashes, and limit how many dumps are kept"
	default:
		return "find what writes there, and have that clean up or use another disk"
	}
}

func memoryStep(kind health.ConsumerKind, part health.PartKind) string {
	switch {
	case kind == health.ConsumerPod && part == health.PartTmpfs:
		return "give its workload a memory limit, and its memory-backed emptyDir a sizeLimit"
	case kind == health.ConsumerPod:
		return "give its workload a memory limit, or lower the one that it has"
	case kind == health.ConsumerTmpfs, part == health.PartTmpfs:
		return "files in a tmpfs take memory, so find what writes them and limit the mount's size"
	default:
		return "restart it if it leaks, or count it in the kubelet's systemReserved"
	}
}
