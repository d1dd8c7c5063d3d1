package system

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"nodevet/probes"
	"nodevet/probes/words"
)

const (
	reasonAlreadyJoined probes.Reason = "AlreadyJoined"
	reasonLeftovers     probes.Reason = "LeftoversOfEarlierJoin"
)

func (s *Sources) joinProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "join.state", Stage: probes.BeforeJoin,
		Reads: "the process table, the kubelet's kubeconfig and the files that the installer refuses to overwrite",
		Why:   "What an earlier join left makes the installer refuse, or makes the kubelet sign in to the old cluster.",
		Run:   s.joinState,
	}}
}

func (s *Sources) joinState(ctx context.Context) probes.Result {
	sighting := s.Kubelet.Look(ctx)
	kubeconfig := sighting.Settings.Kubeconfig
	if s.joined(ctx) {
		return probes.Warned(reasonAlreadyJoined, "this host has already joined a cluster: a kubelet (pid %d) runs with %s", sighting.Process.PID, kubeconfig).
			WithRemedy("run `nodevet check` instead").WithFacts(probes.Facts{PID: sighting.Process.PID, Path: kubeconfig})
	}
	if sighting.ProcessErr != nil && !errors.Is(sighting.ProcessErr, fs.ErrNotExist) {
		return probes.Unreadable("whether a kubelet is running", sighting.ProcessErr)
	}
	found := s.inUse(s.Profile.Needs(s.Role).Leftovers...)
	refused := len(found) > 0
	if !refused {
		found = s.inUse(kubeconfig, sighting.Settings.RootDir+"/pki/kubelet-client-current.pem")
	}
	if len(found) == 0 {
		return probes.Passed("no kubelet is signed in, and nothing is left of an earlier join")
	}
	undo := "move these aside"
	if s.Profile.Reset != "" {
		undo = "run `" + s.Profile.Reset + "`"
	}
	return failIf(refused)(reasonLeftovers, "no kubelet is running, but an earlier join left %s", words.List(found)).
		WithRemedy("if this host has left that cluster for good, %s; if it is still a member, use nodevet check instead", undo).
		WithFacts(probes.Facts{Items: found})
}

// inUse keeps the files that exist and the directories that hold something.
func (s *Sources) inUse(paths ...string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := s.Host.Stat(path)
		if path == "" || err != nil {
			return true
		}
		return info.IsDir() && !slices.ContainsFunc(s.Host.Names(path), func(name string) bool { return name != "lost+found" })
	})
}
