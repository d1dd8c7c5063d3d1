package runtimeconfig

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/probes/host/hosttest"
)

var inFull = strings.NewReplacer("[CRI", `[plugins."`+criPlugin+`"`)

func eachCase(t *testing.T, table, file string, read func(*hosttest.Fixture) (Config, error)) {
	t.Helper()
	var cases []struct {
		Name, Config, Mistake string
		Files                 map[string]string
	}
	text, err := os.ReadFile(table)
	hosttest.Must(t, cmp.Or(err, yaml.UnmarshalStrict(text, &cases)))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			files := hosttest.Files{"/case/" + file: inFull.Replace(c.Config), "/dockerd": "default-shm-size"}
			for name, content := range c.Files {
				files["/case/"+name] = inFull.Replace(content)
			}
			got, err := read(hosttest.New(t, files))
			hosttest.Must(t, err)
			if (got.Mistake == nil) != (c.Mistake == "") || got.Mistake != nil && !strings.Contains(got.Mistake.Error(), c.Mistake) {
				t.Errorf("the mistake is %v, want %q", got.Mistake, c.Mistake)
			}
		})
	}
}

func TestWhatStopsContainerd(t *testing.T) {
	eachCase(t, "testdata/containerd.yaml", "config.toml", func(h *hosttest.Fixture) (Config, error) {
		return Containerd(h.Host, []string{"--config", "/case/config.toml"}, Release{1, 6})
	})
}

func TestWhatStopsDocker(t *testing.T) {
	eachCase(t, "testdata/docker.yaml", "daemon.json", func(h *hosttest.Fixture) (Config, error) {
		return Docker(h.Host, "/dockerd", []string{"--config-file=/case/daemon.json", "-H", "fd://", "--data-root", "/d"}, Release{20, 10})
	})
}

func TestTheCgroupDriverFollowsTheVersionOnDisk(t *testing.T) {
	const systemd = ".containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions = {SystemdCgroup = true}\n"
	const imports = "version = 2\nimports = ['more.toml']\n[CRI" + systemd
	for name, c := range map[string]struct {
		config  string
		release Release
		want    string
	}{
		"version 2":                          {"version = 2\n[CRI" + systemd, Release{1, 7}, "systemd"},
		"no version line":                    {"[CRI" + systemd, Release{1, 7}, "cgroupfs"},
		"no version line in containerd 2":    {"[CRI" + systemd, Release{2, 1}, "systemd"},
		"the old name in version 3":          {"version = 3\n[CRI" + systemd, Release{2, 1}, "cgroupfs"},
		"the new name in version 3":          {"version = 3\n[plugins.'" + criRuntimePlugin + "'" + systemd, Release{2, -1}, "systemd"},
		"an import that replaces the plugin": {imports, Release{1, 7}, "cgroupfs"},
		"an import that amends the plugin":   {imports, Release{2, 1}, "systemd"},
		"an unknown program":                 {imports, Release{}, ""},
	} {
		h := hosttest.New(t, hosttest.Files{
			"/etc/containerd/config.toml": inFull.Replace(c.config), "/etc/containerd/more.toml": inFull.Replace("version = 2\n[CRI]\nsandbox_image = 'pause'"),
		})
		if got, err := Containerd(h.Host, nil, c.release); err != nil || got.Mistake != nil || got.CgroupDriver != c.want {
			t.Errorf("%s: got %+v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestAMistakeQuotesNoPassword(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/etc/containerd/config.toml": "password = hunter2", "/etc/docker/daemon.json": `{"http-proxy": hunter2}`})
	containerd, _ := Containerd(h.Host, nil, Release{})
	docker, _ := Docker(h.Host, "", nil, Release{})
	for _, mistake := range []error{containerd.Mistake, docker.Mistake} {
		if mistake == nil || strings.Contains(mistake.Error(), "hunter") {
			t.Errorf("got %v", mistake)
		}
	}
}
