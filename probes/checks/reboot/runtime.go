package reboot

import (
	"cmp"
	"context"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
)

const (
	reasonRuntimeRefuses health.Reason = "RuntimeWouldNotStart"
	reasonDriversDiffer  health.Reason = "CgroupDriversWouldDiffer"
	reasonSocketsDiffer  health.Reason = "RuntimeSocketWouldDiffer"
	reasonDockerRefuses  health.Reason = "DockerWouldNotStart"

	correctIt = "correct that before the daemon or the host restarts"
)

// Runtime holds the runtime's config to the program on disk, and to the kubelet's next settings.
func Runtime(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "reboot.runtime", ForPods: true,
		Reads: "the config of containerd or CRI-O with its imports, against the version in the program on disk, and the kubelet's next socket and cgroup driver",
		Why:   "A package or an edit changes the file while the daemon runs on, with the old settings.",
		Run:   func(ctx context.Context) health.Result { return judgeRuntime(ctx, env, reader.read(ctx)) },
	}, reasonRuntimeRefuses, reasonDriversDiffer, reasonSocketsDiffer)
}

func judgeRuntime(ctx context.Context, env *node.Env, next nextStart) health.Result {
	d := next.runtime
	switch {
	case d == nil:
		return health.Skipped("the kubelet uses neither containerd nor CRI-O")
	case d.err != nil:
		return health.Unreadable("the config of "+d.name, d.err)
	}
	var found obstacles
	if d.config.Mistake != nil {
		found.add(reasonRuntimeRefuses, correctIt, "%s would run no pod after its next start: %v", d, d.config.Mistake)
	} else if next.kubelet.Joined {
		compareDrivers(env, next, d, &found)
		compareSockets(ctx, env, next, &found)
	}
	return found.or(accepts(d))
}

func accepts(d *daemon) health.Result {
	switch {
	case d.proven:
		return health.Passed("%s will start on the settings that it runs with now", d)
	case len(d.config.Files) == 0:
		return health.Passed("%s has no config of this host's own to refuse", d)
	default:
		return health.Passed("nothing in %s will stop %s", d.config.Files[0], d)
	}
}

// compareDrivers leaves a difference that is there already to cgroup.driver.
func compareDrivers(env *node.Env, next nextStart, d *daemon, found *obstacles) {
	settings, theirs := next.kubelet.Settings, d.config.CgroupDriver
	followed := (d.name == "crio" || d.name == "containerd" && !d.release.Before(2, 0)) && settings.Enabled("KubeletCgroupDriverFromCRI", 31)
	// On cgroup v1, systemd leaves alone the cgroups that a runtime makes behind its back.
	breaks := d.name == "dockerd" || theirs == cri.Systemd || env.Host.CgroupV2()
	unchanged := d.proven && next.kubelet.Proven
	if theirs != "" && theirs != settings.CgroupDriver && !followed && breaks && !unchanged && !settings.Assumed && next.kubelet.Err == nil {
		found.add(reasonDriversDiffer, "give both the same driver, which on a host with systemd should be systemd",
			"after a restart, the kubelet's cgroup driver would be %s and that of %s would be %s, so pods would not stay up", settings.CgroupDriver, d, theirs)
	}
}

func compareSockets(ctx context.Context, env *node.Env, next nextStart, found *obstacles) {
	h, d, endpoint := env.Host, next.runtime, next.kubelet.Settings.CRIEndpoint
	if env.Profile.OS != health.Linux || env.Profile.Runtime.Bundled || d.name != "containerd" {
		return
	}
	now := h.RealPath(env.Runtime.Socket(ctx))
	wanted, served := now, h.RealPath(cmp.Or(d.config.Socket, "/run/containerd/containerd.sock"))
	if endpoint != "" {
		wanted = h.RealPath(host.SocketPath(endpoint))
	}
	// Where both sockets are there, the kubelet's is that of another runtime, or of a proxy.
	kubeletMoves, runtimeMoves := wanted != now && !h.Exists(wanted), d.process != nil && !d.proven && !h.Exists(served)
	if wanted != served && (kubeletMoves || runtimeMoves) {
		found.add(reasonSocketsDiffer, "make the kubelet's containerRuntimeEndpoint and containerd's address the same",
			"after a restart, the kubelet would look for its runtime at %s, and containerd would listen on %s", wanted, served)
	}
}

// Docker holds daemon.json to the program on disk and to its unit.
func Docker(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID:    "reboot.docker",
		Reads: "daemon.json and the flags in Docker's unit, against the program on disk, and the kubelet's next cgroup driver",
		Why:   "Docker exits over an option that it does not know, or that is both in the file and in its unit.",
		Run:   func(ctx context.Context) health.Result { return judgeDocker(ctx, env, reader.read(ctx)) },
	}, reasonRuntimeRefuses, reasonDriversDiffer)
}

func judgeDocker(ctx context.Context, env *node.Env, next nextStart) health.Result {
	d, needed := next.docker, !env.Runtime.IndependentOfDocker(ctx)
	var found obstacles
	switch {
	case d == nil:
		return health.Skipped("this host does not run Docker")
	case d.err != nil:
		return health.Unreadable("Docker's config", d.err)
	case d.config.Mistake != nil && needed:
		found.add(reasonRuntimeRefuses, correctIt, "%s would exit at its next start: %v", d, d.config.Mistake)
	case d.config.Mistake != nil:
		found.add(reasonDockerRefuses, correctIt, "%s, which pods here do not use, would exit at its next start: %v", d, d.config.Mistake)
	case needed && next.kubelet.Joined && !next.kubelet.Settings.Version.AtLeast(31): // From then the kubelet can follow cri-dockerd.
		compareDrivers(env, next, d, &found)
	}
	return found.or(accepts(d))
}
