package systemd_test

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/host/systemd"
)

const unitFile = "/etc/systemd/system/a-b.service"

func TestACommandIsReadAsSystemdReadsIt(t *testing.T) {
	var cases []struct {
		Name, Unit string
		Files      hosttest.Files
		Want       []string
	}
	table, err := os.ReadFile("testdata/units.yaml")
	hosttest.Must(t, cmp.Or(err, yaml.UnmarshalStrict(table, &cases)))
	for _, c := range cases {
		got, err := systemd.Load(hosttest.New(t, c.Files, hosttest.Files{unitFile: c.Unit}), "a-b").Command()
		if want := append([]string{"/opt/show"}, c.Want...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q (%v), want %q", c.Name, got, err, want)
		}
	}
}

func TestAnInstanceUsesItsTemplate(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/lib/systemd/system/k@.service": "[Service]\nExecStart=/k %p %i %I"})
	if got, _ := systemd.Load(h, "k@a-b").Command(); !slices.Equal(got, []string{"/k", "k", "a-b", "a/b"}) {
		t.Errorf("got %q", got)
	}
}

func TestAMaskBeatsTheUnitAndItsLink(t *testing.T) {
	for _, mask := range []string{"", unitFile, "/run/systemd/system/a-b.service"} {
		h := hosttest.New(t, hosttest.Files{
			"/lib/systemd/system/a-b.service": "[Service]\nExecStart=/a", "/etc/systemd/system/multi-user.target.wants/a-b.service": "",
		})
		if mask != "" {
			hosttest.Must(t, os.Symlink("/dev/null", h.Prepare(mask)))
		}
		command, _ := systemd.Load(h, "a-b").Command()
		if masked := mask != ""; systemd.Masked(h, "a-b.service") != masked || systemd.Wanted(h, "a-b") == masked || (command == nil) != masked {
			t.Errorf("with the mask %q, the command is %q", mask, command)
		}
	}
}

func TestAProcessIsInTheFirstServiceOfItsCgroup(t *testing.T) {
	for cgroups, want := range map[string]string{
		"0::/system.slice/k3s-node.service\n":                               "k3s-node",
		"0::/../../../system.slice/k3s.service/init\n":                      "k3s",
		"4:memory:/other.service\n1:name=systemd:/system.slice/a.service\n": "a",
		"0::/user.slice/user-0.slice/session-3.scope\n":                     "",
	} {
		if got := systemd.ServiceOf(cgroups); got != want {
			t.Errorf("%q gives %q", cgroups, got)
		}
	}
}

func FuzzAnyUnitCanBeRead(f *testing.F) {
	f.Add("[Service]\nEnvironmentFile=/e\nExecStart=@/a \\\n 'b\\x2 $A ${A", "A=\"1\\")
	f.Add("[Service]\nExecStart=\\ \\u00e9\\", "='")
	f.Fuzz(func(t *testing.T, unit, variables string) {
		service := systemd.Load(hosttest.New(t, hosttest.Files{unitFile: unit, "/e": variables}), "a-b")
		if command, _ := service.Command(); len(command) > 0 && len(service.Settings("ExecStart")) == 0 {
			t.Errorf("%q came from nowhere", command)
		}
	})
}
