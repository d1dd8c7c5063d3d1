package host_test

import (
	"fmt"
	"os"
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestOnlyAnEditToWhatWasReadCounts(t *testing.T) {
	for name, c := range map[string]struct {
		write  string
		counts bool
	}{
		"a file that was read":        {"/etc/fstab", true},
		"the target of a link":        {"/opt/config.toml", true},
		"a file that was absent":      {"/etc/systemd/system/kubelet.service", true},
		"a new file in a listed dir":  {"/etc/sysctl.d/new.conf", true},
		"a neighbor that was not":     {"/etc/hosts", false},
		"a directory that was not":    {"/var/log/syslog", false},
		"beside the target of a link": {"/opt/other", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := hosttest.New(t, hosttest.Files{"/etc/fstab": "", "/etc/sysctl.d/old.conf": "", "/opt/config.toml": ""})
			f.WatchEdits()
			t.Cleanup(f.Close)
			hosttest.Must(t, os.Symlink("/opt/config.toml", f.Prepare("/etc/config.toml")))
			for round := range 2 {
				before := f.Edits()
				for _, file := range []string{"/etc/fstab", "/etc/config.toml", "/etc/systemd/system/kubelet.service"} {
					f.ConfigLines(file)
				}
				f.Names("/etc/sysctl.d")
				if f.Edits() != before {
					t.Fatalf("round %d: reading counts as an edit", round)
				}
				hosttest.Must(t, os.WriteFile(f.Prepare(c.write), []byte("edited"), 0o600))
				if counted := f.Edits() != before; counted != c.counts {
					t.Errorf("round %d: counted is %v", round, counted)
				}
			}
		})
	}
}

func TestWhatCannotBeWatchedCountsAsEdited(t *testing.T) {
	f := hosttest.New(t)
	f.WatchEdits()
	t.Cleanup(f.Close)
	before := f.Edits()
	for i := range 3000 {
		f.Exists(fmt.Sprint("/", i))
	}
	if f.Edits() == before {
		t.Error("names past the limit are taken to be unchanged")
	}
}
