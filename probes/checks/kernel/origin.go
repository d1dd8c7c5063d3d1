package kernel

import (
	"cmp"
	"regexp"
	"strings"

	"nodevet/probes/logs/kernlog"
	"nodevet/probes/words/lazy"
)

// A driver's record begins with the driver's name and its device's, and that of the kernel's core with the subsystem's.
var (
	// irrelevant are the drivers and subsystems that no pod depends on, and those that complain of what pods and peers do.
	irrelevant = lazy.Regexp(`(?i)^(?:acpi|\[firmware|efi|platform|pci(?:eport|ehp)?\b|shpchp|pnp|tsc|cpu\d|thermal|intel[_-]|amd_|x86|pm:|perf|mei|tpm|ima|integrity|ipmi|` +
		`usb(?:\b|hid|core)|hub\b|[xeuo]hci|thunderbolt|ucsi|typec|hid|input|i8042|psmouse|atkbd|i2c|i801|piix|gpio|leds|tty|serial|snd|sof|sound|hda|uvc|` +
		`bluetooth|iwl|ath\d|rtw|brcm|mt7|wl|\w+80211|sr\d*\b|fd\d|floppy|ast\b|mgag|bochs|qxl|cirrus|vmwgfx|hyperv_(?:drm|fb)|` +
		`k?audit|apparmor|selinux|kvm|vfio|vbox|traps|ptrace|ipvs|udp|icmp|netlink|xt_|x_tables|overlayfs|cgroup|\[ufw|\S* ?in=)`)
	// ofADisplay marks a GPU's complaint about a screen.
	ofADisplay = lazy.Regexp(`(?i)\b(?:pipe [a-d]|edid|hdmi|e?dp|ddi|lspcon|link training|backlight|vblank|flip_done|crtc|connector|dc[ne_]\w*)\b`)
	// ofAProcess begins with a name that the process chose.
	ofAProcess = lazy.Regexp(`^.{0,15}(?: invoked oom-killer|\[\d+\]| \(\d+\)| cpuset=)`)

	firstWord   = lazy.Regexp(`^\[drm:\S+ \[(\w+)\]\]|^\W*([\w.-]+)`)
	pciDevice   = lazy.Regexp(`\b((?:[0-9a-f]{4,5}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\b`)
	netDevice   = lazy.Regexp(`^(?:[\w-]+ \S*\d\S*|infiniband) ([a-z][\w.@-]{0,13}\d[a-z]?): `)
	blockDevice = lazy.Regexp(`^(?:sd \S+: \[(sd[a-z]+)\]|(?:sd|scsi) (?:target)?(\w+(?::\d+)*)|` +
		`(?:nvme |block )?((?:nvme|ata|mmc|mmcblk|md|nbd|rbd|drbd|bcache|dm-)\d\w*|(?:s|x?v)d[a-z]{1,2})\b)`)
	mountedDevice = lazy.Regexp(`^[\w -]+\((?:device )?([\w-]+)[):]`)

	core = lazy.Regexp(`(?i)^(?:sl[aou]b|vmalloc|vmap|percpu|z?swap\w*|zram|mm|bug|list_\w+|refcount_t|swiotlb|dmar|amd-vi|` +
		`tcp|ipv[46]|nf_\w+|neighbour|dst|route|bond\w*|` +
		`ext[234]-fs|jbd2?|xfs|btrfs|f2fs-fs|bcachefs|vfs|zfs|zio|spl|verify\w*|squashfs|nfs\w*|rpc|lockd|cifs|lustre\w*|lnet\w*|ceph|gfs2|ocfs2)$`)
)

// drivers tells a device's kind by its driver's name, where the host cannot be asked or the record names no device.
var drivers = []struct {
	kind *kind
	name func() *regexp.Regexp
}{
	{storageError, lazy.Regexp(`(?i)sas(?:$|[_\d])|raid|scsi|ahci|nvme|storvsc|[_-]blk|pqi|^(?:[sp]?ata|hpsa|aac|arcmsr|mpt|mpi3|qla|lpfc|fnic|rport|connection\d|session\d|libceph|rbd|drbd|bcache$|device-mapper|md$)`)},
	{networkError, lazy.Regexp(`(?i)[_-]net|^(?:mlx|ixgb|i40e|ice$|iavf|idpf|ig[bc]|e1000|bnx|tg3|ena$|efa$|gve|qed|be2net|sfc|r81|vmxnet|cxgb|enic|ionic|atlantic|nfp|hns|mana|infiniband)`)},
	{gpuError, lazy.Regexp(`(?i)^(?:nvrm|nvidia|nouveau|amdgpu|radeon|kfd|i915|xe$|drm|habana|neuron)`)},
}

// pciClasses begin the class codes of the devices that a node can depend on.
var pciClasses = []struct {
	prefix string
	kind   *kind
}{{"0x01", storageError}, {"0x0c04", storageError}, {"0x02", networkError}, {"0x0c06", networkError}, {"0x03", gpuError}, {"0x12", gpuError}, {"0x0b40", deviceError}}

// origin returns the kind of unlisted error that a record would be, and the device or subsystem that it is from. known
// is false if that is only a guess, and the kind is nil if the node has no need of it.
func (m *matcher) origin(record kernlog.Record, text string) (k *kind, key string, known bool) {
	driver := firstGroup(firstWord(), text)
	if driver == "" || irrelevant().MatchString(text) || ofAProcess().MatchString(text) ||
		record.Subsystem != "pci" && record.Subsystem != "platform" && irrelevant().MatchString(record.Subsystem) {
		return nil, "", false
	}
	if card := firstGroup(netDevice(), text); card != "" && !blockDevice().MatchString(card) {
		return networkError, card, true
	}
	if disk := firstGroup(blockDevice(), text); disk != "" {
		return storageError, disk, true
	}
	address := firstGroup(pciDevice(), record.Device+" "+text)
	if len(address) == len("00:19.0") {
		address = "0000:" + address
	}
	switch k, classed := m.kindOfDevice(driver, address); {
	case k == gpuError && ofADisplay().MatchString(text):
		return nil, "", false
	case classed:
		return k, cmp.Or(address, driver), true
	case core().MatchString(driver):
		return coreError, cmp.Or(address, firstGroup(mountedDevice(), text), driver), true
	case address != "", record.Device != "":
		return deviceError, cmp.Or(address, record.Device), true
	default:
		return coreError, driver, false
	}
}

func (m *matcher) kindOfDevice(driver, address string) (k *kind, classed bool) {
	if address != "" {
		if class := readWord(m.host, "/sys/bus/pci/devices/"+address+"/class"); class != "" {
			for _, known := range pciClasses {
				if strings.HasPrefix(class, known.prefix) {
					return known.kind, true
				}
			}
			return nil, true
		}
	}
	for _, known := range drivers {
		if known.name().MatchString(driver) {
			return known.kind, true
		}
	}
	return nil, false
}

// firstGroup returns the first of an expression's groups that matched anything.
func firstGroup(expression *regexp.Regexp, text string) string {
	if groups := expression.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}
