package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/host"
)

// program is the name of a kubelet that has a process to itself.
const program = "kubelet"

// resolver works out the settings of one kubelet, by the kubelet's precedence: --config, --config-dir, flags.
type resolver struct {
	host    *host.Host
	profile distro.Profile
	version Version
	// process is nil while no kubelet runs.
	process *host.Process
	// override is the file given by --kubelet-config.
	override string
}

// resolve returns usable paths and ports even with an error, so that only the thresholds become unknown.
func (r resolver) resolve() (Settings, error) {
	var lists []flagList
	var listErr error
	applyFiles := resolver.applyFiles
	if r.profile.Kubelet.RancherConfig != "" && !r.standalone() {
		lists, r.profile.Kubelet, listErr = r.rancherFlags()
		applyFiles = resolver.applyRancherFiles
	} else {
		lists, listErr = r.flagLists()
	}
	locations := newConfiguration()
	r.presetLocations(locations)
	flagErr := applyAll(locations, lists)

	c := newConfiguration()
	c.rootDir, c.kubeconfig = r.profile.Kubelet.RootDir, r.profile.Kubelet.Kubeconfig
	if !r.standalone() {
		c.FailSwapOn = !r.profile.Kubelet.AllowsSwap
	}
	if r.standalone() && !r.version.AtLeast(24) {
		c.containerRuntime = "docker" // The default until dockershim was removed.
	}
	read, fileErr := applyFiles(r, c, locations.configFile, locations.configDir)
	// Before a join, the kubelet's package starts one every ten seconds, which exits for lack of its config.
	if errors.Is(fileErr, fs.ErrNotExist) && r.justStarted() {
		r.process = nil
		return r.resolve()
	}
	if !read {
		r.assumeThresholds(c)
	}
	_ = applyAll(c, lists) // Any error is flagErr again.
	if r.override != "" {
		// The user's file has the last word, over the flags too.
		fileErr = r.applyOverride(c)
	}

	settings, parseErr := c.settings(r.version)
	settings.Configured = r.process != nil || read || len(lists) > 0 || r.override != ""
	settings.Assumed = !read && !r.standalone() && r.override == "" && !slices.ContainsFunc(lists, func(l flagList) bool { return len(l.args) > 0 })
	settings.Kubeconfig = r.locate(settings.Kubeconfig)
	return settings, cmp.Or(listErr, flagErr, fileErr, parseErr)
}

// standalone reports whether the kubelet's own command line can be seen, which leaves the profile nothing to add.
func (r resolver) standalone() bool { return r.process != nil && r.process.Name == program }

// justStarted reports whether the kubelet may still be about to exit over its settings.
func (r resolver) justStarted() bool {
	if r.process == nil {
		return false
	}
	age, known := r.host.Age(r.process)
	return known && age < 5*time.Second
}

func (r resolver) presetLocations(c *configuration) {
	if !r.standalone() {
		c.configFile = r.host.FirstPresent(r.profile.Kubelet.Configs...)
		c.configDir = r.host.FirstPresent(r.profile.Kubelet.ConfigDir)
	}
}

func (r resolver) flagLists() ([]flagList, error) {
	if r.standalone() {
		return []flagList{{args: r.process.Args}}, nil
	}
	lists := r.unitFlags()
	for _, path := range r.profile.Kubelet.ArgsFiles {
		text, err := r.host.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return lists, err
		}
		lists = append(lists, flagList{source: path, args: parseArgsFile(text, r.profile.Kubelet.Variables)})
	}
	return lists, nil
}

func applyAll(c *configuration, lists []flagList) error {
	var first error
	for _, list := range lists {
		first = cmp.Or(first, c.applyFlags(list))
	}
	return first
}

// applyFiles reports whether there was any file to read.
func (r resolver) applyFiles(c *configuration, file, dir string) (bool, error) {
	if file == "" {
		c.hardSource = "the kubelet's flags, with no --config"
		if !r.version.Known() {
			c.hardSource += " (assuming 1.26 or later: see --kubelet-version)"
		}
		if !r.version.AtLeast(26) {
			c.useDefaultThresholds(r.version)
		}
	} else if err := r.apply(r.host, r.locate(file), c.applyFile); err != nil {
		return true, err
	}
	if dir == "" {
		return file != "", nil
	}
	dropIns, err := r.dropIns(r.locate(dir))
	for _, path := range dropIns {
		err = cmp.Or(err, r.apply(r.host, path, c.applyDropIn))
	}
	return file != "" || len(dropIns) > 0, err
}

func (r resolver) applyOverride(c *configuration) error {
	c.soft, c.reclaim = nil, nil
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

// assumeThresholds supplies what the distribution will configure, when there is nothing yet to read.
func (r resolver) assumeThresholds(c *configuration) {
	if r.standalone() {
		return
	}
	c.CgroupDriver = cmp.Or(r.profile.Kubelet.CgroupDriver, c.CgroupDriver)
	c.useDefaultThresholds(r.version)
	source := fmt.Sprintf("the %s profile", r.profile.Name)
	c.applyEviction(source, evictionKeys{Hard: r.profile.Kubelet.EvictionHard, Reclaim: r.profile.Kubelet.MinimumReclaim}, false)
}

func (r resolver) locate(path string) string {
	if r.process == nil || path == "" {
		return path
	}
	return r.host.ProcessPath(r.process, path)
}
