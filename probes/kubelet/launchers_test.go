package kubelet

import (
	"strings"
	"testing"
)

func FuzzRancherConfig(f *testing.F) {
	f.Add("kubelet-arg: [a=b, --c]\nkubelet-arg+: d\nnode-name: e\n")
	f.Fuzz(func(t *testing.T, text string) {
		args, _, _ := parseRancherConfig(text)
		for _, arg := range args {
			if !strings.HasPrefix(arg, "--") {
				t.Errorf("%q is not a flag", arg)
			}
		}
	})
}
