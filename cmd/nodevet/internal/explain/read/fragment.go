package read

import (
	"bytes"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// readStatus reads a pod's status that someone cut out of its YAML, with or without the key above it.
func (p *paste) readStatus(doc document) bool {
	if !bytes.Contains(doc.text, []byte("ontainerStatuses:")) && !bytes.Contains(doc.text, []byte("phase: Failed")) {
		return false
	}
	tree, err := parse(doc.text)
	if err != nil {
		return false
	}
	budget := int64(maxObject)
	if tree = withTextKeys(tree, &budget); budget < 0 {
		return false
	}
	if top, _ := tree.(map[string]any); top["status"] != nil {
		tree = top["status"]
	}
	data, err := json.Marshal(tree)
	return err == nil && p.addStatus(data)
}

// addStatus reports whether some JSON that has no kind is a pod's status.
func (r *Reader) addStatus(data []byte) bool {
	var status corev1.PodStatus
	return !r.holdsSlowQuantity(data) && json.Unmarshal(data, &status) == nil && r.text.AddStatus(&status)
}
