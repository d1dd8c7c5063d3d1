package network

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// holds asks about one link, where netlink would list them all. It knows only a link's first IPv4 address.
func holds(a address) bool {
	const working = unix.IFF_UP | unix.IFF_RUNNING
	request, err := unix.NewIfreq(a.link)
	if err != nil || !a.Is4() || !present(a.link) {
		return false
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, request) != nil || request.Uint16()&working != working || unix.IoctlIfreq(fd, unix.SIOCGIFADDR, request) != nil {
		return false
	}
	first, err := request.Inet4Addr()
	return err == nil && bytes.Equal(first, a.AsSlice())
}

// present comes first because the kernel answers a question about an unknown link by trying to load a module of that name.
func present(link string) bool { return unix.Access("/sys/class/net/"+link, unix.F_OK) == nil }
