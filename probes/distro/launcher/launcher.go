// Package launcher reads the options of the programs that start a kubelet themselves: k3s, RKE2 and k0s.
package launcher

import (
	"slices"

	"nodevet/probes/host"
)

// Program is one launcher.
type Program struct {
	// Name is that of its executable, and ProcessNames are those that it takes as it runs.
	Name         string
	ProcessNames []string
	// NodeService and ServerService are its usual units, and nodeVerb and serverVerb the subcommands that they run.
	NodeService, ServerService string
	nodeVerb, serverVerb       string
	readOptions                func(*host.Host, Program, invocation) (Launch, error)
	// FromUnit prefers the unit to the running process, as the next start will.
	FromUnit bool
}

// Named returns the launcher of a distribution, if it has one.
func Named(distribution string) (Program, bool) {
	all := []Program{
		{"k3s", []string{"k3s", "k3s-server", "k3s-agent"}, "k3s-agent", "k3s", "agent", "server", readRancher, false},
		{"rke2", []string{"rke2"}, "rke2-agent", "rke2-server", "agent", "server", readRancher, false},
		{"k0s", []string{"k0s"}, "k0sworker", "k0scontroller", "worker", "controller", readK0s, false},
	}
	i := slices.IndexFunc(all, func(p Program) bool { return p.Name == distribution })
	if i < 0 {
		return Program{}, false
	}
	return all[i], true
}

// Launch is what a launcher's options mean for the kubelet.
type Launch struct {
	// Service is the unit that runs it, or would.
	Service string
	// Absence says why it runs no kubelet, if it runs none.
	Absence string
	// DataDir is empty unless the options move it.
	DataDir string
	// Log is empty unless they move the kubelet's.
	Log string
	// Own are the flags that it derives from its own options. Extra are those that the user has it pass on, which come later.
	Own, Extra []Flag
	// Hidden says what part of its options is out of sight, if any is.
	Hidden string
	// Files are those that it read as it started.
	Files []string
}

// Flag is one of the kubelet's flags, without its dashes, and the place that it came from.
type Flag struct{ Name, Value, Source string }

// Read finds how the launcher was started, or will be. Its process is looked for unless it is given.
// With an error, the result holds what could be read.
func (p Program) Read(h *host.Host, process *host.Process) (Launch, error) {
	if process == nil {
		process = p.findProcess(h)
	}
	started, unitErr := p.invocation(h, process)
	launch, err := p.readOptions(h, p, started)
	launch.Service, launch.Files = started.service, append(started.files, launch.Files...)
	if process != nil && started.args == nil {
		launch.Hidden = p.Name + " hides its command line, and no unit shows it"
	}
	if unitErr != nil {
		launch.Hidden = "the variables of " + started.service + ".service cannot be read"
	}
	return launch, err
}

// findProcess passes over commands such as `k0s status`.
func (p Program) findProcess(h *host.Host) *host.Process {
	processes, _ := h.FindProcesses(p.ProcessNames...)
	i := slices.IndexFunc(processes, func(process host.Process) bool { return len(process.Args) == 0 || p.verb(process.Args) != "" })
	if i < 0 {
		return nil
	}
	return &processes[i]
}
