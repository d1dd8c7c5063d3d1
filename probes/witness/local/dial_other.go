//go:build !linux

package local

import (
	"context"
	"net"
	"path/filepath"

	"nodevet/probes/host"
	"nodevet/probes/witness"
)

func dial(ctx context.Context, h *host.Host, volume string) (net.Conn, error) {
	path, err := h.Path(volume)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(path, witness.Socket))
}
