package local

import (
	"context"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"nodevet/probes/host"
	"nodevet/probes/witness"
)

// dial goes by a descriptor, since the path can be too long for a socket's address. It follows no link that the pod
// may have left in the socket's place.
func dial(ctx context.Context, h *host.Host, volume string) (net.Conn, error) {
	path, err := h.Path(volume)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path+"/"+witness.Socket, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return new(net.Dialer).DialContext(ctx, "unix", "/proc/self/fd/"+strconv.Itoa(int(file.Fd())))
}
