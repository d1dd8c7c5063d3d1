// Package describe reads a host's settings into a description. It reads no secret into it, and changes nothing by reading.
package describe

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"syscall"
	"time"

	"nodevet/probes/description"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// maxPerSection is twice as many as the sysctls of any kernel so far.
const maxPerSection = 4096

// Reader describes one host again and again. It is for one goroutine.
type Reader struct {
	*node.Env

	runs    map[description.Section]*run
	sysctls sysctlList
	trust   trustCache
	// These are looked up once, since it takes a reboot to change them.
	shutdown  *string
	processor map[string]string
	cpus      int64
}

// NewReader reads nothing yet.
func NewReader(env *node.Env) *Reader { return &Reader{Env: env, runs: map[description.Section]*run{}} }

// part reads one section.
type part struct {
	section description.Section
	read    func(*Reader, context.Context, *sheet)
}

// parts are in order: some follow the paths that earlier ones have found.
func parts() []part {
	common := []part{
		{description.Kubelet, (*Reader).kubelet},
		{description.Runtime, (*Reader).runtime},
		{description.Docker, (*Reader).docker},
		{description.Registry, (*Reader).registries},
		{description.CNI, (*Reader).cni},
		{description.Proxy, (*Reader).proxies},
		{description.Mount, (*Reader).mounts},
		{description.Size, (*Reader).size},
		{description.Identity, (*Reader).identity},
	}
	if runtime.GOOS == "windows" {
		return append(common, windowsParts()...)
	}
	return append(common, []part{
		{description.OS, (*Reader).system},
		{description.Start, (*Reader).boot},
		{description.Service, (*Reader).services},
		{description.Cmdline, (*Reader).cmdline},
		{description.Module, (*Reader).modules},
		{description.Sysctl, (*Reader).sysctl},
		{description.Network, (*Reader).network},
		{description.DNS, (*Reader).resolvers},
		{description.Trust, (*Reader).trustedCAs},
		{description.Time, (*Reader).timeSource},
		{description.Hardware, (*Reader).hardware},
	}...)
}

// Read describes the host as it is now. A section that cannot be read whole is marked as unread.
func (r *Reader) Read(ctx context.Context) description.Description {
	var all []description.Setting
	for _, p := range parts() {
		s := &sheet{host: r.Host, section: p.section, earlier: all, settings: map[string]description.Setting{}}
		p.read(r, ctx, s)
		all = append(all, s.finish()...)
	}
	return description.New(all...)
}

// origin is where a value comes from. The zero value is for one that no file sets.
type origin struct {
	source   string
	modified time.Time
}

// sheet collects one section. It remembers a failed read, so that no part can take one for an absent file.
type sheet struct {
	host     *host.Host
	section  description.Section
	settings map[string]description.Setting
	// earlier are the settings of the parts before, and aside those that this part has found for other sections.
	earlier, aside []description.Setting
	err            error
}

// set records outside text, without its secrets.
func (s *sheet) set(name, value string, from origin) { s.setPlain(name, masked(name, value), from) }

// setPlain records a value that cannot be a secret.
func (s *sheet) setPlain(name, value string, from origin) {
	s.settings[name] = newSetting(description.Key{Section: s.section, Name: name}, value, from)
}

func (s *sheet) setAside(key description.Key, value string, from origin) {
	s.aside = append(s.aside, newSetting(key, value, from))
}

// setUnread records that one value is unknown, though the rest of the section is not.
func (s *sheet) setUnread(name, why string) {
	s.settings[name] = description.Setting{Key: description.Key{Section: s.section, Name: name}, Unread: why}
}

func newSetting(key description.Key, value string, from origin) description.Setting {
	const longestName = 160
	key.Name = words.Line(key.Name, longestName)
	return description.Setting{Key: key, Value: bounded(value), Source: words.Line(from.source, longestName), Modified: from.modified}
}

// ok reports whether a read succeeded. Any error but an absent file makes the section unread.
func (s *sheet) ok(err error) bool {
	// A pod's interface or a daemon's process may go while it is being read.
	gone := []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ENODEV, syscall.ESRCH}
	if err != nil && !slices.ContainsFunc(gone, func(target error) bool { return errors.Is(err, target) }) {
		s.fail(err)
	}
	return err == nil
}

func (s *sheet) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *sheet) finish() []description.Setting {
	if len(s.settings) > maxPerSection {
		s.fail(errors.New("it has over " + words.Count(maxPerSection, "setting")))
	}
	if s.err != nil {
		const longest = 200
		return append(s.aside, description.Setting{Key: description.Key{Section: s.section}, Unread: words.Line(s.err.Error(), longest)})
	}
	found := slices.Grow(s.aside, len(s.settings))
	for _, setting := range s.settings {
		found = append(found, setting)
	}
	return found
}

// follows returns the settings of an earlier section. What is found through them is as unknown as they are.
func (s *sheet) follows(section description.Section) (found []description.Setting) {
	for _, setting := range s.earlier {
		if setting.Key == (description.Key{Section: section}) {
			s.fail(errors.New("the " + string(section) + "'s settings, which say where it is, could not be read"))
		} else if setting.Section == section {
			found = append(found, setting)
		}
	}
	return description.New(found...)
}
