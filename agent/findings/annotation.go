package findings

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const (
	// Annotation is the key under which the findings are stored.
	Annotation = "nodevet.io/findings"
	// SilenceAnnotation is the key under which an operator silences checks. The agent only reads it.
	SilenceAnnotation = "nodevet.io/silence"

	formatVersion = 1
	// Every watcher of Nodes receives the annotation, so it is kept far below the API's 256 KiB.
	maxEncoded = 16 << 10
)

// FromNode reads the Node's findings. It returns nil when no agent has written any.
func FromNode(node *corev1.Node) (*Findings, error) {
	text, found := node.Annotations[Annotation]
	if !found {
		return nil, nil //nolint:nilnil // A Node with no agent is normal.
	}
	var f Findings
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		return nil, fmt.Errorf("the %s annotation is damaged: %w", Annotation, err)
	}
	if f.Version != formatVersion {
		return nil, fmt.Errorf("the %s annotation has format %d, and this nodevet reads format %d",
			Annotation, f.Version, formatVersion)
	}
	f.CustomConditions = f.customOn(node)
	return &f, nil
}

// Encode returns the annotation's value.
func (f *Findings) Encode() (string, error) {
	encoded, err := json.Marshal(f.Bounded())
	return string(encoded), err
}
