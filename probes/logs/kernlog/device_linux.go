package kernlog

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxRecord fits any record. A shorter read fails, and skips the record.
const maxRecord = 8 << 10

// watchedFile is a file of the kernel that signals whenever a record is logged. Waiting holds no thread.
type watchedFile struct {
	file   *os.File
	fd     int
	signal chan struct{}
}

func watch(path string) (*watchedFile, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	w := &watchedFile{file: os.NewFile(uintptr(fd), path), fd: fd, signal: make(chan struct{}, 1)}
	conn, err := w.file.SyscallConn()
	if err != nil {
		w.close()
		return nil, err
	}
	// The runtime's poller is edge-triggered, so this wakes for each new record even if none is ever read.
	go conn.Read(func(uintptr) (done bool) { //nolint:errcheck // It ends when the file is closed.
		select {
		case w.signal <- struct{}{}:
		default:
		}
		return false
	})
	return w, nil
}

func (w *watchedFile) close() { _ = w.file.Close() }

// deviceLog is /dev/kmsg, which gives one numbered record for each read.
type deviceLog struct {
	*watchedFile
	buffer [maxRecord]byte
}

func (d *deviceLog) read(at *position, yield func(Record)) (lost loss, err error) {
	// A kernel that logs faster than this reads must not keep what was read from being reported.
	const mostAtOnce = 1 << 18
	for range mostAtOnce {
		n, err := unix.Read(d.fd, d.buffer[:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			return lost, nil
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.EINTR):
			continue // After an overrun, the next record's number shows the loss.
		case err != nil:
			return lost, err
		}
		record, valid := parseRecord(string(d.buffer[:n]))
		unnumbered := at.Next == 0 && at.Micros > 0 // As left by an agent that had only syslog(2).
		if !valid || record.sequence < at.Next || unnumbered && record.Uptime.Microseconds() <= at.Micros {
			continue
		}
		if at.Next > 0 && record.sequence > at.Next {
			lost = loss{overruns: lost.overruns + 1, records: lost.records + record.sequence - at.Next}
		}
		*at = position{Next: record.sequence + 1, Micros: record.Uptime.Microseconds()}
		yield(record)
	}
	return lost, nil
}

func (d *deviceLog) changes() (<-chan struct{}, time.Duration) { return d.signal, 0 }
