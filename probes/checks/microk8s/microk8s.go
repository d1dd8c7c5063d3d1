// Package microk8s tells apart the ways in which microk8s can look up and not be.
package microk8s

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"nodevet/probes/checks/daemon"
	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonStopped   health.Reason = "MicroK8sStopped"
	reasonDisabled  health.Reason = "SnapDisabled"
	reasonLowMemory health.Reason = "LowMemoryGuard"
	reasonNotReady  health.Reason = "NodeNotReady"
	reasonNoSystemd health.Reason = "UnitsUnreadable"

	// settleTime is how long after the kubelet starts its Node may take to be Ready.
	settleTime = 2 * time.Minute
	// lowMemory is the size up to which an install sets the low-memory guard.
	lowMemory = 512 << 20
)

const absent = "this host does not run microk8s"

type check struct {
	*node.Env
	words    *daemon.LastWords
	services func(ctx context.Context, names ...string) ([]host.Service, error)
}

// Services is the check of a microk8s node's services.
func Services(env *node.Env) health.Check {
	daemonsDown := []health.Effect{{ID: health.KubeletHealth}, {ID: health.RuntimeHealth}}
	unsigned := append(health.KubeletCannotStart(), health.Effect{ID: health.KubeletCertificate})
	return health.Check{
		ID: "microk8s.services", Area: health.Kubelet, Pace: health.Steady, Stage: health.AfterJoin, OS: health.Linux,
		Problems: health.Problems{
			{Reason: reasonUnitDisabled, AtRestart: true},
			{Reason: reasonStopped, AtRestart: true, Repair: health.Restart, Causes: daemonsDown},
			{Reason: reasonUnitFailed, Repair: health.Restart, Causes: daemonsDown},
			{Reason: reasonUnitLooping, Repair: health.Restart, Causes: daemonsDown},
			{Reason: reasonUnitInactive, Repair: health.Restart, Causes: daemonsDown},
			{Reason: reasonDisabled, AtRestart: true, Repair: health.Restart, Causes: daemonsDown},
			{Reason: reasonLowMemory, AtRestart: true, Repair: health.Replace, Causes: []health.Effect{{ID: health.KubeletHealth}}},
			{Reason: expiry.Expired, AtRestart: true, Repair: health.Replace, Causes: unsigned},
			{Reason: expiry.NotYetValid, Repair: health.Reboot, Causes: unsigned},
			{Reason: reasonAddressChanged, AtRestart: true, Repair: health.Replace, Causes: health.KubeletCannotStart()},
			{Reason: reasonNameChanged, Repair: health.Replace, Causes: []health.Effect{{ID: health.NodeName}}},
			{Reason: reasonDatastore, Repair: health.Restart, Shared: true, Causes: health.KubeletCannotStart()},
			{Reason: reasonNotReady, Repair: health.Restart, Shared: true},
		},
		Timeout: health.UsualTimeout + daemon.ExplainTimeout,
		Reads:   "the snap's lock files, units, certificates and datastore socket; in the agent, whether the Node is Ready; on a failure, the end of its log",
		Why:     "After a reboot microk8s can seem to be running, while pods stay Pending on a taint.",
		Run:     (&check{Env: env, services: env.Host.Services, words: daemon.NewLastWords(env)}).run,
	}
}

// quoting adds the words of the unit that a failure names.
func (c *check) quoting(ctx context.Context, result health.Result) health.Result {
	state, told := map[health.Reason]lastwords.State{
		reasonUnitFailed: lastwords.Down, reasonUnitLooping: lastwords.Looping, reasonDatastore: lastwords.Unwell,
	}[result.Reason]
	if !told {
		return result
	}
	unit := result.Facts.Name
	return c.words.Explain(ctx, result, c.Logs.Hub.Daemon(logs.Location{Kind: logs.Unit, Name: unit}), state, daemon.Advice{Service: unit})
}

func (c *check) locked(lock snap.Lock) bool { return snap.Locked(c.Host, lock) }

func (c *check) worker() bool { return c.locked(snap.Worker) }

// startAdvice allows for a worker, on which `microk8s start` does nothing.
func (c *check) startAdvice(units []host.Service) string {
	if !c.worker() {
		return "run `microk8s start`, which also enables them"
	}
	var names []string
	for _, unit := range units {
		names = append(names, strings.TrimPrefix(unit.Name, "snap."))
	}
	return "run `snap start " + strings.Join(names, " ") + " --enable`"
}

