// Package systemd reads units from their files as systemd does. It needs neither a running systemd nor root.
package systemd

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Host is the part of a host that units are read from.
type Host interface {
	ReadText(path string) (string, error)
	Names(dir string) []string
	DropIns(suffix string, dirs ...string) []string
	Path(path string) (string, error)
	Name() string
}

const adminDir = "/etc/systemd/system"

// searchPath is where systemd looks for units, the strongest first.
func searchPath() []string {
	return []string{
		"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient", "/run/systemd/generator.early",
		adminDir, "/etc/systemd/system.attached", "/run/systemd/system", "/run/systemd/system.attached", "/run/systemd/generator",
		"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/run/systemd/generator.late",
	}
}

// Service is a service's unit file with its drop-ins.
type Service struct {
	// Files are those that were read, in order.
	Files []string

	host Host
	name string
	// assignments are those of the [Service] section, and unit those of [Unit].
	assignments, unit []assignment
}

// Load reads a service, named without ".service". A file that cannot be read adds nothing, and a masked service has no settings.
func Load(h Host, name string) *Service {
	service := &Service{host: h, name: name}
	file, masked := find(h, name+".service")
	if masked {
		return service
	}
	for _, file := range append([]string{file}, h.DropIns(".conf", dropInDirs(name)...)...) {
		if text, err := h.ReadText(file); err == nil {
			service.Files = append(service.Files, file)
			service.assignments = append(service.assignments, parse(text, "Service")...)
			service.unit = append(service.unit, parse(text, "Unit")...)
		}
	}
	return service
}

// Settings returns the values of one key in the [Service] section. An empty value drops those before it.
func (s *Service) Settings(key string) []string { return valuesOf(s.assignments, key) }

// Masked reports whether a unit, such as "kubelet.service", is one that systemd refuses to start.
func Masked(h Host, unit string) bool {
	_, masked := find(h, unit)
	return masked
}

// Wanted reports whether a usual boot target pulls in a service, or its socket, and it is not masked.
func Wanted(h Host, service string) bool {
	pulls := func(target, unit string) bool { return pullsIn(h, target+".target", unit) && !Masked(h, unit) }
	return slices.ContainsFunc([]string{"multi-user", "default", "basic", "sysinit"}, func(target string) bool { return pulls(target, service+".service") }) ||
		pulls("sockets", service+".socket") && !Masked(h, service+".service")
}

// pullsIn looks for a link, and then for a drop-in, which is how a system extension starts its units. /run does not outlast a boot.
func pullsIn(h Host, target, unit string) bool {
	var dropIns []string
	for _, dir := range []string{adminDir, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"} {
		for _, links := range []string{target + ".wants", target + ".requires", target + ".upholds"} {
			if slices.Contains(h.Names(dir+"/"+links), unit) {
				return true
			}
		}
		dropIns = append(dropIns, dir+"/"+target+".d")
	}
	for _, file := range h.DropIns(".conf", dropIns...) {
		text, _ := h.ReadText(file)
		for _, a := range parse(text, "Unit") {
			if slices.Contains([]string{"Wants", "Requires", "Upholds"}, a.key) && slices.Contains(strings.Fields(a.value), unit) {
				return true
			}
		}
	}
	return false
}

// find returns a unit's file, or else its template's. A mask is an empty file, or a link to /dev/null.
func find(h Host, unit string) (file string, masked bool) {
	for _, name := range slices.Compact([]string{unit, template(unit)}) {
		for _, dir := range searchPath() {
			file := path.Join(dir, name)
			text, err := h.ReadText(file)
			if !errors.Is(err, fs.ErrNotExist) {
				return file, err == nil && text == ""
			}
			// A host's root may be mounted without its /dev.
			if target, _ := h.Path(file); strings.HasSuffix(target, "/dev/null") {
				return file, true
			}
		}
	}
	return "", false
}

// template turns a@b.service into a@.service, and leaves any other name as it is.
func template(unit string) string {
	if prefix, _, found := strings.Cut(unit, "@"); found {
		return prefix + "@" + path.Ext(unit)
	}
	return unit
}

// dropInDirs lists the directories whose files amend a service, the strongest first.
// Those of a-b.service are its own, then a-.service.d, and last the service.d that amends every service.
func dropInDirs(name string) []string {
	units := slices.Compact([]string{name + ".service", template(name + ".service")})
	prefix, _, _ := strings.Cut(name, "@")
	for i := len(prefix) - 2; i > 0; i-- {
		if prefix[i] == '-' {
			units = append(units, prefix[:i+1]+".service")
		}
	}
	var own, shared []string
	for _, dir := range searchPath() {
		for _, unit := range units {
			own = append(own, path.Join(dir, unit+".d"))
		}
		shared = append(shared, path.Join(dir, "service.d"))
	}
	return append(own, shared...)
}

// ServiceOf returns the system service whose cgroup holds a process, given its /proc/PID/cgroup. It is empty for none.
func ServiceOf(cgroups string) string {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "name=systemd" {
			continue
		}
		for part := range strings.SplitSeq(fields[2], "/") {
			if name, found := strings.CutSuffix(part, ".service"); found && !strings.HasPrefix(name, "user@") {
				return name
			}
		}
	}
	return ""
}
