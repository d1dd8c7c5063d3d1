package snap

import (
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestAFlagsLastValueCountsInEitherForm(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{Data + "/args/kubelet": "--a=1\n--b \"two\"\n# --a=2\n--a=3\n"})
	for flag, want := range map[string]string{"--a": "3", "--b": "two", "--c": ""} {
		if got := Arg(h.Host, "kubelet", flag); got != want {
			t.Errorf("%s is %q, want %q", flag, got, want)
		}
	}
}

func TestAFreshSnapIsNotClustered(t *testing.T) {
	for members, want := range map[string]bool{
		"- Address: 127.0.0.1:19001\n":                           false,
		"- Address: 10.0.0.1:19001\n- Address: 10.0.0.2:19001\n": true,
	} {
		if got := Clustered(hosttest.New(t, hosttest.Files{Backend + "/cluster.yaml": members}).Host); got != want {
			t.Errorf("with %q: got %t", members, got)
		}
	}
}
