package kernel

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/host"
)

const (
	conntrackStats = "/proc/1/net/stat/nf_conntrack"
	conntrackMax   = "/proc/sys/net/netfilter/nf_conntrack_max"
)

// counter is a figure in /proc or /sys that rises with a kind of fault, whether or not the log has its record.
type counter struct {
	kind *kind
	// files holds at most one *, which stands for the key unless the counter is summed.
	files string
	read  func(h *host.Host, file string) (value int64, found bool)
	// what names the figure within the file, if that holds several.
	what string
	// key is for a counter with one file.
	key string
	// summed adds up the files, for a kind whose records have other keys.
	summed bool
	// noisy marks a counter that is above zero on a healthy host, so that only a later rise is a fault.
	noisy bool
	// present marks a figure that is not a count of past faults, but the state of things now.
	present bool
	// confirm, when set, must agree before a rise is believed.
	confirm func(*host.Host) bool
}

// counters pairs the kinds with their counters. Where a kind has several, the first that can be read is used.
var counters = []counter{
	{kind: oomKill, files: "/proc/vmstat", what: "oom_kill", read: keyed("oom_kill"), summed: true},
	{kind: softLockup, files: "/sys/kernel/softlockup_count", read: readNumber, summed: true},
	{kind: softLockup, files: "/proc/sys/kernel/tainted", what: "bit 14", read: bit(14), summed: true},
	{kind: hardLockup, files: "/sys/kernel/hardlockup_count", read: readNumber, summed: true},
	{kind: rcuStall, files: "/sys/kernel/rcu_stall_count", read: readNumber, summed: true},
	{kind: oops, files: "/sys/kernel/oops_count", read: readNumber, summed: true},
	{kind: oops, files: "/proc/sys/kernel/tainted", what: "bit 7", read: bit(7), summed: true},
	{kind: warning, files: "/sys/kernel/warn_count", read: readNumber, summed: true},
	{kind: warning, files: "/proc/sys/kernel/tainted", what: "bit 9", read: bit(9), summed: true},
	{kind: initFailed, files: "/proc/1/comm", what: "a systemd that has closed its files", read: readFrozenInit, summed: true},
	{kind: filesystemError, files: "/sys/fs/ext4/*/errors_count", read: readNumber, noisy: true},
	{kind: diskOffline, files: "/sys/class/nvme/*/state", what: "the state dead", read: state("dead"), present: true},
	{kind: diskOffline, files: "/sys/block/*/device/state", what: "the state offline", read: state("offline", "transport-offline"), present: true},
	{kind: raidDegraded, files: "/sys/block/*/md/degraded", read: readNumber, present: true},
	{kind: memoryError, files: "/sys/devices/system/edac/mc/*/ue_count", read: readNumber, summed: true, key: "memory"},
	{kind: memoryErrorCorrected, files: "/sys/devices/system/edac/mc/*/ce_count", read: readNumber, summed: true, key: "memory"},
	{kind: pagePoisoned, files: "/proc/meminfo", what: "HardwareCorrupted above 0", read: readCorrupted, summed: true, confirm: noCorrectedErrors},
	{kind: pcieError, files: "/sys/bus/pci/devices/*/aer_dev_fatal", what: "TOTAL_ERR_FATAL plus that of aer_dev_nonfatal", read: readUncorrectedAER},
	{kind: pcieErrorCorrected, files: "/sys/bus/pci/devices/*/aer_dev_correctable", what: "TOTAL_ERR_COR", read: keyed("TOTAL_ERR_COR")},
	{kind: conntrackFull, files: conntrackStats, what: "drop", read: column("drop"), confirm: conntrackNearlyFull},
	{kind: neighborsFull, files: "/proc/1/net/stat/arp_cache", what: "table_fulls", read: column("table_fulls"), key: "arp_cache"},
	{kind: neighborsFull, files: "/proc/1/net/stat/ndisc_cache", what: "table_fulls", read: column("table_fulls"), key: "ndisc_cache"},
	{kind: linkDown, files: "/sys/class/net/*/carrier_down_count", read: ofCard(readNumber), noisy: true},
	{kind: transmitTimeout, files: "/sys/class/net/*/queues/tx-0/tx_timeout", read: ofCard(readNumber)},
}

// gauge is one counter of one device.
type gauge struct {
	*counter
	// device is the key of its observations.
	device string
	paths  []string
}

// findGauges lists the counters that this host has.
func findGauges(h *host.Host) (gauges []gauge) {
	for i := range counters {
		c := &counters[i]
		for device, file := range c.expand(h) {
			if _, found := c.read(h, file); !found {
				continue
			}
			at := slices.IndexFunc(gauges, func(g gauge) bool { return g.kind == c.kind && g.device == device })
			if at < 0 {
				gauges = append(gauges, gauge{counter: c, device: device, paths: []string{file}})
			} else if gauges[at].counter == c {
				gauges[at].paths = append(gauges[at].paths, file)
			}
		}
	}
	return gauges
}

