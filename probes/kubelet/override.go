package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"

	"nodevet/probes/kubelet/schema"
	"nodevet/probes/yamlfile"
)

// applyGivenFile is applyFile for --kubelet-config. No kubelet has accepted that file, so it may be the wrong one or mistyped.
func (c *configuration) applyGivenFile(path, text string, version Version) error {
	if err := c.applyFile(path, text, version); err != nil {
		return err
	}
	if !speaksOfKubelet(text) {
		return fmt.Errorf("%s: the file has neither `kind: %s` nor a setting that nodevet reads", path, kubeletKind)
	}
	return c.validateSignals(Version{})
}

// speaksOfKubelet tells a fragment of a kubelet's config from another program's file, such as k3s's config.yaml.
func speaksOfKubelet(text string) bool {
	var keys map[string]json.RawMessage
	documents, _ := yamlfile.Documents(text, yaml.YAMLToJSON)
	document, err := kubeletDocument(documents)
	if cmp.Or(err, json.Unmarshal(document, &keys)) != nil {
		return false
	}
	return keys["kind"] != nil || slices.ContainsFunc(slices.Collect(maps.Keys(keys)), func(key string) bool { return key != "apiVersion" && schema.HasKey(key) })
}
