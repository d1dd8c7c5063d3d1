//go:build !linux

package host

import "sync/atomic"

const anyName = ""

type editWatch struct{ count atomic.Uint64 }

// Edits returns a new number each time, since nothing watches the files here.
func (h *Host) Edits() uint64 { return h.caches().edits.count.Add(1) }

// WatchEdits has no way to.
func (*Host) WatchEdits() {}

// Close has nothing to give back.
func (*Host) Close() {}

func (*editWatch) watch(string, string) {}
