package system

import (
	"context"
	"fmt"

	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonBelowMinimum    health.Reason = "BelowMinimum"
	reasonBelowAdvised    health.Reason = "BelowAdvised"
	reasonDesktopTooSmall health.Reason = "DesktopVMTooSmall"
)

// CPUs is the check host.cpus.
func CPUs(env *node.Env) health.Check {
	return health.Check{
		ID: "host.cpus", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the number of logical processors",
		Why:   "An installer refuses a host below its minimum for the role.",
		Run:   checks{env}.cpus,
	}
}

// Memory is the check host.memory.
func Memory(env *node.Env) health.Check {
	return health.Check{
		ID: "host.memory", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the size of physical memory",
		Why:   "An installer refuses a host below its minimum, and one below the advised size has little room for pods.",
		Run:   checks{env}.memory,
	}
}

// Disk is the check host.disk.
func Disk(env *node.Env) health.Check {
	return health.Check{
		ID: "host.disk", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the size of the filesystem that will hold the kubelet's directory",
		Why:   "A small disk fills with the first images, and the node is tainted soon after it joins.",
		Run:   checks{env}.disk,
	}
}

// DockerDesktop is the check docker.desktop.
func DockerDesktop(env *node.Env) health.Check {
	return health.Check{
		ID: "docker.desktop", Area: health.Precondition, ForPods: true,
		Reads: "the Docker socket: the processors and memory of Docker Desktop's VM",
		Why:   "In a VM that is too small, Kubernetes stays at starting for ever.",
		Run:   checks{env}.desktop,
	}
}

// dimension is one of a machine's sizes, with what the role asks of it.
type dimension struct {
	subject                  string
	spell                    func(int64) string
	found, required, advised int64
	// slack is how far a machine sold at the advised size shows less, since the kernel or the filesystem keeps a part.
	slack int64
}

func (s checks) needs() distro.Needs { return s.Profile.Needs(s.Role) }

func cpuCount(n int64) string { return words.Count(n, "CPU") }

func (s checks) cpus(ctx context.Context) health.Result {
	count := s.Host.CPUs(ctx)
	if count == 0 {
		return health.Skipped("this host does not show its processors")
	}
	return s.judgeSize(dimension{"this host", cpuCount, count, s.needs().Required.CPUs, s.needs().Advised.CPUs, 0})
}

func (s checks) memory(context.Context) health.Result {
	memory, err := s.Host.Memory()
	if err != nil {
		return cannotRead("the size of memory", err)
	}
	spell := func(n int64) string { return words.Bytes(n) + " of memory" }
	advised := s.needs().Advised.Memory
	return s.judgeSize(dimension{"this host", spell, memory.Total, s.needs().Required.Memory, advised, advised / 6})
}

func (s checks) disk(ctx context.Context) health.Result {
	dir := s.settings(ctx).RootDir
	filesystem, err := s.Host.Filesystem(ctx, dir)
	if err != nil || filesystem.Capacity == 0 {
		return health.Skipped("the filesystem of %s reports no size; nodefs.available says why", dir)
	}
	advised := s.needs().Advised.Disk
	// Windows' installer compares the size itself, and its figures have the slack built in.
	slack := advised / 8
	if s.Profile.OS == health.Windows {
		slack = 0
	}
	return s.judgeSize(dimension{"the filesystem of " + dir, words.Bytes, filesystem.Capacity, s.needs().Required.Disk, advised, slack})
}

func (s checks) judgeSize(d dimension) health.Result {
	found, role := fmt.Sprintf("%s has %s", d.subject, d.spell(d.found)), fmt.Sprintf("a %s %s node", s.Profile.Name, s.Role)
	limit := max(d.required, d.advised)
	var result health.Result
	switch {
	case d.found < d.required:
		limit = d.required
		result = health.Failed(reasonBelowMinimum, "%s, and %s needs %s", found, role, d.spell(limit))
	case d.found < d.advised-d.slack:
		result = health.Warned(reasonBelowAdvised, "%s, and %s should have %s", found, role, d.spell(limit))
	case limit == 0:
		return health.Passed("%s", found).WithFacts(health.Facts{Value: &d.found})
	default:
		return health.Passed("%s, enough for %s", found, role).WithFacts(measured(d.found, limit))
	}
	return result.WithRemedy("give it at least %s", d.spell(limit)).WithFacts(measured(d.found, limit))
}

func (s checks) desktop(ctx context.Context) health.Result {
	engine, err := s.Docker.Engine(ctx)
	// With Windows containers the engine runs on the host itself.
	if err != nil || engine.Edition != docker.Desktop || engine.OS == string(health.Windows) {
		return health.Skipped("no Docker Desktop VM is running")
	}
	return judgeDesktop(engine)
}

// judgeDesktop holds the VM to kubeadm's minimum, since that is what sets up Desktop's cluster.
func judgeDesktop(engine docker.Engine) health.Result {
	const cpus, required, advised = 2, 1700 << 20, 3500 << 20
	found := fmt.Sprintf("Docker Desktop's VM has %s and %s of memory", cpuCount(int64(engine.CPUs)), words.Bytes(engine.Memory))
	tooSmall := engine.CPUs < cpus || engine.Memory < required
	if !tooSmall && engine.Memory >= advised {
		return health.Passed("%s", found)
	}
	return failIf(tooSmall)(reasonDesktopTooSmall, "%s; Kubernetes needs 2 CPUs and 2 GiB to start, and 4 GiB to run much", found).
		WithRemedy("raise them under Settings, Resources, or in .wslconfig when Docker Desktop uses WSL 2").
		WithFacts(measured(engine.Memory, required))
}
