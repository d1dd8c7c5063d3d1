package collect

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"nodevet/probes/words"
)

func (c *collector) addKernelFiles() {
	v := windows.RtlGetVersion()
	c.add("system/kernel.txt", fmt.Sprintf("Windows %d.%d, build %d, up for %s\n",
		v.MajorVersion, v.MinorVersion, v.BuildNumber, words.Span(windows.DurationSinceBoot())), nil)
}

// diskPoints lists the fixed drives. Asking a removable or a network drive can block.
func (*collector) diskPoints() ([]string, error) {
	present, err := windows.GetLogicalDrives()
	var roots []string
	for letter := 'A'; letter <= 'Z'; letter++ {
		root := string(letter) + `:\`
		if present&(1<<(letter-'A')) != 0 && windows.GetDriveType(windows.StringToUTF16Ptr(root)) == windows.DRIVE_FIXED {
			roots = append(roots, root)
		}
	}
	return roots, err
}

func (c *collector) memory(context.Context) (string, error) {
	memory, err := c.Host.Memory()
	if err != nil {
		return "", err
	}
	load, err := c.Host.Load()
	return fmt.Sprintf("Physical memory: %s, of which %s is available\nCommitted: %s of %s\nProcesses: %d\nThreads: %d\nHandles: %d\n",
		words.Bytes(memory.Total), words.Bytes(memory.Available), words.Bytes(load.Committed), words.Bytes(load.CommitLimit),
		load.Processes, load.Threads, load.Handles), err
}

func (c *collector) listProcesses(context.Context) ([]process, error) {
	loads, err := c.Host.ProcessLoads()
	var all []process
	for _, p := range loads {
		all = append(all, process{p.PID, p.Name, p.Committed, p.Threads})
	}
	return all, err
}

func (*collector) sharesNetwork() bool { return true }

func (*collector) routes(context.Context) (string, error) {
	var routes *windows.MibIpForwardTable2
	if err := windows.GetIpForwardTable2(windows.AF_UNSPEC, &routes); err != nil {
		return "", os.NewSyscallError("GetIpForwardTable2", err)
	}
	defer windows.FreeMibTable(unsafe.Pointer(routes))
	var rows []string
	for _, r := range routes.Rows() {
		rows = append(rows, fmt.Sprintf("%s/%d\t%s\t%d\t%d",
			addressOf(&r.DestinationPrefix.Prefix), r.DestinationPrefix.PrefixLength, addressOf(&r.NextHop), r.InterfaceIndex, r.Metric))
	}
	return table(routeHeader, rows), nil
}

func addressOf(raw *windows.RawSockaddrInet) netip.Addr {
	if raw.Family == windows.AF_INET {
		return netip.AddrFrom4((*windows.RawSockaddrInet4)(unsafe.Pointer(raw)).Addr)
	}
	return netip.AddrFrom16((*windows.RawSockaddrInet6)(unsafe.Pointer(raw)).Addr)
}
