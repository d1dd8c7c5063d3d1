package microk8s

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonUnitLooping  health.Reason = "UnitRestarting"
	reasonUnitFailed   health.Reason = "UnitFailed"
	reasonUnitInactive health.Reason = "UnitInactive"
	reasonUnitDisabled health.Reason = "UnitNotEnabled"

	unitPrefix = "snap.microk8s.daemon-"
	dqlite     = "k8s-dqlite"

	// A unit is looping once it has been restarted loopRestarts times, until it has run for shortLife.
	loopRestarts = 3
	shortLife    = 30 * time.Second
)

// candidates names the units that this role runs in any version, less those that are switched off on purpose.
func (c *check) candidates() []string {
	worker, ha := c.worker(), c.locked(snap.Dqlite)
	names := []string{"containerd", "cluster-agent", "kubelite"}
	add := func(when bool, more ...string) {
		if when {
			names = append(names, more...)
		}
	}
	separate := !c.locked(snap.Kubelite)
	add(separate, "kubelet", "proxy")
	add(separate && !worker, "apiserver", "scheduler", "controller-manager")
	add(worker, "apiserver-proxy", "traefik")
	add(!worker, "apiserver-kicker")
	add(ha && !worker, dqlite)
	add(!ha, "flanneld")
	add(!ha && !worker, "etcd")
	return slices.DeleteFunc(names, func(name string) bool { return c.locked(snap.SwitchedOff(name)) })
}

// expectedUnits returns the state of each unit that should run. The snap declares only those of its own version.
func (c *check) expectedUnits(ctx context.Context) ([]host.Service, error) {
	names := c.candidates()
	for i := range names {
		names[i] = unitPrefix + names[i]
	}
	units, err := c.services(ctx, names...)
	units = slices.DeleteFunc(units, func(u host.Service) bool { return u.State == host.ServiceMissing && short(u) != "containerd" })
	// From 1.21 to 1.24 both kinds are declared, and without lite.lock it is kubelite that stays idle.
	if has(units, "kubelet") {
		units = slices.DeleteFunc(units, func(u host.Service) bool { return short(u) == "kubelite" })
	}
	return units, err
}

func short(unit host.Service) string { return strings.TrimPrefix(unit.Name, unitPrefix) }

func has(units []host.Service, name string) bool {
	return slices.ContainsFunc(units, func(u host.Service) bool { return short(u) == name })
}

func (c *check) looping(unit host.Service) bool {
	if unit.Restarts < loopRestarts || unit.State == host.ServiceFailed || unit.State == host.ServiceStopped {
		return false
	}
	process, err := c.Host.Process(unit.PID)
	if err != nil {
		return unit.State != host.ServiceRunning
	}
	age, known := c.Host.Age(process)
	return known && age < shortLife
}

func (c *check) judgeUnits(units []host.Service) health.Result {
	down := slices.DeleteFunc(slices.Clone(units), func(u host.Service) bool { return u.State == host.ServiceRunning && !c.looping(u) })
	if len(down) == 0 {
		return health.Passed("every unit is active")
	}
	result := c.judgeDown(down)
	result.Facts.Items = shortNames(down)
	switch {
	case has(down, "containerd"):
		return result
	case has(down, "kubelite"), has(down, "kubelet"):
		return result.Sparing(health.RuntimeHealth)
	default:
		return result.Sparing(health.RuntimeHealth, health.KubeletHealth)
	}
}

func (c *check) judgeDown(down []host.Service) health.Result {
	var states []string
	for _, unit := range down {
		states = append(states, c.describe(unit))
	}
	summary := "in microk8s, " + words.List(states)
	culprit, broken := c.culprit(down)
	failed := slices.ContainsFunc(down, func(u host.Service) bool { return u.State == host.ServiceFailed })
	idle := slices.ContainsFunc(down, func(u host.Service) bool { return u.State == host.ServiceStopped || u.State == host.ServiceMissing })
	disabled := slices.ContainsFunc(down, func(u host.Service) bool { return !u.Enabled })
	switch {
	case c.Host.Booting() && !disabled && !failed:
		return health.Warned(health.ReasonStarting, "the host has just booted, and %s", summary)
	case broken && c.looping(culprit):
		return health.Failed(reasonUnitLooping, "%s", summary).WithRemedy("%s", host.LogAdvice(culprit.Name)).WithFacts(health.Facts{Name: culprit.Name})
	case broken:
		return health.Failed(reasonUnitFailed, "%s", summary).WithRemedy("%s", host.RestartAdvice(culprit.Name)).WithFacts(health.Facts{Name: culprit.Name})
	case idle:
		return health.Failed(reasonUnitInactive, "%s", summary).WithRemedy("%s", c.startAdvice(down))
	default:
		return health.Warned(health.ReasonStarting, "%s", summary)
	}
}

// culprit picks, of the units that have failed or loop, one that the others depend on: kubelite exits without its datastore.
func (c *check) culprit(down []host.Service) (host.Service, bool) {
	broken := slices.DeleteFunc(slices.Clone(down), func(u host.Service) bool { return u.State != host.ServiceFailed && !c.looping(u) })
	if len(broken) == 0 {
		return host.Service{}, false
	}
	needed := slices.IndexFunc(broken, func(u host.Service) bool { return slices.Contains([]string{dqlite, "etcd", "containerd"}, short(u)) })
	return broken[max(0, needed)], true
}

func (c *check) describe(unit host.Service) string {
	switch {
	case c.looping(unit):
		return fmt.Sprintf("%s is restarting in a loop", short(unit))
	case unit.State == host.ServiceFailed:
		return fmt.Sprintf("%s failed with status %d", short(unit), unit.ExitStatus)
	default:
		return fmt.Sprintf("%s is %s", short(unit), unit.State)
	}
}

func (c *check) judgeEnabled(units []host.Service) health.Result {
	units = slices.DeleteFunc(slices.Clone(units), func(u host.Service) bool { return u.Enabled })
	disabled := shortNames(units)
	if len(disabled) == 0 {
		return health.Passed("every unit is enabled")
	}
	return health.Warned(reasonUnitDisabled, "microk8s runs now, but after a reboot it will lack %s", words.List(disabled)).
		WithRemedy("%s", c.startAdvice(units)).WithFacts(health.Facts{Items: disabled}).AsEscalating()
}

func shortNames(units []host.Service) []string {
	var names []string
	for _, unit := range units {
		names = append(names, short(unit))
	}
	return names
}
