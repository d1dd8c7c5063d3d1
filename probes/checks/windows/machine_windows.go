package windows

import (
	"net"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"nodevet/probes/host"
)

var (
	getSystemLocale = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemDefaultLocaleName")
	getPlatformRole = windows.NewLazySystemDLL("powrprof.dll").NewProc("PowerDeterminePlatformRoleEx")
	hnsCall         = windows.NewLazySystemDLL("vmcompute.dll").NewProc("HNSCall")
)

type system struct{ *host.Host }

func thisMachine(h *host.Host) machine { return system{h} }

// Elevated tests the group, as the installers do. A token that is not elevated has it only as a denial.
func (system) Elevated() bool {
	administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return false
	}
	member, _ := windows.Token(0).IsMember(administrators)
	return member
}

// Desktop reads the power profile that WMI reports as PCSystemType.
func (system) Desktop() bool {
	const version1, desktop = 1, 1
	if getPlatformRole.Find() != nil {
		return false
	}
	role, _, _ := getPlatformRole.Call(version1)
	return uint32(role) == desktop
}

func (system) Locale() (string, error) {
	const longestLocale = 85
	var name [longestLocale]uint16
	if length, _, err := getSystemLocale.Call(uintptr(unsafe.Pointer(&name[0])), longestLocale); length == 0 {
		return "", os.NewSyscallError(getSystemLocale.Name, err)
	}
	return windows.UTF16ToString(name[:]), nil
}

func (system) Adapters() ([]adapter, error) {
	all, err := net.Interfaces()
	var adapters []adapter
	for _, candidate := range all {
		if candidate.Flags&(net.FlagUp|net.FlagLoopback) != net.FlagUp {
			continue
		}
		var first netip.Addr
		addresses, _ := candidate.Addrs() // An adapter that has just gone has none.
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && (!first.IsValid() || first.Is6() && prefix.Addr().Is4()) {
				first = prefix.Addr()
			}
		}
		if first.Is4() || first.IsGlobalUnicast() { // Tunnel adapters have only a link-local IPv6 address.
			adapters = append(adapters, adapter{candidate.Name, first})
		}
	}
	return adapters, err
}

// AskHNS makes the call that hcsshim makes, without the weight of that module.
func (system) AskHNS(path string) (string, error) {
	if err := hnsCall.Find(); err != nil {
		return "", err
	}
	var answer *uint16
	result, _, _ := hnsCall.Call(
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("GET"))), uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(path))),
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(""))), uintptr(unsafe.Pointer(&answer)))
	defer windows.CoTaskMemFree(unsafe.Pointer(answer))
	if int32(result) < 0 {
		code := uint32(result)
		if code>>16&0x1fff == windows.FACILITY_WIN32 {
			code &= 0xffff
		}
		return "", os.NewSyscallError(hnsCall.Name, windows.Errno(code))
	}
	return windows.UTF16PtrToString(answer), nil
}
