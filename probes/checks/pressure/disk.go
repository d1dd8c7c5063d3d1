package pressure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const (
	reasonReadOnly  health.Reason = "FilesystemReadOnly"
	reasonHung      health.Reason = "FilesystemHung"
	reasonBroken    health.Reason = "FilesystemBroken"
	reasonNoFigures health.Reason = "FilesystemUnavailable"

	deviceAdvice = "check the disk or the server behind that mount, and the kernel's log"
)

// role is one of the kubelet's names for a filesystem.
type role string

const (
	nodeFS  role = "nodefs"
	imageFS role = "imagefs"
)

// resource is what a filesystem can run out of, spelt as in the signal's name.
type resource string

const (
	space  resource = "available"
	inodes resource = "inodesFree"
)

func (r role) signal(what resource) health.ID { return health.ID(string(r) + "." + string(what)) }

// failures declares the faults of a filesystem as a whole.
func (r role) failures() health.Problems {
	causes := []health.Effect{{ID: r.signal(inodes), Reason: reasonNoFigures}, {ID: health.KubeletDirectory}, {ID: health.PodsStart}}
	return health.Problems{
		{Reason: reasonReadOnly, Repair: health.Reboot, Causes: causes, Keywords: []string{"read-only", "mount failed"}},
		{Reason: reasonHung, Repair: health.Reboot, Causes: causes},
		{Reason: reasonBroken, Repair: health.Reboot, Causes: causes, Keywords: []string{"input/output", "needs cleaning", "mount failed"}},
	}
}

func (s gauges) disk(r role, what resource) func(context.Context, kubelet.Settings) (reading, *health.Result) {
	return func(ctx context.Context, settings kubelet.Settings) (reading, *health.Result) {
		path := settings.RootDir
		if r == imageFS {
			path = cmp.Or(s.Runtime.ImageDir(ctx), path)
		}
		filesystem, err := s.Host.Filesystem(ctx, path)
		return judgeFilesystem(r, what, path, filesystem, err)
	}
}

func judgeFilesystem(r role, what resource, path string, filesystem host.Filesystem, err error) (reading, *health.Result) {
	subject := fmt.Sprintf("%s (%s)", r, path)
	if filesystem.Device != "" {
		subject = fmt.Sprintf("%s (%s on %s)", r, path, filesystem.Device)
	}
	measured := reading{
		subject: subject, noun: "free", spell: words.Bytes, available: filesystem.Available, capacity: filesystem.Capacity,
		relief: "free at least %s on that filesystem, or grow it",
		facts:  health.Facts{Path: path, Device: filesystem.Device},
	}
	// A filesystem that is broken as a whole is reported by the check of its space, and once.
	broken := func(result health.Result) (reading, *health.Result) {
		if what == inodes {
			result = health.Undecided(reasonNoFigures, "the inodes of %s cannot be counted", r)
		}
		return reading{}, new(result.WithFacts(measured.facts))
	}
	switch {
	case errors.Is(err, health.ErrHung):
		return broken(health.Failed(reasonHung, "%s is hung: it did not report its size in %s", subject, words.Span(host.FilesystemTimeout)).
			WithRemedy(deviceAdvice))
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.ENOTCONN):
		return broken(health.Failed(reasonBroken, "%s is broken: %v", subject, err).
			WithRemedy(deviceAdvice))
	case err != nil:
		return unreadable(subject, err)
	case what == space && filesystem.ReadOnly:
		return broken(health.Failed(reasonReadOnly, "%s is mounted read-only at %s", subject, filesystem.Point).
			WithRemedy("look for disk errors in `%s`; drain the node, repair the filesystem and mount it writable",
				host.ForOS("dmesg", "Get-EventLog System -EntryType Error -Newest 50")))
	case what == space && filesystem.Capacity == 0:
		return reading{}, new(health.Skipped("%s reports no size", subject))
	case what == space:
		return measured, nil
	case filesystem.Inodes == 0:
		return reading{}, new(health.Skipped("%s does not count inodes, so it cannot run out of them", subject))
	}
	measured.noun, measured.spell = "inodes free", plainCount
	measured.available, measured.capacity = filesystem.InodesFree, filesystem.Inodes
	measured.relief = "remove at least %s files from that filesystem"
	return measured, nil
}
