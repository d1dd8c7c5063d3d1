package objects

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Keys are the keys of a Secret or ConfigMap. Their values are never decoded.
type Keys struct {
	metav1.ObjectMeta `json:"metadata"`
	Data              map[string]discarded `json:"data"`
	StringData        map[string]discarded `json:"stringData"`
	BinaryData        map[string]discarded `json:"binaryData"`
}

type discarded struct{}

func (*discarded) UnmarshalJSON([]byte) error { return nil }

// Names returns the keys in order.
func (k *Keys) Names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(k.Data)), slices.Sorted(maps.Keys(k.StringData)), slices.Sorted(maps.Keys(k.BinaryData)))
}

// Secret is a Secret without its values.
type Secret struct{ Keys }

// ConfigMap is a ConfigMap without its values.
type ConfigMap struct{ Keys }
