package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/runtimeconfig"
	"nodevet/probes/words"
)

const reasonProgramMissing health.Reason = "RuntimeProgramMissing"

// program is something that the runtime runs for each pod.
type program struct {
	role, name string
	dirs       []string
}

func (c *checks) programs(ctx context.Context) health.Result {
	s, err := c.readSetup(ctx)
	if err != nil {
		return runtimeSilent()
	}
	process := c.Logs.Runtime.Process(ctx)
	needed := slices.Concat(c.runtimePrograms(s, process), s.plugins())
	if len(needed) == 0 {
		return health.Skipped("the runtime does not say which programs it runs")
	}
	var names, faults []string
	for _, p := range needed {
		if slices.Contains(names, p.name) {
			continue
		}
		names = append(names, p.name)
		if fault := c.lookFor(p, process); fault != "" {
			faults = append(faults, fmt.Sprintf("%s %s %s", p.role, p.name, fault))
		}
	}
	if len(faults) == 0 {
		return health.Passed("the runtime finds %s", words.List(names))
	}
	return health.Failed(reasonProgramMissing, "the runtime lacks a program that every new pod needs: %s", strings.Join(faults, "; ")).
		WithRemedy("%s; a network plugin's own pod does that when it restarts", c.Advice().Either("install it again", "restore it")).
		WithFacts(health.Facts{Items: faults})
}

// runtimePrograms returns those of the default handler, which containerd looks for on its own PATH and where its config adds to that.
func (c *checks) runtimePrograms(s *setup, process *host.Process) []program {
	handler := s.Containerd.Runtimes[s.Containerd.Default]
	if process == nil || !strings.HasPrefix(handler.Type, "io.containerd.runc.") {
		return nil
	}
	variables, _ := c.Host.Environment(process)
	i := slices.IndexFunc(variables, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	if i < 0 {
		return nil
	}
	h := c.Host.BestEffort()
	opt, shimPath := runtimeconfig.ContainerdPaths(h, process.Args)
	dirs := append(strings.Split(strings.TrimPrefix(variables[i], "PATH="), ":"), opt)
	shimDirs := slices.Clone(dirs)
	if own := h.Executable(process); own != "" { // A shim may also lie beside containerd itself.
		shimDirs = append(shimDirs, path.Dir(own))
	}
	shim := cmp.Or(handler.Path, "containerd-shim-runc-"+strings.TrimPrefix(handler.Type, "io.containerd.runc."))
	return []program{
		{"the shim", shim, shimDirs},
		{"the OCI runtime", cmp.Or(handler.Options.BinaryName, "runc"), append(dirs, shimPath...)},
	}
}

// plugins returns none until there is a pod network: containerd always lists its loopback, and the plugins may come with the network.
func (s *setup) plugins() []program {
	if !slices.ContainsFunc(s.networks, func(n network) bool { return n.Name != "cni-loopback" }) || len(s.pluginDirs) == 0 {
		return nil
	}
	var all []program
	for _, n := range s.networks {
		for _, plugin := range n.Plugins {
			all = append(all, program{"the CNI plugin", plugin.Type, s.pluginDirs})
			// Some plugins name an allocator that is built into them. These two are always programs.
			if kind := plugin.IPAM.Type; kind == hostLocal || kind == "calico-ipam" {
				all = append(all, program{"the CNI plugin", kind, s.pluginDirs})
			}
		}
	}
	return all
}

// lookFor says what is wrong with a program. One that is out of sight is not at fault.
func (c *checks) lookFor(p program, runtime *host.Process) string {
	fault := "is not in " + words.Few(slices.Compact(slices.DeleteFunc(slices.Clone(p.dirs), func(dir string) bool { return dir == "" })))
	if path.IsAbs(p.name) {
		p.dirs, fault = []string{"/"}, "does not exist"
	}
	for _, dir := range p.dirs {
		file := path.Join("/", dir, p.name)
		if runtime != nil {
			file = c.Host.ProcessPath(runtime, file)
		}
		switch info, err := c.Host.Stat(file); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil, info.Mode()&0o111 != 0 && info.Size() > 0:
			return ""
		case info.Size() == 0:
			fault = "is an empty file in " + dir
		default:
			fault = "is not executable in " + dir
		}
	}
	return fault
}
