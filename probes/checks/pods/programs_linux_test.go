package pods

import (
	"os"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
)

func TestRuncIsLookedForWhereContainerdLooks(t *testing.T) {
	s := parseSetup(map[string]string{"config": `{"containerd": {"defaultRuntimeName": "runc", "runtimes": {"runc": {"runtimeType": "io.containerd.runc.v2"}}}}`})
	for _, c := range []struct {
		dir, config string
		found       bool
	}{
		{"/usr/bin", "", true},
		{"/opt/containerd/bin", "", true},
		{"/srv/bin", "", false},
		{"/srv/bin", "version = 2\n[plugins.'io.containerd.internal.v1.opt']\npath = '/srv'", true},
		{"/srv/bin", "[plugins.opt]\npath = '/srv'", true},
		{"/srv/bin", "version = 3\n[plugins.'io.containerd.shim.v1.manager']\nenv = ['A=b', 'PATH=/a:/srv/bin']", true},
	} {
		f := newFixture(t)
		f.Write(hosttest.Process(80, time.Hour, "containerd", "--config", "/c.toml"))
		f.Write(hosttest.Files{"/proc/80/environ": "PATH=/usr/bin\x00", "/c.toml": c.config, c.dir + "/runc": "program"})
		hosttest.Must(t, os.Chmod(f.Root+c.dir+"/runc", 0o755))
		process, err := f.Process(80)
		hosttest.Must(t, err)
		checks := checksOf(f.env())
		if fault := checks.lookFor(checks.runtimePrograms(s, process)[1], process); (fault == "") != c.found {
			t.Errorf("in %s, with %q: %q", c.dir, c.config, fault)
		}
	}
}

func TestAHandlerCanHaveASnapshotterOfItsOwn(t *testing.T) {
	for kata, want := range map[string]bool{"": true, "devmapper": false} {
		s := parseSetup(map[string]string{"config": `{"containerd": {"defaultRuntimeName": "runc", "runtimes": {"runc": {}, "kata": {"snapshotter": "` + kata + `"}}}}`})
		if s.oneSnapshotter() != want {
			t.Errorf("%q: got %t", kata, !want)
		}
	}
}
