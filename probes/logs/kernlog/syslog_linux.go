package kernlog

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

var errNoTimestamps = errors.New("its records have no timestamps, since printk.time is off")

// syslogLog reads the ring with syslog(2), which needs no device. It copies the newest records and consumes none.
type syslogLog struct {
	// copyNewest fills a buffer with as many of the newest records as fit.
	copyNewest func(buffer []byte) (int, error)
	// wholeSize is room for the whole ring, as text.
	wholeSize int
	// bell is /proc/kmsg, or nil. It is never read, since that would take records from a syslog daemon.
	bell *watchedFile
	tail [2 * maxRecord]byte
}

func openSyslog(procKmsg string) (*syslogLog, error) {
	ring, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	if err != nil {
		return nil, err
	}
	bell, _ := watch(procKmsg) // Without it the log is polled.
	return &syslogLog{
		copyNewest: func(buffer []byte) (int, error) { return unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, buffer) },
		wholeSize:  3 * ring, bell: bell,
	}, nil
}

func (s *syslogLog) read(at *position, yield func(Record)) (loss, error) {
	n, err := s.copyNewest(s.tail[:])
	if err != nil {
		return loss{}, err
	}
	if rest, found := after(s.tail[:n], at.Micros); found {
		return loss{}, yieldLines(rest, 0, at, yield)
	}
	// Mapped memory goes back to the system at once, which the heap's would not.
	whole, err := unix.Mmap(-1, 0, s.wholeSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return loss{}, err
	}
	defer unix.Munmap(whole) //nolint:errcheck // It fails only for what was not mapped.
	if n, err = s.copyNewest(whole); err != nil {
		return loss{}, err
	}
	if rest, found := after(whole[:n], at.Micros); found {
		return loss{}, yieldLines(rest, 0, at, yield)
	}
	var lost loss
	if oldest, _, valid := parseLine(whole[:n]); valid && at.Micros > 0 && oldest.Uptime.Microseconds() > at.Micros {
		lost.overruns = 1
	}
	return lost, yieldLines(whole[:n], at.Micros, at, yield)
}

// after returns what follows the last line with a timestamp. Timestamps from several CPUs are not quite in order,
// so a later record may have an earlier one.
func after(text []byte, micros int64) (rest []byte, found bool) {
	for end := len(text); end > 0 && micros > 0; {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		if line, _, valid := parseLine(text[start:end]); valid && line.Uptime.Microseconds() == micros {
			return text[end:], true
		}
		end = start
	}
	return nil, false
}

// yieldLines yields the records, but for those up to a timestamp that is not 0.
func yieldLines(text []byte, upTo int64, at *position, yield func(Record)) error {
	if _, _, valid := parseLine(text); !valid && len(text) > 0 {
		return errNoTimestamps
	}
	for record := range joinLines(text) {
		if micros := record.Uptime.Microseconds(); upTo == 0 || micros > upTo {
			*at = position{Micros: micros}
			yield(record)
		}
	}
	return nil
}

// joinLines puts each record back together. syslog(2) repeats the header on every line of one, so a file name with
// a line break in it would otherwise pass for a record of the kernel's.
func joinLines(text []byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var (
			open   Record
			joined []byte
		)
		for line := range bytes.Lines(text) {
			record, body, valid := parseLine(line)
			if !valid {
				continue
			}
			if len(joined) > 0 && (record.Uptime != open.Uptime || record.priority != open.priority) {
				if open.Text, joined = string(joined[:len(joined)-1]), joined[:0]; !yield(open) {
					return
				}
			}
			if open = record; len(joined) < maxRecord {
				joined = append(append(joined, bytes.TrimSuffix(body, []byte("\n"))...), '\n')
			}
		}
		if len(joined) > 0 {
			open.Text = string(joined[:len(joined)-1])
			yield(open)
		}
	}
}

// parseLine reads the header of "<priority>[seconds.micros] text". Some kernels add the caller, as in "[  T123]".
func parseLine(line []byte) (header Record, body []byte, valid bool) {
	line, tagged := bytes.CutPrefix(line, []byte("<"))
	priority, line, _ := bytes.Cut(line, []byte(">"))
	line, stamped := bytes.CutPrefix(line, []byte("["))
	stamp, line, _ := bytes.Cut(line, []byte("]"))
	seconds, fraction, _ := bytes.Cut(bytes.TrimLeft(stamp, " "), []byte("."))
	p, priorityErr := strconv.ParseUint(string(priority), 10, 16)
	s, secondsErr := strconv.ParseUint(string(seconds), 10, 32)
	micros, fractionErr := strconv.ParseUint(string(fraction), 10, 20)
	if !tagged || !stamped || priorityErr != nil || secondsErr != nil || fractionErr != nil {
		return Record{}, nil, false
	}
	if bytes.HasPrefix(line, []byte("[")) {
		_, line, _ = bytes.Cut(line, []byte("]"))
	}
	header = Record{Uptime: time.Duration(s)*time.Second + time.Duration(micros)*time.Microsecond}
	header.setPriority(int(p))
	return header, bytes.TrimPrefix(line, []byte(" ")), true
}

// changes relies on the bell only while it has unread records. If it has none, a syslog daemon is reading it,
// and may take a record before the poller sees that there is one.
func (s *syslogLog) changes() (<-chan struct{}, time.Duration) {
	if s.bell == nil {
		return nil, pollEvery
	}
	if unread, _ := unix.Poll([]unix.PollFd{{Fd: int32(s.bell.fd), Events: unix.POLLIN}}, 0); unread <= 0 {
		return s.bell.signal, pollEvery
	}
	return s.bell.signal, 0
}

func (s *syslogLog) close() {
	if s.bell != nil {
		s.bell.close()
	}
}
