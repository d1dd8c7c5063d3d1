// Package reboot judges what the next start will read, and not what runs now: of the host, of its daemons, or of a newer kubelet.
//
// What it finds are warnings, since the node works. Before a reboot or an upgrade they count as failures.
package reboot

import (
	"context"
	"fmt"
	"sync"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

// searchTimeout allows for reading a daemon's program from a slow disk, which happens once for each version.
const searchTimeout = 30 * time.Second

// check fills in what the checks of this package share. Each of the reasons keeps the node from coming back.
func check(c health.Check, reasons ...health.Reason) health.Check {
	c.Area, c.Timeout = health.NextStart, searchTimeout
	if c.Stage == health.Always {
		c.Stage = health.AfterJoin
	}
	for _, reason := range reasons {
		c.Problems = append(c.Problems, health.ProblemType{Reason: reason, AtRestart: true})
	}
	return c
}

// obstacles collects what one check finds.
type obstacles []health.Result

func (o *obstacles) add(reason health.Reason, remedy, format string, args ...any) {
	result := health.Warned(reason, format, args...).WithRemedy("%s", remedy)
	result.Cause = result.Message
	*o = append(*o, result)
}

// or gives the first obstacle, with the others as notes, or else the result for none.
func (o obstacles) or(none health.Result) health.Result {
	if len(o) == 0 {
		return none
	}
	const shown = 4
	result := o[0]
	for _, other := range o[1:min(len(o), shown)] {
		result = result.Noting("also, %s", other.Message)
	}
	if len(o) > shown {
		result = result.Noting("and %d more", len(o)-shown)
	}
	return result
}

// nextStart is what the daemons will start with. The checks of one round share a reading.
type nextStart struct {
	kubelet kubelet.NextStart
	// runtime and docker are nil where the node has none.
	runtime, docker *daemon
}

type reader struct {
	env *node.Env

	mu   sync.Mutex
	at   time.Time
	last nextStart
}

func sharedReader(env *node.Env) *reader {
	return node.Shared(env, func(env *node.Env) *reader { return &reader{env: env} })
}

func (r *reader) read(ctx context.Context) nextStart {
	const oneRound = 2 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) >= oneRound {
		r.last = nextStart{r.env.Kubelet.NextStart(ctx, r.env.UpgradeTo), r.readRuntime(ctx), r.readDocker()}
		r.at = time.Now()
	}
	return r.last
}

// daemons lists those that the node cannot do without.
func (n nextStart) daemons() (needed []*daemon) {
	if n.runtime != nil {
		needed = append(needed, n.runtime)
	}
	if n.docker != nil && n.runtime == nil {
		needed = append(needed, n.docker)
	}
	return needed
}

// theKubelet names the kubelet that will start.
func (n nextStart) theKubelet() string {
	if version := n.kubelet.Settings.Version; version.Known() {
		return fmt.Sprintf("the kubelet 1.%d", version.Minor)
	}
	return "the kubelet"
}

// fromImage reports whether the distribution is a machine image, which prepares the host at every boot by its own means.
func fromImage(profile distro.Profile) bool {
	return profile.PreparesKernel && profile.Kubelet.DataDir == "" && profile.Name != distro.MicroK8s
}
