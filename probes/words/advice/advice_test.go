package advice

import (
	"strings"
	"testing"
)

func TestAManagedHostIsNeverToldToRunACommandOnItself(t *testing.T) {
	for profile, managed := range map[string]bool{"kubeadm": false, "k3s": false, "talos": true, "bottlerocket": true, "openshift": true} {
		a := For(profile)
		for _, step := range []string{a.Sysctls("a=1"), a.LoadModule("overlay"), a.HostName("w1"), a.Either("run `it`", "do it"), a.OrReboot("run `it`")} {
			if strings.HasPrefix(step, "run `") == managed {
				t.Errorf("%s is told: %s", profile, step)
			}
		}
	}
}
