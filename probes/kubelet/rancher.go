package kubelet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"nodevet/probes/yamlfile"
)

// errRancherConfig stands in for the decoder's error, which may quote the file and so the cluster's token.
var errRancherConfig = errors.New("it is not YAML whose kubelet-arg is text or a list of text")

// rancherConfig is what k3s's and RKE2's config.yaml says of the kubelet.
type rancherConfig struct {
	Replacing oneOrMany `json:"kubelet-arg"`
	Adding    oneOrMany `json:"kubelet-arg+"`
	NodeName  string    `json:"node-name"`
	// ProtectKernel may be written as a boolean or as text.
	ProtectKernel json.RawMessage `json:"protect-kernel-defaults"`
	Profile       string          `json:"profile"`
}

// rancherFlags collects kubelet-arg as k3s and RKE2 do: a later file replaces the list unless its key ends in +,
// and the unit's command line replaces them all.
func (r resolver) rancherFlags() ([]flagList, error) {
	file, service := r.profile.Kubelet.RancherConfig, r.profile.Kubelet.Service
	var lists []flagList
	var names []string
	var protect, hardening string
	for _, variable := range r.host.UnitEnvironment(service) {
		if name, found := strings.CutPrefix(variable, strings.ToUpper(r.profile.Name)+"_NODE_NAME="); found {
			names = append(names, name)
		}
	}
	for _, source := range append([]string{file}, r.host.DropIns(".yaml", file+".d")...) {
		text, err := r.host.ReadText(source)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		config, parseErr := parseRancherConfig(text)
		if err := cmp.Or(err, parseErr); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		protect, hardening = cmp.Or(strings.Trim(string(config.ProtectKernel), `"`), protect), cmp.Or(config.Profile, hardening)
		if config.Replacing != nil {
			lists = nil
		}
		lists, names = appendFlags(lists, source, slices.Concat(config.Replacing, config.Adding)), append(names, config.NodeName)
	}
	command := r.unitArgs()
	if args := valuesOf("--kubelet-arg", command); len(args) > 0 {
		lists = appendFlags(nil, service+".service", args)
	}
	// RKE2's CIS profiles switch it on.
	if protect == "true" || protect == "" && strings.HasPrefix(hardening, "cis") {
		lists = append(appendFlags(nil, file, []string{"protect-kernel-defaults"}), lists...)
	}
	names = append(names, valuesOf("--node-name", command)...)
	slices.Reverse(names)
	if name := cmp.Or(names...); name != "" {
		lists = appendFlags(lists, file, []string{"hostname-override=" + name})
	}
	return lists, nil
}

// appendFlags adds flags that may be written without their dashes.
func appendFlags(lists []flagList, source string, args []string) []flagList {
	if len(args) == 0 {
		return lists
	}
	list := flagList{source: source}
	for _, arg := range args {
		list.args = append(list.args, "--"+strings.TrimLeft(arg, "-"))
	}
	return append(lists, list)
}

func parseRancherConfig(text string) (config rancherConfig, err error) {
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil || len(documents) > 0 && yaml.Unmarshal(documents[0], &config) != nil {
		return config, errRancherConfig
	}
	return config, nil
}

func valuesOf(flag string, command []string) []string {
	var values []string
	for i, word := range command {
		if value, found := strings.CutPrefix(word, flag+"="); found {
			values = append(values, value)
		} else if word == flag && i+1 < len(command) {
			values = append(values, command[i+1])
		}
	}
	return values
}

// oneOrMany is a list that may be written as its only item.
type oneOrMany []string

func (l *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return yaml.Unmarshal(data, (*[]string)(l))
}
