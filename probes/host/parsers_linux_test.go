package host

import (
	"strings"
	"testing"
)

func FuzzKernelFiles(f *testing.F) {
	for _, seed := range []string{
		"36 35 98:0 /a /b\\040c rw,noexec master:1 - ext3 /dev/root rw\n",
		"7 (a) b) T 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 500 0",
		"0.00 0.00 0.00 1/250 99\n",
		"anon 4096\nanon_thp 0\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if mounts := parseMounts(text); len(mounts) > strings.Count(text, " - ") {
			t.Errorf("%d mounts from %q", len(mounts), text)
		}
		var process Process
		if parseStat(text, &process); !strings.Contains(text, process.Name) {
			t.Errorf("name %q from %q", process.Name, text)
		}
		if count, err := parseTaskCount(text); err == nil && count < 0 {
			t.Errorf("%d tasks from %q", count, text)
		}
		if _, found := keyedValue([]byte(text), "anon"); found && !strings.Contains(text, "anon") {
			t.Errorf("found anon in %q", text)
		}
	})
}
