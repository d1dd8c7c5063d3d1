package reboot

import (
	"cmp"
	"context"
	"path/filepath"

	"nodevet/probes/apiserver"
	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonSkew            health.Reason = "VersionSkew"
	reasonServerUnasked   health.Reason = "ServerVersionUnknown"
	reasonRuntimeTooOld   health.Reason = "RuntimeUnsupported"
	reasonNoRoomToUpgrade health.Reason = "NoRoomForUpgrade"
	reasonRuntimeEnding   health.Reason = "RuntimeSupportEnding"
)

// Skew holds the target version to the API server's and to kube-proxy's.
func Skew(env *node.Env) health.Check {
	return check(health.Check{
		ID: "upgrade.skew", Stage: health.BeforeUpgrade, ForPods: true,
		Reads: "the version that the API server in the kubelet's kubeconfig, or --server, gives without credentials, and that in kube-proxy's program",
		Why:   "A kubelet may not be newer than the API server, nor more than three minor versions from it or from kube-proxy.",
		Run:   func(ctx context.Context) health.Result { return judgeSkew(ctx, env) },
	}, reasonSkew)
}

func judgeSkew(ctx context.Context, env *node.Env) health.Result {
	target := env.UpgradeTo
	var found obstacles
	// A distribution that brings kube-proxy upgrades it with the kubelet, and a server's API with both.
	if proxies, _ := env.Host.FindProcesses("kube-proxy"); len(proxies) > 0 && !env.Profile.Runtime.Bundled {
		proxy := kubelet.VersionOf(env.Host.BestEffort(), host.ExecutableOf(&proxies[0]))
		if proxy.Known() && !proxy.MayTrail(target) && !target.MayTrail(proxy) {
			found.add(reasonSkew, "upgrade kube-proxy first", "kube-proxy here is %s, which is too far from a kubelet of 1.%d", proxy, target.Minor)
		}
	}
	server, why := serverVersion(ctx, env)
	switch {
	case !server.Known():
		return found.or(health.Undecided(reasonServerUnasked, "the API server's version is not known: %s", why).
			WithRemedy("compare it with `kubectl version`, and give --skip upgrade.skew"))
	case env.Profile.Runtime.Bundled && runsServer(env) && target.Minor == server.Minor+1:
	case target.Minor > server.Minor:
		found.add(reasonSkew, "upgrade the control plane first, one minor version at a time", "the API server is %s, and a kubelet of 1.%d may not be newer", server, target.Minor)
	case !target.MayTrail(server):
		found.add(reasonSkew, "choose a newer version", "the API server is %s, which is too far ahead of a kubelet of 1.%d", server, target.Minor)
	}
	return found.or(health.Passed("a kubelet of 1.%d may run under an API server of %s", target.Minor, server))
}

// runsServer reports whether the program that is upgraded holds the API server too.
func runsServer(env *node.Env) bool {
	k := env.Profile.Kubelet
	return k.Service == k.ServerService || env.Profile.Name == distro.MicroK8s && !snap.Locked(env.Host, snap.Worker)
}

func serverVersion(ctx context.Context, env *node.Env) (version kubelet.Version, why string) {
	server := env.Server
	if address, known := env.Kubelet.Server(ctx); server == nil && known {
		server, _ = apiserver.New(env.Host, address.String(), "")
	}
	if server == nil {
		return version, "the kubelet has no kubeconfig, and there is no --server"
	}
	contact := server.Talk(ctx)
	if contact.Err != nil {
		return version, server.Address() + ": " + contact.Err.Error()
	}
	version, _ = kubelet.ParseVersion(contact.Version)
	return version, server.Address() + " does not give it without credentials"
}

// RuntimeSupport finds a runtime that the target version has dropped.
func RuntimeSupport(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "upgrade.runtime", Stage: health.BeforeUpgrade, ForPods: true,
		Reads: "the kubelet's socket, and the version in containerd's program",
		Why:   "1.24 dropped dockershim, 1.26 needs containerd 1.6, and 1.38 is to need containerd 2.",
		Run: func(ctx context.Context) health.Result {
			target, d := env.UpgradeTo, reader.read(ctx).runtime
			var found obstacles
			switch {
			case env.Profile.Runtime.Bundled:
				return health.Skipped("%s brings its own runtime", env.Profile.Name)
			case cri.ProgramOf(env.Runtime.Socket(ctx)) == "dockershim" && target.AtLeast(24):
				found.add(reasonRuntimeTooOld, "move the node to containerd or cri-dockerd first", "this kubelet uses dockershim, which 1.24 removed")
			case d == nil || d.name != "containerd":
			case d.release.Major == 0:
				return health.Undecided(reasonUnknownVersion, "containerd's version is not known").WithRemedy("compare `containerd --version` with what 1.%d needs", target.Minor)
			case target.AtLeast(26) && d.release.Before(1, 6):
				found.add(reasonRuntimeTooOld, "upgrade containerd first", "%s lacks version 1 of CRI, which the kubelet needs from 1.26", d)
			case target.AtLeast(38) && d.release.Before(2, 0):
				return health.Warned(reasonRuntimeEnding, "%s is announced to be unsupported from 1.38", d).WithRemedy("upgrade containerd to 2 first")
			}
			return found.or(health.Passed("a kubelet of 1.%d supports this runtime", target.Minor))
		},
	}, reasonRuntimeTooOld)
}

// Room finds a disk that cannot take the new program.
func Room(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "upgrade.disk", Stage: health.BeforeUpgrade, ForPods: true,
		Reads: "the free space beside the kubelet's program",
		Why:   "The package and the new program are both written before the old one goes.",
		Run: func(ctx context.Context) health.Result {
			program := reader.read(ctx).kubelet.Program
			size := sizeOf(env.Host, program)
			if size <= 0 {
				return health.Skipped("the kubelet's program was not found")
			}
			dir := filepath.Dir(program)
			if env.Profile.Name == distro.MicroK8s {
				dir = "/var/lib/snapd"
			}
			filesystem, err := env.Host.Filesystem(ctx, dir)
			switch {
			case err != nil:
				return health.Unreadable("the filesystem of "+dir, err)
			case filesystem.ReadOnly:
				return health.Skipped("%s is read-only, so the kubelet comes with an image", dir)
			case filesystem.Free < 2*size:
				return health.Warned(reasonNoRoomToUpgrade, "%s has %s free, and a new kubelet needs about %s", dir, words.Bytes(filesystem.Free), words.Bytes(2*size)).
					WithRemedy("free some space on %s", cmp.Or(filesystem.Point, dir))
			}
			return health.Passed("%s has %s free for a kubelet of about %s", dir, words.Bytes(filesystem.Free), words.Bytes(size))
		},
	}, reasonNoRoomToUpgrade)
}
