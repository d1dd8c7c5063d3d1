package kernel

import (
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// An error that nobody has classified says too little to take a node out of service. It fails a check only while the
// device is also seen not to do its work.

// stalledAfter outlasts the reset by which a driver recovers.
const stalledAfter = 30 * time.Second

// standstill is a counter that has not moved since a time.
type standstill struct {
	Value int64     `json:"value"`
	Since time.Time `json:"since"`
	// Sent is how many packets the card had sent by then.
	Sent int64 `json:"sent,omitempty"`
}

// standsStill notes a counter that should move if it is busy, and reports whether it has stood for stalledAfter.
func (f *fault) standsStill(name string, reading standstill, busy bool) bool {
	if !busy {
		delete(f.Still, name)
		return false
	}
	if earlier, found := f.Still[name]; found && earlier.Value == reading.Value {
		return time.Since(earlier.Since) >= stalledAfter
	}
	if f.Still == nil {
		f.Still = map[string]standstill{}
	}
	reading.Since = time.Now().UTC().Truncate(time.Second)
	f.Still[name] = reading
	return false
}

func blameStalledDisk(l *lookup, f *fault) health.Status {
	disks := l.devicesUnder(blockClass, f.Seen.Key)
	if len(disks) == 0 { // Many controllers and transports go by a name that /sys does not have.
		disks = l.host.Names(blockClass)
	}
	for _, disk := range disks {
		io, _ := readDiskIO(l.host, disk)
		if f.standsStill(disk, standstill{Value: io.reads + io.writes}, io.inFlight > 0) && l.useOf(disk).user == theNode {
			f.outcome = disk + " has stopped finishing its reads and writes"
			return health.Fail
		}
	}
	return health.Pass
}

func blameSilentLink(l *lookup, f *fault) health.Status {
	routes, _ := l.host.DefaultRoutes() // With none known, no card is known to be the uplink.
	for _, card := range l.devicesUnder(netClass, f.Seen.Key) {
		if !slices.ContainsFunc(routes, func(r host.Route) bool { return dependsOn(l.host, r.Interface, card) }) {
			continue
		}
		if silence := f.silenceOf(l.host, card); silence != "" {
			f.outcome = "the uplink " + card + " " + silence
			return health.Fail
		}
	}
	return health.Pass
}

// silenceOf says how a card fails to carry traffic, or nothing. One that is merely idle does not.
func (f *fault) silenceOf(h *host.Host, card string) string {
	// unanswered is more packets than an idle host sends with no reply.
	const unanswered = 10
	dir := netClass + card
	sent, _ := readNumber(h, dir+"/statistics/tx_packets")
	received, counted := readNumber(h, dir+"/statistics/rx_packets")
	queued := slices.ContainsFunc(h.Names(dir+"/queues"), func(queue string) bool {
		bytes, _ := readNumber(h, dir+"/queues/"+queue+"/byte_queue_limits/inflight")
		return bytes > 0
	})
	switch {
	case f.standsStill(card+" link", standstill{}, readWord(h, dir+"/carrier") == "0"):
		return "has no link"
	case f.standsStill(card+" tx", standstill{Value: sent}, queued):
		return "has stopped sending"
	case f.standsStill(card+" rx", standstill{Value: received, Sent: sent}, counted) && sent-f.Still[card+" rx"].Sent > unanswered:
		return "has stopped receiving"
	default:
		return ""
	}
}

// watchedEnough ends the watch on a device that works, and has logged no error for a while.
func watchedEnough(blame func(*lookup, *fault) health.Status) func(*lookup, *fault) bool {
	return func(l *lookup, f *fault) bool { return time.Since(f.Last) > repeatWindow && blame(l, f) != health.Fail }
}

// readFrozenInit is 1 for a systemd that has given up after a crash, which closes all but its standard files.
func readFrozenInit(h *host.Host, file string) (int64, bool) {
	const standardFiles = 3
	if readWord(h, file) != "systemd" {
		return 0, false
	}
	files, err := h.ReadDir("/proc/1/fd")
	if err != nil || len(files) == 0 || len(files) > standardFiles {
		return 0, err == nil
	}
	return 1, true
}

// blameInit believes the kernel and PID 1's state. Root's processes can write in systemd's name, so its words only warn.
func blameInit(l *lookup, f *fault) health.Status {
	switch frozen, known := readFrozenInit(l.host, "/proc/1/comm"); {
	case frozen > 0, f.Seen.Scope == "" && !f.Seen.FromCounter:
		return health.Fail
	case known:
		return health.Pass
	default:
		return health.Warn
	}
}

func poolResumed(l *lookup, f *fault) bool {
	state := readWord(l.host, "/proc/spl/kstat/zfs/"+f.Seen.Key+"/state")
	return state != "" && state != "SUSPENDED" || state == "" && l.live && unmounted(l, f)
}
