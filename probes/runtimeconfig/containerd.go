package runtimeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"nodevet/probes/host"
)

// The CRI plugin's name in version 2 of the config, and those of the two that version 3 splits off.
const (
	criPlugin        = "io.containerd.grpc.v1.cri"
	criRuntimePlugin = "io.containerd.cri.v1.runtime"
	criImagesPlugin  = "io.containerd.cri.v1.images"
)

// containerd is its config while the imports are being laid over it.
type containerd struct {
	host    *host.Host
	release Release
	merged  table
	files   []string
	// mainFile imports the others, and criFile is the last that configured the CRI plugin.
	mainFile, criFile string
}

// Containerd reads the config that a command line names, with its imports. Files that cannot be read are an error.
func Containerd(h *host.Host, args []string, release Release) (Config, error) {
	c, mistake := loadContainerd(h, args, release)
	if _, unread := errors.AsType[*fs.PathError](mistake); unread {
		return Config{Files: c.files}, mistake
	}
	cri := c.cri()
	config := Config{
		Files: c.files, Mistake: cmp.Or(mistake, in(c.mainFile, c.checkDaemon()), in(c.criFile, c.checkCRI(cri))),
		DataDir: cmp.Or(option(args, "--root"), at[string](c.merged, "root"), "/var/lib/containerd"),
		Socket:  cmp.Or(option(args, "--address", "-a"), at[string](c.merged, "grpc", "address")),

		CNIDir:       at[string](cri, "cni", "conf_dir"),
		SandboxImage: cmp.Or(at[string](cri, "pinned_images", "sandbox"), at[string](cri, "sandbox_image")),
	}
	if _, chosen := defaultRuntime(cri); release.Major > 0 && runtime.GOOS == "linux" && strings.Contains(cmp.Or(at[string](chosen, "runtime_type"), "runc"), "runc") {
		config.CgroupDriver = "cgroupfs"
		if at[bool](chosen, "options", "SystemdCgroup") {
			config.CgroupDriver = "systemd"
		}
	}
	return config, nil
}

// ContainerdPaths returns where containerd finds programs besides the PATH that it was started with: the directory that
// its opt plugin adds, which /proc does not show, and the PATH that it gives its shims.
func ContainerdPaths(h *host.Host, args []string) (opt string, shimPath []string) {
	c, _ := loadContainerd(h, args, Release{}) // What cannot be read leaves the defaults.
	plugins := at[table](c.merged, "plugins")
	for _, variable := range texts(at[table](plugins, "io.containerd.shim.v1.manager"), "env") {
		if dirs, found := strings.CutPrefix(variable, "PATH="); found {
			shimPath = filepath.SplitList(dirs)
		}
	}
	opt = cmp.Or(at[string](plugins, "io.containerd.internal.v1.opt", "path"), at[string](plugins, "opt", "path"), "/opt/containerd")
	return filepath.Join(opt, "bin"), shimPath
}

func loadContainerd(h *host.Host, args []string, release Release) (*containerd, error) {
	named := option(args, "--config", "-config", "-c")
	file := cmp.Or(named, host.ForOS("/etc/containerd/config.toml", `C:\Program Files\containerd\config.toml`))
	c := &containerd{host: h, release: release, merged: table{}, mainFile: file, criFile: file}
	if named == "" && h.FirstPresent(file) == "" {
		return c, nil
	}
	return c, WalkImports(h, file, release, c.load)
}

// WalkImports has read called for a config file, and then for each that it imports, in containerd's order. read returns
// the parsed file, and ends the walk with an error.
func WalkImports(h *host.Host, first string, release Release, read func(file string) (map[string]any, error)) error {
	files := []string{first}
	for i := 0; i < len(files); i++ {
		parsed, err := read(files[i])
		if err != nil {
			return err
		}
		for _, pattern := range texts(parsed, "imports") {
			for _, imported := range resolve(h, release, files[i], pattern) {
				if !slices.Contains(files, imported) {
					files = append(files, imported)
				}
			}
		}
	}
	return nil
}

// load lays one file over the earlier ones.
func (c *containerd) load(file string) (table, error) {
	data, err := c.host.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && file == c.mainFile:
		return nil, fmt.Errorf("its command line names %s: %w", file, fs.ErrNotExist)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s imports %s: %w", c.mainFile, file, fs.ErrNotExist)
	case err != nil:
		return nil, err
	}
	c.files = append(c.files, file)
	text, marked := strings.CutPrefix(string(data), "\ufeff")
	if marked && c.release.From(2, 0) {
		return nil, in(file, errors.New("it starts with a byte-order mark"))
	}
	parsed, err := parseTOML(text)
	if err = cmp.Or(err, checkKinds(parsed), c.checkVersion(parsed)); err != nil {
		return nil, in(file, err)
	}
	c.merge(file, parsed)
	return parsed, nil
}

