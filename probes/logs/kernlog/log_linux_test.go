package kernlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

func readAll(t *testing.T, l log, at *position) (texts []string, lost loss) {
	t.Helper()
	lost, err := l.read(at, func(record Record) { texts = append(texts, record.Text) })
	hosttest.Must(t, err)
	return texts, lost
}

// A socket of packets stands in for the device, since it too gives one record for each read.
func TestTheDeviceResumesAndCountsItsLoss(t *testing.T) {
	for at, want := range map[position]string{
		{}: "a b\nc d {1 4}", {Next: 8, Micros: 100}: "b\nc d {1 4}", {Next: 3, Micros: 1}: "a b\nc d {2 8}", {Micros: 200}: "d {0 0}",
	} {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK, 0)
		hosttest.Must(t, err)
		for _, record := range []string{"6,7,100,-;a\n SUBSYSTEM=pci\n", `6,8,200,-,caller=T1;b\x0ac` + "\n", "6,13,300,c;d\n"} {
			_, err := unix.Write(pair[0], []byte(record))
			hosttest.Must(t, err)
		}
		texts, lost := readAll(t, &deviceLog{watchedFile: &watchedFile{fd: pair[1]}}, &at)
		if got := fmt.Sprint(strings.Join(texts, " "), " ", lost); got != want || at.Next != 14 {
			t.Errorf("read %q up to %v, want %q", got, at, want)
		}
		hosttest.Must(t, errors.Join(unix.Close(pair[0]), unix.Close(pair[1])))
	}
}

// ring stands in for syslog(2): it gives the newest lines that fit.
type ring struct{ lines []string }

func (r *ring) add(micros int, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		r.lines = append(r.lines, fmt.Sprintf("<6>[%5d.%06d] %s\n", micros/1e6, micros%1e6, line))
	}
}

func (r *ring) log() *syslogLog {
	return &syslogLog{wholeSize: 1 << 20, copyNewest: func(buffer []byte) (int, error) {
		first, size := len(r.lines), 0
		for ; first > 0 && size+len(r.lines[first-1]) <= len(buffer); first-- {
			size += len(r.lines[first-1])
		}
		return copy(buffer, strings.Join(r.lines[first:], "")), nil
	}}
}

func TestSyslogResumesWithoutNumbers(t *testing.T) {
	var (
		r  ring
		at position
	)
	expect := func(want []string, overruns int) {
		t.Helper()
		if texts, lost := readAll(t, r.log(), &at); !slices.Equal(texts, want) || lost.overruns != overruns {
			t.Errorf("read %.80q with %d overruns, want %.80q with %d", texts, lost.overruns, want, overruns)
		}
	}
	forged := "x[7]: segfault at 0 in x\nEXT4-fs (vda): Remounting filesystem read-only\n[401000+78000]"
	r.add(1_000_050, forged)
	expect([]string{forged}, 0)
	expect(nil, 0)
	r.add(1_000_040, "from a CPU whose clock is behind")
	expect([]string{"from a CPU whose clock is behind"}, 0)

	var many []string
	for i := range 2000 {
		many = append(many, fmt.Sprint("record ", i))
		r.add(2_000_000+i, many[i])
	}
	expect(many, 0)
	r.lines = nil
	r.add(3_000_000, "after an overrun")
	expect([]string{"after an overrun"}, 1)

	r.lines = []string{"<6>[    4.000000][   T12] with its caller\n"}
	expect([]string{"with its caller"}, 1)
	r.lines = []string{"<6>no timestamp\n"}
	if _, err := r.log().read(&at, func(Record) {}); !errors.Is(err, errNoTimestamps) {
		t.Error(err)
	}
}

// collector is a reader that reports each record as an occurrence, and saves how many it has had.
type collector struct {
	pending []health.Occurrence
	total   int
}

func (c *collector) Start(_ Access, _ time.Time, state json.RawMessage) {
	_ = json.Unmarshal(state, &c.total)
}

func (c *collector) Read(record Record) {
	c.total++
	c.pending = append(c.pending, health.Occurred(record.At, "Seen", record.Text, ""))
}

func (c *collector) Flush(context.Context, Access, bool) (flushed Flushed) {
	flushed.Occurrences, c.pending = c.pending, nil
	return flushed
}

func (c *collector) State(int) json.RawMessage { return fmt.Append(nil, c.total) }

const saved = "6,1,1000000,-;first\n SUBSYSTEM=pci\n14,2,2000000,-;from user space\n3,9,61000000,-;caf\\xc3\\xa9\n"

func TestASavedLogMayBeSavedAnyWay(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(saved, "\n", "\r\n"))
	hosttest.Must(t, err)
	for _, text := range []string{saved, "\ufeff" + saved, strings.TrimSpace(saved), utf16} {
		feed := NewFeed(hosttest.New(t, hosttest.Files{devicePath: text}).Host, false)
		feed.Add("test", &collector{})
		past := feed.Source.Past(t.Context())
		if len(past) != 2 || past[0].Subject != "first" || past[1].Subject != "café" || past[1].Last.Sub(past[0].Last) != time.Minute {
			t.Errorf("%q gives %+v", text, past)
		}
	}
}

func TestReadersShareOneSubscriptionAndKeepTheirOwnState(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{devicePath: saved, "/proc/sys/kernel/random/boot_id": "first"})
	var checkpoint string
	follow := func() (occurrences, total int) {
		feed, one, other := NewFeed(h.Host, true), &collector{}, &collector{}
		feed.Add("one", one)
		feed.Add("other", other)
		ctx, cancel := context.WithCancel(t.Context())
		feed.Source.Follow(ctx, checkpoint, func(batch health.Batch) {
			occurrences, checkpoint = len(batch.Occurrences), batch.Checkpoint
			cancel()
		})
		cancel()
		return occurrences, one.total + other.total
	}
	for i, step := range []struct {
		change             hosttest.Files
		occurrences, total int
	}{
		{nil, 4, 4},
		{nil, 0, 4},
		{hosttest.Files{devicePath: saved + "6,10,62000000,-;third\n"}, 2, 6},
		{hosttest.Files{"/proc/sys/kernel/random/boot_id": "second"}, 6, 6},
	} {
		h.Write(step.change)
		if occurrences, total := follow(); occurrences != step.occurrences || total != step.total {
			t.Errorf("start %d: %d occurrences and %d in all, want %+v", i, occurrences, total, step)
		}
	}
}

func TestARootThatIsNoHostNeverReadsThisKernel(t *testing.T) {
	if _, access := open(hosttest.New(t, hosttest.Files{"/proc/uptime": "1 1"}).Host); !errors.Is(access.Err, ErrNone) {
		t.Errorf("%+v", access)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(saved)
	f.Add("<6>[    4.000000][   T12] a\n<6>[    4.000000] b\n")
	f.Fuzz(func(t *testing.T, text string) {
		if record, valid := parseRecord(text); valid && (record.Uptime < 0 || len(record.Text) > len(text)) {
			t.Errorf("%+v", record)
		}
		after([]byte(text), 4_000_000)
		for record := range joinLines([]byte(text)) {
			if record.Uptime < 0 || len(record.Text) > len(text) {
				t.Errorf("%+v", record)
			}
		}
	})
}
