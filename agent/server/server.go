package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxConnections bounds the memory that clients can make the agent hold.
const maxConnections = 256

// Serve serves on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, routes Routes, log *slog.Logger) error {
	server := &http.Server{
		Handler:           routes.handler(),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    8 << 10,
		ConnState:         (&connectionLimiter{}).track,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// connectionLimiter makes room by closing the connection that has been quiet for longest. Refusing the newest instead would let
// slow clients lock out the liveness probe.
type connectionLimiter struct {
	mu   sync.Mutex
	open []net.Conn
}

func (c *connectionLimiter) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = slices.DeleteFunc(c.open, func(other net.Conn) bool { return other == conn })
	if state == http.StateClosed {
		return
	}
	if c.open = append(c.open, conn); len(c.open) > maxConnections {
		_ = c.open[0].Close()
		c.open = slices.Delete(c.open, 0, 1)
	}
}
