package reboot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/runtimeconfig"
)

// daemon is containerd, CRI-O or dockerd as it will start next.
type daemon struct {
	name, program string
	args          []string
	// process is nil while it does not run.
	process *host.Process
	// proven marks one that runs on the very program, command line and files that it will start with.
	proven  bool
	release runtimeconfig.Release
	config  runtimeconfig.Config
	// err is what could not be read.
	err error
}

// readRuntime returns nil where the kubelet talks to Docker, or to nothing.
func (r *reader) readRuntime(ctx context.Context) *daemon {
	h, socket := r.env.Host, r.env.Runtime.Socket(ctx)
	name, service := cri.ProgramOf(socket), r.env.Runtime.ServiceOf(socket)
	switch {
	case socket == "" || strings.Contains(name, "docker"):
		return nil
	case r.env.Profile.Runtime.Bundled && service != name:
		d := &daemon{name: name}
		d.config, d.err = runtimeconfig.Fragments(h, fragmentsOf(h, r.env.Profile)...)
		return d
	}
	d := findDaemon(h, name, service, r.last.runtime)
	d.judge(h, func() (runtimeconfig.Config, error) {
		if name == "crio" {
			return runtimeconfig.CRIO(h, d.args)
		}
		return runtimeconfig.Containerd(h, d.args, d.release)
	})
	return d
}

// fragmentsOf lists the user's parts of a config that the distribution builds at each start.
func fragmentsOf(h *host.Host, profile distro.Profile) []string {
	switch dir := profile.Kubelet.DataDir + "/agent/etc/containerd/"; {
	case profile.Name == distro.MicroK8s:
		return []string{distro.MicroK8sData + "/args/containerd-template.toml"}
	case profile.Name == "k0s":
		return append(h.DropIns(".toml", "/etc/k0s/containerd.d"), "/etc/k0s/containerd.toml")
	case profile.Kubelet.RancherConfig != "":
		return []string{h.FirstPresent(dir+"config-v3.toml.tmpl", dir+"config.toml.tmpl")}
	default:
		return nil
	}
}

// readDocker returns nil on a host where Docker neither runs nor starts at boot.
func (r *reader) readDocker() *daemon {
	h := r.env.Host
	if h.FirstPresent(r.env.Profile.Docker.Sockets...) == "" && !h.UnitWanted("docker") {
		return nil
	}
	d := findDaemon(h, "dockerd", "docker", r.last.docker)
	if d.program == "" {
		return nil
	}
	d.judge(h, func() (runtimeconfig.Config, error) { return runtimeconfig.Docker(h, d.program, d.args, d.release) })
	return d
}

// findDaemon takes the command line from the unit, or else from the process.
func findDaemon(h *host.Host, name, service string, before *daemon) *daemon {
	d := &daemon{name: name, process: findProcess(h, name, before)}
	command, _ := systemd.Load(h, service).Command()
	inUnit := len(command) > 0 && path.Base(command[0]) == name
	if inUnit {
		d.program, d.args = h.FindProgram(command[0]), command[1:]
	}
	// Without systemd, a package's unit is there all the same, and is not what starts the daemon.
	if d.process != nil && (!inUnit || !boot.BySystemd(h)) {
		d.program, d.args = cmp.Or(h.Executable(d.process), d.program), d.process.Args
	}
	return d
}

// findProcess scans the process table only once the known process has gone.
func findProcess(h *host.Host, name string, before *daemon) *host.Process {
	if before != nil && before.process != nil {
		if process, err := h.Process(before.process.PID); err == nil && process.Is(before.process) {
			return process
		}
	}
	processes, _ := h.FindProcesses(name)
	// Docker may run a containerd of its own.
	if i := slices.IndexFunc(processes, func(p host.Process) bool { return !strings.Contains(strings.Join(p.Args, " "), "docker/containerd") }); i >= 0 {
		return &processes[i]
	}
	return nil
}

// judge reads the daemon's files for the version on disk. A daemon that runs on them knows better than nodevet what is valid.
func (d *daemon) judge(h *host.Host, read func() (runtimeconfig.Config, error)) {
	d.release = runtimeconfig.ReleaseOf(h, d.program)
	d.config, d.err = read()
	if d.process == nil || errors.Is(d.config.Mistake, fs.ErrNotExist) || h.Replaced(d.process, d.program) || !slices.Equal(d.args, d.process.Args) {
		return
	}
	age, known := h.Age(d.process)
	d.proven = known && !slices.ContainsFunc(d.config.Files, func(file string) bool {
		info, err := h.Stat(file)
		return err != nil || time.Since(info.ModTime()) < age
	})
	if d.proven {
		d.config.Mistake = nil
	}
}

func (d *daemon) String() string {
	name := map[string]string{"crio": "CRI-O", "dockerd": "Docker"}[d.name]
	if name = cmp.Or(name, d.name); d.release.Major == 0 {
		return name
	}
	return name + " " + d.release.String()
}
