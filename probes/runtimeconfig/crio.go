package runtimeconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"nodevet/probes/host"
)

// CRIO reads crio.conf and its drop-ins. It judges their syntax and their cgroup manager.
func CRIO(h *host.Host, args []string) (Config, error) {
	files := append([]string{cmp.Or(option(args, "--config", "-c"), "/etc/crio/crio.conf")},
		h.DropIns("", cmp.Or(option(args, "--config-dir", "-d"), "/etc/crio/crio.conf.d"))...)
	config, merged, err := readTOML(h, files)
	config.CgroupDriver = cmp.Or(option(args, "--cgroup-manager"), at[string](merged, "crio", "runtime", "cgroup_manager"), "systemd")
	config.DataDir = cmp.Or(at[string](merged, "crio", "root"), "/var/lib/containers/storage")
	config.Mistake = cmp.Or(config.Mistake, in(files[len(files)-1], oneOf("cgroup_manager", config.CgroupDriver, "systemd", "cgroupfs")))
	return config, err
}

// Fragments judges the syntax of the files from which a distribution builds containerd's config at each start.
func Fragments(h *host.Host, files ...string) (Config, error) {
	config, _, err := readTOML(h, files)
	return config, err
}

func readTOML(h *host.Host, files []string) (config Config, merged table, err error) {
	for _, file := range files {
		if info, err := h.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			continue
		}
		text, err := h.ReadText(file)
		if err != nil {
			return config, merged, err
		}
		config.Files = append(config.Files, file)
		// Of k3s's templates, only one that just adds to the built-in one can be read without running it.
		if text = strings.Replace(text, `{{ template "base" . }}`, "", 1); !strings.Contains(text, "{{") {
			parsed, err := parseTOML(text)
			config.Mistake, merged = cmp.Or(config.Mistake, in(file, err)), overlay(merged, parsed)
		}
	}
	return config, merged, nil
}
