package windows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonLowMemory   health.Reason = "NotEnoughMemory"
	reasonLocale      health.Reason = "LocaleNotEnglish"
	reasonNoPipe      health.Reason = "DockerPipeMissing"
	reasonManyAdapter health.Reason = "SeveralInterfaces"

	mebibyte = 1 << 20
	// Rancher's limits.
	desktopMemory, leastAvailable, advisedAvailable = 4608 * mebibyte, 500 * mebibyte, 600 * mebibyte
)

// Memory is the check windows.memory.
func Memory(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.memory", Area: health.Precondition, Stage: health.BeforeJoin, OS: health.Windows,
		Reads: "available physical memory, and whether the firmware calls the machine a desktop",
		Why:   "Rancher's join script needs over 500 MiB available, and 4.5 GiB in all on a desktop, which most VMs claim to be.",
		Run:   forRancher(env, checksOf(env).memory),
	}
}

func (c checks) memory(context.Context) health.Result {
	memory, err := c.machine.Memory()
	if err != nil {
		return health.Unreadable("the size of memory", err)
	}
	against := func(value, limit int64) health.Facts { return health.Facts{Value: &value, Limit: &limit} }
	measured := fmt.Sprintf("%s of %s is available", words.Bytes(memory.Available), words.Bytes(memory.Total))
	const relief = "add memory, or stop what holds it: `Get-Process | Sort-Object WS | Select-Object -Last 5`"
	switch {
	case memory.Total < desktopMemory && c.machine.Desktop():
		return health.Failed(reasonLowMemory, "the host has %s of memory, and Rancher needs %s where the firmware reports a desktop",
			words.Bytes(memory.Total), words.Bytes(desktopMemory)).
			WithRemedy("give the machine at least 5 GiB").WithFacts(against(memory.Total, desktopMemory))
	case memory.Available <= leastAvailable:
		return health.Failed(reasonLowMemory, "%s, and Rancher needs more than %s", measured, words.Bytes(leastAvailable)).
			WithRemedy(relief).WithFacts(against(memory.Available, leastAvailable))
	case memory.Available <= advisedAvailable:
		return health.Warned(reasonLowMemory, "%s, and Rancher advises more than %s", measured, words.Bytes(advisedAvailable)).
			WithRemedy(relief).WithFacts(against(memory.Available, advisedAvailable))
	default:
		return health.Passed("%s, above Rancher's %s", measured, words.Bytes(advisedAvailable)).
			WithFacts(against(memory.Available, advisedAvailable))
	}
}

// Locale is the check windows.locale.
func Locale(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.locale", Area: health.Precondition, Stage: health.BeforeJoin, OS: health.Windows,
		Reads: "the system locale",
		Why:   "Rancher before 2.3.3 joins only English hosts.",
		Run:   forRancher(env, checksOf(env).locale),
	}
}

// locale only warns, since the host cannot tell which Rancher it will join.
func (c checks) locale(context.Context) health.Result {
	locale, err := c.machine.Locale()
	if err != nil {
		return health.Unreadable("the system locale", err)
	}
	facts := health.Facts{Found: locale, Wanted: "en-*"}
	if strings.HasPrefix(locale, "en-") {
		return health.Passed("the system locale is %s", locale).WithFacts(facts)
	}
	return health.Warned(reasonLocale, "the system locale is %s, and Rancher before 2.3.3 refuses any but English", locale).
		WithRemedy("upgrade Rancher, or run `Set-WinSystemLocale en-US` and restart").WithFacts(facts)
}

// Interfaces is the check windows.interfaces.
func Interfaces(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.interfaces", Area: health.Precondition, Stage: health.BeforeJoin, OS: health.Windows,
		Reads: "the network adapters, and the gateways of the HNS networks",
		Why:   "Given several, Rancher may register the node under the wrong address.",
		Run:   forRancher(env, checksOf(env).interfaces),
	}
}

func (c checks) interfaces(ctx context.Context) health.Result {
	adapters, err := c.machine.Adapters()
	if err != nil {
		return health.Unreadable("the network adapters", err)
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
	facts, found := health.Facts{Items: names}, words.Count(len(names), "network interface")
	if len(names) <= 1 {
		return health.Passed("the host has %s of its own", found).WithFacts(facts)
	}
	return health.Warned(reasonManyAdapter, "the host has %s, and Rancher may pick the wrong one: %s", found, words.List(names)).
		WithRemedy("add --internal-address, with the address that the other nodes reach, to Rancher's join command").WithFacts(facts)
}

// DockerPipe is the check docker.pipe.
func DockerPipe(env *node.Env) health.Check {
	return health.Check{
		ID: "docker.pipe", Area: health.Precondition, Stage: health.BeforeJoin, OS: health.Windows,
		Reads: "the named pipe docker_engine",
		Why:   "Rancher's agent mounts that pipe, whatever DOCKER_HOST says.",
		Run:   forRancher(env, checksOf(env).dockerPipe),
	}
}

func (c checks) dockerPipe(ctx context.Context) health.Result {
	facts := health.Facts{Path: distro.DockerPipe}
	if c.machine.Exists(distro.DockerPipe) {
		return health.Passed("%s exists", distro.DockerPipe).WithFacts(facts)
	}
	engine, err := c.engine(ctx)
	if err != nil {
		return health.Skipped("there is no %s, and no engine to make it: see %s", distro.DockerPipe, health.DockerEngine)
	}
	return health.Warned(reasonNoPipe, "Docker listens at %s, but Rancher's agent needs %s", engine.Endpoint, distro.DockerPipe).
		WithRemedy("add \"npipe://\" to hosts in %s, then run `Restart-Service -Force docker`", `C:\ProgramData\docker\config\daemon.json`).
		WithFacts(facts)
}

// forRancher keeps a check to what Rancher's join script asks beyond the size of the machine and the edition of Docker.
func forRancher(env *node.Env, run func(context.Context) health.Result) func(context.Context) health.Result {
	if env.Profile.Windows.RancherBootstrap {
		return run
	}
	return func(context.Context) health.Result { return health.Skipped("only the rancher-windows profile asks") }
}
