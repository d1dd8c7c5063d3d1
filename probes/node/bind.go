package node

import (
	"context"
	"errors"
	"io/fs"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// Definition builds one check for a host.
type Definition func(*Env) health.Check

// Bind builds checks. Each gets a view of the host that records its failed reads, so that none can take what it could
// not read for absent, unless it says so with Host.BestEffort.
func (e *Env) Bind(definitions ...Definition) []health.Check {
	checks := make([]health.Check, len(definitions))
	for i, define := range definitions {
		view := *e
		var audit *host.Audit
		view.Host, audit = e.Host.Audited()
		check := define(&view)
		checks[i] = check
		checks[i].Run = func(ctx context.Context) health.Result {
			if why := e.whyNot(ctx, &check); why != "" {
				return health.Skipped("%s", why)
			}
			result := withdrawUnread(check.Run(ctx), check.Area, audit.Take())
			if e.Stage.BeforeRestart() {
				return check.Problems.Classify(result).ForRestart()
			}
			return result
		}
	}
	return checks
}

// whyNot says why a check does not apply to this host, if it does not.
func (e *Env) whyNot(ctx context.Context, check *health.Check) string {
	if check.ForPods {
		if absence, absent := e.Kubelet.Absence(ctx); absent {
			return absence
		}
	}
	if check.OnHostNetwork && e.Host.Apart("net") {
		return "this container has network settings of its own; run it on the host's network"
	}
	return ""
}

// withdrawUnread withdraws a verdict that a failed read could have changed. A problem that was seen stands all the same, while
// a verdict on a setting follows from the files alone.
func withdrawUnread(result health.Result, area health.Area, unread error) health.Result {
	if unread == nil || result.Status == health.Unknown || result.Status.IsProblem() && area != health.Precondition && area != health.NextStart {
		return result
	}
	if pathErr, ok := errors.AsType[*fs.PathError](unread); ok {
		return health.Unreadable(pathErr.Path, pathErr.Err)
	}
	return health.Unreadable("all that this check needs", unread)
}
