package kernlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"nodevet/probes/textfile"
	"nodevet/probes/words"
)

const (
	devicePath = "/dev/kmsg"
	// maxSavedSize is twice the largest ring that a kernel is built with.
	maxSavedSize = 64 << 20
	// maxText is the length at which the kernel cuts a record.
	maxText = 1024
)

// savedLog is a regular file in the format of /dev/kmsg, or as a tool prints it. Its records may be a selection, so a
// position counts them and ignores their own numbers.
type savedLog struct {
	path string
	// seen is the file as it was when it was last read.
	seen fs.FileInfo
}

func (s *savedLog) read(at *position, yield func(Record)) (loss, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return loss{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return loss{}, err
	case info.Size() > maxSavedSize:
		return loss{}, fmt.Errorf("the saved log is larger than the limit of %s", words.Bytes(maxSavedSize))
	case s.seen != nil && info.Size() == s.seen.Size() && info.ModTime().Equal(s.seen.ModTime()):
		return loss{}, nil
	case s.seen != nil && info.Size() < s.seen.Size():
		*at = position{}
	}
	s.seen = info
	records, err := readSaved(file)
	for _, record := range records[min(at.Next, uint64(len(records))):] {
		*at = position{Next: at.Next + 1, Micros: record.Uptime.Microseconds()}
		yield(record)
	}
	return loss{}, err
}

// readSaved returns the records of the last boot in a file.
func readSaved(file io.Reader) (records []Record, err error) {
	var (
		printed = newPrintedLog()
		// further takes an indented line, which belongs to the line before it.
		further  func(line string)
		property = func(line string) { records[len(records)-1].addProperty(line) }
		text     = func(line string) {
			if last := &records[len(records)-1]; len(last.Text) < maxText {
				last.Text += "\n" + strings.TrimSpace(line)
			}
		}
		empty = true
	)
	lines := bufio.NewScanner(textfile.Reader(file))
	for lines.Scan() {
		line := strings.TrimRight(lines.Text(), " ")
		empty = empty && line == ""
		if record, valid := parseRecord(lines.Text()); valid {
			records, further = append(records, record), property
		} else if record, valid := printed.parse(strings.TrimLeft(line, " \t")); valid {
			if record.beginsBoot() {
				records = nil
			}
			records, further = append(records, record), text
		} else if further != nil && strings.IndexAny(line, " \t") == 0 {
			further(line)
		} else {
			further = nil
		}
	}
	if len(records) == 0 && !empty {
		return nil, errors.New("the saved log has no line of the kernel's; save it with `dmesg -x`")
	}
	return records, lines.Err()
}

func (*savedLog) changes() (<-chan struct{}, time.Duration) { return nil, pollEvery }

func (*savedLog) close() {}
