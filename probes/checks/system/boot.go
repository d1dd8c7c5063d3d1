package system

import (
	"context"
	"errors"
	"slices"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
	"nodevet/probes/words"
	"nodevet/probes/words/advice"
)

const (
	reasonLostAtBoot     health.Reason = "LostAtBoot"
	reasonMayBeLost      health.Reason = "MayBeLostAtBoot"
	reasonNotEnabled     health.Reason = "ServiceNotEnabled"
	reasonServiceMissing health.Reason = "ServiceMissing"
)

// SysctlsAtBoot is the check boot.sysctls.
func SysctlsAtBoot(env *node.Env) health.Check {
	return health.Check{
		ID: "boot.sysctls", Area: health.Precondition, OS: health.Linux, ForPods: true, OnHostNetwork: true,
		Problems: health.Problems{{Reason: reasonLostAtBoot, AtRestart: true}},
		Reads:    "the forwarding and bridge sysctls, against the sysctl.d directories and /etc/sysctl.conf",
		Why:      "A value set by hand, or overridden by a later file, is gone after a reboot.",
		Run:      checks{env}.sysctlsAtBoot,
	}
}

// ModulesAtBoot is the check boot.modules.
func ModulesAtBoot(env *node.Env) health.Check {
	return health.Check{
		ID: "boot.modules", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{{Reason: reasonLostAtBoot, AtRestart: true}},
		Reads:    "/proc/modules, against the modules-load.d directories, /etc/modules and the daemons' units",
		Why:      "Unlike overlay and nf_conntrack, br_netfilter does not load on first use.",
		Run:      checks{env}.modulesAtBoot,
	}
}

// ServicesAtBoot is the check boot.services.
func ServicesAtBoot(env *node.Env) health.Check {
	return health.Check{
		ID: "boot.services", Area: health.Precondition, OS: health.Linux,
		Problems: health.Problems{{Reason: reasonNotEnabled, AtRestart: true}},
		Reads:    "whether systemd starts the kubelet's and the runtime's units at boot, or has masked them",
		Why:      "A daemon that was started by hand does not come back with the host.",
		Run:      checks{env}.servicesAtBoot,
	}
}

func (s checks) sysctlsAtBoot(ctx context.Context) health.Result {
	if s.Profile.PreparesKernel {
		return health.Skipped("%s sets them at every start", s.Profile.Name)
	}
	if s.Profile.Docker.Required {
		return health.Skipped("Docker sets them at every start")
	}
	var faults, settings []string
	// The usual pod networks turn forwarding on themselves, which only a file that says otherwise undoes.
	mended := s.joined(ctx)
	for _, setting := range []struct {
		names       []string
		onByDefault bool
	}{{[]string{ipForward, "net.ipv4.conf.all.forwarding"}, false}, {[]string{bridgeFilter}, true}} {
		name := setting.names[0]
		now, _ := s.Host.Sysctl(name)
		switch value, source := boot.Sysctl(s.Host, setting.names...); {
		case now == 0, value == "1", source == "" && setting.onByDefault, name == bridgeFilter && s.podNetwork().needsNoBridgeFilter():
			continue
		case source == "":
			faults = append(faults, name+" is 1 now, but no file sets it at boot")
		default:
			faults = append(faults, name+" is 1 now, but "+source+" sets it to "+value+" at boot")
			mended = false
		}
		settings = append(settings, sysctl{name, 1}.String())
	}
	if len(faults) == 0 {
		return health.Passed("no network sysctl that is on now goes off at boot")
	}
	return health.Warned(lostAtBoot(!mended), "%s", strings.Join(faults, "; ")).
		WithRemedy("%s", s.Advice().Sysctls(settings...)).WithFacts(health.Facts{Items: settings}).AsEscalating()
}

// lostAtBoot tells a loss that the node will not survive from one that something may make up for.
func lostAtBoot(certain bool) health.Reason {
	if certain {
		return reasonLostAtBoot
	}
	return reasonMayBeLost
}

