package kernel

import (
	"path"
	"slices"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

// user is who depends on a device.
type user int

const (
	// unknownUser means that the mount table cannot be read.
	unknownUser user = iota
	// nobody has it mounted. It may be a pod's raw volume, or one that is being detached.
	nobody
	// pods have it as a volume, and the node does not need it.
	pods
	// theHost has it mounted for a purpose of its own, or it is one path to a disk that has others.
	theHost
	// theNode keeps its root, the kubelet's directory, the runtime's images or the pods' logs there.
	theNode
)

// use is what is mounted from a device, and for whom.
type use struct {
	user user
	// points leaves out those under the kubelet's directory, for which pods stands.
	points, pods []string
	homes        []home
}

// String continues a sentence about the device.
func (u use) String() string {
	var held []string
	for _, h := range u.homes {
		held = append(held, h.holds)
	}
	switch {
	case u.user == unknownUser:
		return ""
	case u.user == nobody:
		return "; nothing is mounted from it"
	case len(held) > 0:
		return "; it is mounted at " + words.Few(u.points) + ", and holds " + words.List(held)
	case len(u.pods) > 0:
		return "; it is a volume of pod " + words.Few(u.pods) + notTheNodes
	case len(u.points) == 0:
		return "; it is a volume that no pod has mounted" + notTheNodes
	default:
		return "; it is mounted at " + words.Few(u.points) + notTheNodes
	}
}

const notTheNodes = ", and neither the kubelet nor the runtime lives there"

func (u use) holds(what string) bool {
	return slices.ContainsFunc(u.homes, func(h home) bool { return h.holds == what })
}

// useOf finds what is mounted from a disk, a partition or a controller, through any arrays and mappings above it.
func (l *lookup) useOf(name string) use {
	if known, found := l.uses[name]; found {
		return known
	}
	stack := deviceStack{host: l.host, names: map[string]bool{}, numbers: map[string]bool{}}
	if name != "" {
		stack.add(name)
		// A controller with native multipath has no namespace of its own, but the names still begin alike.
		for _, disk := range l.host.Names("/sys/block") {
			if isPartOf(disk, name) {
				stack.add(disk)
			}
		}
	}
	u := l.useOfMounts(func(m host.Mount) bool {
		// By name as well, since btrfs has no device number, and a disk that has gone has nothing in /sys.
		source, isDevice := strings.CutPrefix(m.Device, "/dev/")
		pool, _, _ := strings.Cut(m.Device, "/")
		return stack.numbers[m.Number] || m.Type == "zfs" && pool == name || isDevice && (stack.names[source] || isPartOf(source, name))
	})
	if stack.multipath && u.user == theNode {
		u.user = theHost
	}
	l.uses[name] = u
	return u
}

func (l *lookup) useOfMounts(from func(host.Mount) bool) (u use) {
	mounts := l.mounts()
	if len(mounts) == 0 {
		return use{}
	}
	u.user = nobody
	for _, mount := range mounts {
		if !from(mount) {
			continue
		}
		inside, isVolume := strings.CutPrefix(mount.Point, l.layout().kubeletDir+"/")
		if u.user = max(u.user, pods); !isVolume {
			u.points = append(u.points, mount.Point)
		} else if rest, isPods := strings.CutPrefix(inside, "pods/"); isPods {
			uid, _, _ := strings.Cut(rest, "/")
			if owner, _ := l.pod(uid); !slices.Contains(u.pods, owner.pod) {
				u.pods = append(u.pods, owner.pod)
			}
		}
	}
	if u.user == nobody {
		return u
	}
	for _, h := range l.layout().homes {
		if from(h.mountIn(mounts)) {
			u.homes = append(u.homes, h)
		}
	}
	switch {
	case len(u.homes) > 0:
		u.user = theNode
	case len(u.pods) == 0 && len(u.points) > 0:
		u.user = theHost
	}
	return u
}

// deviceStack is a device and all that is built on it.
type deviceStack struct {
	host *host.Host
	// names are as under /dev, and numbers as in the mount table.
	names, numbers map[string]bool
	multipath      bool
}

func (s *deviceStack) add(name string) {
	if s.names[name] {
		return
	}
	s.names[name] = true
	dir := path.Join("/sys/class/block", name)
	if number := readWord(s.host, dir+"/dev"); number != "" {
		s.numbers[number] = true
	}
	if mapped := readWord(s.host, dir+"/dm/name"); mapped != "" {
		s.names["mapper/"+mapped] = true
	}
	for _, entry := range s.host.Names(dir) {
		if isPartOf(entry, name) {
			s.add(entry)
		}
	}
	for _, holder := range s.host.Names(dir + "/holders") {
		s.multipath = s.multipath || strings.HasPrefix(readWord(s.host, "/sys/class/block/"+holder+"/dm/uuid"), "mpath-")
		s.add(holder)
	}
}

// isPartOf tells by their names whether a device is a partition of a disk, or a namespace of an NVMe controller.
func isPartOf(part, whole string) bool {
	rest, found := strings.CutPrefix(part, whole)
	if !found || rest == "" || whole == "" {
		return false
	}
	if isDigit(whole[len(whole)-1]) {
		return len(rest) > 1 && (rest[0] == 'p' || rest[0] == 'n') && isDigit(rest[1])
	}
	return isDigit(rest[0])
}

// diskOf gives a disk, its partitions and its NVMe controller one name.
func diskOf(name string) string {
	if number, isNVMe := strings.CutPrefix(name, "nvme"); isNVMe {
		return name[:len(name)-len(strings.TrimLeft(number, "0123456789"))]
	}
	stem := strings.TrimRight(name, "0123456789")
	switch {
	case len(stem) > 2 && stem[len(stem)-1] == 'p' && isDigit(stem[len(stem)-2]):
		return stem[:len(stem)-1]
	case strings.HasPrefix(name, "sd"), strings.HasPrefix(name, "vd"), strings.HasPrefix(name, "xvd"):
		return stem
	default:
		return name
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
