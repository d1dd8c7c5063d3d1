package kubelet

import (
	"errors"
	"testing"
)

func FuzzRancherConfigIsNeverQuoted(f *testing.F) {
	f.Add("kubelet-arg: [a=b, --c]\nkubelet-arg+: d\nnode-name: e\n")
	f.Add("token: *secret")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseRancherConfig(text, &rancherOptions{}); err != nil && !errors.Is(err, errRancherConfig) {
			t.Error(err)
		}
	})
}
