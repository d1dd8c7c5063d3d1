// Package state keeps JSON files for the agent's next start, in its pod's emptyDir or its service's state directory.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Variable names the directory. systemd sets it for a unit with StateDirectory=, and so do the chart and the Windows service.
const Variable = "STATE_DIRECTORY"

const (
	maxFile = 4 << 20
	// readTimeout lets an agent start on a hung disk, which it is there to report.
	readTimeout = 2 * time.Second
)

// Dir is a state directory. The empty one holds nothing, and discards what it is given.
type Dir string

// FromEnvironment returns the directory that the agent was given, if any.
func FromEnvironment() Dir {
	listed := filepath.SplitList(os.Getenv(Variable))
	if len(listed) == 0 {
		return ""
	}
	// Under containerd 1.6, a Windows HostProcess container has its volumes only below its sandbox.
	return Dir(filepath.Join(os.Getenv("CONTAINER_SANDBOX_MOUNT_POINT"), listed[0]))
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name+".json") }

// Load decodes what was saved under a name. If nothing was, it leaves the value as it is.
func (d Dir) Load(name string, value any) error {
	if d == "" {
		return nil
	}
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read(d.path(name))
		done <- err
	}()
	select {
	case <-time.After(readTimeout):
		return fmt.Errorf("reading %s did not finish: look for a hung disk", d.path(name))
	case err := <-done:
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", d.path(name), err)
	}
	return nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// Save replaces what was saved under a name, wholly or not at all. It may wait for the disk, but does not sync it: the
// file has to outlive the process, and after a power cut the Node has nearly as much.
func (d Dir) Save(name string, value any) error {
	if d == "" {
		return nil
	}
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(content) > maxFile {
		return fmt.Errorf("%s would have %d bytes, and may have %d", d.path(name), len(content), maxFile)
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	draft := d.path(name) + ".new"
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.path(name))
}
