package launcher

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
)

// invocation is the command line and the variables that a launcher starts with.
type invocation struct {
	service string
	// args follow the program's name. They are nil when nothing shows them.
	args []string
	// source names where args were found.
	source    string
	variables map[string]string
	server    bool
	files     []string
}

// invocation prefers the running process to its unit. k3s and RKE2 overwrite their own arguments and variables to hide the
// token, which leaves the unit, the supervisor that started them, or OpenRC's script.
func (p Program) invocation(h *host.Host, process *host.Process) (invocation, error) {
	var started invocation
	var command, variables []string
	var err error
	cgroups := cgroupsOf(h, process)
	started.service = p.service(h, process, cgroups)
	unit := systemd.Load(h, started.service)
	// A unit says nothing of a process that is known to run outside it.
	inUnit := len(unit.Files) > 0 && (cgroups == "" || systemd.ServiceOf(cgroups) == started.service)
	if inUnit {
		variables, err = unit.Environment()
		command, _ = unit.Command()
	} else {
		variables = p.variablesWithoutUnit(h, started.service, process)
	}
	if p.FromUnit && p.argsIn(command) != nil {
		process = nil
	}
	own, supervised := p.argsInSight(h, process)
	switch script := "/etc/init.d/" + started.service; {
	case own != nil:
		started.args, started.source = own, "the command line of "+p.Name
	case supervised != nil:
		started.args, started.source = supervised, "the command that started "+p.Name
	case p.argsIn(command) != nil:
		started.args, started.source = p.argsIn(command), started.service+".service"
		started.files = slices.Concat(unit.Files, unit.EnvironmentFiles())
	case h.Exists(script):
		started.args, started.source, started.files = p.scriptArgs(h, script), script, []string{script}
	}
	if process != nil {
		running, _ := h.Environment(process)
		variables = append(variables, running...)
	}
	started.variables = systemd.Values(variables)
	started.server = started.service == p.ServerService
	if verb := cmp.Or(p.verb(started.args), p.titleVerb(h, process)); verb != "" {
		started.server = verb == p.serverVerb
	}
	return started, err
}

func cgroupsOf(h *host.Host, process *host.Process) string {
	if process == nil {
		return ""
	}
	cgroups, _ := h.ReadText(fmt.Sprintf("/proc/%d/cgroup", process.PID))
	return cgroups
}

// service returns the unit whose cgroup holds the process. Failing that it picks among those that are enabled or installed.
func (p Program) service(h *host.Host, process *host.Process, cgroups string) string {
	runs := func(service string) bool {
		command, _ := systemd.Load(h, service).Command()
		return p.argsIn(command) != nil
	}
	// A launcher that was started by hand is in the cgroup of whatever ran the shell.
	if service := systemd.ServiceOf(cgroups); strings.HasPrefix(service, p.Name) || service != "" && runs(service) {
		return service
	}
	usual := []string{p.ServerService, p.NodeService}
	switch p.titleVerb(h, process) {
	case p.serverVerb:
		usual = usual[:1]
	case p.nodeVerb:
		usual = usual[1:]
	}
	if i := slices.IndexFunc(usual, h.UnitWanted); i >= 0 {
		return usual[i]
	}
	// INSTALL_K3S_NAME=edge makes k3s-edge.service.
	for _, unit := range h.Names("/etc/systemd/system/multi-user.target.wants") {
		if service, found := strings.CutSuffix(unit, ".service"); found && strings.HasPrefix(service, p.Name) && runs(service) {
			return service
		}
	}
	// RKE2 installs both units, so one that is merely there says something only when it is alone.
	installed := slices.DeleteFunc(slices.Clone(usual), func(service string) bool { return !runs(service) && !h.Exists("/etc/init.d/"+service) })
	if len(installed) == 1 {
		return installed[0]
	}
	return usual[len(usual)-1]
}

// argsInSight returns the process's own arguments, and those that its parent or a container's init was told to give it.
func (p Program) argsInSight(h *host.Host, process *host.Process) (own, supervised []string) {
	if process == nil {
		return nil, nil
	}
	// What is left of an overwritten command line is one word, or the subcommand alone.
	if p.verb(process.Args) != "" && (len(process.Args) > 1 || p.Name == "k0s") {
		return process.Args, nil
	}
	for _, pid := range slices.Compact([]int{process.Parent, 1}) {
		if supervisor, err := h.Process(pid); err == nil && p.argsIn(supervisor.Args) != nil {
			return nil, p.argsIn(supervisor.Args)
		}
	}
	return nil, nil
}

// argsIn finds the launcher in a command, which may run it through a wrapper or `sh -c`, and returns what follows it.
func (p Program) argsIn(command []string) []string {
	for _, candidate := range [][]string{command, host.Words(strings.Join(command, " "))} {
		for i, word := range slices.Backward(candidate) {
			if path.Base(word) != p.Name {
				continue
			}
			// OpenRC's supervisor puts -- between a program and its arguments.
			if args := candidate[i+1:]; p.verb(args) != "" {
				return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--" })
			}
		}
	}
	return nil
}

// verb returns the subcommand, if it is one of the two that run a node.
func (p Program) verb(args []string) string {
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == p.nodeVerb || arg == p.serverVerb }); i >= 0 {
		return args[i]
	}
	return ""
}

// titleVerb returns the subcommand in a process's title, such as "/usr/local/bin/k3s server", or in its name.
func (p Program) titleVerb(h *host.Host, process *host.Process) string {
	if process == nil {
		return ""
	}
	title, _ := h.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.PID))
	words := strings.Fields(strings.ReplaceAll(string(title), "\x00", " "))
	return p.verb(append(words, strings.TrimPrefix(process.Name, p.Name+"-")))
}

// scriptArgs reads the command_args of an OpenRC script.
func (p Program) scriptArgs(h *host.Host, script string) []string {
	text, _ := h.ReadText(script)
	return p.argsIn(append([]string{p.Name}, host.Words(systemd.Values(systemd.ParseEnvironmentFile(text))["command_args"])...))
}

// variablesWithoutUnit returns what OpenRC's script sources, and what the process inherited from its parent.
func (p Program) variablesWithoutUnit(h *host.Host, service string, process *host.Process) []string {
	text, _ := h.ReadText("/etc/rancher/" + p.Name + "/" + service + ".env")
	variables := systemd.ParseEnvironmentFile(text)
	if process != nil {
		inherited, _ := h.Environment(&host.Process{PID: cmp.Or(process.Parent, 1)})
		variables = append(variables, inherited...)
	}
	return variables
}
