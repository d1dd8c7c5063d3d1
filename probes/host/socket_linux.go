package host

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
)

// Dial connects to a Unix socket on the host.
func (h *Host) Dial(ctx context.Context, path string) (net.Conn, error) {
	return call(h, path, func(local string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, "unix", local)
		if cause, ok := errors.AsType[*os.SyscallError](err); ok {
			return nil, &fs.PathError{Op: cause.Syscall, Path: local, Err: cause.Err}
		}
		return conn, err
	})
}
