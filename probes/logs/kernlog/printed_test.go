package kernlog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestEveryPrintedFormGivesTheSameRecords(t *testing.T) {
	for name, c := range map[string]struct {
		boot, later string
		level       Level
		dated       bool
	}{
		"dmesg":             {boot: "[    0.000000] ", later: "[  600.000000] "},
		"with a caller":     {boot: "[    0.000000][    T0] ", later: "[  600.000000][  C12] "},
		"dmesg -r":          {boot: "<5>[    0.000000] ", later: "<3>[  600.000000] ", level: Error},
		"dmesg -x":          {boot: "kern  :notice: [    0.000000] ", later: "kern  :warn  : [  600.000000] ", level: Warning},
		"dmesg -T":          {boot: "[Mon Mar  3 10:00:00 2025] ", later: "[Mon Mar  3 10:10:00 2025] ", dated: true},
		"dmesg -T, German":  {boot: "[Mo Mär  3 23:55:00 2025] ", later: "[Di Mär  4 00:05:00 2025] "},
		"dmesg -H":          {boot: "[Mar 3 10:00] ", later: "[  +600.000000] "},
		"dmesg in ISO time": {boot: "2025-03-03T10:00:00,000000+01:00 ", later: "2025-03-03T10:10:00,000000+01:00 ", dated: true},
		"journalctl -k":     {boot: "Mar 03 10:00:00 w1 kernel: ", later: "Mar 03 10:10:00 w1 kernel: ", dated: true},
		"short-iso":         {boot: "2025-03-03T10:00:00+0100 w1 kernel: ", later: "2025-03-03T10:10:00+0100 w1 kernel: ", dated: true},
		"short-monotonic":   {boot: "[    0.000000] w1 kernel: ", later: "[  600.000000] w1 kernel: "},
		"kern.log":          {boot: "Mar  3 10:00:09 w1 kernel: [    0.000000] ", later: "Mar  3 10:10:00 w1 kernel: [  600.000000] ", dated: true},
		"talosctl": {
			boot: "10.0.0.1: kern:  notice: [2025-03-03T10:00:00.5Z]: ", later: "10.0.0.1: kern:     err: [2025-03-03T10:10:00.5Z]: ", level: Error, dated: true,
		},
	} {
		records, err := readSaved(strings.NewReader(fmt.Sprintf("$ dmesg\r\n%[2]sof an earlier boot\r\n%[1]sLinux version 6.1\r\n"+
			"%[2]s[drm] Hang:\r\n               TDH <13>\r\nMar  3 10:10:01 w1 cron[7]: not the kernel's\r\n   nor this\r\n", c.boot, c.later)))
		if err != nil || len(records) != 2 {
			t.Errorf("%s: %+v, %v", name, records, err)
		} else if got := records[1]; got.Text != "[drm] Hang:\nTDH <13>" || got.Uptime != 10*time.Minute || got.Level != c.level || got.At.IsZero() == c.dated {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestARecordOfTheDeviceKeepsItsLevelAndDevice(t *testing.T) {
	const text = "3,1,5,-;bad\n SUBSYSTEM=pci\n DEVICE=+pci:0000:00:19.0\n"
	read, _ := parseRecord(text)
	saved, err := readSaved(strings.NewReader(text))
	if err != nil || len(saved) != 1 || saved[0] != read || read.Text != "bad" || read.Level != Error || read.Subsystem != "pci" || read.Device != "0000:00:19.0" {
		t.Errorf("%+v and %+v, %v", read, saved, err)
	}
}

func TestTextThatIsNoKernelLogIsRefused(t *testing.T) {
	if _, err := readSaved(strings.NewReader("hello\n")); err == nil || !strings.Contains(err.Error(), "dmesg") {
		t.Errorf("got %v", err)
	}
}

func FuzzPrintedLog(f *testing.F) {
	f.Add("<3>[ +1.0][T1] a\n b\nMar  3 10:00:09 w1 kernel: [x 10:00]: c")
	f.Fuzz(func(t *testing.T, text string) {
		if records, _ := readSaved(strings.NewReader(text)); len(records) > 1+strings.Count(text, "\n") {
			t.Errorf("%d records", len(records))
		}
	})
}
