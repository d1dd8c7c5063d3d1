// Package microk8s tells apart the ways in which microk8s can look up and not be.
package microk8s

import (
	"context"
	"errors"
	"strings"
	"time"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/internal/snap"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const (
	reasonStopped   probes.Reason = "MicroK8sStopped"
	reasonLowMemory probes.Reason = "LowMemoryGuard"
	reasonNotReady  probes.Reason = "NodeNotReady"
	reasonNoSystemd probes.Reason = "UnitsUnreadable"

	// settleTime is how long after the kubelet starts its Node may take to be Ready.
	settleTime = 2 * time.Minute
)

// Sources is what the check examines.
type Sources struct {
	Host    *host.Host
	Profile distro.Profile
	Kubelet *kubelet.Finder
	Cluster *probes.ClusterView
}

const absent = "this host does not run microk8s"

type check struct {
	Sources
	services func(ctx context.Context, names ...string) ([]host.Service, error)
}

// Probe returns the check of a microk8s node's services.
func Probe(s Sources) probes.Probe {
	return probes.Probe{
		ID: "microk8s.services", Area: probes.Kubelet, Pace: probes.Steady, Stage: probes.AfterJoin, OS: probes.Linux,
		Reads: "the snap's lock files, units, certificates and datastore socket; in the agent, whether the Node is Ready",
		Why:   "After a reboot microk8s can seem to be running, while pods stay Pending on a taint.",
		Run:   (&check{Sources: s, services: s.Host.Services}).run,
	}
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

func (c *check) run(ctx context.Context) probes.Result {
	if !c.Host.Exists(distro.MicroK8sData) {
		return probes.Skipped(absent)
	}
	if c.Profile.Name != distro.MicroK8s {
		return c.notInUse()
	}
	if c.locked(snap.Stopped) {
		remedy := "run `microk8s start`"
		if c.worker() {
			remedy = "run `snap start microk8s --enable`, and remove " + snap.Data + "/var/lock/" + string(snap.Stopped)
		}
		return probes.Failed(reasonStopped, "microk8s was stopped with `microk8s stop`, and stays stopped across reboots").
			WithRemedy("%s", remedy).Explaining(daemonsDown()...)
	}
	// These come before the units because they make units fail. A warning among them waits for the end.
	causes := []probes.Result{c.certificates(time.Now()), c.address(ctx), c.name(ctx)}
	for _, cause := range causes {
		if cause.Status == probes.Fail {
			return cause
		}
	}
	result := c.running(ctx)
	for _, cause := range causes {
		if cause.Status.IsProblem() && result.Status == probes.Pass {
			return cause
		}
	}
	return result
}

// notInUse judges nothing of a snap beside another installation, except what it shows of the clock that both share.
func (c *check) notInUse() probes.Result {
	if result := c.certificates(time.Now()); result.Reason == reasonNotYetValid && !c.locked(snap.Stopped) {
		result.Status, result.Explains = probes.Warn, nil
		return result
	}
	return probes.Skipped(absent)
}

// daemonsDown is what follows from microk8s not running.
func daemonsDown() []probes.Effect {
	return []probes.Effect{{ID: probes.KubeletHealth}, {ID: probes.RuntimeHealth}}
}

func (c *check) running(ctx context.Context) probes.Result {
	units, err := c.expectedUnits(ctx)
	if errors.Is(err, host.ErrNoServiceManager) {
		return probes.Undecided(reasonNoSystemd, "cannot ask about microk8s's units: systemd's socket is not in /run/systemd").
			WithRemedy("in a container, mount the host's root and name it with --host-root")
	}
	if err != nil {
		return probes.Unreadable("the state of microk8s's units", err)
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
		return probes.Warned(probes.ReasonStarting, "%s, and the Node is not Ready yet", active)
	case known && !ready:
		return probes.Failed(reasonNotReady, "%s, but the Node is not Ready", active).
			WithRemedy("if no other check fails, run `%s`", snap.Restart(c.Host))
	}
	if result := c.judgeEnabled(units); result.Status.IsProblem() {
		return result
	}
	if _, known := c.Cluster.Ready(); !known {
		return probes.Passed("%s; whether the Node is Ready is known only to an agent that reaches it", active)
	}
	return probes.Passed("%s, and the Node is Ready", active)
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
