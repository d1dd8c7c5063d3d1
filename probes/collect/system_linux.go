package collect

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

func (c *collector) addKernelFiles() {
	mounts, err := c.Host.Mounts()
	var rows []string
	for _, m := range mounts {
		access := "rw"
		if m.ReadOnly {
			access = "ro"
		}
		rows = append(rows, words.Printable(strings.Join([]string{m.Device, "on", m.Point, "type", m.Type, access}, " "))+"\n")
	}
	c.add("system/mounts.txt", strings.Join(rows, ""), err)

	var out strings.Builder
	for _, file := range []string{
		"/proc/version", "/proc/uptime", "/proc/loadavg", "/proc/pressure/cpu", "/proc/pressure/memory", "/proc/pressure/io",
		"/proc/swaps", "/proc/sys/kernel/tainted", "/proc/sys/fs/file-nr", "/proc/1/net/dev", "/proc/diskstats", "/etc/os-release",
	} {
		if text, err := c.Host.ReadFile(file); err == nil {
			fmt.Fprintf(&out, "# %s\n%s\n", file, text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			c.miss("system/kernel.txt", "%v", err)
		}
	}
	c.add("system/kernel.txt", out.String(), nil)
}

// diskPoints lists each filesystem of the host's own once, with the remote ones, which may hang, last.
func (c *collector) diskPoints() ([]string, error) {
	mounts, err := c.Host.Mounts()
	var local, remote []string
	seen := map[string]bool{}
	for _, m := range mounts {
		ofPod := strings.Contains(m.Point, "/pods/") || strings.Contains(m.Point, "/plugins/kubernetes.io") || strings.HasSuffix(m.Point, "/shm")
		stores := strings.HasPrefix(m.Device, "/") && m.Type != "squashfs" || m.Type == "tmpfs" || m.Type == "zfs" || m.Point == "/"
		switch {
		case ofPod, seen[m.Number]:
		case m.Remote():
			remote, seen[m.Number] = append(remote, m.Point), true
		case stores:
			local, seen[m.Number] = append(local, m.Point), true
		}
	}
	return slices.Concat(local, remote), err
}

func (c *collector) memory(context.Context) (string, error) {
	text, err := c.Host.ReadFile("/proc/meminfo")
	return string(text), err
}

func (c *collector) listProcesses(context.Context) ([]process, error) {
	var all []process
	budget := &host.Budget{Entries: math.MaxInt32, Deadline: time.Now().Add(10 * time.Second)}
	for member := range c.Host.Census(budget) {
		if !member.Kernel {
			all = append(all, process{member.PID, member.Name, c.Host.PrivateMemory(member.PID), member.Threads})
		}
	}
	if budget.Exceeded || budget.Denied || c.Host.ProcessesHidden() {
		c.miss("system/processes.txt", "not every process could be read")
	}
	return all, nil
}

// sharesNetwork is false under a root that is not a running host's, too.
func (c *collector) sharesNetwork() bool {
	return c.Host.Exists("/proc/1/net/dev") && c.Host.Exists("/proc/thread-self") && !c.Host.Apart("net")
}

// routes has IPv4's main table, and every table of IPv6.
func (c *collector) routes(context.Context) (string, error) {
	v4, err := c.Host.ReadFile("/proc/1/net/route")
	v6, _ := c.Host.ReadFile("/proc/1/net/ipv6_route") // IPv6 may be switched off.
	return table(routeHeader, parseRoutes(string(v4), string(v6))), err
}

func parseRoutes(v4, v6 string) (rows []string) {
	number := func(text string) uint32 { n, _ := strconv.ParseUint(text, 16, 32); return uint32(n) }
	address4 := func(text string) netip.Addr {
		return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, number(text))))
	}
	address6 := func(text string) netip.Addr {
		raw, _ := hex.DecodeString(text)
		address, _ := netip.AddrFromSlice(raw)
		return address
	}
	for line := range strings.Lines(v4) {
		if f := strings.Fields(line); len(f) > 7 && f[0] != "Iface" {
			rows = append(rows, fmt.Sprintf("%s/%d\t%s\t%s\t%s", address4(f[1]), bits.OnesCount32(number(f[7])), address4(f[2]), f[0], f[6]))
		}
	}
	for line := range strings.Lines(v6) {
		if f := strings.Fields(line); len(f) > 9 {
			rows = append(rows, fmt.Sprintf("%s/%d\t%s\t%s\t%d", address6(f[0]), number(f[1]), address6(f[4]), f[9], number(f[5])))
		}
	}
	return rows
}
