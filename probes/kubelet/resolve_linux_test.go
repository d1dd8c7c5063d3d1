package kubelet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

const (
	header         = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	linuxDefaults  = "imagefs.available<15% imagefs.inodesFree<5% memory.available<100Mi nodefs.available<10% nodefs.inodesFree<5%"
	before130      = "imagefs.available<15% memory.available<100Mi nodefs.available<10% nodefs.inodesFree<5%"
	onlyMemoryFile = header + "evictionHard:\n  memory.available: 1Gi\n"
)

func testProfile() distro.Profile {
	return distro.Profile{Name: "test", Kubelet: distro.Kubelet{Service: "kubelet", RootDir: "/var/lib/kubelet", Configs: []string{"/usual.yaml"}}}
}

func finderFor(t *testing.T, h *hosttest.Fixture, override, version string) *Finder {
	t.Helper()
	finder, err := NewFinder(h.Host, testProfile(), override, version)
	if err != nil {
		t.Fatal(err)
	}
	return finder
}

func running(args string) hosttest.Files {
	return hosttest.Process(7, time.Hour, strings.Fields("/usr/bin/kubelet "+args)...)
}

func spell(thresholds Thresholds) string {
	var parts []string
	for _, signal := range slices.Sorted(maps.Keys(thresholds)) {
		if signal != health.AllocatableMemoryAvailable {
			parts = append(parts, fmt.Sprintf("%s<%s", signal, thresholds[signal].Text))
		}
	}
	return strings.Join(parts, " ")
}

func TestHardThresholdsFollowTheKubeletsRules(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(onlyMemoryFile, "\n", "\r\n"))
	dropIns := hosttest.Files{
		"/c": onlyMemoryFile, "/d/20.conf": header + "evictionHard: {pid.available: 9%}",
		"/d/10.conf": header + "evictionHard: {pid.available: 1%, nodefs.available: 2Gi}", "/d/30.bak": "evictionHard: {pid.available: 3%}",
	}
	for _, c := range []struct {
		name, args, version string
		files               hosttest.Files
		want                string
	}{
		{"a file with no map gets the defaults", "--config /c", "", hosttest.Files{"/c": header}, linuxDefaults},
		{"imagefs inodes came in 1.30", "--config=/c", "1.29.4", hosttest.Files{"/c": header}, before130},
		{"a map drops the defaults", "--config=/c", "", hosttest.Files{"/c": onlyMemoryFile}, "memory.available<1Gi"},
		{"an empty map drops them all", "--config=/c", "", hosttest.Files{"/c": header + "evictionHard: {}"}, ""},
		{"unless they are merged", "--config=/c", "1.33.0", hosttest.Files{"/c": onlyMemoryFile + "mergeDefaultEvictionSettings: true"},
			strings.Replace(linuxDefaults, "100Mi", "1Gi", 1)},
		{"which an older kubelet ignores", "--config=/c", "1.32.0", hosttest.Files{"/c": onlyMemoryFile + "mergeDefaultEvictionSettings: true"},
			"memory.available<1Gi"},
		{"no file means no defaults", "--v 2", "", hosttest.Files{"/usual.yaml": onlyMemoryFile}, ""},
		{"except before 1.26", "--v 2", "1.25.0", nil, before130},
		{"drop-ins merge by key in order", "--config=/c --config-dir=/d", "", dropIns, "memory.available<1Gi nodefs.available<2Gi pid.available<9%"},
		{"and replaced the map in 1.28", "--config=/c --config-dir=/d", "1.28.3", dropIns, "pid.available<9%"},
		{"a flag replaces the whole map", "--eviction-hard=nodefs.available<5% --config=/c --config-dir=/d", "", dropIns, "nodefs.available<5%"},
		{"repeats of a flag add up", "--unknown --eviction_hard pid.available<1% --eviction-hard nodefs.available<5%,", "", nil,
			"nodefs.available<5% pid.available<1%"},
		{"an empty flag clears it", "--config=/c --eviction-hard=", "", hosttest.Files{"/c": header}, ""},
		{"0% and 100% switch a signal off", "--eviction-hard=nodefs.available<0%,imagefs.available<100%", "", nil, ""},
		{"JSON", "--config=/c", "", hosttest.Files{"/c": `{"kind":"KubeletConfiguration","evictionHard":{"pid.available":"10%"}}`}, "pid.available<10%"},
		{"UTF-16 with CRLF", "--config=/c", "", hosttest.Files{"/c": utf16}, "memory.available<1Gi"},
		{"beside other kinds", "--config=/c", "", hosttest.Files{"/c": "\ufeff---\nkind: InitConfiguration\n---\n" + onlyMemoryFile}, "memory.available<1Gi"},
		{"inside the kubelet's container", "--config=/c", "", hosttest.Files{"/proc/7/root/c": onlyMemoryFile}, "memory.available<1Gi"},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := finderFor(t, hosttest.New(t, running(c.args), c.files), "", c.version).Look(t.Context())
			if got := spell(state.Settings.Hard); got != c.want || state.SettingsErr != nil {
				t.Errorf("got %q (%v), want %q", got, state.SettingsErr, c.want)
			}
		})
	}
}

