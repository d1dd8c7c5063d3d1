package windows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/words"
)

const (
	reasonLowMemory   probes.Reason = "NotEnoughMemory"
	reasonLocale      probes.Reason = "LocaleNotEnglish"
	reasonNoPipe      probes.Reason = "DockerPipeMissing"
	reasonManyAdapter probes.Reason = "SeveralInterfaces"

	mebibyte = 1 << 20
	// Rancher's limits.
	desktopMemory, leastAvailable, advisedAvailable = 4608 * mebibyte, 500 * mebibyte, 600 * mebibyte
)

// rancherProbes are what Rancher's join script asks beyond the size of the machine and the edition of Docker.
func (c checks) rancherProbes() []probes.Probe {
	all := []probes.Probe{{
		ID: "windows.memory", Run: c.memory,
		Reads: "available physical memory, and whether the firmware calls the machine a desktop",
		Why:   "Rancher's join script needs over 500 MiB available, and 4.5 GiB in all on a desktop, which most VMs claim to be.",
	}, {
		ID: "windows.locale", Run: c.locale,
		Reads: "the system locale",
		Why:   "Rancher before 2.3.3 joins only English hosts.",
	}, {
		ID: "windows.interfaces", Run: c.interfaces,
		Reads: "the network adapters, and the gateways of the HNS networks",
		Why:   "Given several, Rancher may register the node under the wrong address.",
	}, {
		ID: "docker.pipe", Run: c.dockerPipe,
		Reads: "the named pipe docker_engine",
		Why:   "Rancher's agent mounts that pipe, whatever DOCKER_HOST says.",
	}}
	for i := range all {
		all[i].Area, all[i].Stage = probes.Precondition, probes.BeforeJoin
		if !c.Profile.Windows.RancherBootstrap {
			all[i].Run = func(context.Context) probes.Result { return probes.Skipped("only the rancher-windows profile asks") }
		}
	}
	return all
}

func (c checks) memory(context.Context) probes.Result {
	memory, err := c.machine.Memory()
	if err != nil {
		return probes.Unreadable("the size of memory", err)
	}
	against := func(value, limit int64) probes.Facts { return probes.Facts{Value: &value, Limit: &limit} }
	measured := fmt.Sprintf("%s of %s is available", words.Bytes(memory.Available), words.Bytes(memory.Total))
	const relief = "add memory, or stop what holds it: `Get-Process | Sort-Object WS | Select-Object -Last 5`"
	switch {
	case memory.Total < desktopMemory && c.machine.Desktop():
		return probes.Failed(reasonLowMemory, "the host has %s of memory, and Rancher needs %s where the firmware reports a desktop",
			words.Bytes(memory.Total), words.Bytes(desktopMemory)).
			WithRemedy("give the machine at least 5 GiB").WithFacts(against(memory.Total, desktopMemory))
	case memory.Available <= leastAvailable:
		return probes.Failed(reasonLowMemory, "%s, and Rancher needs more than %s", measured, words.Bytes(leastAvailable)).
			WithRemedy(relief).WithFacts(against(memory.Available, leastAvailable))
	case memory.Available <= advisedAvailable:
		return probes.Warned(reasonLowMemory, "%s, and Rancher advises more than %s", measured, words.Bytes(advisedAvailable)).
			WithRemedy(relief).WithFacts(against(memory.Available, advisedAvailable))
	default:
		return probes.Passed("%s, above Rancher's %s", measured, words.Bytes(advisedAvailable)).
			WithFacts(against(memory.Available, advisedAvailable))
	}
}

// locale only warns, since the host cannot tell which Rancher it will join.
func (c checks) locale(context.Context) probes.Result {
	locale, err := c.machine.Locale()
	if err != nil {
		return probes.Unreadable("the system locale", err)
	}
	facts := probes.Facts{Found: locale, Wanted: "en-*"}
	if strings.HasPrefix(locale, "en-") {
		return probes.Passed("the system locale is %s", locale).WithFacts(facts)
	}
	return probes.Warned(reasonLocale, "the system locale is %s, and Rancher before 2.3.3 refuses any but English", locale).
		WithRemedy("upgrade Rancher, or run `Set-WinSystemLocale en-US` and restart").WithFacts(facts)
}

func (c checks) interfaces(ctx context.Context) probes.Result {
	adapters, err := c.machine.Adapters()
	if err != nil {
		return probes.Unreadable("the network adapters", err)
	}
	networks, _ := c.networks(ctx) // Without them, Docker's own adapter costs a needless warning at worst.
	var gateways, names []string
	for _, network := range networks {
		for _, subnet := range network.Subnets {
			gateways = append(gateways, subnet.GatewayAddress)
		}
	}
	for _, a := range adapters {
		if !slices.Contains(gateways, a.Address.String()) {
			names = append(names, fmt.Sprintf("%s (%s)", a.Name, a.Address))
		}
	}
	facts, found := probes.Facts{Items: names}, words.Count(len(names), "network interface")
	if len(names) <= 1 {
		return probes.Passed("the host has %s of its own", found).WithFacts(facts)
	}
	return probes.Warned(reasonManyAdapter, "the host has %s, and Rancher may pick the wrong one: %s", found, words.List(names)).
		WithRemedy("add --internal-address, with the address that the other nodes reach, to Rancher's join command").WithFacts(facts)
}

func (c checks) dockerPipe(ctx context.Context) probes.Result {
	facts := probes.Facts{Path: distro.DockerPipe}
	if c.machine.Exists(distro.DockerPipe) {
		return probes.Passed("%s exists", distro.DockerPipe).WithFacts(facts)
	}
	engine, err := c.Engine(ctx)
	if err != nil {
		return probes.Skipped("there is no %s, and no engine to make it: see %s", distro.DockerPipe, probes.DockerEngine)
	}
	return probes.Warned(reasonNoPipe, "Docker listens at %s, but Rancher's agent needs %s", engine.Endpoint, distro.DockerPipe).
		WithRemedy("add \"npipe://\" to hosts in %s, then run `Restart-Service -Force docker`", `C:\ProgramData\docker\config\daemon.json`).
		WithFacts(facts)
}
