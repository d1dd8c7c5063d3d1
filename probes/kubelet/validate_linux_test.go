package kubelet

import (
	"cmp"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/yaml"

	"nodevet/probes/host/hosttest"
)

func TestConfigsThatStopTheKubeletAreNamedAndNoOthers(t *testing.T) {
	var cases []struct {
		Name, Config, DropIn, RawDropIn, Flags, Mistake, Hard string
		File                                                  *string
	}
	table, err := os.ReadFile("testdata/configs.yaml")
	hosttest.Must(t, cmp.Or(err, yaml.UnmarshalStrict(table, &cases)))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			h := hosttest.New(t, hosttest.Files{
				"/proc/uptime": "999 1", "/kubeconfig": "", "/c": *cmp.Or(c.File, new(header+c.Config)), "/d/10.conf": cmp.Or(c.RawDropIn, header+c.DropIn),
				"/etc/systemd/system/kubelet.service": "[Service]\nEnvironmentFile=/flags\nExecStart=/bin/kubelet --kubeconfig=/kubeconfig --config=/c --config-dir=/d $FLAGS",
				"/flags":                              "FLAGS=" + c.Flags,
			})
			s := finderFor(t, h, "", "1.34.3").Look(t.Context())
			switch {
			case c.Mistake != "" && (s.Mistake == nil || !strings.Contains(s.Mistake.Error(), c.Mistake)):
				t.Errorf("the mistake is %v, want %q", s.Mistake, c.Mistake)
			case c.Mistake == "" && (s.Mistake != nil || spell(s.Settings.Hard) != c.Hard):
				t.Errorf("got %q and the mistake %v, want %q", spell(s.Settings.Hard), s.Mistake, c.Hard)
			}
		})
	}
}

func TestAFileNewerThanTheKubeletIsUnprovenAndFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hosttest.New(t, running("--config=/c --config-dir=/d"), hosttest.Files{"/c": onlyMemoryFile, "/d/a.conf": header})
		if s := finderFor(t, h, "", "").Look(t.Context()); s.Doubt != "" {
			t.Errorf("an old file is doubted: %s", s.Doubt)
		}
		h.Write(hosttest.Files{"/c": header + "evictionHard: {memory.available: 9Gi}"})
		restarted := finderFor(t, h, "", "")
		expect := func(hard string, invalid bool) {
			t.Helper()
			time.Sleep(rereadEvery)
			s := restarted.Look(t.Context())
			if spell(s.Settings.Hard) != hard || !strings.HasPrefix(s.Doubt, "unproven, since /c changed") || (s.Mistake != nil) != invalid {
				t.Errorf("got %q, doubt %q and mistake %v; want %q", spell(s.Settings.Hard), s.Doubt, s.Mistake, hard)
			}
		}
		expect("memory.available<9Gi", false)
		h.Write(hosttest.Files{"/c": onlyMemoryFile})
		expect("memory.available<1Gi", false)
		h.Write(hosttest.Files{"/c": onlyMemoryFile + "evictionSoft: {memory.available: 2Gi}"})
		expect("memory.available<1Gi", true)

		h.Write(hosttest.Files{"/c": onlyMemoryFile})
		time.Sleep(time.Minute)
		h.Remove("/proc/7")
		h.Write(hosttest.Process(8, 30*time.Second, "kubelet", "--config=/c"))
		if s := restarted.Look(t.Context()); s.Doubt != "" || s.Mistake != nil {
			t.Errorf("after the kubelet's restart: %q, %v", s.Doubt, s.Mistake)
		}
	})
}

func TestOnlyTheMainFilesPathsCountFromItsDirectory(t *testing.T) {
	for want, files := range map[string]hosttest.Files{
		"/k/resolv.conf": {"/k/c": header + "resolvConf: resolv.conf", "/d/a.conf": header},
		"resolv.conf":    {"/k/c": header, "/d/a.conf": header + "resolvConf: resolv.conf"},
		defaultResolver:  {"/k/c": header + "resolvConf: resolv.conf", "/d/a.conf": header + "resolvConf:"},
	} {
		h := hosttest.New(t, running("--config=/k/c --config-dir=/d"), files)
		if got := finderFor(t, h, "", "").Look(t.Context()).Settings.ResolvConf; got != want {
			t.Errorf("%v gives %s", files, got)
		}
	}
}
