package localagent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

func TestTheAgentsSettingsAreReadThroughItsRoot(t *testing.T) {
	f := hosttest.New(t, hosttest.Files{"/etc/nodevet/config.yaml": "apiVersion: nodevet/v1\nprofile: k3s\nskip: [swap]\nnpdConfigs: [rules.json]\n"})
	for name, c := range map[string]struct {
		root, flags        string
		profile, hostRoot  string
		skip, rules, fault string
	}{
		"in a container": {
			root: f.Root, flags: "--config=/etc/nodevet/config.yaml --host-root=/host --of-a-later-release=1",
			profile: "k3s", skip: "swap", rules: f.Root + "/etc/nodevet/rules.json",
		},
		"in this one":         {flags: "--host-root=/host --profile=eks --npd-config=/a.json", profile: "eks", hostRoot: "/host", rules: "/a.json"},
		"a flag over a file":  {root: f.Root, flags: "--config=/etc/nodevet/config.yaml --skip=clock", profile: "k3s", skip: "clock", rules: f.Root + "/etc/nodevet/rules.json"},
		"a file that is gone": {root: f.Root, flags: "--config=/gone.yaml --profile=eks", profile: "eks", fault: "gone.yaml"},
	} {
		a := &agent{host.Process{PID: os.Getpid(), Args: append([]string{"agent"}, strings.Fields(c.flags)...)}, c.root}
		got, err := a.settings(t.Context())
		if (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: %v", name, err)
		}
		if got.Profile != c.profile || got.HostRoot != c.hostRoot || !slices.Equal(got.Skip, strings.Fields(c.skip)) || strings.Join(got.NPDConfigs, " ") != c.rules {
			t.Errorf("%s: got the profile %q and the root %q, skipping %q, with %q", name, got.Profile, got.HostRoot, got.Skip, got.NPDConfigs)
		}
	}
}

func TestAnotherProgramIsNotTrusted(t *testing.T) {
	if trusted(os.Getpid()) {
		t.Error("this test's own process was taken for nodevet")
	}
}
