package system

import (
	"cmp"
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
	reasonNotEmpty      probes.Reason = "DirectoryNotEmpty"

	lostAndFound = "lost+found"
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
	if s.foreignKubelet(ctx) {
		return probes.Warned(reasonAlreadyJoined, "this host has already joined a cluster, but not through %s: a kubelet (pid %d) runs with %s", s.Profile.Name, sighting.Process.PID, kubeconfig).
			WithRemedy("to join it with %s, first remove what runs that kubelet; otherwise run `nodevet check` instead", s.Profile.Name).
			WithFacts(probes.Facts{PID: sighting.Process.PID, Path: kubeconfig})
	}
	if s.joined(ctx) {
		return probes.Warned(reasonAlreadyJoined, "this host has already joined a cluster: a kubelet (pid %d) runs with %s", sighting.Process.PID, kubeconfig).
			WithRemedy("run `nodevet check` instead").WithFacts(probes.Facts{PID: sighting.Process.PID, Path: kubeconfig})
	}
	if sighting.ProcessErr != nil && !errors.Is(sighting.ProcessErr, fs.ErrNotExist) {
		return probes.Unreadable("whether a kubelet is running", sighting.ProcessErr)
	}
	found, err := s.inUse(s.Profile.Needs(s.Role).Leftovers...)
	refused := len(found) > 0
	if !refused && err == nil {
		found, err = s.inUse(kubeconfig, sighting.Settings.RootDir+"/pki/kubelet-client-current.pem")
	}
	switch {
	case len(found) == 0 && err != nil:
		return probes.Unreadable("what an earlier join may have left", err)
	case len(found) == 0:
		return probes.Passed("no kubelet has joined a cluster, and nothing is left of an earlier join")
	case len(found) == 1 && slices.Equal(s.Host.Names(found[0]), []string{lostAndFound}):
		return probes.Failed(reasonNotEmpty, "%s holds only a new filesystem's %s, but %s refuses it unless it is empty", found[0], lostAndFound, s.Profile.Name).
			WithRemedy("run `rmdir %s`", words.Shell(found[0]+"/"+lostAndFound)).WithFacts(probes.Facts{Items: found})
	}
	undo := "move these aside"
	if s.Profile.Reset != "" {
		undo = "run `" + s.Profile.Reset + "`"
	}
	return failIf(refused)(reasonLeftovers, "no kubelet is running, but an earlier join left %s", words.List(found)).
		WithRemedy("if this host has left that cluster for good, %s; if it is still a member, use nodevet check instead", undo).
		WithFacts(probes.Facts{Items: found})
}

// foreignKubelet reports whether, before a join, a kubelet runs that this installer did not set up and so will not stop.
func (s *Sources) foreignKubelet(ctx context.Context) bool {
	own := s.Profile.Kubelet.Kubeconfig
	return s.Stage == probes.BeforeJoin && s.Profile.Verifies && s.joined(ctx) && s.settings(ctx).Kubeconfig != own && s.Host.FirstPresent(own) == ""
}

// inUse keeps the files that exist and the directories that hold something. The error is for the first that is out of sight.
func (s *Sources) inUse(paths ...string) (found []string, unread error) {
	for _, path := range paths {
		if path == "" {
			continue
		}
		info, err := s.Host.Stat(path)
		var entries []fs.DirEntry
		if err == nil && info.IsDir() {
			entries, err = s.Host.ReadDir(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			unread = cmp.Or(unread, err)
		case !info.IsDir() || len(entries) > 0:
			found = append(found, path)
		}
	}
	return found, unread
}
