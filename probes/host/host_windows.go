package host

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/Microsoft/go-winio"
)

// Dial connects to a named pipe.
func (*Host) Dial(ctx context.Context, path string) (net.Conn, error) {
	return winio.DialPipeContext(ctx, path)
}

func (*Host) statFilesystem(string) (Filesystem, error) { return Filesystem{}, errors.ErrUnsupported }

// FindProcesses is not supported on Windows yet.
func (*Host) FindProcesses(...string) ([]Process, error) { return nil, errors.ErrUnsupported }

// Process is not supported on Windows yet.
func (*Host) Process(int) (*Process, error) { return nil, errors.ErrUnsupported }

// ProcessPath returns the host path of a file that a process names.
func (*Host) ProcessPath(_ *Process, file string) string { return file }

// ProcessesHidden is false, since Windows lists every process to every user.
func (*Host) ProcessesHidden() bool { return false }

// Uptime is not supported on Windows yet.
func (*Host) Uptime() (time.Duration, error) { return 0, errors.ErrUnsupported }

// AwaitExit is not supported on Windows yet.
func (*Host) AwaitExit(context.Context, *Process) error { return errors.ErrUnsupported }

// Services is not supported on Windows yet.
func (*Host) Services(context.Context, ...string) ([]Service, error) {
	return nil, errors.ErrUnsupported
}
