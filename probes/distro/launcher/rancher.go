package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"

	"nodevet/probes/host"
	"nodevet/probes/words"
	"nodevet/probes/yamlfile"
)

// errNotOptions stands in for the decoder's error, which may quote the file and so the cluster's token.
var errNotOptions = errors.New("it is not a YAML map of options")

// unpackedDir ends the value that older releases of k3s give K3S_DATA_DIR themselves.
var unpackedDir = regexp.MustCompile(`/data/[0-9a-f]{64}$`)

func rancherValued() []string {
	return []string{"kubelet-arg", "node-name", "data-dir", "d", "container-runtime-endpoint", "resolv-conf", "profile", "log", "l"}
}

func rancherSwitches() []string {
	return []string{"protect-kernel-defaults", "disable-agent", "docker", "with-node-id"}
}

// readRancher reads k3s's and RKE2's options. Variables yield to the config files, and those to the command line.
// kubelet-arg is a list, to which the command line adds.
func readRancher(h *host.Host, p Program, started invocation) (launch Launch, err error) {
	prefix := strings.ToUpper(p.Name) + "_"
	var given options
	for variable, name := range map[string]string{"NODE_NAME": "node-name", "DATA_DIR": "data-dir", "RESOLV_CONF": "resolv-conf", "CIS_PROFILE": "profile"} {
		if value := started.variables[prefix+variable]; value != "" {
			given = append(given, option{name, unpackedDir.ReplaceAllString(value, ""), prefix + variable})
		}
	}
	// Here alone the variable beats the flag, and the first flag beats a second.
	flags := append(parseArgs(started.args, "", []string{"config", "c"}, nil), option{})
	named := cmp.Or(started.variables[prefix+"CONFIG_FILE"], flags[0].value)
	if strings.Contains(named, "://") {
		launch.Hidden = p.Name + " fetches its config from a URL"
	} else {
		var fromFiles options
		launch.Files = rancherFiles(h, cmp.Or(named, "/etc/rancher/"+p.Name+"/config.yaml"), named != "")
		fromFiles, err = readRancherFiles(h, launch.Files)
		given = append(given, fromFiles...)
	}
	given = append(given, parseArgs(started.args, started.source, rancherValued(), rancherSwitches())...)

	launch.DataDir, launch.Own = given.last("data-dir", "d").value, rancherFlags(h, given)
	if p.Name == "k3s" { // Its kubelet shares its process, and so its log.
		launch.Log = given.last("log", "l").value
	}
	// An agent has no such option. With no command line in sight, only a server's file would have it.
	if given.on("disable-agent") && (started.server || started.args == nil) {
		launch.Absence = fmt.Sprintf("this %s server runs no kubelet, since disable-agent is set", p.Name)
	}
	for _, arg := range given.all("kubelet-arg") {
		if arg.value != "" {
			launch.pass(p, splitFlag(arg.value, arg.source))
		}
	}
	return launch, err
}

// pass hands a flag on to the kubelet. RKE2 keeps klog's old ones, and writes the log itself.
func (l *Launch) pass(p Program, flag Flag) {
	switch name := strings.ReplaceAll(flag.Name, "_", "-"); {
	case p.Name != "rke2" || !slices.Contains(KlogFlags(), name):
		l.Extra = append(l.Extra, flag)
	case name == "log-file":
		l.Log = flag.Value
	}
}

// KlogFlags are those that the kubelet lost in 1.26.
func KlogFlags() []string {
	return strings.Fields("add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output skip-headers skip-log-headers stderrthreshold")
}

func rancherFlags(h *host.Host, given options) []Flag {
	name, endpoint := given.last("node-name"), given.last("container-runtime-endpoint")
	if id := h.ConfigLines("/etc/rancher/node/id"); given.on("with-node-id") && len(id) > 0 {
		name.value = cmp.Or(name.value, h.Name()) + "-" + id[0]
	}
	if given.on("docker") {
		endpoint.value = "unix:///run/k3s/cri-dockerd/cri-dockerd.sock"
	}
	flags := name.passOn(nil, "hostname-override")
	flags = endpoint.passOn(flags, "container-runtime-endpoint")
	flags = given.last("resolv-conf").passOn(flags, "resolv-conf")
	// RKE2's CIS profiles switch it on.
	protect, profile := given.last("protect-kernel-defaults"), given.last("profile")
	if given.on("protect-kernel-defaults") || protect.value == "" && strings.HasPrefix(profile.value, "cis") {
		flags = append(flags, Flag{"protect-kernel-defaults", "true", cmp.Or(protect.source, profile.source)})
	}
	return flags
}

// rancherFiles lists a config file and its drop-ins. The file may be missing, unless it was asked for and has no drop-ins.
func rancherFiles(h *host.Host, file string, required bool) []string {
	entries, _ := h.ReadDir(file + ".d")
	var dropIns []string
	for _, entry := range entries {
		if suffix := strings.ToLower(path.Ext(entry.Name())); !entry.IsDir() && (suffix == ".yaml" || suffix == ".yml") {
			dropIns = append(dropIns, file+".d/"+entry.Name())
		}
	}
	if _, err := h.Stat(file); errors.Is(err, fs.ErrNotExist) && (!required || len(dropIns) > 0) {
		return dropIns
	}
	return append([]string{file}, dropIns...)
}

func readRancherFiles(h *host.Host, files []string) (given options, err error) {
	for _, file := range files {
		text, err := h.ReadText(file)
		if err != nil {
			return given, err
		}
		if given, err = given.overlaid(text, file); err != nil {
			return given, fmt.Errorf("%s: %w", file, err)
		}
	}
	return given, nil
}

// overlaid applies a file, in which a key replaces the earlier values unless it ends in +. Only the first document counts.
func (o options) overlaid(text, file string) (options, error) {
	if len(text) > yamlfile.MaxSize {
		return o, fmt.Errorf("the file is larger than the limit of %s", words.Bytes(yamlfile.MaxSize))
	}
	var entries yaml.MapSlice
	if yaml.Unmarshal([]byte(text), &entries) != nil {
		return o, errNotOptions
	}
	known := append(rancherValued(), rancherSwitches()...)
	for _, entry := range entries {
		name, adds := strings.CutSuffix(fmt.Sprint(entry.Key), "+")
		if !slices.Contains(known, name) {
			continue
		}
		if !adds {
			o = slices.DeleteFunc(o, func(earlier option) bool { return earlier.name == name })
		}
		values, isList := entry.Value.([]any)
		if !isList && entry.Value != nil {
			values = []any{entry.Value}
		}
		for _, value := range values {
			o = append(o, option{name, strings.TrimSpace(fmt.Sprint(value)), file})
		}
	}
	return o, nil
}
