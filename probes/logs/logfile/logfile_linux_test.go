package logfile

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nodevet/probes/host/hosttest"
)

const path = "/var/log/kubelet.log"

func TestFollower(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{path: "too old\nrecent\n"})
	local := h.Prepare(path)
	add := func(text string) {
		file, err := os.OpenFile(local, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
		hosttest.Must(t, err)
		_, err = file.WriteString(text)
		hosttest.Must(t, err)
		hosttest.Must(t, file.Close())
	}
	follower := Follower{Host: h.Host, Path: path, Backlog: 9, Limit: 4 * maxLine}
	for _, step := range []struct {
		name   string
		change func()
		want   []string
	}{
		{"the backlog", func() {}, []string{"recent"}},
		{"nothing new", func() {}, nil},
		{"half a line", func() { add("one\r\ntw") }, []string{"one"}},
		{"its other half", func() { add("o\n") }, []string{"two"}},
		{"a rename", func() { add("last"); hosttest.Must(t, os.Rename(local, local+".1")); add("first\n") }, []string{"last", "first"}},
		{"a copy and a truncation", func() {
			h.Write(hosttest.Files{path + "-20260101": "first\ncopied\n", path: "longer than before\n"})
		}, []string{"copied", "longer than before"}},
		{"a truncation under a writer that does not append", func() {
			h.Write(hosttest.Files{path: strings.Repeat("\x00", 2*maxLine+5) + "after the hole\n"})
		}, []string{"after the hole"}},
		{"a long line", func() { add(strings.Repeat("x", 2*maxLine+5) + "\nshort\n") }, []string{strings.Repeat("x", maxLine), "short"}},
		{"a flood", func() { add(strings.Repeat("y", 9*maxLine) + "\nthe end\n") }, []string{"the end"}},
	} {
		step.change()
		var got []string
		skipped, err := follower.Read(func(line string) { got = append(got, line) })
		if err != nil || !slices.Equal(got, step.want) || (skipped > 0) != (step.name == "a flood") {
			t.Fatalf("%s: %.80q, skipped %d, %v", step.name, got, skipped, err)
		}
	}
}

func TestAllOfAFileThatAppearsLaterIsRead(t *testing.T) {
	h := hosttest.New(t)
	follower := Follower{Host: h.Host, Path: path, Limit: 100}
	var got []string
	collect := func(line string) { got = append(got, line) }
	_, missing := follower.Read(collect)
	h.Write(hosttest.Files{path: "one\n"})
	if _, err := follower.Read(collect); missing == nil || err != nil || !slices.Equal(got, []string{"one"}) {
		t.Errorf("%q, %v, %v", got, missing, err)
	}
}

func TestTailOfAPowerShellLog(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("one\r\ntwo\r\nthree")
	hosttest.Must(t, err)
	h := hosttest.New(t, hosttest.Files{path: wide})
	for size, want := range map[int64][]string{1000: {"one", "two", "three"}, 23: {"two", "three"}} {
		var got []string
		if _, err := Tail(h.Host, path, size, func(line string) { got = append(got, line) }); err != nil || !slices.Equal(got, want) {
			t.Errorf("the last %d bytes: %q, %v", size, got, err)
		}
	}
}

func TestAPipeIsNotOpened(t *testing.T) {
	h := hosttest.New(t)
	hosttest.Must(t, syscall.Mkfifo(h.Prepare(path), 0o600))
	if _, _, err := Open(h.Host, path); err == nil {
		t.Error("it was")
	}
}
