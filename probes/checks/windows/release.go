package windows

import (
	"context"
	"fmt"

	"nodevet/probes/health"
	"nodevet/probes/node"
)

const (
	reasonTooOld    health.Reason = "WindowsTooOld"
	reasonUnpatched health.Reason = "WindowsUnpatched"
	reasonNotServer health.Reason = "NotWindowsServer"

	// firstContainerBuild, Windows Server 2019, applies under a profile that names no build.
	firstContainerBuild = 17763
)

type release struct {
	Product      string
	Build, Patch int
	// Installation is Client, Server, Server Core or Nano Server.
	Installation string
}

// Version is the check windows.version.
func Version(env *node.Env) health.Check {
	return health.Check{
		ID: "windows.version", Area: health.Precondition, OS: health.Windows,
		Reads: "the product, build and patch level in the registry",
		Why:   "Kubernetes needs Windows Server 2019 or later, and RKE2 needs a patch level that the first media lack.",
		Run:   checksOf(env).version,
	}
}

func (c checks) version(context.Context) health.Result {
	r, err := c.machine.Release()
	if err != nil {
		return health.Unreadable("the version of Windows", err)
	}
	needs := c.Profile.Windows
	oldestBuild, oldestPatch := max(needs.OldestBuild, firstContainerBuild), needs.OldestPatch[r.Build]
	facts := health.Facts{Name: r.Product, Version: fmt.Sprintf("%d.%d", r.Build, r.Patch)}
	subject := fmt.Sprintf("%s is build %s", r.Product, facts.Version)
	result := health.Passed("%s; the %s profile needs build %d or later", subject, c.Profile.Name, oldestBuild)
	switch {
	case r.Build < oldestBuild:
		facts.Wanted = fmt.Sprint(oldestBuild)
		result = health.Failed(reasonTooOld, "%s, and the %s profile needs build %d or later", subject, c.Profile.Name, oldestBuild).
			WithRemedy("use a host with Windows Server 2019, 2022 or 2025")
	case r.Patch < oldestPatch:
		facts.Wanted = fmt.Sprintf("%d.%d", r.Build, oldestPatch)
		result = health.Failed(reasonUnpatched, "%s, and the %s profile needs %s or later", subject, c.Profile.Name, facts.Wanted).
			WithRemedy("install the latest cumulative update, for example from `sconfig`, and restart")
	case r.Installation == "Client":
		result = health.Warned(reasonNotServer, "%s, a desktop edition, and Kubernetes supports only Windows Server", subject).
			WithRemedy("use Windows Server for anything but a trial")
	}
	return result.WithFacts(facts)
}
