package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

const active = "/var/log/journal/machine/system.journal"

var (
	formats   = []string{"compact-zstd", "keyed-zstd", "regular-lz4", "regular-xz"}
	benchRoot = flag.String("host-root", "", "the host whose journal BenchmarkLastLines reads")
)

func sample(tb testing.TB, name string) []byte {
	tb.Helper()
	packed, err := os.ReadFile("testdata/" + name + ".zst")
	hosttest.Must(tb, err)
	data, err := zstd.DecodeTo(nil, packed)
	hosttest.Must(tb, err)
	return data
}

// row is an entry's time, boot and message.
type row [3]string

func journalctl(tb testing.TB) (want []row) {
	tb.Helper()
	hosttest.Must(tb, json.Unmarshal(sample(tb, "kubelet.json"), &want))
	return want
}

func rowOf(e Entry) row {
	return row{strconv.FormatInt(e.Time.UnixMicro(), 10), e.Boot.String(), e.Field("MESSAGE")}
}

func rows(entries iter.Seq[Entry]) (found []row) {
	for e := range entries {
		found = append(found, rowOf(e))
	}
	return found
}

func opened(tb testing.TB, files hosttest.Files) *Journal {
	tb.Helper()
	j, err := Open(hosttest.New(tb, files).Host)
	hosttest.Must(tb, err)
	tb.Cleanup(j.Close)
	return j
}

func TestEveryFormatReadsAsJournalctlDoes(t *testing.T) {
	want := journalctl(t)
	for _, format := range formats {
		j := opened(t, hosttest.Files{active: string(sample(t, format+".journal"))})
		if got := rows(j.After(Position{}, Unit("kubelet")...)); !slices.Equal(got, want) {
			t.Errorf("%s: %d entries forward, which differ from journalctl's %d", format, len(got), len(want))
		}
		backward := slices.Collect(j.Backward(Unit("kubelet.service")...))
		slices.Reverse(backward)
		if got := rows(slices.Values(backward)); !slices.Equal(got, want) {
			t.Fatalf("%s: %d entries backward, which differ from journalctl's %d", format, len(got), len(want))
		}
		if got := rows(j.After(backward[76].Position, Unit("kubelet")...)); !slices.Equal(got, want[77:]) {
			t.Errorf("%s: %d entries after the 77th", format, len(got))
		}
		if got := rows(j.Backward(Identifier("containerd"), Identifier("absent"))); len(got) != 80 || got[0][2] != "containerd line 398\nand its second" {
			t.Errorf("%s: by identifier: %d entries", format, len(got))
		}
	}
}

func TestTheLastBootsKernelLog(t *testing.T) {
	j := opened(t, hosttest.Files{active: string(sample(t, "compact-zstd.journal"))})
	boot, found := j.BootBefore(ParseID(strings.Repeat("b2", 16)))
	got := rows(j.Backward(Kernel(boot)))
	if !found || len(got) != 40 || got[0][2] != "kernel line 195" {
		t.Errorf("boot %s has %q", boot, got)
	}
}

func TestAFileThatIsCutShortGivesWhatItHas(t *testing.T) {
	want := journalctl(t)
	for _, format := range formats {
		whole := sample(t, format+".journal")
		cut, _, _ := bytes.Cut(whole, []byte("MESSAGE=kernel line 300"))
		// A power cut leaves either a short file, or zeros where pages were not written.
		for _, data := range [][]byte{cut, append(slices.Clone(cut), make([]byte, len(whole)-len(cut))...)} {
			j := opened(t, hosttest.Files{active + "~": string(data), active: "not a journal"})
			got := rows(j.Backward(Unit("kubelet")...))
			slices.Reverse(got)
			if !slices.Equal(got, want[:150]) {
				t.Errorf("%s: %d entries, want the first 150", format, len(got))
			}
		}
	}
}

func TestAnEntryInTwoFilesIsGivenOnce(t *testing.T) {
	data := string(sample(t, "compact-zstd.journal"))
	j := opened(t, hosttest.Files{active: data, "/run/log/journal/machine/system.journal": data})
	if got := rows(j.After(Position{}, Unit("kubelet")...)); !slices.Equal(got, journalctl(t)) {
		t.Errorf("%d entries", len(got))
	}
}

