package pressure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const (
	reasonReadOnly  probes.Reason = "FilesystemReadOnly"
	reasonHung      probes.Reason = "FilesystemHung"
	reasonBroken    probes.Reason = "FilesystemBroken"
	reasonNoFigures probes.Reason = "FilesystemUnavailable"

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

func (r role) signal(what resource) probes.ID { return probes.ID(string(r) + "." + string(what)) }

func (s Sources) disk(r role, what resource) func(context.Context, kubelet.Settings) (reading, *probes.Result) {
	return func(ctx context.Context, settings kubelet.Settings) (reading, *probes.Result) {
		path := settings.RootDir
		if r == imageFS {
			path = cmp.Or(s.ImageDir(ctx), path)
		}
		filesystem, err := s.Host.Filesystem(ctx, path)
		return judgeFilesystem(r, what, path, filesystem, err)
	}
}

func judgeFilesystem(r role, what resource, path string, filesystem host.Filesystem, err error) (reading, *probes.Result) {
	subject := fmt.Sprintf("%s (%s)", r, path)
	if filesystem.Device != "" {
		subject = fmt.Sprintf("%s (%s on %s)", r, path, filesystem.Device)
	}
	measured := reading{
		subject: subject, noun: "free", spell: words.Bytes, available: filesystem.Available, capacity: filesystem.Capacity,
		relief: "free at least %s on that filesystem, or grow it",
		facts:  probes.Facts{Path: path, Device: filesystem.Device},
	}
	// A filesystem that is broken as a whole is reported by the check of its space, and once.
	broken := func(result probes.Result) (reading, *probes.Result) {
		if what == space {
			result = result.Explaining(probes.Effect{ID: r.signal(inodes), Reason: reasonNoFigures}, probes.Effect{ID: probes.KubeletDirectory})
		} else {
			result = probes.Undecided(reasonNoFigures, "the inodes of %s cannot be counted", r)
		}
		return reading{}, new(result.WithFacts(measured.facts))
	}
	switch {
	case errors.Is(err, host.ErrHung):
		return broken(probes.Failed(reasonHung, "%s is hung: it did not report its size in %s", subject, words.Span(host.FilesystemPatience)).
			WithRemedy(deviceAdvice))
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.ENOTCONN):
		return broken(probes.Failed(reasonBroken, "%s is broken: %v", subject, err).
			WithRemedy(deviceAdvice))
	case err != nil:
		return unreadable(subject, err)
	case what == space && filesystem.ReadOnly:
		return broken(probes.Failed(reasonReadOnly, "%s is mounted read-only at %s", subject, filesystem.Point).
			WithRemedy("look for disk errors in `%s`; drain the node, repair the filesystem and mount it writable",
				host.ForOS("dmesg", "Get-EventLog System -EntryType Error -Newest 50")))
	case what == space && filesystem.Capacity == 0:
		return reading{}, new(probes.Skipped("%s reports no size", subject))
	case what == space:
		return measured, nil
	case filesystem.Inodes == 0:
		return reading{}, new(probes.Skipped("%s does not count inodes, so it cannot run out of them", subject))
	}
	measured.noun, measured.spell = "inodes free", plainCount
	measured.available, measured.capacity = filesystem.InodesFree, filesystem.Inodes
	measured.relief = "remove at least %s files from that filesystem"
	return measured, nil
}
