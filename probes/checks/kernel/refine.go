package kernel

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/words/lazy"
)

// addFrame keeps the innermost frames of a hung task's stack, but for the scheduler's, which every stack has, and
// the first that shows a wait for a server.
func (m *matcher) addFrame(s *observation) bool {
	const frames = 3
	kept := strings.Fields(m.latest.Detail)
	_, remote := awaited([]string{s.Detail})
	_, known := awaited(kept)
	if (len(kept) < frames || remote && !known) && !strings.Contains(s.Detail, "schedule") && !strings.Contains(s.Detail, "switch_to") {
		m.latest.Detail = strings.Join(append(kept, s.Detail), " ")
	}
	return false
}

// unlessTransmitTimeout leaves a warning uncounted if it is only how an older kernel reports a hung network card.
func (*matcher) unlessTransmitTimeout(s *observation) bool {
	if strings.Contains(s.Text, " dev_watchdog+") {
		s.count = 0
	}
	return true
}

// onFixedDisk drops the errors of an empty floppy or optical drive, and of optional commands that a disk refuses.
func (*matcher) onFixedDisk(s *observation) bool {
	drive := strings.TrimRight(s.Key, "0123456789")
	optional := slices.ContainsFunc([]string{"(DISCARD)", "(WRITE_ZEROES)", "(WRITE_SAME)"}, func(op string) bool { return strings.Contains(s.Text, op) })
	return drive != "fd" && drive != "sr" && !optional
}

// nameSCSIDisk turns an address such as 0:0:1:0 into the disk's name.
func (m *matcher) nameSCSIDisk(s *observation) bool {
	if names := m.host.Names("/sys/class/scsi_device/" + s.Key + "/device/block"); len(names) == 1 {
		s.Key = names[0]
	}
	return true
}

func (*matcher) nameWindowsDisk(s *observation) bool {
	s.Key = strings.TrimSpace("disk " + s.Key)
	return true
}

// byMachineCheckStatus reads the bank's status register, since corrected errors are logged in the same words.
func (*matcher) byMachineCheckStatus(s *observation) bool {
	const uncorrected = 1 << 61
	if status, _ := strconv.ParseUint(s.Scope, 16, 64); status&uncorrected == 0 {
		s.kind = machineCheckCorrected
	}
	return true
}

func (*matcher) nameNeighborTable(s *observation) bool {
	ipv6 := strings.EqualFold(s.Key, "ipv6")
	if s.Key = "arp_cache"; ipv6 {
		s.Key = "ndisc_cache"
	}
	return true
}

// unlessNeverUp drops what is not a network link, and the "down" that many drivers log when a card is first opened.
func (m *matcher) unlessNeverUp(s *observation) bool {
	const slowBoot = 5 * time.Minute
	downs, counted := readNumber(m.host, "/sys/class/net/"+s.Key+"/carrier_down_count")
	switch {
	case counted:
		return s.uptime > slowBoot || downs > 1
	case m.live && !m.host.Exists("/sys/class/net/"+s.Key):
		return false
	default:
		return s.uptime > settling
	}
}

// nameGPU spells a GPU's address one way, with its PCI domain and no function.
func (*matcher) nameGPU(s *observation) bool {
	const short, full = len("3b:00"), len("0000:3b:00")
	if len(s.Key) == short {
		s.Key = "0000:" + s.Key
	}
	s.Key = strings.ToLower(s.Key[len(s.Key)-full:])
	return true
}

// xidClasses follows NVIDIA's catalogue of Xids. Any other is a GPUNotice.
var xidClasses = []struct {
	kind  *kind
	codes []int
}{
	{gpuApplicationError, []int{
		8, 11, 13, 25, 31, 32, 39, 40, 41, 45, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85, 86, 88, 89, 94,
		96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139,
	}},
	{gpuNeedsReset, []int{46, 48, 54, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 142, 143, 155, 156, 158}},
	{gpuNeedsReboot, []int{151}},
	{gpuLost, []int{79}},
}

// The leading .* takes the driver's own verdict, and not one in the name of the process before it.
var nvlinkVerdict = lazy.Regexp(`.* (Fatal|Nonfatal) +XC\d`)

func (m *matcher) classifyXid(s *observation) bool {
	const firstNVLink, lastNVLink, recoveryAction = 144, 150, 154
	code, _ := strconv.Atoi(s.Scope)
	for _, class := range xidClasses {
		if slices.Contains(class.codes, code) {
			s.kind = class.kind
		}
	}
	switch {
	case code >= firstNVLink && code <= lastNVLink:
		if verdict := nvlinkVerdict().FindStringSubmatch(s.Detail); verdict != nil && verdict[1] == "Fatal" {
			s.kind = gpuNeedsReset
		}
	case code == recoveryAction && strings.HasSuffix(s.Detail, "(None)"):
		s.kind, s.role = gpuNeedsReset, recovery
	case code == recoveryAction && strings.HasSuffix(s.Detail, "Reboot Required)"):
		s.kind = gpuNeedsReboot
	case code == recoveryAction && strings.Contains(s.Detail[strings.LastIndexByte(s.Detail, '(')+1:], "Reset"):
		s.kind = gpuNeedsReset
	}
	s.Detail = ""
	return m.nameGPU(s)
}
