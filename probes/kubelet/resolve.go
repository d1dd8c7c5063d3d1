package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/distro/launcher"
	"nodevet/probes/host"
)

// program is the name of a kubelet that has a process to itself.
const program = "kubelet"

// resolver works out the settings of one kubelet, by the kubelet's precedence: --config, --config-dir, flags.
type resolver struct {
	host    *host.Host
	profile distro.Profile
	version Version
	// process is nil while no kubelet runs, and last is then the one that ran before, if one was seen.
	process, last *host.Process
	// override is the file given by --kubelet-config.
	override string
	// next marks a reading of what the next start will find, whatever runs now.
	next bool
}

// resolution is one reading of the kubelet's flags and files.
type resolution struct {
	// settings hold usable paths and ports even with err, so that only the thresholds become unknown.
	settings Settings
	err      error
	// mistake is what would stop a kubelet that started on them now.
	mistake error
	// newer is a file that has changed since the running kubelet read it.
	newer string
	// hidden says what part of the flags is out of sight, if any is.
	hidden string

	// broken is the part of mistake that is not the package schema's to find.
	broken error
	config *configuration
	start  startup
	files  []string
}

func (r resolver) starter() starter {
	program, launches := launcher.Named(r.profile.Name)
	program.FromUnit = r.next
	switch {
	case r.standalone():
		return commandLine{r.process.Args}
	case r.profile.Kubelet.RancherConfig != "" && launches:
		return rancher{launched{program, r.process}}
	case launches:
		return launched{program, r.process}
	default:
		return service{r.last}
	}
}

func (r resolver) resolve() resolution {
	start, startErr := r.starter().startup(r.host, r.profile)
	c := newConfiguration()
	files, fileErr := r.applyFiles(c, start)
	// Before a join, the kubelet's package starts one every ten seconds, which exits for lack of its config.
	if errors.Is(fileErr, fs.ErrNotExist) && r.justStarted() {
		r.process = nil
		return r.resolve()
	}
	if len(files) == 0 && !start.whole {
		c.assume(r.profile, r.version)
	}
	flagErr := c.applyFlags(start.flags...)
	if r.override != "" {
		// The user's file has the last word, over the flags too.
		fileErr = r.applyOverride(c)
	}

	settings, parseErr := c.settings(r.version)
	given := slices.DeleteFunc(slices.Clone(start.flags), func(l flagList) bool { return l.assumed })
	settings.Configured = r.process != nil || len(files)+len(given) > 0 || r.override != ""
	settings.Assumed = len(files) == 0 && !start.whole && r.override == "" && !slices.ContainsFunc(given, func(l flagList) bool { return len(l.args) > 0 })
	settings.Kubeconfig, settings.FlagsHidden = r.locate(settings.Kubeconfig), start.hidden != ""
	found := resolution{settings: settings, err: cmp.Or(startErr, flagErr, fileErr, parseErr), config: c, start: start, files: files}
	if r.override == "" {
		found.broken = cmp.Or(r.asMistake(found.err), start.mistake, c.validate(r.version))
		if found.mistake = found.broken; !r.next {
			found.mistake = cmp.Or(r.asMistake(found.err), start.mistake, r.firstMistake(c), found.broken)
		}
		found.newer, found.hidden = r.newerFile(start, files), start.hidden
	}
	return found
}

func (r resolver) firstMistake(c *configuration) error {
	// A name that the tables lack may be a vendor's, or newer than the version that was last reported.
	for _, mistake := range r.mistakes(c, r.nextVersion()) {
		if !mistake.Unheard {
			return mistake
		}
	}
	return nil
}

// asMistake leaves out the errors that are nodevet's own trouble, such as a file that is closed to it.
func (r resolver) asMistake(err error) error {
	// A distribution that brings the kubelet writes its files at each start, or keeps them in a container.
	if _, unread := errors.AsType[*fs.PathError](err); unread && (!errors.Is(err, fs.ErrNotExist) || r.profile.Runtime.Bundled) {
		return nil
	}
	return err
}

// standalone reports whether the kubelet's own command line can be seen.
func (r resolver) standalone() bool { return r.process != nil && r.process.Name == program }

// justStarted reports whether the kubelet may still be about to exit over its settings.
func (r resolver) justStarted() bool {
	if r.process == nil {
		return false
	}
	age, known := r.host.Age(r.process)
	return known && age < 5*time.Second
}

