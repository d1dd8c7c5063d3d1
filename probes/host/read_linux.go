package host

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// readFile stops once it is past maxFileSize. It does without os.File, whose poller and finaliser cost more than
// reading a proc or cgroup file does.
func readFile(path string) ([]byte, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var data []byte
	var page [4096]byte
	for len(data) <= maxFileSize {
		n, err := uninterrupted(func() (int, error) { return unix.Read(fd, page[:]) })
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			break
		}
		data = append(data, page[:n]...)
	}
	return data, nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