func TestEachThresholdNamesItsSource(t *testing.T) {
	h := hosttest.New(t, running("--config=/c --config-dir=/d --eviction-soft=pid.available<5%"),
		hosttest.Files{"/c": header, "/d/a.conf": onlyMemoryFile})
	s := finderFor(t, h, "", "").Look(t.Context()).Settings
	got := []string{s.Hard[health.NodeFSAvailable].Source, s.Hard[health.AllocatableMemoryAvailable].Source, s.Soft[health.PIDAvailable].Source}
	if want := []string{defaultsSource, "/d/a.conf", "the --eviction-soft flag"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThresholdsThatCannotBeReadAreNotGuessed(t *testing.T) {
	for content, want := range map[string]string{
		header + "evictionHard: {memory.available: '0'}":  "above zero",
		header + "evictionHard: {memory.available: 10MB}": "10MB",
		"evictionHard: [": "/c",
	} {
		h := hosttest.New(t, running("--config=/c --root-dir=/data"), hosttest.Files{"/c": content})
		state := finderFor(t, h, "", "").Look(t.Context())
		if err := state.SettingsErr; err == nil || !strings.Contains(err.Error(), want) || state.Settings.RootDir != "/data" {
			t.Errorf("%q: got %v and root %s", content, err, state.Settings.RootDir)
		}
	}
}

func TestAGivenFileOverridesDiscovery(t *testing.T) {
	h := hosttest.New(t, running("--config=/gone --eviction-hard=pid.available<5% --root-dir=/data"), hosttest.Files{"/mine": onlyMemoryFile})
	state := finderFor(t, h, "/mine", "").Look(t.Context())
	if spell(state.Settings.Hard) != "memory.available<1Gi" || state.SettingsErr != nil || state.Settings.RootDir != "/data" {
		t.Errorf("got %+v", state)
	}
	if _, err := NewFinder(h.Host, testProfile(), "/no/such/file", ""); err == nil {
		t.Error("a missing file was accepted")
	}
}

func TestADumpOfConfigzIsAConfig(t *testing.T) {
	h := hosttest.New(t, running(""), hosttest.Files{"/mine": `{"kubeletconfig":{"evictionHard":{"memory.available":"1Gi","containerfs.available":"5%"}}}`})
	if got := spell(finderFor(t, h, "/mine", "").Look(t.Context()).Settings.Hard); got != "containerfs.available<5% memory.available<1Gi" {
		t.Errorf("got %q", got)
	}
}

func TestAGivenFileThatWouldSilentlyMeanNothingIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"token: secret\nkubelet-arg: [max-pods=9]":       "kind: KubeletConfiguration",
		header + "evictionHard: {memory.availble: 1Gi}":  `did you mean "memory.available"`,
		header + "evictionSoft: {nodefs.inodesfree: 5%}": `"nodefs.inodesFree"`,
	} {
		_, err := NewFinder(hosttest.New(t, hosttest.Files{"/mine": content}).Host, testProfile(), "/mine", "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestADeadKubeletsFlagsComeFromItsUnitsVariables(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{
		"/proc/uptime": "1 1", "/c": onlyMemoryFile,
		"/etc/systemd/system/kubelet.service": "[Service]\nEnvironment=\"MORE=--fail-swap-on=false\" DIR=/old\nEnvironmentFile=-/env\n" +
			"ExecStart=/bin/kubelet $ARGS $MORE $UNSET --root-dir=${DIR}/k --port=${UNSET}\n",
		"/env": "DIR=/data\r\nARGS=\"--config=/c \\\r\n--hostname-override=n1\"\r\n",
	})
	s := finderFor(t, h, "", "").Look(t.Context()).Settings
	if spell(s.Hard) != "memory.available<1Gi" || s.HostnameOverride != "n1" || s.FailSwapOn || s.RootDir != "/data/k" {
		t.Errorf("got %+v", s)
	}
}

func TestSettingsFollowTheKubeletThatRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hosttest.New(t, running("--config=/c"), hosttest.Files{"/c": onlyMemoryFile})
		finder := finderFor(t, h, "", "")
		expect := func(when, want string, edited bool) {
			t.Helper()
			time.Sleep(2 * rereadEvery)
			if s := finder.Look(t.Context()); spell(s.Settings.Hard) != want || s.Edited != edited {
				t.Errorf("%s: got %q, edited %t", when, spell(s.Settings.Hard), s.Edited)
			}
		}
		expect("at first", "memory.available<1Gi", false)
		h.Write(hosttest.Files{"/c": header + "evictionHard: {memory.available: 2Gi}"})
		expect("edited, with no restart", "memory.available<1Gi", true)
		h.Remove("/proc/7")
		expect("while it is down", "memory.available<1Gi", true)
		h.Write(hosttest.Process(8, time.Second, "kubelet", "--config=/c"))
		expect("after its restart", "memory.available<2Gi", false)
	})
}

func TestArgsFilesAreReadAsTheirShellsWould(t *testing.T) {
	text := "# note\r\n--root-dir=${SNAP}/k # why\r\n--eviction-hard=\"a<1, b<2\"\r\nKUBELET_ARGS=\"--v=2 \\\n --config /c\"\n"
	got := parseArgsFile(text, map[string]string{"SNAP": "/snap"})
	if want := []string{"--root-dir=/snap/k", "--eviction-hard=a<1, b<2", "--v=2", "--config", "/c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPodCgroupsUnderACgroupRoot(t *testing.T) {
	got := Settings{CgroupDriver: "systemd", CgroupRoot: "/my-root"}.PodCgroups()
	if want := []string{"/my_root.slice/my_root-kubepods.slice", "/my-root/kubepods"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzKubeletSettings(f *testing.F) {
	f.Add("--eviction-hard=\"memory.available<100Mi\"\n--fail-swap-on=false", onlyMemoryFile)
	f.Add("A='--kube-reserved memory=1Gi -x", header+"evictionSoft: {pid.available: null}\nhealthzPort: 0")
	f.Fuzz(func(t *testing.T, argsFile, file string) {
		c := newConfiguration()
		_ = c.applyFile("file", file, Version{})
		_ = c.applyFlags(flagList{args: parseArgsFile(argsFile, nil)})
		settings, _ := c.settings(Version{})
		for signal, threshold := range settings.Hard {
			if threshold.Of(1<<40) < 0 || threshold.Source == "" {
				t.Errorf("%s is %+v", signal, threshold)
			}
		}
	})
}
