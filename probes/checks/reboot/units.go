package reboot

import (
	"context"
	"path"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonUnitBroken health.Reason = "UnitWouldNotStart"
	reasonRescueBoot health.Reason = "BootsIntoRescue"

	editUnit = "restore that, or correct the unit"
)

// Units finds what will keep systemd from starting the daemons, although they are enabled.
func Units(env *node.Env) health.Check {
	return check(health.Check{
		ID: "reboot.units", OS: health.Linux,
		Reads: "the kubelet's and the runtime's units, the programs, files and units that they need, and systemd's default target",
		Why:   "A daemon outlives its program, its file of variables and the units that it requires, but does not start without them.",
		Run:   func(ctx context.Context) health.Result { return judgeUnits(ctx, env) },
	}, reasonUnitBroken, reasonRescueBoot)
}

func services(ctx context.Context, env *node.Env) []string {
	names := []string{env.Profile.Kubelet.Service}
	if !env.Runtime.Absent() {
		names = append(names, env.Runtime.Service(ctx))
	}
	if !env.Runtime.IndependentOfDocker(ctx) && env.Runtime.Socket(ctx) != "" {
		names = append(names, "docker")
	}
	return slices.Compact(names)
}

func judgeUnits(ctx context.Context, env *node.Env) health.Result {
	h := env.Host
	var found obstacles
	if target := path.Base(h.RealPath("/etc/systemd/system/default.target")); target == "rescue.target" || target == "emergency.target" {
		found.add(reasonRescueBoot, "run `systemctl set-default multi-user.target`", "systemd's default is %s, which starts no service", target)
	}
	var judged []string
	for _, name := range services(ctx, env) {
		if unit := systemd.Load(h, name); unit.Defined() {
			judged = append(judged, name+".service")
			judgeUnit(h, name+".service", unit, &found)
		}
	}
	if len(judged) == 0 {
		return found.or(health.Skipped("the daemons have no units"))
	}
	return found.or(health.Passed("%s can be started", words.List(judged)))
}

func judgeUnit(h *host.Host, name string, unit *systemd.Service, found *obstacles) {
	refuse := func(remedy, format string, args ...any) {
		found.add(reasonUnitBroken, remedy, "systemd would not start "+name+": "+format, args...)
	}
	switch commands, oneshot := len(unit.Settings("ExecStart")), slices.Contains(unit.Settings("Type"), "oneshot"); {
	case commands > 1 && !oneshot:
		refuse("put an empty `ExecStart=` line before the drop-in's own", "it has %d ExecStart lines, since a drop-in adds one without clearing the other", commands)
	case commands == 0 && !oneshot:
		refuse("give it one, or remove the drop-in that clears it", "it has no ExecStart")
	}
	for _, file := range unit.RequiredFiles() {
		// What is under /run is made by the boot.
		if h.FirstPresent(file) == "" && !host.Under(h.RealPath(file), "/run") {
			refuse(editUnit, "it needs %s, which does not exist", file)
		}
	}
	for _, required := range unit.Requirements() {
		switch masked, exists := systemd.Masked(h, required), systemd.Exists(h, required); {
		case masked:
			refuse("run `systemctl unmask "+words.Shell(required)+"`, or correct the unit", "it requires %s, which is masked", required)
		case !exists && (path.Ext(required) == ".service" || path.Ext(required) == ".socket"):
			refuse(editUnit, "it requires %s, which is not installed", required)
		}
	}
	if !boot.BySystemd(h) { // Whatever starts the daemons here may find their programs elsewhere.
		return
	}
	for _, program := range unit.Programs() {
		if fault := unfitToRun(h, h.FindProgram(program)); fault != "" {
			refuse("install it again, or correct the unit", "its program %s %s", program, fault)
		}
	}
}

func unfitToRun(h *host.Host, file string) string {
	info, err := h.Stat(file)
	switch {
	case h.FirstPresent(file) == "":
		return "does not exist"
	case err != nil:
		return ""
	case info.Size() == 0:
		return "is empty"
	case info.IsDir() || !strings.Contains(info.Mode().Perm().String(), "x"):
		return "is not executable"
	default:
		return ""
	}
}
