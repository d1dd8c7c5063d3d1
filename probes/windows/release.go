package windows

import (
	"context"
	"fmt"

	"nodevet/probes"
)

const (
	reasonTooOld    probes.Reason = "WindowsTooOld"
	reasonUnpatched probes.Reason = "WindowsUnpatched"
	reasonNotServer probes.Reason = "NotWindowsServer"

	// firstContainerBuild, Windows Server 2019, applies under a profile that names no build.
	firstContainerBuild = 17763
)

type release struct {
	Product      string
	Build, Patch int
	// Installation is Client, Server, Server Core or Nano Server.
	Installation string
}

func (c checks) version(context.Context) probes.Result {
	r, err := c.machine.Release()
	if err != nil {
		return probes.Unreadable("the version of Windows", err)
	}
	needs := c.Profile.Windows
	oldestBuild, oldestPatch := max(needs.OldestBuild, firstContainerBuild), needs.OldestPatch[r.Build]
	facts := probes.Facts{Name: r.Product, Version: fmt.Sprintf("%d.%d", r.Build, r.Patch)}
	subject := fmt.Sprintf("%s is build %s", r.Product, facts.Version)
	result := probes.Passed("%s; the %s profile needs build %d or later", subject, c.Profile.Name, oldestBuild)
	switch {
	case r.Build < oldestBuild:
		facts.Wanted = fmt.Sprint(oldestBuild)
		result = probes.Failed(reasonTooOld, "%s, and the %s profile needs build %d or later", subject, c.Profile.Name, oldestBuild).
			WithRemedy("use a host with Windows Server 2019, 2022 or 2025")
	case r.Patch < oldestPatch:
		facts.Wanted = fmt.Sprintf("%d.%d", r.Build, oldestPatch)
		result = probes.Failed(reasonUnpatched, "%s, and the %s profile needs %s or later", subject, c.Profile.Name, facts.Wanted).
			WithRemedy("install the latest cumulative update, for example from `sconfig`, and restart")
	case r.Installation == "Client":
		result = probes.Warned(reasonNotServer, "%s, a desktop edition, and Kubernetes supports only Windows Server", subject).
			WithRemedy("use Windows Server for anything but a trial")
	}
	return result.WithFacts(facts)
}
