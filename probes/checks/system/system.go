// Package system checks the preconditions of a node: its size, kernel, network, name and clock.
//
// A check fails for what will break the join, the kubelet or pods. It warns of what might.
package system

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

// checks holds the judgement that the checks of this package share.
type checks struct{ *node.Env }

func (s checks) settings(ctx context.Context) kubelet.Settings { return s.Kubelet.Look(ctx).Settings }

// joined reports whether the host is a node already, which it may be even in preflight.
func (s checks) joined(ctx context.Context) bool {
	if s.Stage != health.BeforeJoin {
		return true
	}
	state := s.Kubelet.Look(ctx)
	return state.Process != nil && s.Host.FirstPresent(state.Settings.Kubeconfig) != ""
}

// kubeletSettled reports whether a kubelet has outlived its start-up checks.
func (s checks) kubeletSettled(ctx context.Context) bool {
	const startUpChecks = 30 * time.Second
	process := s.Kubelet.Look(ctx).Process
	if process == nil {
		return false
	}
	age, known := s.Host.Age(process)
	return !known || age > startUpChecks
}

// stopsKubelet marks a failure that should keep a kubelet from starting. One that runs regardless knows better.
func (s checks) stopsKubelet(ctx context.Context, result health.Result) health.Result {
	if s.kubeletSettled(ctx) {
		return result.AsWarning()
	}
	return result
}

// failIf picks the builder for a fault that breaks something only in some circumstances.
func failIf(breaks bool) func(health.Reason, string, ...any) health.Result {
	if breaks {
		return health.Failed
	}
	return health.Warned
}

// cannotRead is the result for a fact that could not be read. A host that has no such fact is not at fault.
func cannotRead(what string, err error) health.Result {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) {
		return health.Skipped("this host does not show %s", what)
	}
	return health.Unreadable(what, err)
}

// withoutSettings is the result while the kubelet's settings are not known. A mistake in them is kubelet.health's to report.
func withoutSettings(err error) health.Result {
	if _, unread := errors.AsType[*fs.PathError](err); unread && !errors.Is(err, fs.ErrNotExist) {
		return health.Unreadable("the kubelet's settings", err)
	}
	return health.Skipped("the kubelet's settings are not known")
}

func measured(value, limit int64) health.Facts { return health.Facts{Value: &value, Limit: &limit} }
