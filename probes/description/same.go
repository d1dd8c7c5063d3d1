package description

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Own reports whether each node has a value of its own by design, as it has a name and an address.
func (k Key) Own() bool {
	switch k.Section {
	case Identity, Start:
		return true
	case Kubelet:
		return slices.Contains([]string{"--node-ip", "--hostname-override", "providerID", "podCIDR"}, k.Name)
	case Docker:
		return slices.Contains([]string{"bip", "fixed-cidr"}, strings.TrimPrefix(k.Name, "--"))
	case Cmdline:
		return slices.Contains([]string{
			"BOOT_IMAGE", "BOOTIF", "initrd", "ip", "ostree", "rd.lvm.lv", "rd.md.uuid", "resume", "root", "boot", "systemd.machine_id",
		}, k.Name)
	case CNI:
		leaf := strings.ToLower(k.Name[strings.LastIndexByte(k.Name, '.')+1:])
		return slices.Contains([]string{"subnet", "rangestart", "rangeend", "gateway", "gw", "podcidr", "cidr"}, leaf)
	default:
		return false
	}
}

// Minor reports whether sound nodes of one pool often differ in it, by their size or by the pods that they have run.
func (k Key) Minor() bool {
	return k.Section == LoadedModule || k.Section == Size || k == Key{Kubelet, "--node-labels"} || k == Key{Network, "default interface"}
}

// Optional reports whether its absence says nothing. A sysctl comes and goes with its module, which is a setting itself.
func (k Key) Optional() bool { return k.Section == Sysctl || k.Section == Interface }

// followsSize reports whether the kernel, kube-proxy or a cloud's installer derives it from the memory or the CPUs.
func (k Key) followsSize() bool {
	if k.Section == Kubelet {
		return k.startsWith("kubeReserved.", "systemReserved.", "maxPods", "reservedSystemCPUs")
	}
	return k.Section == Sysctl && k.startsWith(
		"fs.file-max", "fs.epoll.max_user_watches", "fs.inotify.max_user_watches", "fs.fanotify.max_user_marks", "user.max_",
		"fs.nfs.nfs_congestion_kb", "kernel.threads-max", "kernel.pid_max", "kernel.watchdog_cpumask",
		"kernel.sched_latency_ns", "kernel.sched_min_granularity_ns", "kernel.sched_wakeup_granularity_ns",
		"net.core.flow_limit_cpu_bitmap", "net.core.rps_default_mask", "net.ipv4.inet_peer_threshold", "net.ipv4.vs.est_cpulist",
		"net.ipv4.tcp_max_orphans", "net.ipv4.tcp_max_syn_backlog", "net.ipv4.tcp_max_tw_buckets",
		"net.ipv4.tcp_mem", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem", "net.ipv4.udp_mem", "net.sctp.sctp_mem",
		"net.netfilter.nf_conntrack_buckets", "net.netfilter.nf_conntrack_expect_max", "net.netfilter.nf_conntrack_max",
		"vm.admin_reserve_kbytes", "vm.user_reserve_kbytes", "vm.min_free_kbytes")
}

func (k Key) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(k.Name, prefix) })
}

// Same reports whether two hosts agree on a setting, once their names, addresses and sizes are allowed for.
func Same(key Key, a, b Description) bool {
	inA, inB := a.Find(key), b.Find(key)
	switch {
	case inA == nil || inB == nil:
		return inA == inB || key.Optional()
	case inA.Value == inB.Value:
		return true
	case key.Section == Size:
		return inProportion(inA.Value, inB.Value, 1, 1)
	case key.followsSize():
		memory, cpus := ratio(a.Value(MemoryMiB), b.Value(MemoryMiB)), ratio(a.Value(CPUs), b.Value(CPUs))
		return inProportion(inA.Value, inB.Value, min(memory, cpus, 1), max(memory, cpus, 1))
	default:
		return a.anonymous(inA.Value) == b.anonymous(inB.Value)
	}
}

// anonymous takes the host's own names and addresses out of a value.
func (d Description) anonymous(value string) string {
	var own []string
	for _, s := range d.In(Identity) {
		own = append(own, strings.Fields(s.Value)...)
	}
	slices.SortFunc(own, func(a, b string) int { return len(b) - len(a) })
	for _, word := range own {
		value = withoutWord(value, word)
	}
	// A sorted list has the host's own entry wherever its name puts it.
	if items := strings.Split(value, ","); strings.Contains(value, "\x00") {
		slices.Sort(items)
		return strings.Join(items, ",")
	}
	return value
}

