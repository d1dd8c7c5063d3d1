package describe

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// notSettings are the writable files and the trees under /proc/sys that hold no setting. None of them is touched.
var notSettings = []string{
	// To read these mounts a filesystem, probes hardware, makes a key, or logs a warning.
	"fs/binfmt_misc", "dev/parport", "vm/stat_refresh", "vm/scan_unevictable_pages", "vm/numa_zonelist_order", "sunrpc/transports",
	"net/*/neigh/*/base_reachable_time", "net/*/neigh/*/retrans_time",
	// Commands, names and ids.
	"vm/drop_caches", "kernel/hostname", "kernel/domainname", "kernel/spl", "kernel/*_next_id", "kernel/ns_last_pid",
	"net/ipv4/fib_multipath_hash_seed", "net/ipv6/ioam6_id*", "net/ipv6/conf/*/ioam6_id*",
	// The kernel changes these by itself.
	"kernel/tainted", "kernel/hung_task_warnings", "kernel/hung_task_detect_count", "kernel/perf_event_max_sample_rate", "kernel/sched_domain",
	"fs/nfs/nsm_local_state", "net/netfilter/nf_log", "net/ipv4/tcp_allowed_congestion_control",
	// Other names for what is described anyway.
	"net/nf_conntrack_max", "user/max_inotify_*", "user/max_fanotify_*", "vm/nr_hugepages_mempolicy", "net/ipv6/conf/*/mtu",
	"net/ipv4/conf/all/forwarding", "net/ipv4/conf/default/forwarding", "net/*/neigh/*/unres_qlen",
}

// rootOnlySettings are the exceptions to the rule that a file which only root may read is a secret or a command.
var rootOnlySettings = []string{"fs/protected_*", "net/core/bpf_jit_*", "vm/mmap_rnd_*"}

// ofIPCNamespace are those for which a pod sees values of its own.
var ofIPCNamespace = []string{"fs/mqueue", "kernel/shm*", "kernel/msg*", "kernel/sem", "kernel/auto_msgmni"}

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, file)
		return matches
	})
}

// sysctlList spares a walk of /proc/sys, whose files come and go only with modules and interfaces.
type sysctlList struct {
	stamp string
	files []string
}

const sysctlRoot = "/proc/sys/"

func (r *Reader) sysctl(_ context.Context, s *sheet) {
	uplink := r.uplink(s)
	if stamp := fingerprint([]byte(strings.Join(append(s.loadedModules(), uplink), " "))); stamp != r.sysctls.stamp {
		skipped := slices.Clone(notSettings)
		if r.Host.Apart("ipc") {
			skipped = append(skipped, ofIPCNamespace...)
		}
		if r.Host.Apart("net") {
			skipped = append(skipped, "net")
		}
		if r.sysctls = (sysctlList{files: s.walkSysctls("", skipped, uplink)}); s.err == nil {
			r.sysctls.stamp = stamp
		}
	}
	configured := s.configuredSysctls()
	for _, file := range r.sysctls.files {
		name := strings.ReplaceAll(file, "/", ".")
		inFile, from := configured[name].value, configured[name].origin
		if uplink != "" && path.Base(path.Dir(file)) == uplink {
			name = strings.Replace(name, "."+uplink+".", ".DEFAULT-INTERFACE.", 1)
		}
		data, err := r.Host.ReadFile(sysctlRoot + file)
		if err != nil { // The kernel refuses some, and a security module others. The absence of a sysctl is no difference.
			continue
		}
		value := strings.Join(strings.Fields(string(data)), " ")
		if from.source != "" && inFile != value {
			from = origin{source: "not " + from.source + ", which gives " + inFile}
		}
		if name == "kernel.core_pattern" { // It may be a whole command line.
			value = masked("", value)
		}
		s.setPlain(name, value, from)
	}
}

func (s *sheet) walkSysctls(dir string, skipped []string, uplink string) (files []string) {
	entries, err := s.host.ReadDir(sysctlRoot + dir)
	s.ok(err)
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		ofInterface := matchesAny([]string{"net/*/conf", "net/*/neigh"}, dir)
		switch {
		case matchesAny(skipped, file):
		case ofInterface && entry.Name() != "all" && entry.Name() != "default" && (entry.Name() != uplink || path.Base(dir) == "neigh"):
		case entry.IsDir():
			files = append(files, s.walkSysctls(file, skipped, uplink)...)
		default:
			if info, err := entry.Info(); err == nil && isSetting(file, info.Mode()) {
				files = append(files, file)
			}
		}
	}
	return files
}

// isSetting goes by the kernel's own word: a counter cannot be written, and a secret cannot be read by all.
func isSetting(file string, mode fs.FileMode) bool {
	const writable, public = 0o200, 0o004
	return mode&writable != 0 && (mode&public != 0 || matchesAny(rootOnlySettings, file))
}

type configuredSysctl struct {
	value string
	origin
}

func (s *sheet) configuredSysctls() map[string]configuredSysctl {
	configured := map[string]configuredSysctl{}
	for _, file := range append(s.dropIns("/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d"), "/etc/sysctl.conf") {
		s.eachLine(file, func(line string, from origin) {
			if name, value, found := strings.Cut(line, "="); found {
				name = strings.ReplaceAll(strings.Trim(name, "- \t"), "/", ".")
				configured[name] = configuredSysctl{masked("", strings.Join(strings.Fields(value), " ")), from}
			}
		})
	}
	return configured
}