func (c *check) run(ctx context.Context) health.Result {
	if c.Profile.Name != distro.MicroK8s {
		return c.notInUse()
	}
	if dir := snap.Unlinked(c.Host); dir != "" {
		return health.Failed(reasonDisabled, "the microk8s snap is disabled, or in the middle of a refresh: %s is there, and %s is not", dir, snap.Data).
			WithRemedy("%s", snap.RelinkAdvice)
	}
	if !c.Host.Exists(snap.Data) {
		return health.Skipped(absent)
	}
	// `microk8s start` refuses under the guard, so that comes first.
	guard := c.memoryGuard(ctx)
	if guard.Status == health.Fail {
		return guard
	}
	if c.locked(snap.Stopped) {
		remedy := "run `microk8s start`"
		if c.worker() {
			remedy = "run `snap start microk8s --enable`"
		}
		return health.Failed(reasonStopped, "microk8s was stopped with `microk8s stop`, and stays stopped across reboots").
			WithRemedy("%s", remedy)
	}
	result := c.weigh(ctx, c.running(ctx), c.address(ctx), c.certificates(), c.name(ctx), guard, c.frontProxy())
	if result.Status == health.Pass {
		return result.TriedAt(c.Cluster.KubeletHeard(), reasonDatastore, reasonNotReady)
	}
	return result
}

// weigh picks one verdict from the state of the daemons and from what can bring kubelite down, and mentions every other failure.
func (c *check) weigh(ctx context.Context, daemons health.Result, causes ...health.Result) health.Result {
	failures := slices.DeleteFunc(slices.Clone(causes), func(r health.Result) bool { return r.Status != health.Fail })
	warning := slices.IndexFunc(causes, func(r health.Result) bool { return r.Status == health.Warn })
	switch {
	case len(failures) > 0:
		verdict := failures[0]
		if daemons.Status == health.Fail && daemons.Reason != reasonNotReady {
			failures = append(failures, daemons)
		}
		for _, other := range failures[1:] {
			verdict = verdict.Noting("also, %s", other.Message)
		}
		return verdict
	case warning >= 0 && daemons.Status == health.Pass:
		return causes[warning]
	case warning >= 0 && daemons.Reason == reasonNoSystemd:
		return causes[warning].Noting("%s", daemons.Message)
	default:
		return c.quoting(ctx, daemons)
	}
}

// memoryGuard goes by the lock alone, as the snap's wrappers do: they exit on it, however much memory was added since.
func (c *check) memoryGuard(ctx context.Context) health.Result {
	if !c.locked(snap.LowMemoryGuard) || c.worker() {
		return health.Passed("the low-memory guard is off")
	}
	remedy := "run `microk8s start --disable-low-memory-guard`"
	if memory, err := c.Host.Memory(); err == nil && memory.Total <= lowMemory {
		remedy = "give this host more than " + words.Bytes(lowMemory) + " of memory, then " + remedy + "; or join it to a cluster with --worker"
	}
	result := health.Failed(reasonLowMemory, "microk8s's low-memory guard keeps its control plane from starting").
		Because("the snap was installed on %s of memory or less", words.Bytes(lowMemory)).WithRemedy("%s", remedy)
	if c.Kubelet.Look(ctx).Process != nil {
		return result.AsWarning().AsEscalating().Noting("kubelite runs until its next restart")
	}
	return result
}

// notInUse judges nothing of a snap beside another installation, except what it shows of the clock that both share.
func (c *check) notInUse() health.Result {
	if result := c.certificates(); result.Reason == expiry.NotYetValid && !c.locked(snap.Stopped) {
		return result.AsWarning()
	}
	return health.Skipped(absent)
}

func (c *check) running(ctx context.Context) health.Result {
	units, err := c.expectedUnits(ctx)
	if errors.Is(err, host.ErrNoServiceManager) {
		return health.Undecided(reasonNoSystemd, "cannot ask about microk8s's units: systemd's socket is not in /run/systemd").
			WithRemedy("in a container, mount the host's root and name it with --host-root")
	}
	if err != nil {
		return health.Unreadable("the state of microk8s's units", err)
	}
	if result := c.judgeUnits(units); result.Status.IsProblem() {
		return result
	}
	if result := c.datastore(ctx, units); result.Status.IsProblem() {
		return result
	}
	active := "microk8s's " + words.Count(len(units), "unit") + " are active"
	switch ready, known := c.Cluster.Ready(); {
	case known && !ready && c.settling(ctx):
		return health.Warned(health.ReasonStarting, "%s, and the Node is not Ready yet", active)
	case known && !ready:
		return health.Failed(reasonNotReady, "%s, but the Node is not Ready", active).
			WithRemedy("if no other check fails, run `%s`", snap.Restart(c.Host))
	}
	if result := c.judgeEnabled(units); result.Status.IsProblem() {
		return result
	}
	if _, known := c.Cluster.Ready(); !known {
		return health.Passed("%s; whether the Node is Ready is known only to an agent that reaches it", active)
	}
	return health.Passed("%s, and the Node is Ready", active)
}

// settling reports whether the host or its kubelet started too lately for a verdict.
func (c *check) settling(ctx context.Context) bool {
	if process := c.Kubelet.Look(ctx).Process; process != nil {
		if age, known := c.Host.Age(process); known && age < settleTime {
			return true
		}
	}
	return c.Host.Booting()
}
