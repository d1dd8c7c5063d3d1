package kernel

import (
	"slices"
	"strings"
	"time"

	"nodevet/probes/logs/kernlog"
)

// unlisted returns the observation of an error that fits no pattern, or nil.
func (m *matcher) unlisted(record kernlog.Record, text string) *observation {
	gravity := gravityOf(record, text)
	if gravity == routine {
		return nil
	}
	k, key, known := m.origin(record, text)
	if k == nil || !known && (gravity < grave || record.Uptime < settling) {
		return nil
	}
	s := &observation{kind: k, Key: key, Text: strings.Join(strings.Fields(text), " "), at: record.At, uptime: record.Uptime, count: 1}
	if k == storageError {
		m.nameSCSIDisk(s)
	}
	return s
}

// heldErrors are unlisted errors that wait to see whether they are only the details of a listed fault.
type heldErrors struct {
	held []*observation
	// listed are the latest observations that a pattern gave.
	listed []*observation
}

func (h *heldErrors) hold(s *observation) {
	const mostHeld = 32
	// A driver names its device in some records, and only itself in others.
	nameless := s.kind != coreError && strings.HasPrefix(s.Text, s.Key+":") && !strings.ContainsAny(s.Key, "0123456789")
	repeats := func(other *observation) bool { return other.kind == s.kind && (other.Key == s.Key || nameless) }
	if len(h.held) < mostHeld && !slices.ContainsFunc(h.held, repeats) && !slices.ContainsFunc(h.listed, s.isDetailOf) {
		h.held = append(h.held, s)
	}
}

func (h *heldErrors) noteListed(listed *observation) {
	const kept = 8
	h.listed = append(h.listed[max(0, len(h.listed)-kept):], listed)
	h.held = slices.DeleteFunc(h.held, func(s *observation) bool { return s.isDetailOf(listed) })
}

// release yields those that were logged by a time, or all if that is zero.
func (h *heldErrors) release(by time.Time, yield func(*observation)) {
	for ; len(h.held) > 0 && (by.IsZero() || !h.held[0].at.After(by)); h.held = h.held[1:] {
		yield(h.held[0])
	}
}

// isDetailOf reports whether an unlisted error is one of the records in which the kernel tells of a listed fault.
func (s *observation) isDetailOf(listed *observation) bool {
	if s.at.Sub(listed.at).Abs() >= nearby {
		return false
	}
	switch family := listed.kind.family; {
	case s.kind == coreError:
		return true
	case family == pcieFamily, family == gpuFamily:
		return strings.HasPrefix(s.Key, listed.Key) || family == gpuFamily && s.kind == gpuError || strings.Contains(s.Text, "AER: ")
	case s.kind == storageError:
		return diskOf(s.Key) == diskOf(listed.Key) || listed.kind == raidDegraded && s.Key == "md"
	default:
		return s.kind == networkError && (listed.kind == transmitTimeout || listed.kind == cardHang)
	}
}

func describeStorageError(l *lookup, s *observation) (subject, message string) {
	message = "the storage device " + s.Key + " reported an error"
	for _, disk := range l.devicesUnder(blockClass, s.Key) {
		if use := l.useOf(disk); use.user > nobody && disk == s.Key {
			return s.Key, message + use.String()
		} else if use.user > nobody {
			return s.Key, message + " that may affect " + disk + use.String()
		}
	}
	return s.Key, message
}

func describeCoreError(_ *lookup, s *observation) (subject, message string) {
	return s.Key, "the kernel reported an error"
}
