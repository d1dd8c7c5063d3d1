package systemd

import (
	"path"
	"slices"
	"strings"
)

// Defined reports whether the service has a unit file, and not just drop-ins.
func (s *Service) Defined() bool { return len(s.Files) > 0 && path.Ext(s.Files[0]) == ".service" }

// Programs lists those that the service runs as it starts, and whose failure it does not forgive.
func (s *Service) Programs() (programs []string) {
	for _, command := range slices.Concat(s.Settings("ExecStartPre"), s.Settings("ExecStart")) {
		first := s.words(command)[0]
		if program := strings.TrimLeft(first, "-@:+!|"); !strings.Contains(strings.TrimSuffix(first, program), "-") {
			programs = append(programs, program)
		}
	}
	return programs
}

// RequiredFiles lists the files and directories without which the service is not started.
func (s *Service) RequiredFiles() (files []string) {
	for _, setting := range slices.Concat(s.Settings("EnvironmentFile"), s.Settings("WorkingDirectory"),
		valuesOf(s.unit, "ConditionPathExists"), valuesOf(s.unit, "AssertPathExists")) {
		// A prefix such as - or ! makes the setting something else than a need.
		if file := s.specify(setting); path.IsAbs(file) && !strings.ContainsAny(file, "*?[%") {
			files = append(files, file)
		}
	}
	return files
}

// Requirements lists the units without which the service is not started. An empty value does not drop earlier ones.
func (s *Service) Requirements() (units []string) {
	for _, a := range s.unit {
		if a.key == "Requires" || a.key == "BindsTo" || a.key == "Requisite" {
			units = append(units, s.words(a.value)...)
		}
	}
	return units
}

// Exists reports whether a unit, such as "docker.socket", has a file.
func Exists(h Host, unit string) bool {
	file, _ := find(h, unit)
	return file != ""
}

// Active reports whether systemd runs a service now, going by the link that it keeps for each. It is true where it keeps none.
func Active(h Host, service string) bool {
	links := h.Names("/run/systemd/units")
	return len(links) == 0 || slices.Contains(links, "invocation:"+service+".service")
}