// newerFile returns the first file that was written after the process started, and so may not be what it read.
func (r resolver) newerFile(start startup, configFiles []string) string {
	// A kubelet takes a moment to reach its files, and the start of a process is known only to a tick.
	const reading = time.Second
	if r.process == nil {
		return ""
	}
	age, known := r.host.Age(r.process)
	if !known {
		return ""
	}
	read := time.Now().Add(-age + reading + start.settling)
	for _, file := range slices.Concat(configFiles, start.files) {
		rewritten := slices.ContainsFunc(start.rewritten, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
		// A directory changes when a drop-in is removed, but also when the launcher adds its own.
		if info, err := r.host.Stat(file); err == nil && info.ModTime().After(read) && !rewritten && (!info.IsDir() || start.rewritten == nil) {
			return file
		}
	}
	return ""
}

// applyFiles lays the config file and the drop-ins over the defaults. It returns those that there were, and then their directory.
func (r resolver) applyFiles(c *configuration, start startup) (files []string, err error) {
	c.rootDir, c.kubeconfig = start.usual.RootDir, start.usual.Kubeconfig
	if r.standalone() && !r.version.AtLeast(24) {
		c.containerRuntime = "docker" // The default until dockershim was removed.
	}
	named := r.namedFiles(start)
	if named.configFile == "" {
		c.useFlagDefaults(r.version)
	} else {
		files = []string{r.locate(named.configFile)}
		if err := r.apply(r.host, files[0], c.applyFile); err != nil {
			return files, err
		}
	}
	if named.configDir == "" {
		return files, nil
	}
	dir := r.locate(named.configDir)
	dropIns, err := r.dropIns(dir)
	if r.next { // The launcher will replace its copies of the user's files.
		dropIns = slices.DeleteFunc(dropIns, func(path string) bool { return r.generated(path) && strings.Contains(path, "-cli-config") })
	}
	for _, path := range dropIns {
		err = cmp.Or(err, r.apply(r.host, path, c.applyDropIn))
	}
	if files = append(files, dropIns...); len(files) > 0 {
		files = append(files, dir)
	}
	return files, err
}

// namedFiles returns a configuration that is good only for its configFile and configDir.
func (r resolver) namedFiles(start startup) *configuration {
	named := newConfiguration()
	if !start.whole {
		named.configFile, named.configDir = r.host.FirstPresent(start.usual.Configs...), r.host.FirstPresent(start.usual.ConfigDir)
	}
	_ = named.applyFlags(start.flags...) // They are applied again after the files, and any error is reported then.
	return named
}

func (r resolver) applyOverride(c *configuration) error {
	c.soft, c.reclaim, c.grace = nil, nil, nil
	return r.apply(r.host.Named(r.override), r.override, c.applyGivenFile)
}

func (r resolver) apply(h *host.Host, path string, layer func(path, text string, version Version) error) error {
	text, err := h.ReadText(path)
	if err != nil {
		return err
	}
	return layer(path, text, r.version)
}

// dropIns lists the *.conf files under a directory in the order that the kubelet applies them.
func (r resolver) dropIns(dir string) ([]string, error) {
	entries, err := r.host.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			nested, nestedErr := r.dropIns(path)
			paths, err = append(paths, nested...), cmp.Or(err, nestedErr)
		} else if filepath.Ext(path) == ".conf" {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (r resolver) locate(path string) string {
	if process := cmp.Or(r.process, r.last); process != nil && path != "" {
		return r.host.ProcessPath(process, path)
	}
	return path
}

// assume supplies what the distribution will configure, when there is no file yet to read.
func (c *configuration) assume(profile distro.Profile, version Version) {
	c.CgroupDriver, c.FailSwapOn = cmp.Or(profile.Kubelet.CgroupDriver, c.CgroupDriver), !profile.Kubelet.AllowsSwap
	c.useDefaultThresholds(version)
	if source := assumedSource(profile); profile.Kubelet.EvictionHard != nil {
		c.hard, c.hardSource = thresholdsFrom(source, profile.Kubelet.EvictionHard), source
		c.reclaim = thresholdsFrom(source, profile.Kubelet.MinimumReclaim)
	}
}

func assumedSource(profile distro.Profile) string { return fmt.Sprintf("the %s profile", profile.Name) }
