package logs

import (
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/internal/eventlog"
)

// serviceKind is where the service manager keeps a service's output.
const serviceKind = EventLog

var eventsBackward = eventlog.Backward

// outputOf finds nothing, since Windows does not show another process's handles by name.
func outputOf(*host.Host, *host.Process) Location { return Location{} }

func unitOf(*host.Host, *host.Process) string { return "" }

// serviceFiles returns the file to which NSSM sends a service's errors, and the one that its command line names.
func serviceFiles(h *host.Host, service string) []string {
	setup := h.ServiceSetup(service)
	return []string{setup.ErrorLog, fileInArgs(setup.Command)}
}

// usualFiles are where the install scripts of Kubernetes, AKS and RKE2 put a program's log.
func usualFiles(program, service string) []string {
	if strings.HasPrefix(service, "rke2") {
		const agent = `C:\var\lib\rancher\rke2\agent\`
		return []string{agent + `logs\` + program + ".log", agent + program + `\` + program + ".log"}
	}
	return []string{
		`C:\var\log\` + program + `\` + program + ".err.log", `C:\var\log\` + program + `\` + program + ".log",
		`C:\k\` + program + ".err.log", `C:\k\` + program + ".log", `C:\ProgramData\` + service + `\panic.log`,
	}
}
