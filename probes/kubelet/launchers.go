package kubelet

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"nodevet/probes/host"
	"nodevet/probes/yamlfile"
)

// unitArgs returns the command line in the service's unit, less any variables.
func (r resolver) unitArgs() []string {
	commands := r.host.UnitSettings(r.profile.Kubelet.Service, "ExecStart")
	if len(commands) == 0 {
		return nil
	}
	return slices.DeleteFunc(host.Words(commands[0]), func(word string) bool { return strings.Contains(word, "$") })
}

// unitFlags finds the flags of a kubelet that is not running, where its unit spells them out.
func (r resolver) unitFlags() []flagList {
	args := r.unitArgs()
	if len(args) < 2 || path.Base(args[0]) != program {
		return nil
	}
	list, c := flagList{source: r.profile.Kubelet.Service + ".service", args: args[1:]}, newConfiguration()
	// Before a join the unit names a config that is not written yet.
	if c.applyFlags(list) != nil || c.configFile != "" && !r.host.Exists(c.configFile) {
		return nil
	}
	return []flagList{list}
}

// rancherFlags collects kubelet-arg as k3s and RKE2 do: a later file replaces the list unless its key ends in +,
// and the unit's command line replaces them all.
func (r resolver) rancherFlags() ([]flagList, error) {
	file := r.profile.Kubelet.RancherConfig
	var lists []flagList
	for _, source := range append([]string{file}, r.host.DropIns(".yaml", file+".d")...) {
		text, err := r.host.ReadText(source)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		args, replaces, err := parseRancherConfig(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if replaces {
			lists = nil
		}
		if len(args) > 0 {
			lists = append(lists, flagList{source: source, args: args})
		}
	}
	if args := kubeletArgsIn(r.unitArgs()); len(args) > 0 {
		lists = []flagList{{source: r.profile.Kubelet.Service + ".service", args: args}}
	}
	return lists, nil
}

func parseRancherConfig(text string) (args []string, replaces bool, err error) {
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil || len(documents) == 0 {
		// The decoder may quote the file, which holds the cluster's token.
		return nil, false, hideCause(err)
	}
	var config struct {
		Replacing oneOrMany `json:"kubelet-arg"`
		Adding    oneOrMany `json:"kubelet-arg+"`
		NodeName  string    `json:"node-name"`
	}
	if err := yaml.Unmarshal(documents[0], &config); err != nil {
		return nil, false, hideCause(err)
	}
	if config.NodeName != "" {
		args = append(args, "--hostname-override="+config.NodeName)
	}
	for _, arg := range slices.Concat(config.Replacing, config.Adding) {
		args = append(args, asFlag(arg))
	}
	return args, config.Replacing != nil, nil
}

func hideCause(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("it is not YAML with a kubelet-arg of text or a list of text")
}

func kubeletArgsIn(command []string) []string {
	var args []string
	for i, word := range command {
		if value, found := strings.CutPrefix(word, "--kubelet-arg="); found {
			args = append(args, asFlag(value))
		} else if word == "--kubelet-arg" && i+1 < len(command) {
			args = append(args, asFlag(command[i+1]))
		}
	}
	return args
}

func asFlag(arg string) string { return "--" + strings.TrimLeft(arg, "-") }

// oneOrMany is a list that may be written as its only item.
type oneOrMany []string

func (l *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return yaml.Unmarshal(data, (*[]string)(l))
}

// LearnInstalledVersion takes the version of the Debian package, which is all there is to go by before a join.
func (f *Finder) LearnInstalledVersion() {
	if f.resolver.profile.Runtime.Bundled {
		return
	}
	status, _ := f.resolver.host.ReadFile("/var/lib/dpkg/status")
	_, rest, _ := strings.Cut("\n"+string(status), "\nPackage: "+program+"\n")
	entry, _, _ := strings.Cut(rest, "\n\n")
	if _, rest, found := strings.Cut(entry, "\nVersion: "); found && strings.Contains(entry, " ok installed") {
		version, _, _ := strings.Cut(rest, "\n")
		f.LearnVersion(version)
	}
}
