package kernel

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/host"
)

const (
	blockClass = "/sys/block/"
	netClass   = "/sys/class/net/"
)

// devicesUnder returns the disks or interfaces that a device is, or is a controller, port or bus of.
func (l *lookup) devicesUnder(class, device string) []string {
	return slices.DeleteFunc(l.host.Names(class), func(name string) bool {
		link, _ := l.host.Path(class + name)
		place, _ := os.Readlink(link)
		return name != device && !isPartOf(name, device) && !strings.Contains(place, "/"+device+"/")
	})
}

// inUse is false for a fault of a device that the host shows to be idle. One that cannot be found may have just failed.
func (l *lookup) inUse(s *observation) bool {
	switch {
	case s.kind.family == diskFamily && strings.HasPrefix(s.Key, "loop"):
		// snapd's are read-only, and give an error whenever one is probed while it is detached.
		writable := func(m host.Mount) bool { return m.Device == "/dev/"+s.Key && !m.ReadOnly }
		return slices.ContainsFunc(l.mounts(), writable) || l.useOf(s.Key).user > nobody && !strings.Contains(s.Text, "sector 0 ")
	case s.kind == storageError:
		disks := l.devicesUnder(blockClass, s.Key)
		return len(disks) == 0 || slices.ContainsFunc(disks, l.diskInUse)
	case s.kind == networkError:
		if cards := l.devicesUnder(netClass, s.Key); len(cards) > 0 {
			return slices.ContainsFunc(cards, l.cardInUse)
		}
		return !l.host.Exists("/sys/bus/pci/devices/" + s.Key + "/physfn") // Such a virtual function is a pod's or a VM's.
	default:
		return true
	}
}

// diskInUse counts a disk that has been written to, since Ceph, ZFS and swap use theirs with no mount.
func (l *lookup) diskInUse(disk string) bool {
	io, known := readDiskIO(l.host, disk)
	return !known || io.writes > 0 || l.useOf(disk).user != nobody
}

// cardInUse is false for a card that is switched off, or has had no link in this boot.
func (l *lookup) cardInUse(card string) bool {
	const up = 0x1
	flags, err := strconv.ParseUint(readWord(l.host, netClass+card+"/flags"), 0, 32)
	links, counted := readNumber(l.host, netClass+card+"/carrier_up_count")
	return (err != nil || flags&up != 0) && (!counted || links > 0 || readWord(l.host, netClass+card+"/carrier") == "1")
}

// diskIO is the requests that a disk has finished since the boot, and those that it has now.
type diskIO struct{ reads, writes, inFlight int64 }

func readDiskIO(h *host.Host, disk string) (io diskIO, known bool) {
	const readsAt, writesAt, inFlightAt = 0, 4, 8
	fields := strings.Fields(readWord(h, blockClass+disk+"/stat"))
	if len(fields) <= inFlightAt {
		return diskIO{}, false
	}
	number := func(at int) int64 {
		value, _ := strconv.ParseInt(fields[at], 10, 64)
		return value
	}
	return diskIO{number(readsAt), number(writesAt), number(inFlightAt)}, true
}
