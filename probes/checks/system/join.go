package system

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonAlreadyJoined health.Reason = "AlreadyJoined"
	reasonLeftovers     health.Reason = "LeftoversOfEarlierJoin"
	reasonCannotJoin    health.Reason = "NotReadyToJoin"
	reasonNotEmpty      health.Reason = "DirectoryNotEmpty"

	lostAndFound = "lost+found"
)

// JoinState is the check join.state.
func JoinState(env *node.Env) health.Check {
	return health.Check{
		ID: "join.state", Area: health.Precondition, Stage: health.BeforeJoin, ForPods: true,
		Reads: "the process table, the kubelet's kubeconfig and the files that the installer refuses to overwrite",
		Why:   "What an earlier join left makes the installer refuse, or makes the kubelet sign in to the old cluster.",
		Run:   checks{env}.joinState,
	}
}

func (s checks) joinState(ctx context.Context) health.Result {
	state := s.Kubelet.Look(ctx)
	kubeconfig := state.Settings.Kubeconfig
	if s.foreignKubelet(ctx) {
		return health.Warned(reasonAlreadyJoined, "this host has already joined a cluster, but not through %s: a kubelet (pid %d) runs with %s", s.Profile.Name, state.Process.PID, kubeconfig).
			WithRemedy("to join it with %s, first remove what runs that kubelet; otherwise run `nodevet check` instead", s.Profile.Name).
			WithFacts(health.Facts{PID: state.Process.PID, Path: kubeconfig})
	}
	if s.Profile.Name == distro.MicroK8s && (s.Host.Exists(snap.Data) || snap.Unlinked(s.Host) != "") {
		return s.snapState()
	}
	if s.joined(ctx) {
		return health.Warned(reasonAlreadyJoined, "this host has already joined a cluster: a kubelet (pid %d) runs with %s", state.Process.PID, kubeconfig).
			WithRemedy("run `nodevet check` instead").WithFacts(health.Facts{PID: state.Process.PID, Path: kubeconfig})
	}
	if state.ProcessErr != nil && !errors.Is(state.ProcessErr, fs.ErrNotExist) {
		return health.Unreadable("whether a kubelet is running", state.ProcessErr)
	}
	found, err := s.inUse(s.Profile.Needs(s.Role).Leftovers...)
	refused := len(found) > 0
	if !refused && err == nil {
		found, err = s.inUse(kubeconfig, state.Settings.RootDir+"/pki/kubelet-client-current.pem")
	}
	switch {
	case len(found) == 0 && err != nil:
		return health.Unreadable("what an earlier join may have left", err)
	case len(found) == 0:
		return health.Passed("no kubelet has joined a cluster, and nothing is left of an earlier join")
	case len(found) == 1 && slices.Equal(s.Host.Names(found[0]), []string{lostAndFound}):
		return health.Failed(reasonNotEmpty, "%s holds only a new filesystem's %s, but %s refuses it unless it is empty", found[0], lostAndFound, s.Profile.Name).
			WithRemedy("run `rmdir %s`", words.Shell(found[0]+"/"+lostAndFound)).WithFacts(health.Facts{Items: found})
	}
	undo := "move these aside"
	if s.Profile.Reset != "" {
		undo = "run `" + s.Profile.Reset + "`"
	}
	return failIf(refused)(reasonLeftovers, "no kubelet is running, but an earlier join left %s", words.List(found)).
		WithRemedy("if this host has left that cluster for good, %s; if it is still a member, use nodevet check instead", undo).
		WithFacts(health.Facts{Items: found})
}

// snapState allows for `microk8s join`, which is run on a snap that is up already, as a cluster of one.
func (s checks) snapState() health.Result {
	switch h := s.Host; {
	case snap.Unlinked(h) != "":
		return health.Failed(reasonCannotJoin, "the microk8s snap is disabled, or in the middle of a refresh").WithRemedy("%s", snap.RelinkAdvice)
	case snap.Clustered(h):
		return health.Warned(reasonAlreadyJoined, "this host has already joined a microk8s cluster, or other nodes have joined it").
			WithRemedy("run `nodevet check` instead; to move it to another cluster, run `microk8s leave` first")
	case snap.Locked(h, snap.LowMemoryGuard) && s.Role == distro.ControlPlane:
		return health.Failed(reasonCannotJoin, "microk8s's low-memory guard refuses a join as a control plane").
			WithRemedy("give `microk8s join` the flag --worker or, once the host has more than 512 MiB of memory, --disable-low-memory-guard")
	case snap.Locked(h, snap.Stopped):
		return health.Warned(reasonCannotJoin, "microk8s is stopped, and a join starts only some of its services").WithRemedy("run `microk8s start` first")
	case h.Exists(snap.Common + "/default-storage"):
		return health.Warned(reasonLeftovers, "microk8s has used hostpath storage, whose volumes do not follow a pod to another node").
			WithRemedy("save what you need from %s/default-storage: the join discards this host's own cluster", snap.Common)
	default:
		return health.Passed("microk8s is a cluster of one, which the join will replace")
	}
}

// foreignKubelet reports whether, before a join, a kubelet runs that this installer did not set up and so will not stop.
func (s checks) foreignKubelet(ctx context.Context) bool {
	own := s.Profile.Kubelet.Kubeconfig
	return s.Stage == health.BeforeJoin && s.Profile.Verifies && s.joined(ctx) && s.settings(ctx).Kubeconfig != own && s.Host.FirstPresent(own) == ""
}

// inUse keeps the files that exist and the directories that hold something. The error is for the first that is out of sight.
func (s checks) inUse(paths ...string) (found []string, unread error) {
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
