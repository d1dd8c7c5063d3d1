package pods

import (
	"testing"

	"nodevet/probes/host"
)

func TestAPodUsesOnlyItsOwnMounts(t *testing.T) {
	mount := host.Mount{Point: "/var/lib/kubelet/pods/u1/volumes/v", Device: "nas:/a"}
	for a, want := range map[attempt]bool{
		{uid: "u1"}: true,
		{uid: "u"}:  false,
		{}:          false,
		{uid: "u2", err: "mounting nas:/a timed out"}:         true,
		{err: "umount: " + mount.Point + ": target is busy."}: true,
	} {
		if a.uses(mount) != want {
			t.Errorf("%+v: want %t", a, want)
		}
	}
}
