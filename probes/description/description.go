// Package description defines a host's settings as one sorted list, and says which differences between two lists count.
// Package describe reads them.
package description

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Section is a group of settings that are read together.
type Section string

// The sections.
const (
	Kubelet  Section = "kubelet"
	Runtime  Section = "runtime"
	Docker   Section = "docker"
	Registry Section = "registry"
	Trust    Section = "trust"
	CNI      Section = "cni"
	// Network holds what every node of a pool should have, and Interface the cards that a cloud attaches as pods need them.
	Network   Section = "network"
	Interface Section = "interface"
	DNS       Section = "dns"
	Proxy     Section = "proxy"
	Mount     Section = "mount"
	OS        Section = "os"
	Service   Section = "service"
	Cmdline   Section = "cmdline"
	// Module holds the modules that someone chose, and LoadedModule those that the kernel may have loaded for a pod.
	Module       Section = "module"
	LoadedModule Section = "loaded-module"
	Sysctl       Section = "sysctl"
	// Windows holds the registry's counterparts of sysctls.
	Windows  Section = "windows"
	Time     Section = "time"
	Hardware Section = "hardware"
	Size     Section = "size"
	// Syntax names the config files that cannot be parsed.
	Syntax   Section = "syntax"
	Identity Section = "identity"
	// Start tells one run of the host, or of a daemon, from the next.
	Start Section = "start"
)

// The names and values that have a meaning beyond their section.
const (
	// Version is the name of a daemon's version, and Unapplied that of the list of its edits that await a restart.
	Version   = "version"
	Unapplied = "edits awaiting a restart"
	// Present is the value of something that is only there or not.
	Present = "present"
)

// The keys that other packages look up.
var (
	Kernel       = Key{OS, "kernel"}
	Image        = Key{OS, "image"}
	MemoryMiB    = Key{Size, "memory in MiB"}
	CPUs         = Key{Size, "CPUs"}
	Boot         = Key{Start, "host"}
	LastShutdown = Key{Start, "last shutdown"}
)

// Key names a setting. With no name, it stands for its whole section.
type Key struct {
	Section Section `json:"section"`
	Name    string  `json:"name,omitempty"`
}

// Compare gives the order of a description.
func (k Key) Compare(other Key) int {
	if k.Section != other.Section {
		return cmp.Compare(k.Section, other.Section)
	}
	return strings.Compare(k.Name, other.Name)
}

func (k Key) String() string {
	switch k.Section {
	case Syntax:
		return "a syntax error in " + k.Name
	case Network, OS, Hardware, Size, Identity, Trust, Time:
		return cmp.Or(k.Name, string(k.Section))
	default:
		return strings.TrimSpace(string(k.Section) + " " + k.Name)
	}
}

// Setting is one fact about a host.
type Setting struct {
	Key
	Value string `json:"value"`
	// Source is the file or flag that sets it, where that is known.
	Source string `json:"source,omitempty"`
	// Unread says why it could not be read. Any values under its key are then the last that were known.
	Unread string `json:"unread,omitempty"`
	// Modified is when the source was last written, or the process began. It is not stored.
	Modified time.Time `json:"-"`
}

// Description is a host's settings, in the order of their keys.
type Description []Setting

// New puts settings in order. Of two with one key, the later wins.
func New(settings ...Setting) Description {
	d := slices.Clone(settings)
	slices.Reverse(d)
	slices.SortStableFunc(d, func(a, b Setting) int { return a.Compare(b.Key) })
	return slices.CompactFunc(d, func(a, b Setting) bool { return a.Key == b.Key })
}

func (d Description) search(key Key) (int, bool) {
	return slices.BinarySearchFunc(d, key, func(s Setting, key Key) int { return s.Compare(key) })
}

// Find returns nil for a setting that the host does not have.
func (d Description) Find(key Key) *Setting {
	if i, found := d.search(key); found {
		return &d[i]
	}
	return nil
}

// Value is empty for a setting that the host does not have.
func (d Description) Value(key Key) string { return cmp.Or(d.Find(key), &Setting{}).Value }

// In returns the settings of one section.
func (d Description) In(section Section) Description {
	first, _ := d.search(Key{Section: section})
	end, _ := d.search(Key{Section: section + "\x00"})
	return d[first:end]
}

// Unread reports whether a setting, or its whole section, could not be read.
func (d Description) Unread(key Key) bool {
	setting := d.Find(key)
	return setting != nil && setting.Unread != "" || d.Find(Key{Section: key.Section}) != nil
}

// Carrying fills in what could not be read from an earlier description, so that a failed read is not taken for a change.
func (d Description) Carrying(earlier Description) Description {
	var carried []Setting
	for _, s := range d {
		switch {
		case s.Unread == "", s.Section == Start && s.Name != "" && d.Value(Boot) != earlier.Value(Boot):
		case s.Name == "":
			carried = append(append(carried, earlier.In(s.Section)...), s)
		default:
			s.Value = earlier.Value(s.Key)
			carried = append(carried, s)
		}
	}
	return New(slices.Concat(d, carried)...)
}

// Pairs visits each key of either description once, in order. A side that lacks it is nil.
func Pairs(a, b Description, visit func(key Key, inA, inB *Setting)) {
	for len(a)+len(b) > 0 {
		switch {
		case len(a) > 0 && len(b) > 0 && a[0].Key == b[0].Key:
			visit(a[0].Key, &a[0], &b[0])
			a, b = a[1:], b[1:]
		case len(b) == 0 || len(a) > 0 && a[0].Compare(b[0].Key) < 0:
			visit(a[0].Key, &a[0], nil)
			a = a[1:]
		default:
			visit(b[0].Key, nil, &b[0])
			b = b[1:]
		}
	}
}
