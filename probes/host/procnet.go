package host

import (
	"cmp"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// fromNetTable reads one of the kernel's network tables as PID 1 sees it, so that a container gets the host's.
func fromNetTable[T any](h *Host, name string, read func(local string) (T, error)) (T, error) {
	value, err := call(h.BestEffort(), "/proc/1/net/"+name, read)
	if err != nil {
		return call(h, "/proc/net/"+name, read)
	}
	return value, nil
}

func (h *Host) netTable(name string) (string, error) {
	data, err := fromNetTable(h, name, readerOf("/proc/net/"+name))
	return string(data), err
}

// Interfaces lists the names of the network interfaces.
func (h *Host) Interfaces() []string {
	interfaces, _ := fromNetTable(h, "dev", func(local string) (procfs.NetDev, error) {
		proc, err := procfs.NewFS(filepath.Dir(filepath.Dir(local)))
		if err != nil {
			return nil, err
		}
		return proc.NetDev()
	})
	return slices.Sorted(maps.Keys(interfaces))
}

// RoutedIPv4 lists the interfaces to which the main table has a route.
func (h *Host) RoutedIPv4() (names []string) {
	table, _ := h.netTable("route")
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > 0 && f[0] != "Iface" {
			names = append(names, f[0])
		}
	}
	return names
}

// RoutedIPv6 lists the interfaces that have a route besides the link-local and multicast ones, which all of them have.
func (h *Host) RoutedIPv6() (names []string) {
	table, _ := h.netTable("ipv6_route")
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "fe80") && !strings.HasPrefix(line, "ff") {
			names = append(names, strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]))
		}
	}
	return names
}

// HasAddress reports whether an IPv4 address is one of the host's own.
func (h *Host) HasAddress(address netip.Addr) (bool, error) {
	trie, err := h.netTable("fib_trie")
	_, rest, found := strings.Cut(trie, "-- "+address.String()+"\n")
	routes, _, _ := strings.Cut(rest, "--")
	return found && strings.Contains(routes, "host LOCAL"), err
}

// Apart reports whether this process is known to be outside one of the host's namespaces, such as "net" or "uts".
// The kernel then shows it its own host name and network sysctls, even through the host's /proc.
func (h *Host) Apart(namespace string) bool {
	theirs, theirErr := call(h.BestEffort(), "/proc/1/ns/"+namespace, os.Readlink)
	ours, ourErr := os.Readlink("/proc/self/ns/" + namespace)
	return cmp.Or(theirErr, ourErr) == nil && theirs != ours
}

// Within reports whether this process is known to be inside one of the host's namespaces. Under a root that holds a
// saved host, it is neither that nor Apart.
func (h *Host) Within(namespace string) bool {
	_, err := call(h.BestEffort(), "/proc/1/ns/"+namespace, os.Readlink)
	return (err == nil || h.root == "") && !h.Apart(namespace)
}
