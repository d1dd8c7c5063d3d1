package logs

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"nodevet/probes/host"
	"nodevet/probes/logs/eventlog"
)

// serviceKind is where the service manager keeps a service's output.
const serviceKind = EventLog

var eventsBackward = eventlog.Backward

// outputOf finds nothing, since Windows does not show another process's handles by name.
func outputOf(*host.Host, *host.Process) Location { return Location{} }

func unitOf(*host.Host, *host.Process) string { return "" }

// serviceFiles returns the file to which NSSM sends a service's errors, the one that its command line names, and the one for its crashes.
func serviceFiles(h *host.Host, service string) []string {
	setup := h.ServiceSetup(service)
	return []string{setup.ErrorLog, fileInArgs(setup.Command), panicLog(h, service, setup.Command)}
}

// panicLog is in the daemon's root directory. A crash goes only there, whatever --log-file says.
func panicLog(h *host.Host, service string, command []string) string {
	var config struct {
		Root     string `toml:"root"`
		DataRoot string `json:"data-root"`
	}
	read := func(file string, decode func([]byte, any) error) {
		text, _ := h.BestEffort().ReadText(file)
		_ = decode([]byte(text), &config) // Without its config, the daemon never got as far as opening the file.
	}
	switch service {
	case "containerd":
		read(cmp.Or(valueInArgs(command, "config", "c"), `C:\Program Files\containerd\config.toml`), toml.Unmarshal)
		return filepath.Join(cmp.Or(valueInArgs(command, "root"), config.Root, `C:\ProgramData\containerd\root`), "panic.log")
	case "docker":
		read(cmp.Or(valueInArgs(command, "config-file"), `C:\ProgramData\docker\config\daemon.json`), json.Unmarshal)
		return filepath.Join(cmp.Or(valueInArgs(command, "data-root"), config.DataRoot, `C:\ProgramData\docker`), "panic.log")
	default:
		return ""
	}
}

// usualFiles are where the install scripts of Kubernetes, AKS and RKE2 put a program's log.
func usualFiles(program, service string) []string {
	if strings.HasPrefix(service, "rke2") {
		const agent = `C:\var\lib\rancher\rke2\agent\`
		return []string{agent + `logs\` + program + ".log", agent + program + `\` + program + ".log"}
	}
	return []string{
		`C:\var\log\` + program + `\` + program + ".err.log", `C:\var\log\` + program + `\` + program + ".log",
		`C:\k\` + program + ".err.log", `C:\k\` + program + ".log",
	}
}