func resolve(h *host.Host, release Release, importer, pattern string) []string {
	if !filepath.IsAbs(pattern) && strings.Contains(pattern, "*") && release.Before(1, 7) { // It is matched in the working directory.
		pattern = filepath.Join("/", pattern)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(filepath.Dir(importer), pattern)
	}
	if !strings.Contains(pattern, "*") {
		return []string{filepath.Clean(pattern)}
	}
	var files []string
	dir, name := filepath.Split(pattern)
	for _, candidate := range h.Names(dir) {
		if matches, _ := filepath.Match(name, candidate); matches {
			files = append(files, filepath.Join(dir, candidate))
		}
	}
	return files
}

// merge lays a file over the earlier ones. Before 2.0, a plugin's table replaces all that those said of the plugin.
func (c *containerd) merge(file string, parsed table) {
	plugins := at[table](parsed, "plugins")
	if plugins["cri"] != nil || plugins[criPlugin] != nil || plugins[criRuntimePlugin] != nil || plugins[criImagesPlugin] != nil {
		c.criFile = file
	}
	disabled := slices.Concat(at[[]any](c.merged, "disabled_plugins"), at[[]any](parsed, "disabled_plugins"))
	if c.release.From(2, 0) && at[int64](parsed, "version") < 2 {
		if plugins["cri"] != nil {
			plugins[criPlugin] = plugins["cri"]
		}
		if slices.Contains(texts(parsed, "disabled_plugins"), "cri") {
			disabled = []any{criPlugin}
		}
		parsed["version"] = int64(2)
	}
	c.merged = overlay(c.merged, parsed)
	c.merged["disabled_plugins"] = disabled
	if !c.release.From(2, 0) && plugins != nil {
		maps.Copy(at[table](c.merged, "plugins"), plugins)
	}
}

func (c *containerd) version() int64 { return max(at[int64](c.merged, "version"), 1) }

// cri returns the CRI plugin's settings. Those under the name that another version of the config uses are ignored.
func (c *containerd) cri() table {
	plugin := func(name string) table { return at[table](c.merged, "plugins", name) }
	split := overlay(plugin(criRuntimePlugin), plugin(criImagesPlugin))
	switch {
	case c.version() == 1:
		return plugin("cri")
	case c.release.Before(2, 0):
		return plugin(criPlugin)
	case c.version() == 2:
		return overlay(plugin(criPlugin), split)
	default:
		return split
	}
}

func (c *containerd) checkVersion(file table) error {
	var newest int64
	switch r := c.release; {
	case !r.From(1, 7) || r.From(2, 5): // 1.6 reads any later version as 2.
	case r.Before(2, 0):
		newest = 2
	case r.Before(2, 3):
		newest = 3
	default:
		newest = 4
	}
	if version := at[int64](file, "version"); newest > 0 && version > newest {
		return fmt.Errorf("version %d of the config is newer than containerd %s can read", version, c.release)
	}
	return nil
}

func checkKinds(file table) error {
	daemon := kinds{
		aNumber: "version oom_score uid gid max_recv_message_size max_send_message_size", aText: "root state temp address level",
		aList: "imports disabled_plugins required_plugins", aTable: "plugins proxy_plugins timeouts grpc debug",
	}
	return cmp.Or(daemon.check(file), daemon.check(at[table](file, "grpc")), daemon.check(at[table](file, "debug")))
}

func (c *containerd) checkDaemon() error {
	disabled := texts(c.merged, "disabled_plugins")
	names := slices.Concat(disabled, texts(c.merged, "required_plugins"))
	if c.release.Before(2, 0) {
		names = append(names, sortedKeys(at[table](c.merged, "plugins"))...)
	}
	for _, name := range names {
		if c.version() > 1 && (!strings.Contains(name, ".") || c.release.Before(2, 0) && strings.Count(name, ".") < 3) {
			return fmt.Errorf("%q is a short plugin name, and version %d of the config needs the full one, such as %q", name, c.version(), criPlugin)
		}
	}
	if c.version() == 1 && slices.Contains(disabled, "cri") || c.version() > 1 && slices.ContainsFunc(disabled, func(name string) bool {
		return name == criPlugin || c.release.From(2, 0) && (name == criRuntimePlugin || name == criImagesPlugin)
	}) {
		return errors.New("disabled_plugins switches off CRI, which the kubelet needs")
	}
	if root := at[string](c.merged, "root"); root != "" && root == at[string](c.merged, "state") {
		return errors.New("root and state are the same directory")
	}
	timeouts := at[table](c.merged, "timeouts")
	return cmp.Or(logLevel("debug level", at[string](c.merged, "debug", "level")), checkDurations(timeouts, sortedKeys(timeouts)...))
}

