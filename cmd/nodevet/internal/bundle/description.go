package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/description"
)

const (
	settingsFile = "settings.json"
	nodeFile     = "cluster/node.json"
)

// Description returns the host's settings. What was not read from the host is taken from its Node, if the bundle has that.
func (b *Bundle) Description() (description.Description, error) {
	var ofHost, ofNode description.Description
	var node corev1.Node
	if json.Unmarshal([]byte(b.Files[nodeFile]), &node) == nil {
		if stored, _ := findings.FromNode(&node); stored != nil {
			ofNode, _ = stored.Description.Unpack() // A damaged one adds nothing.
		}
	}
	if err := json.Unmarshal([]byte(cmp.Or(b.Files[settingsFile], "null")), &ofHost); err != nil {
		return nil, fmt.Errorf("its %s is damaged: %w", settingsFile, err)
	}
	for i, setting := range ofHost {
		if known := ofNode.Find(setting.Key); setting.Unread != "" && known != nil {
			ofHost[i] = *known
		}
	}
	switch {
	case len(ofHost) > 0:
		return description.New(ofHost...), nil
	case len(ofNode) > 0:
		return ofNode, nil
	default:
		return nil, errors.New("it has no description of its host; collect it again with this release")
	}
}
