package boot

import (
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestFstabKeepsLineNumbersAndUndoesEscapes(t *testing.T) {
	got := Fstab(hosttest.New(t, hosttest.Files{"/etc/fstab": "# disks\r\n\r\nLABEL=my\\040disk /data/ ext4 ro,nofail 0 2\r\n"}).Host)
	if len(got) != 1 || got[0].Line != 3 || got[0].Point != "/data" || !got[0].Has("nofail") || DevicePath(got[0].Source) != `/dev/disk/by-label/my\x20disk` {
		t.Errorf("got %+v", got)
	}
}