func (c *counter) expand(h *host.Host) func(yield func(device, file string) bool) {
	return func(yield func(device, file string) bool) {
		dir, rest, several := strings.Cut(c.files, "*")
		if !several {
			yield(c.key, c.files)
			return
		}
		for _, name := range h.Names(dir) {
			device := name
			if c.summed {
				device = c.key
			}
			if !yield(device, dir+name+rest) {
				return
			}
		}
	}
}

func (g gauge) value(h *host.Host) (sum int64, found bool) {
	for _, file := range g.paths {
		value, read := g.read(h, file)
		sum, found = sum+value, found || read
	}
	return sum, found
}

// says is the evidence of an observation that only the counter shows.
func (g gauge) says(value int64) string {
	file := g.paths[0]
	if len(g.paths) > 1 {
		file = g.files
	}
	switch {
	case g.what == "":
		return fmt.Sprintf("%s is %d", file, value)
	case strings.Contains(g.what, " ") && value == 1:
		return fmt.Sprintf("%s shows %s", file, g.what)
	default:
		return fmt.Sprintf("%s in %s is %d", g.what, file, value)
	}
}

func readWord(h *host.Host, file string) string {
	text, _ := h.ReadFile(file)
	return strings.TrimSpace(string(text))
}

func readNumber(h *host.Host, file string) (int64, bool) {
	number, err := strconv.ParseInt(readWord(h, file), 10, 64)
	return number, err == nil
}

// keyed reads one figure from a file of "name value" lines.
func keyed(name string) func(*host.Host, string) (int64, bool) {
	return func(h *host.Host, file string) (int64, bool) {
		_, rest, _ := strings.Cut("\n"+readWord(h, file), "\n"+name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		number, err := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
		return number, err == nil
	}
}

func bit(n int) func(*host.Host, string) (int64, bool) {
	return func(h *host.Host, file string) (int64, bool) {
		mask, found := readNumber(h, file)
		return mask >> n & 1, found
	}
}

// state is 1 while a file holds one of the words.
func state(bad ...string) func(*host.Host, string) (int64, bool) {
	return func(h *host.Host, file string) (int64, bool) {
		word := readWord(h, file)
		return int64(min(1, slices.Index(bad, word)+1)), word != ""
	}
}

func column(name string) func(*host.Host, string) (int64, bool) {
	return func(h *host.Host, file string) (int64, bool) { return readColumn(h, file, name) }
}

// readColumn adds up a column of a table in /proc/net/stat, which has a row of hexadecimal figures for each CPU.
func readColumn(h *host.Host, file, name string) (sum int64, found bool) {
	heading, rows, _ := strings.Cut(readWord(h, file), "\n")
	at := slices.Index(strings.Fields(heading), name)
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); at >= 0 && at < len(fields) {
			value, err := strconv.ParseInt(fields[at], 16, 48)
			sum, found = sum+value, found || err == nil
		}
	}
	return sum, found
}

// ofCard leaves out the interfaces with no hardware, such as the hundreds that come and go with pods.
func ofCard(read func(*host.Host, string) (int64, bool)) func(*host.Host, string) (int64, bool) {
	return func(h *host.Host, file string) (int64, bool) {
		name, _, _ := strings.Cut(strings.TrimPrefix(file, "/sys/class/net/"), "/")
		// A virtual function's link goes down whenever a pod gives it back.
		if card := "/sys/class/net/" + name + "/device"; !h.Exists(card) || h.Exists(card+"/physfn") {
			return 0, false
		}
		return read(h, file)
	}
}

// readCorrupted is 0 or 1, since one error can take a huge page out of use.
func readCorrupted(h *host.Host, file string) (int64, bool) {
	size, found := keyed("HardwareCorrupted:")(h, file)
	return min(1, size), found
}

// noCorrectedErrors guards HardwareCorrupted, which also counts pages that were retired in good time.
func noCorrectedErrors(h *host.Host) bool {
	const controllers = "/sys/devices/system/edac/mc/"
	return !slices.ContainsFunc(h.Names(controllers), func(name string) bool {
		corrected, _ := readNumber(h, controllers+name+"/ce_count")
		return corrected > 0
	})
}

func readUncorrectedAER(h *host.Host, file string) (int64, bool) {
	fatal, found := keyed("TOTAL_ERR_FATAL")(h, file)
	if !found {
		return 0, false
	}
	nonfatal, _ := keyed("TOTAL_ERR_NONFATAL")(h, path.Join(path.Dir(file), "aer_dev_nonfatal"))
	return fatal + nonfatal, true
}

// conntrackNearlyFull guards the count of drops, which also rises when two packets race to open one connection.
func conntrackNearlyFull(h *host.Host) bool {
	count, _ := readNumber(h, "/proc/sys/net/netfilter/nf_conntrack_count")
	limit, known := readNumber(h, conntrackMax)
	return known && count >= limit-limit/10
}