// withoutWord puts a NUL where the word stands whole: w1 is no part of w10.
func withoutWord(text, word string) string {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if out.WriteString(before); !found {
			return out.String()
		}
		if text = after; inWord(utf8.DecodeLastRuneInString(before)) || inWord(utf8.DecodeRuneInString(after)) {
			out.WriteString(word)
		} else {
			out.WriteByte(0)
		}
	}
}

// inProportion reports whether each number in a is between least and most times its counterpart in b.
func inProportion(a, b string, least, most float64) bool {
	// Machines of one type differ by what their firmware reserves. Between types, tables grow in powers of two.
	const jitter, rounding = 1.04, 2
	resized := least < 1/jitter || most > jitter
	if least < 1/jitter {
		least /= rounding
	}
	if most > jitter {
		most *= rounding
	}
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), func(a, b string) bool {
		x, unitA := number(a)
		y, unitB := number(b)
		if math.IsNaN(x+y) || unitA != unitB || y == 0 {
			return a == b || resized
		}
		return x/y >= least/jitter && x/y <= most*jitter
	})
}

// ratio is 1 unless both are known.
func ratio(a, b string) float64 {
	x, _ := number(a)
	if y, _ := number(b); x > 0 && y > 0 {
		return x / y
	}
	return 1
}

// number splits a word such as 512Mi. It gives NaN for one such as 0-15.
func number(word string) (value float64, unit string) {
	digits := strings.TrimRight(word, "mkKMGTi")
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return math.NaN(), ""
	}
	return value, word[len(digits):]
}

// Weight ranks settings by how often a difference in them is what breaks a node.
func (k Key) Weight() int {
	const likely = 90
	switch {
	case k.Minor():
		return 0
	case k.Section == Kubelet && k.startsWith("clusterDNS", "clusterDomain", "resolvConf", "cgroupDriver"):
		return likely
	case k.Section == Sysctl && k.startsWith("net.ipv4.ip_forward", "net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip"):
		return likely
	case k.Section == Sysctl && (strings.HasSuffix(k.Name, ".rp_filter") || k.startsWith(
		"fs.inotify.", "fs.file-max", "fs.nr_open", "fs.may_detach_mounts", "kernel.pid_max", "kernel.threads-max", "kernel.keys.", "user.max_",
		"net.core.somaxconn", "net.core.bpf_jit_limit", "net.ipv4.ip_local_", "net.ipv4.neigh.default.gc_thresh",
		"net.ipv6.conf.all.disable_ipv6", "net.netfilter.nf_conntrack_max", "vm.max_map_count", "vm.overcommit_", "vm.nr_hugepages")):
		return 65
	case k.Name == Unapplied, k == Key{Trust, ShippedCAs}, k.Section == CNI && k.startsWith("plugin "):
		return 55
	}
	return sectionWeights[k.Section]
}

// ShippedCAs is the name of the one setting that stands for all the CAs that came with the operating system.
const ShippedCAs = "the OS's own CAs"

var sectionWeights = map[Section]int{
	Syntax: 100, Network: 90, Registry: 90, Trust: 90, CNI: 85, Proxy: 85, DNS: 85, Mount: 80, Kubelet: 75, Runtime: 75, OS: 70, Identity: 70,
	Service: 60, Module: 60, Docker: 60, Interface: 50, Cmdline: 50, Time: 45, Sysctl: 40, Windows: 40, Hardware: 30,
}

// Contrast shortens two long values to the part in which they differ.
func Contrast(a, b string) (string, string) {
	const short, separators = 60, ", "
	if max(len(a), len(b)) <= short {
		return a, b
	}
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	// One item that both have stays on each side, to show the place.
	head = strings.LastIndexAny(a[:max(0, head-1)], separators) + 1
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	tail = strings.LastIndexAny(reversed(a[len(a)-max(0, tail-1):]), separators) + 1
	cut := func(text string) string {
		return strings.Repeat("...", min(head, 1)) + text[head:len(text)-tail] + strings.Repeat("...", min(tail, 1))
	}
	return cut(a), cut(b)
}

func reversed(text string) string {
	data := []byte(text)
	slices.Reverse(data)
	return string(data)
}