func checkDurations(t table, keys ...string) error {
	for _, key := range keys {
		if _, err := time.ParseDuration(cmp.Or(at[string](t, key), "0")); err != nil {
			return fmt.Errorf("%s is not a duration such as 1m30s", key)
		}
	}
	return nil
}

func defaultRuntime(cri table) (string, table) {
	name := cmp.Or(at[string](cri, "containerd", "default_runtime_name"), host.ForOS("runc", "runhcs-wcow-process"))
	return name, at[table](cri, "containerd", "runtimes", name)
}

// checkCRI finds what keeps the CRI plugin from loading, or from starting any pod. containerd itself runs on regardless.
func (c *containerd) checkCRI(cri table) error {
	registry := at[table](cri, "registry")
	if at[string](registry, "config_path") != "" && len(at[table](registry, "mirrors")) > 0 {
		return errors.New("registry has both mirrors and config_path")
	}
	var snapshotter error
	if c.release.Before(2, 0) { // containerd 2 starts regardless.
		known := append(sortedKeys(at[table](c.merged, "proxy_plugins")), strings.Fields("overlayfs native btrfs zfs devmapper blockfile aufs windows")...)
		snapshotter = oneOf("snapshotter", at[string](cri, "containerd", "snapshotter"), known...)
	}
	return cmp.Or(checkCRIKinds(cri), c.checkRuntime(cri), checkDurations(cri, "stream_idle_timeout"), snapshotter)
}

func checkCRIKinds(cri table) error {
	plugin := kinds{
		aSwitch: `disable_apparmor disable_cgroup disable_hugetlb_controller disable_proc_mount disable_tcp_service enable_selinux
			enable_tls_streaming enable_unprivileged_icmp enable_unprivileged_ports restrict_oom_score_adj systemd_cgroup SystemdCgroup
			device_ownership_from_security_context ignore_image_defined_volumes tolerate_missing_hugetlb_controller
			disable_snapshot_annotations discard_unpacked_layers privileged_without_host_devices`,
		aNumber: "max_concurrent_downloads max_container_log_line_size selinux_category_range stats_collect_period max_conf_num",
		aText: `sandbox_image stream_server_address stream_server_port stream_idle_timeout snapshotter default_runtime_name
			bin_dir conf_dir config_path runtime_type base_runtime_spec BinaryName`,
		aList: "endpoint pod_annotations container_annotations",
	}
	first := plugin.check(cri)
	for _, key := range sortedKeys(cri) {
		if inner, isTable := cri[key].(table); isTable && first == nil && key != "headers" {
			first = checkCRIKinds(inner)
		}
	}
	return first
}

func (c *containerd) checkRuntime(cri table) error {
	const legacyShim = "io.containerd.runtime.v1.linux"
	name, chosen := defaultRuntime(cri)
	kind := at[string](chosen, "runtime_type")
	usual, _ := defaultRuntime(nil)
	// Before 2.0, a table of runtimes replaces the built-in one instead of amending it.
	replaced := c.release.Before(2, 0) && at[table](cri, "containerd", "runtimes") != nil
	switch {
	case at[string](cri, "containerd", "default_runtime", "runtime_type") != "" && !c.release.From(2, 0):
		return nil
	case chosen == nil && (name != usual || replaced):
		return fmt.Errorf("the default runtime is %q, and there is no table for it under runtimes", name)
	case kind == "" && replaced:
		return fmt.Errorf("the table of the default runtime, %s, has no runtime_type", name)
	case c.release.From(2, 0) && (kind == legacyShim || kind == "io.containerd.runc.v1"):
		return fmt.Errorf("the default runtime's type is %s, which containerd 2 has dropped", kind)
	case at[bool](cri, "systemd_cgroup") && kind != legacyShim && c.release.Before(2, 0):
		return errors.New("systemd_cgroup is for a runtime type that is not in use; runc's option is SystemdCgroup")
	}
	for _, file := range []string{at[string](chosen, "options", "BinaryName"), at[string](chosen, "base_runtime_spec")} {
		if filepath.IsAbs(file) && c.host.FirstPresent(file) == "" {
			return fmt.Errorf("the default runtime needs %s: %w", file, fs.ErrNotExist)
		}
	}
	return nil
}
