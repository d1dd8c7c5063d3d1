package boot

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
)

// Kernel is one entry of the boot loader's menu.
type Kernel struct {
	// Image and Initramfs are paths on the host. They need not exist.
	Image     string
	Initramfs []string
	// Args is nil when the command line is not known.
	Args Args
	// Source is the file that describes the entry. It is empty for a guess from the files in /boot.
	Source string

	// names are its title and its id, and entries are those of a submenu.
	names   []string
	entries []*Kernel
}

// Release returns what `uname -r` will print, or nothing where the file's name does not say.
func (k Kernel) Release() string {
	if _, release, _ := strings.Cut(path.Base(k.Image), "-"); release != "" && release[0] >= '0' && release[0] <= '9' {
		return release
	}
	return ""
}

// NextKernel returns the entry that GRUB will pick. Under another loader it takes the newest kernel in /boot, as they all do
// by default. Image is empty when there is none to be seen.
func NextKernel(h *host.Host) Kernel {
	if mounts, _ := h.Mounts(); host.MountOf(mounts, "/boot").Type == "autofs" { // To look would mount it.
		return Kernel{}
	}
	config := h.FirstPresent("/boot/grub/grub.cfg", "/boot/grub2/grub.cfg")
	if config == "" || isStale(h, config) {
		return newestKernel(h)
	}
	saved := systemd.Values(h.ConfigLines(path.Dir(config) + "/grubenv"))
	menu, choice := readMenu(h, config, saved)
	entry := &Kernel{entries: menu}
	for step := range strings.SplitSeq(cmp.Or(saved["next_entry"], choice), ">") {
		entry = entry.pick(step)
	}
	// GRUB falls back on the first entry.
	for len(entry.entries) > 0 {
		entry = entry.entries[0]
	}
	return *entry
}

// isStale reports whether a config has been there since before a boot that GRUB, which names its image, had no part in.
func isStale(h *host.Host, config string) bool {
	_, byGRUB := RunningArgs(h).Value("BOOT_IMAGE")
	info, err := h.Stat(config)
	booted, known := Time(h)
	return !byGRUB && err == nil && known && info.ModTime().Before(booted)
}

func (k *Kernel) pick(name string) *Kernel {
	for i, entry := range k.entries {
		if strconv.Itoa(i) == name || slices.Contains(entry.names, name) {
			return entry
		}
	}
	return k
}

// readMenu returns the entries of a grub.cfg, and the name of its default. It follows no conditions.
func readMenu(h *host.Host, config string, saved map[string]string) (menu []*Kernel, choice string) {
	root, chosen := &Kernel{}, false
	open := []*Kernel{root}
	for _, line := range h.ConfigLines(config) {
		fields, current := append(host.Words(line), ""), open[len(open)-1]
		value, setsDefault := strings.CutPrefix(strings.Join(fields[:len(fields)-1], " "), "set default=")
		switch {
		case setsDefault && !chosen && !strings.Contains(value, "next_entry"):
			choice, chosen = os.Expand(value, func(name string) string { return saved[name] }), true
		case fields[0] == "blscfg":
			root.entries = append(root.entries, readLoaderEntries(h, saved)...)
		case strings.HasSuffix(line, "{"):
			block := &Kernel{Source: config, names: fields[1 : len(fields)-1]}
			if open = append(open, block); fields[0] == "menuentry" || fields[0] == "submenu" {
				current.entries = append(current.entries, block)
			}
		case line == "}" && len(open) > 1:
			open = open[:len(open)-1]
		case current != root:
			current.read(h, fields[:len(fields)-1], saved)
		}
	}
	return root.entries, choice
}

// readLoaderEntries reads the entries of the Boot Loader Specification, newest first.
func readLoaderEntries(h *host.Host, saved map[string]string) (entries []*Kernel) {
	files := h.DropIns(".conf", "/boot/loader/entries")
	slices.SortFunc(files, compareVersions)
	for _, file := range slices.Backward(files) {
		entry := &Kernel{Source: file, names: []string{strings.TrimSuffix(path.Base(file), ".conf")}}
		for _, line := range h.ConfigLines(file) {
			entry.read(h, host.Words(line), saved)
		}
		entries = append(entries, entry)
	}
	return entries
}

// read takes one line of an entry, in either format.
func (k *Kernel) read(h *host.Host, fields []string, saved map[string]string) {
	if len(fields) < 2 {
		return
	}
	values := strings.Fields(os.Expand(strings.Join(fields[1:], " "), func(name string) string { return saved[name] }))
	switch command := strings.TrimSuffix(strings.TrimSuffix(fields[0], "efi"), "16"); {
	case len(values) == 0:
	case command == "title":
		k.names = append(k.names, strings.Join(values, " "))
	case command == "options":
		k.Args = append(k.Args, values...)
	case command == "linux":
		if k.Image = onHost(h, values[0]); len(values) > 1 {
			k.Args = values[1:]
		}
	case command == "initrd":
		for _, file := range values {
			k.Initramfs = append(k.Initramfs, onHost(h, file))
		}
	}
}

// onHost finds a loader's path, which counts from the root of whatever partition or subvolume holds /boot.
func onHost(h *host.Host, file string) string {
	usual := "/boot/" + path.Base(file)
	return h.RealPath(cmp.Or(h.FirstPresent(path.Join("/boot", file), path.Join("/", file), usual), usual))
}

func newestKernel(h *host.Host) (kernel Kernel) {
	images := slices.DeleteFunc(FilesIn(h, "/boot"), func(file string) bool {
		return !strings.HasPrefix(file, "/boot/vmlinuz-") || Kernel{Image: file}.Release() == "" || strings.Contains(file, "rescue")
	})
	if len(images) > 0 {
		kernel.Image = slices.MaxFunc(images, compareVersions)
		if file := InitramfsOf(h, kernel.Release()); file != "" {
			kernel.Initramfs = []string{file}
		}
	}
	// Raspberry Pi's firmware has one command line for every kernel.
	if lines := h.ConfigLines(h.FirstPresent("/boot/firmware/cmdline.txt", "/boot/cmdline.txt")); len(lines) > 0 {
		kernel.Args = host.Words(lines[0])
	}
	return kernel
}

// InitramfsOf returns a kernel's initramfs, by the names that the distributions give it. It is empty for none.
func InitramfsOf(h *host.Host, release string) string {
	return h.FirstPresent("/boot/initrd.img-"+release, "/boot/initramfs-"+release+".img", "/boot/initrd-"+release, "/boot/initramfs-"+release)
}

// compareVersions orders names by their numbers, so that 6.1.0-9 comes before 6.1.0-10.
func compareVersions(a, b string) int {
	numbers := func(name string) (all []int) {
		for digits := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < '0' || r > '9' }) {
			number, _ := strconv.Atoi(digits)
			all = append(all, number)
		}
		return all
	}
	return slices.Compare(numbers(a), numbers(b))
}
