package kernel

import (
	"context"
	"errors"
	"path"
	"syscall"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// The checks of nodefs and imagefs give these reasons too, so the condition has the same one whichever is first.
const (
	reasonReadOnly health.Reason = "FilesystemReadOnly"
	reasonBroken   health.Reason = "FilesystemBroken"
)

func filesystemProblems() health.Problems {
	var causes []health.Effect
	for _, id := range []health.ID{health.NodeFSAvailable, health.KubeletDirectory, health.ImageFSAvailable} {
		causes = append(causes, health.Effect{ID: id, Reason: reasonReadOnly}, health.Effect{ID: id, Reason: reasonBroken})
	}
	return health.Problems{
		{Reason: reasonReadOnly, Repair: health.Reboot, Causes: causes}, {Reason: reasonBroken, Repair: health.Reboot, Causes: causes},
		{Reason: poolSuspended.reason, Repair: health.Reboot},
	}
}

func (m *monitor) checkFilesystems(ctx context.Context) health.Result {
	access, err := m.Feed.Await(ctx)
	if err != nil {
		return health.Unreadable("the kernel's log", err)
	}
	homes := m.readLayout(ctx).homes
	logged, found := m.worst(m.newLookup(ctx, access.Live), checkFilesystems)
	if seen := examine(m.Host, homes); !found || seen.Status.Severity() > logged.Status.Severity() {
		if seen.Status == health.Pass && access.Err != nil {
			return seen.Noting("the kernel's log was not read")
		}
		return seen.Sparing(health.NodeFSAvailable, health.KubeletDirectory, health.ImageFSAvailable)
	}
	return logged
}

// asDiskProblem words a failed filesystem as the other disk checks do, and makes it the cause of what they find.
func asDiskProblem(result health.Result, f *fault, u use) health.Result {
	broken := f.Seen.Scope != "" // It has shut down, and fails reads too.
	for _, h := range u.homes {
		broken = broken || errors.Is(h.err, syscall.EIO)
	}
	if result.Reason, result.Facts.Device = reasonReadOnly, f.Seen.Key; broken {
		result.Reason = reasonBroken
	}
	if !u.holds(kubeletHome) {
		result = result.Sparing(health.NodeFSAvailable, health.KubeletDirectory)
	}
	if !u.holds(runtimeHome) {
		result = result.Sparing(health.ImageFSAvailable)
	}
	return result
}

// examine judges the node's filesystems with no help from the log. Those of the kubelet and the runtime fail checks of their own.
func examine(h *host.Host, homes []home) health.Result {
	var (
		answering []string
		damaged   *health.Result
		reported  bool
	)
	for _, home := range homes {
		count, _ := readNumber(h, "/sys/fs/ext4/"+kernelName(h, home.filesystem.Mount)+"/errors_count")
		broken, stopped := errors.Is(home.err, syscall.EIO), home.filesystem.ReadOnly && count > 0
		facts := health.Facts{Path: home.path, Device: home.filesystem.Device}
		switch {
		case (home.holds == kubeletHome || home.holds == runtimeHome) && (broken || home.filesystem.ReadOnly), reported && (broken || stopped):
			reported = true
		case broken:
			return health.Failed(reasonBroken, "%s (%s) cannot be read: %v", home.holds, home.path, home.err).
				WithRemedy("%s", failedFilesystemRule.remedy).WithFacts(facts)
		case stopped:
			return health.Failed(reasonReadOnly, "%s (%s on %s) went read-only after an error", home.holds, home.path, facts.Device).
				WithRemedy("%s", failedFilesystemRule.remedy).WithFacts(facts)
		case count > 0 && damaged == nil:
			damaged = new(health.Warned(filesystemError.reason, "the filesystem on %s, which holds %s, has had %s since it was last repaired",
				facts.Device, home.holds, words.Count(count, "error")).WithRemedy("%s", filesystemErrorRule.remedy).WithFacts(facts))
		case home.err == nil:
			answering = append(answering, home.holds)
		}
	}
	switch {
	case reported:
		return health.Skipped("the checks of nodefs and imagefs report a filesystem that is read-only or broken")
	case damaged != nil:
		return *damaged
	case len(answering) == 0:
		return health.Skipped("none of the node's filesystems could be examined")
	default:
		return health.Passed("no failure is recorded for %s", words.List(answering))
	}
}

// kernelName returns what the kernel calls a mount's device, such as dm-0 for /dev/mapper/root.
func kernelName(h *host.Host, mount host.Mount) string {
	for _, name := range h.Names("/sys/fs/ext4") {
		if mount.Number != "" && readWord(h, "/sys/class/block/"+name+"/dev") == mount.Number {
			return name
		}
	}
	return path.Base(mount.Device)
}
