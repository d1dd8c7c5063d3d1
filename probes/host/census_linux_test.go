package host

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func ample() *Budget { return &Budget{Entries: 1 << 30, Deadline: time.Now().Add(time.Hour)} }

func TestTheCensusSeesThisProcessAndItsInotifyInstance(t *testing.T) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	h := &Host{}
	if !slices.ContainsFunc(slices.Collect(h.Census(ample())), func(m Member) bool {
		return m.PID == os.Getpid() && m.Parent == os.Getppid() && m.Threads > 1 && !m.Kernel && !m.Zombie
	}) {
		t.Error("this process is not in the census")
	}
	if !slices.ContainsFunc(slices.Collect(h.Descriptors(os.Getpid(), ample())), func(d Descriptor) bool { return d.Target == "anon_inode:inotify" }) {
		t.Error("the instance is not among the descriptors")
	}
}

func TestAPassedDeadlineEndsAScan(t *testing.T) {
	budget := &Budget{Entries: 1000, Deadline: time.Now().Add(-time.Second)}
	if seen := slices.Collect((&Host{}).Census(budget)); len(seen) > 0 || !budget.Exceeded {
		t.Errorf("saw %d processes, and left %+v", len(seen), budget)
	}
}

func TestAWalkStopsAtItsDepthAndSaysSo(t *testing.T) {
	dir, budget := t.TempDir(), ample()
	if err := os.MkdirAll(dir+strings.Repeat("/d", 2*maxDepth), 0o700); err != nil {
		t.Fatal(err)
	}
	walker, err := (&Host{}).NewWalker(dir, ByInodes, budget)
	if err != nil {
		t.Fatal(err)
	}
	if tree := walker.Measure(dir); tree.Total != maxDepth+1 || !budget.Exceeded {
		t.Errorf("got %+v, and left %+v", tree, budget)
	}
}

func FuzzParseMember(f *testing.F) {
	f.Add("2 (kthreadd) S 0 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 2 0 0")
	f.Add("7 (a) Z (b) Z 1 0 0 0 -1 0 0 0 0 0 0 0 0 0 20 0 -5 0")
	f.Fuzz(func(t *testing.T, stat string) {
		if member, found := parseMember(1, stat); found && (member.Threads < 1 || !strings.Contains(stat, "("+member.Name+")")) {
			t.Errorf("got %+v", member)
		}
	})
}
