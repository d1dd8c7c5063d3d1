package describe

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nodevet/probes/description"
)

const (
	versionKey  = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	servicesKey = `SYSTEM\CurrentControlSet\Services\`
	memoryKey   = `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management`
	tcpKey      = servicesKey + `Tcpip\Parameters`
)

func windowsParts() []part {
	return []part{
		{description.OS, (*Reader).windowsRelease},
		{description.Start, (*Reader).windowsBoot},
		{description.Windows, (*Reader).windowsSettings},
		{description.Network, (*Reader).windowsNetwork},
		{description.DNS, (*Reader).windowsResolvers},
		{description.Trust, (*Reader).windowsCAs},
		{description.Time, func(_ *Reader, _ context.Context, s *sheet) {
			s.setValues(servicesKey+`W32Time\Parameters`, map[string]string{"Type": "time source", "NtpServer": "time servers"})
		}},
		{description.Hardware, func(_ *Reader, _ context.Context, s *sheet) {
			s.setValues(`HARDWARE\DESCRIPTION\System\CentralProcessor\0`, map[string]string{"ProcessorNameString": "CPU model"})
		}},
	}
}

// registryKey is what one key holds. A key that is absent holds nothing.
type registryKey struct {
	texts, numbers map[string]string
	subkeys        []string
	origin
}

func (s *sheet) key(path string) registryKey {
	found := registryKey{texts: map[string]string{}, numbers: map[string]string{}, origin: origin{source: `HKLM\` + path}}
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.READ)
	if !s.ok(err) {
		return found
	}
	defer key.Close()
	if info, err := key.Stat(); s.ok(err) {
		found.modified = info.ModTime()
	}
	found.subkeys, err = key.ReadSubKeyNames(0)
	s.ok(err)
	names, err := key.ReadValueNames(0)
	s.ok(err)
	for _, name := range names {
		if number, _, err := key.GetIntegerValue(name); err == nil {
			found.numbers[name] = strconv.FormatUint(number, 10)
		} else if text, _, err := key.GetStringValue(name); err == nil {
			found.texts[name] = strings.TrimSpace(text)
		}
	}
	return found
}

// setValues records some of a key's texts under names of our own.
func (s *sheet) setValues(path string, names map[string]string) {
	key := s.key(path)
	for value, name := range names {
		if text := key.texts[value]; text != "" {
			s.set(name, text, key.origin)
		}
	}
}

func (*Reader) windowsRelease(_ context.Context, s *sheet) {
	s.setValues(versionKey, map[string]string{"ProductName": description.Image.Name, "InstallationType": "installation type"})
	version := s.key(versionKey)
	s.setPlain(description.Kernel.Name, version.texts["CurrentBuildNumber"]+"."+version.numbers["UBR"], origin{})
	feature := s.key(`SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\Notifications\OptionalFeatures\Containers`)
	if feature.numbers["Selection"] == "1" {
		s.setPlain("the Containers feature", description.Present, origin{})
	}
}

func (*Reader) windowsBoot(_ context.Context, s *sheet) {
	if id := s.key(memoryKey + `\PrefetchParameters`).numbers["BootId"]; id != "" {
		s.setPlain(description.Boot.Name, id, origin{modified: time.Now().Add(-windows.DurationSinceBoot())})
	}
}

// windowsSettings takes every number of the keys that tune the network and memory. Their texts are names and addresses.
func (*Reader) windowsSettings(_ context.Context, s *sheet) {
	for name, path := range map[string]string{"Tcpip": tcpKey, "Tcpip6": servicesKey + `Tcpip6\Parameters`, "Memory Management": memoryKey} {
		key := s.key(path)
		for value, number := range key.numbers {
			s.setPlain(name+`\`+value, number, key.origin)
		}
	}
	for _, service := range []string{"hns", "vmcompute", "W32Time", "mpssvc", "WinDefend"} {
		key := s.key(servicesKey + service)
		if start, installed := key.numbers["Start"]; installed {
			s.setPlain("start type of "+service, start, key.origin)
		}
	}
}

func (r *Reader) windowsNetwork(_ context.Context, s *sheet) {
	if uplink := r.uplink(s); uplink != "" {
		if link, err := net.InterfaceByName(uplink); s.ok(err) {
			s.setPlain(uplinkMTU, strconv.Itoa(link.MTU), origin{})
		}
	}
}

func (*Reader) windowsResolvers(_ context.Context, s *sheet) {
	s.setValues(tcpKey, map[string]string{"SearchList": "search"})
	var servers []string
	for _, id := range s.key(tcpKey + `\Interfaces`).subkeys {
		texts := s.key(tcpKey + `\Interfaces\` + id).texts
		given := texts["NameServer"]
		if given == "" {
			given = texts["DhcpNameServer"]
		}
		servers = append(servers, strings.Fields(strings.ReplaceAll(given, ",", " "))...)
	}
	if slices.Sort(servers); len(servers) > 0 {
		s.setPlain("nameserver", strings.Join(slices.Compact(servers), ","), origin{})
	}
}

// windowsCAs leaves out the store AuthRoot, which Windows fills as it meets each public CA.
func (*Reader) windowsCAs(_ context.Context, s *sheet) {
	for _, store := range []string{`Microsoft\SystemCertificates`, `Policies\Microsoft\SystemCertificates`, `Microsoft\EnterpriseCertificates`} {
		key := s.key(`SOFTWARE\` + store + `\Root\Certificates`)
		for _, thumbprint := range key.subkeys {
			s.setPlain("CA with the thumbprint "+thumbprint, description.Present, key.origin)
		}
	}
}
