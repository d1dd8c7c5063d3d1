package host

import (
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// Addresses lists the IPv4 addresses of this process's network, in the kernel's order. It is empty where that is not the host's.
func (h *Host) Addresses() (addresses []Address) {
	if _, err := h.Stat("/proc/1/ns/net"); err != nil || h.Apart("net") {
		return nil
	}
	table, _ := syscall.NetlinkRIB(unix.RTM_GETADDR, unix.AF_INET)
	messages, _ := syscall.ParseNetlinkMessage(table)
	for _, message := range messages {
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil || message.Header.Type != unix.RTM_NEWADDR {
			continue
		}
		const flagsByte = 2
		address := Address{Permanent: message.Data[flagsByte]&unix.IFA_F_PERMANENT != 0}
		for _, attribute := range attributes {
			switch attribute.Attr.Type {
			case unix.IFA_LOCAL:
				address.IP, _ = netip.AddrFromSlice(attribute.Value)
			case unix.IFA_LABEL:
				address.Interface = unix.ByteSliceToString(attribute.Value)
			}
		}
		addresses = append(addresses, address)
	}
	return addresses
}
