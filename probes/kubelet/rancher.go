package kubelet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"nodevet/probes/distro"
	"nodevet/probes/yamlfile"
)

// errRancherConfig stands in for the decoder's error, which may quote the file and so the cluster's token.
var errRancherConfig = errors.New("it is not YAML whose kubelet-arg is text or a list of text")

// rancherArgs are the kubelet's flags in one of k3s's and RKE2's config files.
type rancherArgs struct {
	Replacing oneOrMany `json:"kubelet-arg"`
	Adding    oneOrMany `json:"kubelet-arg+"`
}

// rancherOptions are their own options that bear on the kubelet.
type rancherOptions struct {
	NodeName    string `json:"node-name"`
	DataDir     string `json:"data-dir"`
	CRIEndpoint string `json:"container-runtime-endpoint"`
	Profile     string `json:"profile"`
	// ProtectKernel may be written as a boolean or as text.
	ProtectKernel json.RawMessage `json:"protect-kernel-defaults"`
}

// rancherFlags returns the flags that k3s or RKE2 gives its kubelet, and the profile with its paths under their data-dir.
// The environment yields to the files, and those to the unit's command line.
func (r resolver) rancherFlags() ([]flagList, distro.Kubelet, error) {
	kubelet := r.profile.Kubelet
	var options rancherOptions
	for _, variable := range r.host.UnitEnvironment(kubelet.Service) {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case strings.ToUpper(r.profile.Name) + "_NODE_NAME":
			options.NodeName = value
		case strings.ToUpper(r.profile.Name) + "_DATA_DIR":
			options.DataDir = value
		}
	}
	lists, err := r.readRancherFiles(&options)
	if err != nil {
		return nil, kubelet, err
	}
	command := r.unitArgs()
	if args := valuesOf("--kubelet-arg", command); len(args) > 0 {
		lists = appendFlags(nil, kubelet.Service+".service", args)
	}
	options.applyCommand(command)
	if options.DataDir != "" {
		for _, file := range []*string{&kubelet.ConfigDir, &kubelet.Kubeconfig} {
			*file = path.Join(options.DataDir, strings.TrimPrefix(*file, kubelet.DataDir))
		}
	}
	return append(appendFlags(nil, kubelet.RancherConfig, options.kubeletArgs()), lists...), kubelet, nil
}

// readRancherFiles collects kubelet-arg, where a later file replaces the list unless its key ends in +.
func (r resolver) readRancherFiles(options *rancherOptions) (lists []flagList, err error) {
	file := r.profile.Kubelet.RancherConfig
	for _, source := range append([]string{file}, r.host.DropIns(".yaml", file+".d")...) {
		text, err := r.host.ReadText(source)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		args, parseErr := parseRancherConfig(text, options)
		if err := cmp.Or(err, parseErr); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if args.Replacing != nil {
			lists = nil
		}
		lists = appendFlags(lists, source, slices.Concat(args.Replacing, args.Adding))
	}
	return lists, nil
}

func (o *rancherOptions) applyCommand(command []string) {
	for flag, field := range map[string]*string{
		"--node-name": &o.NodeName, "--data-dir": &o.DataDir, "-d": &o.DataDir,
		"--container-runtime-endpoint": &o.CRIEndpoint, "--profile": &o.Profile,
	} {
		for _, value := range valuesOf(flag, command) {
			*field = value
		}
	}
	if slices.Contains(command, "--protect-kernel-defaults") || slices.Contains(command, "--protect-kernel-defaults=true") {
		o.ProtectKernel = json.RawMessage("true")
	}
}

func (o *rancherOptions) kubeletArgs() (args []string) {
	// RKE2's CIS profiles switch it on.
	if protect := strings.Trim(string(o.ProtectKernel), `"`); protect == "true" || protect == "" && strings.HasPrefix(o.Profile, "cis") {
		args = append(args, "protect-kernel-defaults")
	}
	if o.NodeName != "" {
		args = append(args, "hostname-override="+o.NodeName)
	}
	if o.CRIEndpoint != "" {
		args = append(args, "container-runtime-endpoint="+o.CRIEndpoint)
	}
	return args
}

// applyRancherFiles stands in for applyFiles. From 1.32 they copy the user's files among their own drop-ins.
// Before that they pass their thresholds as flags, which beat the user's files.
func (r resolver) applyRancherFiles(c *configuration, file, dir string) (bool, error) {
	if own := r.profile.Kubelet.ConfigDir; len(r.host.DropIns(".conf", own)) > 0 {
		return r.applyFiles(c, "", own)
	}
	read, err := r.applyFiles(c, file, dir)
	r.assumeThresholds(c)
	return read, err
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

// parseRancherConfig lays a file's options over those of earlier files.
func parseRancherConfig(text string, options *rancherOptions) (args rancherArgs, err error) {
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil || len(documents) > 0 && cmp.Or(yaml.Unmarshal(documents[0], &args), yaml.Unmarshal(documents[0], options)) != nil {
		return args, errRancherConfig
	}
	return args, nil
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
