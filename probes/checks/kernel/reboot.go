package kernel

import (
	"encoding/binary"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/logs/journal"
	"nodevet/probes/words"
)

// lastWordsKept is how many of the last boot's kernel lines are looked through.
const lastWordsKept = 200

// lastBootEnding reports whether the last boot ended without a shutdown, and continues the sentence that says so.
func lastBootEnding(h *host.Host, booted time.Time) (ending string, unclean bool) {
	last, journaled := readLastBoot(h, booted)
	if journaled && last.clean {
		return "", false
	}
	if lines := readPstore(h, booted); len(lines) > 0 {
		return "; pstore has the kernel's last words: " + lastWords(lines), true
	}
	switch {
	case !journaled:
		return "; wtmp has no shutdown, and there is no journal of the last boot", shutdownInWtmp(h, booted) == UncleanShutdown
	case len(last.lines) == 0:
		return "; the journal ends at " + words.Moment(last.ended) + ", with no word from the kernel, as after a panic, a reset or a loss of power", true
	default:
		return "; the journal ends at " + words.Moment(last.ended) + ", and the kernel's last lines were: " + lastWords(last.lines), true
	}
}

// lastWords picks from a kernel's final lines those that say why it died, or else the last few.
func lastWords(lines []string) string {
	const shown, lineLimit = 3, 120
	telling := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return !slices.ContainsFunc([]string{"Kernel panic", "BUG: ", "Oops", "kernel BUG", "Unable to handle", "Machine Check", "hard LOCKUP"},
			func(sign string) bool { return strings.Contains(line, sign) && !strings.HasPrefix(line, "---[ end") })
	})
	if len(telling) == 0 {
		telling = slices.Clone(lines)
	}
	telling = telling[max(0, len(telling)-shown):]
	for i, line := range telling {
		telling[i] = words.Line(line, lineLimit)
	}
	return strings.Join(telling, " / ")
}

// lastBoot is what the journal has of the boot before this one.
type lastBoot struct {
	clean bool
	ended time.Time
	// lines are the kernel's in its last minutes, oldest first.
	lines []string
}

func readLastBoot(h *host.Host, booted time.Time) (last lastBoot, found bool) {
	// An older journal is more likely to be left from the making of the host's image.
	const oldest, finalMinutes = 7 * 24 * time.Hour, 10 * time.Minute
	const shutdownBegun, journalStopped = "MESSAGE_ID=98268866d1d54a499c4e98921d93bc40", "d93fb3c9c24d451a97cea615ce59c00b"
	j, err := journal.Open(h)
	if err != nil {
		return last, false
	}
	defer j.Close()
	boot, found := j.BootBefore(journal.CurrentBoot(h))
	if !found {
		return last, false
	}
	ofBoot := "_BOOT_ID=" + boot.String()
	for entry := range j.Backward(journal.Match{ofBoot}) {
		last.ended, last.clean = entry.Time, entry.Field("MESSAGE_ID") == journalStopped
		break
	}
	// A journal on a /var of its own is closed before it can say that it stopped.
	for range j.Backward(journal.Match{ofBoot, shutdownBegun}, journal.Match{ofBoot, "_PID=1", "UNIT=multi-user.target", "JOB_TYPE=stop"}) {
		last.clean = true
		break
	}
	for entry := range j.Backward(journal.Kernel(boot)) {
		if len(last.lines) == lastWordsKept || last.ended.Sub(entry.Time) > finalMinutes {
			break
		}
		last.lines = append(last.lines, entry.Field("MESSAGE"))
	}
	slices.Reverse(last.lines)
	return last, booted.Sub(last.ended) < oldest
}

// readPstore returns the end of the kernel log that the last boot left in the firmware's storage as it died.
func readPstore(h *host.Host, booted time.Time) (lines []string) {
	const archive, mostFiles = "/var/lib/systemd/pstore", 32
	// A record has the time of the crash, and systemd's copy that of the boot which followed. Both may stay for years.
	files := dumpsIn(h, "/sys/fs/pstore", booted.Add(-time.Hour))
	files = append(files, dumpsIn(h, archive, booted.Add(-time.Minute))...)
	for _, file := range files[:min(mostFiles, len(files))] {
		text, _ := h.ReadFile(file)
		var part []string
		for line := range strings.Lines(string(text)) {
			if _, said, stamped := strings.Cut(line, "] "); stamped {
				line = said
			}
			if line = strings.TrimSpace(line); line != "" && !slices.Contains(lines, line) {
				part = append(part[max(0, len(part)-lastWordsKept):], line)
			}
		}
		lines = append(part, lines...) // The first part holds the newest lines.
	}
	return lines
}

func dumpsIn(h *host.Host, dir string, since time.Time) (files []string) {
	entries, _ := h.ReadDir(dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch info, err := h.Stat(name); {
		case err != nil || info.ModTime().Before(since):
		case entry.IsDir():
			files = append(files, dumpsIn(h, name, since)...)
		case strings.HasPrefix(entry.Name(), "dmesg") && !strings.HasSuffix(name, ".z"):
			files = append(files, name)
		}
	}
	return files
}

// shutdownInWtmp says whether this boot's entry follows a shutdown's, or another boot's.
func shutdownInWtmp(h *host.Host, booted time.Time) (ending Shutdown) {
	const runLevel, bootTime, userAt, slack = 1, 2, 44, 10 * time.Minute
	size, secondsAt := 384, 340
	if runtime.GOARCH == "arm64" {
		size, secondsAt = 400, 344
	}
	data, _ := h.ReadFile("/var/log/wtmp")
	var next Shutdown
	for entry := range slices.Chunk(data[:len(data)-len(data)%size], size) {
		switch kind := binary.NativeEndian.Uint16(entry); {
		case kind == runLevel && strings.HasPrefix(string(entry[userAt:]), "shutdown"):
			next = CleanShutdown
		case kind == bootTime:
			at := time.Unix(int64(binary.NativeEndian.Uint32(entry[secondsAt:])), 0)
			if ending, next = next, UncleanShutdown; at.Sub(booted).Abs() >= slack {
				ending = ""
			}
		}
	}
	return ending
}