func (s checks) modulesAtBoot(ctx context.Context) health.Result {
	switch {
	case s.Profile.PreparesKernel:
		return health.Skipped("%s loads them at every start", s.Profile.Name)
	case s.Profile.Docker.Required:
		return health.Skipped("Docker loads them at every start")
	case !s.Host.ModuleLoaded(bridgeModule):
		return health.Passed("%s is not loaded as a module, so a reboot cannot lose it", bridgeModule)
	case s.podNetwork().needsNoBridgeFilter():
		return health.Passed("this node's pod network does not need %s", bridgeModule)
	}
	if file := boot.BlocksModule(s.Host, bridgeModule, true); file != "" {
		return health.Warned(reasonLostAtBoot, "%s is loaded now, but %s keeps it from loading at boot", bridgeModule, file).
			WithRemedy("take it out of that file").WithFacts(health.Facts{Items: []string{bridgeModule}}).AsEscalating()
	}
	names := func(line string) bool {
		return slices.Contains(strings.Fields(strings.ReplaceAll(line, "-", "_")), bridgeModule)
	}
	files := s.Host.DropIns(".conf", "/etc/modules-load.d", "/usr/local/lib/modules-load.d", "/usr/lib/modules-load.d", "/lib/modules-load.d")
	for _, file := range append(files, "/etc/modules") {
		if slices.ContainsFunc(s.Host.ConfigLines(file), names) {
			return health.Passed("%s loads %s at boot", file, bridgeModule)
		}
	}
	for _, service := range s.daemons(ctx) {
		if slices.ContainsFunc(s.Host.UnitSettings(service, "ExecStartPre"), names) {
			return health.Passed("the %s service loads %s as it starts", service, bridgeModule)
		}
	}
	certain := !s.joined(ctx) || s.podNetwork().attachment == bridged && !s.Host.UnitWanted("docker") && !boot.Mentions(s.Host, bridgeModule)
	return health.Warned(lostAtBoot(certain), "%s is loaded now, but nothing loads it at boot", bridgeModule).
		WithRemedy("run `%s`", advice.LoadAtBoot(bridgeModule)).WithFacts(health.Facts{Items: []string{bridgeModule}}).AsEscalating()
}

// daemons names the services of the kubelet and the runtime.
func (s checks) daemons(ctx context.Context) []string {
	if server := s.Profile.Kubelet.ServerService; server != "" && s.Role == distro.ControlPlane && !s.joined(ctx) {
		return []string{server}
	}
	if s.Profile.Runtime.Absence != "" {
		return []string{s.Profile.Kubelet.Service}
	}
	return slices.Compact([]string{s.Profile.Kubelet.Service, s.Runtime.Service(ctx)})
}

func (s checks) servicesAtBoot(ctx context.Context) health.Result {
	names := s.daemons(ctx)
	switch {
	case s.Profile.Name == distro.MicroK8s:
		return health.Skipped("microk8s.services checks them")
	case s.Profile.PreparesKernel && !s.Profile.Runtime.Bundled:
		return health.Skipped("the %s image starts them by its own means", s.Profile.Name)
	}
	if masked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !systemd.Masked(s.Host, name+".service") }); len(masked) > 0 {
		return health.Warned(reasonNotEnabled, "systemd has masked %s, and so will start it neither at boot nor by hand", words.List(masked)).
			WithRemedy("run `systemctl unmask %[1]s && systemctl enable %[1]s`", shellWords(masked)).WithFacts(health.Facts{Items: masked}).AsEscalating()
	}
	// Asking systemd costs more and needs root, so it is kept for units that the usual link does not vouch for.
	if doubtful := slices.DeleteFunc(slices.Clone(names), s.Host.UnitWanted); len(doubtful) > 0 {
		services, err := s.Host.Services(ctx, doubtful...)
		if errors.Is(err, host.ErrNoServiceManager) {
			return health.Skipped("%v", err)
		}
		if err != nil {
			return health.Unreadable("the state of "+words.List(doubtful), err)
		}
		if result, faulty := s.judgeServices(ctx, services); faulty {
			return result
		}
	}
	return health.Passed("systemd starts %s at boot", words.List(names))
}

func (s checks) judgeServices(ctx context.Context, services []host.Service) (health.Result, bool) {
	var disabled, missing []string
	for _, service := range services {
		if service.State == host.ServiceMissing {
			missing = append(missing, service.Name)
		} else if !service.Enabled {
			disabled = append(disabled, service.Name)
		}
	}
	switch {
	case len(disabled) > 0:
		return health.Warned(reasonNotEnabled, "systemd does not start %s at boot", words.List(disabled)).
			WithRemedy("run `systemctl enable %s`", shellWords(disabled)).WithFacts(health.Facts{Items: disabled}).AsEscalating(), true
	case len(missing) > 0 && s.Profile.Verifies && !s.joined(ctx):
		return health.Warned(reasonServiceMissing, "there is no unit for %s, and %s does not install one", words.List(missing), s.Profile.Name).
			WithRemedy("install the package of %s", words.List(missing)).WithFacts(health.Facts{Items: missing}), true
	case len(missing) > 0:
		return health.Skipped("there is no unit for %s", words.List(missing)), true
	}
	return health.Result{}, false
}

func shellWords(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = words.Shell(name)
	}
	return strings.Join(quoted, " ")
}
