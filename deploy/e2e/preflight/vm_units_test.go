//go:build e2e && vm && linux

package preflight_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// testUnits holds a real systemd to the table that the unit tests hold nodevet's reader to.
func testUnits(t *testing.T, node *lab.Node) {
	type unitCase struct {
		Name, Unit string
		Files      map[string]string
		Want       []string
	}
	node.WriteFile(t, "/opt/show", "#!/bin/sh\nprintf '%s\\0' \"$@\" >/run/showing && mv /run/showing /run/shown\n")
	node.Sh(t, "chmod +x /opt/show")
	for _, c := range readTable[unitCase](t, "probes/host/systemd/testdata/units.yaml") {
		files := map[string]string{"/etc/systemd/system/a-b.service": c.Unit}
		maps.Copy(files, c.Files)
		for path, content := range files {
			node.WriteFile(t, path, content)
		}
		shown := node.Sh(t, "systemctl daemon-reload; systemctl start --wait a-b; cat /run/shown; rm /run/shown "+strings.Join(slices.Collect(maps.Keys(files)), " "))
		if got := strings.Split(strings.TrimSuffix(shown, "\x00"), "\x00"); !slices.Equal(got, c.Want) {
			t.Errorf("%s: systemd gave %q, want %q", c.Name, got, c.Want)
		}
	}

	// A unit in /etc cannot be masked, so this masks the runtime's.
	node.Sh(t, "systemctl mask containerd")
	masked := want(t, reportOf(t, node.Nodevet(t, "check", "--only", "boot.services", "-o", "json")), "boot.services", health.Warn, "masked containerd")
	node.Sh(t, printedCommands(t, masked.Remedy)+"systemctl is-enabled containerd")
}
