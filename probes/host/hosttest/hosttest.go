// Package hosttest builds fixture hosts for tests.
package hosttest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nodevet/probes/host"
)

// Files maps host paths to their contents.
type Files map[string]string

// Fixture is a host whose root is a temporary directory.
type Fixture struct {
	*host.Host
	Root string
	tb   testing.TB
}

// uptime is how long every fixture has been up.
const uptime = 24 * time.Hour

// New builds a host from sets of files, which are older than its processes. Later sets win.
func New(tb testing.TB, sets ...Files) *Fixture {
	tb.Helper()
	// The name is short because a socket's path may not pass 108 bytes.
	root, err := os.MkdirTemp("", "host") //nolint:usetesting // See above.
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(root) })
	fixture := &Fixture{Root: root, tb: tb}
	if fixture.Host, err = host.New(root); err != nil {
		tb.Fatal(err)
	}
	for _, files := range sets {
		fixture.WriteAged(2*uptime, files)
	}
	return fixture
}

// Write adds or replaces files.
func (f *Fixture) Write(files Files) {
	f.tb.Helper()
	f.WriteAged(0, files)
}

// WriteAged adds or replaces files as of some time ago, by the test's own clock.
func (f *Fixture) WriteAged(age time.Duration, files Files) {
	f.tb.Helper()
	written := time.Now().Add(-age)
	for name, content := range files {
		Must(f.tb, os.WriteFile(f.Prepare(name), []byte(content), 0o600))
		for path := filepath.Join(f.Root, name); path != f.Root; path = filepath.Dir(path) {
			Must(f.tb, os.Chtimes(path, written, written))
		}
	}
}

// Prepare creates the directory of a host path, and returns where the test finds that path.
func (f *Fixture) Prepare(name string) string {
	f.tb.Helper()
	local := filepath.Join(f.Root, name)
	if err := os.MkdirAll(filepath.Dir(local), 0o750); err != nil {
		f.tb.Fatal(err)
	}
	return local
}

// Remove deletes a file or a tree.
func (f *Fixture) Remove(name string) {
	f.tb.Helper()
	if err := os.RemoveAll(filepath.Join(f.Root, name)); err != nil {
		f.tb.Fatal(err)
	}
}

// Process returns the /proc files of a process of the given age, on a host that has been up for a day.
func Process(pid int, age time.Duration, argv ...string) Files {
	dir, name := fmt.Sprintf("/proc/%d/", pid), path.Base(argv[0])
	return Files{
		"/proc/uptime":  fmt.Sprintf("%.2f 0.00\n", uptime.Seconds()),
		dir + "comm":    name + "\n",
		dir + "cmdline": strings.Join(argv, "\x00") + "\x00",
		dir + "status":  fmt.Sprintf("Name:\t%s\nNSpid:\t%d\n", name, pid),
		dir + "stat": fmt.Sprintf("%d (%s) S 1%s %d 0 0\n",
			pid, name, strings.Repeat(" 0", 17), (uptime-age)/(10*time.Millisecond)),
	}
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
