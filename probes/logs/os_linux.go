package logs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/logs/eventlog"
)

// serviceKind is where the service manager keeps a service's output.
const serviceKind = Unit

func eventsBackward(_, _ string, _ func(eventlog.Event) bool) error {
	return fmt.Errorf("only Windows has an event log: %w", errors.ErrUnsupported)
}

// outputOf returns where a process's standard error goes, if that is a log.
func outputOf(h *host.Host, p *host.Process) Location {
	link, _ := h.Path("/proc/" + strconv.Itoa(p.PID) + "/fd/2")
	target, _ := os.Readlink(link)
	switch {
	case strings.HasPrefix(target, "socket:"):
		if unit := unitOf(h, p); unit != "" {
			return Location{Unit, unit}
		}
	case strings.HasPrefix(target, "pipe:"):
		return containerLog(h, p)
	case strings.HasPrefix(target, "/") && !strings.HasPrefix(target, "/dev/"):
		return Location{File, h.ProcessPath(p, strings.TrimSuffix(target, " (deleted)"))}
	}
	return Location{}
}

// containerLog returns the file in which Docker keeps the output of a daemon that runs in a container, as under RKE1.
func containerLog(h *host.Host, p *host.Process) Location {
	const idLength = 64
	for word := range strings.FieldsFuncSeq(h.CgroupsOf(p.PID), func(r rune) bool { return strings.ContainsRune("/-.\n", r) }) {
		if file := "/var/lib/docker/containers/" + word + "/" + word + "-json.log"; len(word) == idLength && h.Exists(file) {
			return Location{File, file}
		}
	}
	return Location{}
}

func unitOf(h *host.Host, p *host.Process) string {
	for line := range strings.Lines(h.CgroupsOf(p.PID)) {
		if unit, found := strings.CutSuffix(path.Base(strings.TrimSpace(line)), ".service"); found {
			return unit
		}
	}
	return ""
}

// serviceFiles returns the files to which a unit sends its output.
func serviceFiles(h *host.Host, service string) []string {
	var files []string
	for _, setting := range slices.Concat(h.UnitSettings(service, "StandardError"), h.UnitSettings(service, "StandardOutput")) {
		if _, file, found := strings.Cut(setting, ":"); found && path.IsAbs(file) {
			files = append(files, file)
		}
	}
	return files
}

// usualFiles are where distributions and init scripts put a program's log.
func usualFiles(program, service string) []string {
	files := []string{"/var/log/" + program + ".log", "/var/log/" + program + "/" + program + ".log", "/var/log/" + service + ".log"}
	if program == "containerd" {
		return append(files, "/var/log/cri.log") // Talos.
	}
	return files
}
