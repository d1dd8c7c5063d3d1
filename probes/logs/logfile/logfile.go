// Package logfile reads the end of a text log, and follows one across rotation and truncation.
package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"nodevet/probes/host"
	"nodevet/probes/textfile"
)

const (
	// maxLine is how much of a line is kept.
	maxLine = 16 << 10
	// markSize is how many of the bytes before a position are kept, to tell whether the file was written anew.
	markSize = 64
)

var errNotRegular = errors.New("not a regular file")

// Open opens a regular file on the host. A pipe or a device is refused, since reading one takes data from its real reader.
func Open(h *host.Host, path string) (*os.File, fs.FileInfo, error) {
	info, err := h.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	local, err := h.Path(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(local, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, &fs.PathError{Op: "open", Path: path, Err: errors.Unwrap(err)}
	}
	if info, err = file.Stat(); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// Tail gives the lines in the last so many bytes of a file, oldest first, and describes the file.
func Tail(h *host.Host, path string, size int64, yield func(line string)) (fs.FileInfo, error) {
	return Part(h, path, size, size, yield)
}

// Part is Tail for so many bytes, from a distance before the file's end.
func Part(h *host.Host, path string, distance, size int64, yield func(line string)) (fs.FileInfo, error) {
	file, info, err := Open(h, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	from := info.Size() - distance
	_, err = span{file: file, from: from, to: max(0, from+size), midLine: true, final: size == distance}.lines(yield)
	return info, err
}

// span is a part of a file.
type span struct {
	file     *os.File
	from, to int64
	// midLine says that from may be inside a line, and final that nothing will be added to the last line.
	midLine, final bool
}

// lines returns the offset after the last line that it gave.
func (s span) lines(yield func(string)) (int64, error) {
	start := max(0, s.from)
	// PowerShell redirects output as UTF-16, which only the file's first bytes tell.
	head := make([]byte, 2)
	_, _ = s.file.ReadAt(head, 0)
	wide := textfile.String(head) == ""
	if wide {
		start = max(2, start&^1)
	}
	var source io.Reader = io.NewSectionReader(s.file, start, max(0, s.to-start))
	if wide {
		source, s.final = textfile.Reader(io.MultiReader(bytes.NewReader(head), source)), true
	}
	reader := bufio.NewReaderSize(source, maxLine)
	end, skip := start, s.midLine && s.from > 0
	for {
		line, err := reader.ReadSlice('\n')
		long := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !long && !errors.Is(err, io.EOF) {
			return end, err
		}
		if errors.Is(err, io.EOF) && !s.final {
			return end, nil
		}
		// A file that was truncated under a writer that does not append starts with a hole.
		if text := bytes.Trim(line, "\x00\r\n\ufeff"); !skip && len(text) > 0 {
			yield(string(text))
		}
		if errors.Is(err, io.EOF) {
			return s.to, nil
		}
		end, skip = end+int64(len(line)), long && (skip || line[maxLine-1] != 0)
	}
}

// Follower reads the lines that are added to a file. It holds no file open between readings, so that a deleted one
// frees its space, and Windows can rename it.
type Follower struct {
	Host *host.Host
	Path string
	// Backlog is how many bytes before the end the first reading starts.
	Backlog int64
	// Limit is the most that one reading takes. Of a flood, the end is read.
	Limit int64

	started bool
	last    fs.FileInfo
	offset  int64
	mark    []byte
}

// Read gives the whole lines that have been added, and returns how many bytes of a flood it passed over.
func (f *Follower) Read(yield func(line string)) (skipped int64, err error) {
	info, err := f.Host.Stat(f.Path)
	if err == nil && f.last != nil && os.SameFile(info, f.last) && info.Size() == f.last.Size() && info.ModTime().Equal(f.last.ModTime()) {
		return 0, nil
	}
	file, info, err := Open(f.Host, f.Path)
	if err != nil {
		// All of a file that appears later is new.
		f.started = f.started || errors.Is(err, fs.ErrNotExist)
		return 0, err
	}
	defer file.Close()
	next := span{file: file, from: f.offset, to: info.Size()}
	switch {
	case !f.started:
		next.from, next.midLine = info.Size()-f.Backlog-1, true
	case f.last != nil && (!os.SameFile(info, f.last) || !f.marks(file)):
		skipped = f.finishRotated(yield)
		next.from = 0
	}
	if excess := next.to - max(0, next.from) - f.Limit; excess > 0 {
		skipped, next.from, next.midLine = skipped+excess, next.to-f.Limit, true
	}
	f.offset, err = next.lines(yield)
	f.started, f.last = true, info
	f.mark = make([]byte, min(markSize, f.offset))
	_, _ = file.ReadAt(f.mark, f.offset-int64(len(f.mark)))
	return skipped, err
}

// marks reports whether a file still has, before the offset, what was read there.
func (f *Follower) marks(file *os.File) bool {
	found := make([]byte, len(f.mark))
	n, _ := file.ReadAt(found, f.offset-int64(len(found)))
	return bytes.Equal(found[:n], f.mark)
}

// finishRotated reads the last lines of the old file from where it was renamed or copied to. Rotated names start as
// the log's own does: kubelet.log.1, kubelet.log-20260101 and kubelet-2026-01-01T00-00-00.000.log.
func (f *Follower) finishRotated(yield func(string)) (skipped int64) {
	dir, name := filepath.Split(f.Path)
	stem := name[:len(name)-len(filepath.Ext(name))]
	for _, other := range f.Host.Names(dir) {
		if other == name || !strings.HasPrefix(other, stem) {
			continue
		}
		file, info, err := Open(f.Host, dir+other)
		if err != nil {
			continue
		}
		found := f.marks(file) && (len(f.mark) > 0 || os.SameFile(info, f.last))
		if found {
			from := max(f.offset, info.Size()-f.Limit)
			skipped = from - f.offset
			_, _ = span{file: file, from: from, to: info.Size(), midLine: from > f.offset, final: true}.lines(yield)
		}
		_ = file.Close()
		if found {
			break
		}
	}
	return skipped
}
