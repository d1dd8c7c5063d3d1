package pods

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
)

// The reasons of pods.start.
const (
	reasonSandboxImage health.Reason = "SandboxImageUnavailable"
	reasonNetwork      health.Reason = "PodNetworkFailing"
	reasonTimedOut     health.Reason = "SandboxTimedOut"
	reasonAddresses    health.Reason = "PodAddressesExhausted"
	reasonCannotStart  health.Reason = "PodsCannotStart"
	reasonCannotPull   health.Reason = "ImagePullsFailing"
	reasonUnattributed health.Reason = "PodFailuresUnattributed"
)

// startCheck is pods.start.
type startCheck struct {
	*checks
	outage atomic.Pointer[outage]
	proof  networkProof
}

func (c *startCheck) run(ctx context.Context) health.Result {
	runtimeLog, _ := c.Logs.Runtime.Poll(ctx)
	log, err := c.Logs.Kubelet.Poll(ctx)
	if log.Kind == "" {
		log = runtimeLog
	}
	now, held := time.Now(), c.outage.Load()
	since := c.history.suspects(now, func(pod string) owner { return ownerOf(pod, c.WitnessNamespace) })
	if held != nil && (since.IsZero() || held.since.Before(since)) {
		since = held.since
	}
	var found verdict
	if !since.IsZero() {
		starts := c.history.starts(c.startsSince(ctx, since))
		found = blame(c.weigh(ctx, c.history.standing(now, starts, c.gone(ctx, c.history.starting))))
		if !found.blamesNode() && held != nil {
			if !held.endedBy(starts) && c.observe(ctx, held.diagnosis) != absent {
				return held.result
			}
			c.outage.Store(nil)
		}
	}
	if c.Continuous && c.Witness != nil && found.wantsControl() {
		c.Witness.StartAfresh(ctx)
	}
	result := found.result(log)
	switch {
	case found.blamesNode() && c.Host.Booting():
		return result.WhileBooting()
	case found.blamesNode():
		held = newOutage(found, result)
		c.outage.Store(held)
		return held.result
	case found.ground == noGround && err != nil:
		return logs.Unread(err)
	}
	return result
}

// resume keeps a restart of the agent from clearing an outage.
func (c *startCheck) resume(last health.Result) { c.outage.CompareAndSwap(nil, storedOutage(last)) }

// weigh adds what the host shows of each failure. It drops those whose pod and cause have both gone.
func (c *startCheck) weigh(ctx context.Context, standing []failure) []failure {
	observed := map[diagnosis]presence{}
	for i := range standing {
		f := &standing[i]
		if _, known := observed[f.diagnosis]; !known {
			observed[f.diagnosis] = c.observe(ctx, f.diagnosis)
		}
		f.confirmed = observed[f.diagnosis] == present
		f.verified = f.byRuntime || f.byKubelet && !c.verifier.Forged()
		if f.owner != tenant && !c.isNamed(ctx, f.attempt) {
			f.owner = tenant
		}
	}
	return slices.DeleteFunc(standing, func(f failure) bool { return f.gone && observed[f.diagnosis] == absent })
}

func (v verdict) result(log logs.Location) health.Result {
	if v.ground == noGround {
		return health.Passed("%s shows no pod that fails to start for a reason of this node's", log)
	}
	f, pods := v.alike[0], distinct(v.alike, func(f failure) string { return f.pod })
	remedy := cmp.Or(f.remedy, "read what led to the error with `"+log.Command()+"`")
	var result health.Result
	switch v.ground {
	case eitherParty:
		result = health.Warned(reasonUnattributed, "%s cannot start, and the fault may be the pods' own or this node's", words.Few(pods))
		if !f.disproved.IsZero() {
			result = result.Noting("another pod has started here since")
		}
		remedy = "see whether the same pod starts on another node; if it does, " + remedy
	case severalRegistries:
		result = health.Warned(reasonCannotPull, "images cannot be pulled from several registries, for %s", words.Few(pods))
	case onePod:
		result = health.Warned(f.reason(), "the pod %s cannot start, for a reason of this node's", f.pod)
	case controlPod:
		control := v.alike[slices.IndexFunc(v.alike, func(f failure) bool { return f.owner != tenant })]
		result = health.Failed(f.reason(), "new pods cannot start on this node (%s), not even %s, which no tenant controls", words.Few(pods), control.pod)
	default:
		result = health.Failed(f.reason(), "new pods cannot start on this node (%s)", words.Few(pods))
	}
	if v.blamesNode() {
		remedy += "; this clears once a pod starts here"
	}
	return f.explain(result, pods).WithRemedy("%s", remedy)
}

// explain adds the component's own words to a result, and their meaning.
func (f *failure) explain(result health.Result, pods []string) health.Result {
	const listed = 10
	if f.cause != "" {
		result = result.Because("%s", f.cause)
	}
	result = result.Quoting(health.Quote{Speaker: health.OwnError, Text: f.err})
	result.Cause, result.Facts.Items = logs.Fingerprint(f.err), pods[:min(len(pods), listed)]
	return result
}

func (d diagnosis) reason() health.Reason {
	switch {
	case d.fault == signature.SandboxImageMissing:
		return reasonSandboxImage
	case d.fault == signature.AddressesUsedUp:
		return reasonAddresses
	case d.step == signature.Network:
		return reasonNetwork
	case d.fault == signature.TimedOut:
		return reasonTimedOut
	default:
		return reasonCannotStart
	}
}
