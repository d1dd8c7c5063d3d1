package host

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/words/lazy"
)

// longestMatch is the most that a search of a program can find in one piece.
const longestMatch = 128

var versionStamp = lazy.Regexp(`^v?\d+\.\d+\.\d+[-+~.\w]*$`)

// HasProgram reports whether a program is in one of the usual directories or, on this machine, on the PATH.
func (h *Host) HasProgram(name string) bool { return h.FindProgram(name) != "" }

// FindProgram returns the file that a command's first word stands for. It is empty for a bare name that no directory has.
func (h *Host) FindProgram(name string) string {
	if strings.ContainsAny(name, `/\`) {
		return name
	}
	dirs := []string{
		"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin",
		"/opt/bin", "/snap/bin", "/run/current-system/sw/bin",
	}
	if h.root == "" {
		dirs = append(dirs, filepath.SplitList(os.Getenv("PATH"))...)
	}
	if i := slices.IndexFunc(dirs, func(dir string) bool { return h.Exists(dir + "/" + name) }); i >= 0 {
		return dirs[i] + "/" + name
	}
	return ""
}

// Executable returns the path from which a process was started, which may since hold another file. It is empty when unknown.
func (h *Host) Executable(p *Process) string {
	path, _ := call(h, ExecutableOf(p), os.Readlink)
	return strings.TrimSuffix(path, " (deleted)")
}

// Replaced reports whether a path is known to hold another file than the one that a process runs.
func (h *Host) Replaced(p *Process, path string) bool {
	running, err := h.Stat(ExecutableOf(p))
	if err != nil {
		return false
	}
	onDisk, err := h.Stat(path)
	return err == nil && !os.SameFile(running, onDisk)
}

// ExecutableOf returns a path to the very file that a process runs, even one that has been deleted.
func ExecutableOf(p *Process) string { return "/proc/" + strconv.Itoa(p.PID) + "/exe" }

// ProgramVersions returns the versions that were stamped into a Go program as it was linked, without running it.
// The linker stores each between NULs, unlike the strings of the source, which run into one another.
func (h *Host) ProgramVersions(path string) ([]string, error) {
	return h.searchProgram(path, "", func(block []byte, starts int) (found []string) {
		for i := 1; i <= starts && i+1 < len(block); i++ {
			if first := block[i]; block[i-1] != 0 || first != 'v' && (first < '1' || first > '9') || block[i+1] < '.' || block[i+1] > '9' {
				continue
			}
			if text, _, ended := bytes.Cut(block[i:min(len(block), i+longestMatch)], []byte{0}); ended && versionStamp().Match(text) {
				found = append(found, string(text))
			}
		}
		return found
	})
}

// ProgramHolds reports whether a short text occurs in a program. One that lacks an option's name cannot know that option.
func (h *Host) ProgramHolds(path, text string) (bool, error) {
	found, err := h.searchProgram(path, "text "+text, func(block []byte, _ int) []string {
		if bytes.Contains(block, []byte(text[:min(len(text), longestMatch)])) {
			return []string{""}
		}
		return nil
	})
	return len(found) > 0, err
}

// programSearch is what one search found in a file of some size and age.
type programSearch struct {
	size    int64
	written time.Time
	found   []string
}

// searchProgram reads a file of many megabytes in overlapping blocks, and only once until it changes.
// What starts after the offset that search is given is in the next block too.
func (h *Host) searchProgram(path, question string, search func(block []byte, starts int) []string) ([]string, error) {
	info, err := h.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrInvalid}
	}
	key := [2]string{path, question}
	stored, _ := h.caches().programs.Load(key)
	if last, known := stored.(programSearch); known && last.size == info.Size() && last.written.Equal(info.ModTime()) {
		return last.found, nil
	}
	// The reading has no deadline of its own, since a slow disk is not a hung one.
	file, err := call(h, path, os.Open)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const step = 64 << 10
	var found []string
	block := make([]byte, step+longestMatch+1)
	for offset := int64(0); offset < info.Size(); offset += step {
		n, err := file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, onHost(path, err)
		}
		found = append(found, search(block[:n], step)...)
	}
	h.caches().programs.Store(key, programSearch{info.Size(), info.ModTime(), found})
	return found, nil
}