func TestNoJournalAndNoReadableOneDiffer(t *testing.T) {
	if _, err := Open(hosttest.New(t).Host); !errors.Is(err, ErrNone) {
		t.Errorf("no journal: %v", err)
	}
	newer := sample(t, "compact-zstd.journal")
	newer[13] = 1
	if _, err := Open(hosttest.New(t, hosttest.Files{active: string(newer)}).Host); err == nil || !strings.Contains(err.Error(), "newer than nodevet") {
		t.Errorf("an unknown format: %v", err)
	}
}

func TestFollowingAcrossARotation(t *testing.T) {
	whole := sample(t, "compact-zstd.journal")
	early, _, _ := bytes.Cut(slices.Clone(whole), []byte("MESSAGE=kernel line 300"))
	le.PutUint64(early[160:], 300)
	h := hosttest.New(t, hosttest.Files{active: string(early)})
	follower := Follower{Host: h.Host, Matches: Unit("kubelet")}
	var got []row
	read := func(most int) {
		hosttest.Must(t, follower.Read(func(e Entry) bool { got = append(got, rowOf(e)); most--; return most > 0 }))
	}
	read(10)
	read(1000)
	read(1000)
	if len(got) != 150 {
		t.Fatalf("%d entries before the rotation", len(got))
	}
	fresh := slices.Clone(whole[:headerSize])
	fresh[24]++
	h.Write(hosttest.Files{"/var/log/journal/machine/system@0-1-2.journal": string(whole), active: string(fresh)})
	read(1000)
	read(1000)
	if !slices.Equal(got, journalctl(t)) {
		t.Errorf("%d entries in all", len(got))
	}
}

// readDamaged overwrites a part of a file that is in use: its header, or its objects, which follow megabytes of empty table.
func readDamaged(t *testing.T, data []byte, where uint32, patch []byte) {
	objects := int(le.Uint64(data[104:]) + le.Uint64(data[112:]))
	at := int(where) % (int(le.Uint64(data[136:])) - objects + headerSize)
	if at >= headerSize {
		at += objects - headerSize
	}
	patch = patch[:min(len(patch), 4096)]
	defer copy(data[at:], slices.Clone(data[at:at+len(patch)]))
	copy(data[at:], patch)
	j := &Journal{}
	f, err := parseFile(bytes.NewReader(data), &j.decompress)
	if err != nil {
		return
	}
	j.files = []*file{f}
	j.BootBefore(ID{})
	for _, entries := range []iter.Seq[Entry]{j.Backward(Unit("kubelet")...), j.After(Position{}, Unit("kubelet")...)} {
		count := 0
		for e := range entries {
			if count++; count > 10_000 || len(e.Field("MESSAGE")) > maxField {
				t.Fatalf("entry %d has a message of %d bytes", count, len(e.Field("MESSAGE")))
			}
		}
	}
}

func FuzzDamage(f *testing.F) {
	var samples [][]byte
	for _, format := range formats {
		samples = append(samples, sample(f, format+".journal"))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		f.Add(uint8(i), random.Uint32()&^7, le.AppendUint64(nil, random.Uint64()>>random.IntN(64)))
	}
	f.Fuzz(func(t *testing.T, format uint8, where uint32, patch []byte) {
		readDamaged(t, samples[int(format)%len(samples)], where, patch)
	})
}

// BenchmarkLastLines opens a journal and reads the kubelet's last 100 lines.
func BenchmarkLastLines(b *testing.B) {
	h := hosttest.New(b, hosttest.Files{active: string(sample(b, "compact-zstd.journal"))}).Host
	if *benchRoot != "" {
		var err error
		h, err = host.New(*benchRoot)
		hosttest.Must(b, err)
	}
	b.ReportAllocs()
	for b.Loop() {
		j, err := Open(h)
		hosttest.Must(b, err)
		count := 0
		for range j.Backward(Unit("kubelet")...) {
			if count++; count == 100 {
				break
			}
		}
		if j.Close(); count != 100 {
			b.Fatalf("only %d lines", count)
		}
	}
}
