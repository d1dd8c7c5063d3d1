package launcher

import (
	"errors"
	"testing"

	"nodevet/probes/yamlfile"
)

func FuzzRancherConfigIsNeverQuoted(f *testing.F) {
	f.Add("kubelet-arg: [a=b, --c]\nkubelet-arg+: d\nnode-name: 7\n")
	f.Add("token: *secret")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := options(nil).overlaid(text, "file"); err != nil && !errors.Is(err, errNotOptions) && len(text) <= yamlfile.MaxSize {
			t.Error(err)
		}
	})
}
