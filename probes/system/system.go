// Package system checks the preconditions of a node: its size, kernel, network, name and clock.
//
// A check fails for what will break the join, the kubelet or pods. It warns of what might.
package system

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"nodevet/probes"
	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/host"
	"nodevet/probes/internal/advice"
	"nodevet/probes/kubelet"
)

// Sources is what the checks examine.
type Sources struct {
	Host    *host.Host
	Profile distro.Profile
	Role    distro.Role
	Stage   probes.Stage
	Kubelet *kubelet.Finder
	Runtime *cri.Client
	Docker  *docker.Client
	Cluster *probes.ClusterView
	// Server is nil when the user named none.
	Server *Server
	// NodeName is the name that the user gave the Node, if any.
	NodeName string
}

// Probes returns the checks, in the order of the reference.
func Probes(s *Sources) []probes.Probe {
	all := slices.Concat(
		s.joinProbes(), s.sizeProbes(), s.nameProbes(), s.swapProbes(), s.cgroupProbes(), s.kernelProbes(), s.netfilterProbes(),
		s.limitProbes(), s.fileProbes(), s.bootProbes(), s.networkProbes(), s.proxyProbes(), s.serverProbes(), s.clockProbes(),
	)
	for i := range all {
		all[i].Area = probes.Precondition
		if !concernsEveryRole(all[i].ID) {
			all[i].Run = s.forPods(all[i].Run)
		}
	}
	return all
}

func concernsEveryRole(id probes.ID) bool {
	return hasAnyPrefix(string(id), "server.", "clock.") || slices.Contains([]probes.ID{
		"host.cpus", "host.memory", "host.disk", "kernel.version", "limits.files", "boot.services", "network.route", "network.firewall",
	}, id)
}

func (s *Sources) advice() advice.Advisor { return advice.For(s.Profile.Name) }

// forPods guards a check of what only a kubelet or its pods need, which a control plane that runs neither can do without.
func (s *Sources) forPods(check func(context.Context) probes.Result) func(context.Context) probes.Result {
	return func(ctx context.Context) probes.Result {
		if absence, absent := s.Kubelet.Absence(ctx); absent {
			return probes.Skipped("%s", absence)
		}
		return check(ctx)
	}
}

func (s *Sources) settings(ctx context.Context) kubelet.Settings { return s.Kubelet.Look(ctx).Settings }

// joined reports whether the host is a node already, which it may be even in preflight.
func (s *Sources) joined(ctx context.Context) bool {
	if s.Stage != probes.BeforeJoin {
		return true
	}
	sighting := s.Kubelet.Look(ctx)
	return sighting.Process != nil && s.Host.FirstPresent(sighting.Settings.Kubeconfig) != ""
}

// kubeletSettled reports whether a kubelet has outlived its start-up checks.
func (s *Sources) kubeletSettled(ctx context.Context) bool {
	const startUpChecks = 30 * time.Second
	process := s.Kubelet.Look(ctx).Process
	if process == nil {
		return false
	}
	age, known := s.Host.Age(process)
	return !known || age > startUpChecks
}

// stopsKubelet marks a failure that should keep a kubelet from starting. One that runs regardless knows better.
func (s *Sources) stopsKubelet(ctx context.Context, result probes.Result) probes.Result {
	if s.kubeletSettled(ctx) {
		result.Status = probes.Warn
	}
	return result.Explaining(probes.KubeletCannotStart()...)
}

// failIf picks the builder for a fault that breaks something only in some circumstances.
func failIf(breaks bool) func(probes.Reason, string, ...any) probes.Result {
	if breaks {
		return probes.Failed
	}
	return probes.Warned
}

// unseen is the result for a fact that could not be read. A host that has no such fact is not at fault.
func unseen(what string, err error) probes.Result {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) {
		return probes.Skipped("this host does not show %s", what)
	}
	return probes.Unreadable(what, err)
}

func measured(value, limit int64) probes.Facts { return probes.Facts{Value: &value, Limit: &limit} }
