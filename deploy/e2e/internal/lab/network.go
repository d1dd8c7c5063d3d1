//go:build e2e && linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Fetch returns the body of a URL. Any status but 200 is an error that names it.
func Fetch(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// Client makes requests from the network that the nodes and daemons share.
func (l *Lab) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: l.Dial, DisableKeepAlives: true}, Timeout: 30 * time.Second}
}

// InNetwork prepares a command that runs on this machine, on the lab's network.
func (l *Lab) InNetwork(command ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=/run/netns/lab" + l.port}, command...)...)
}

// Dial connects from the lab's network.
func (l *Lab) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = l.inNetwork(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Listen opens a TCP port on the lab's network.
func (l *Lab) Listen(t testing.TB, address string) (listener net.Listener) {
	t.Helper()
	Must(t, l.inNetwork(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}))
	return listener
}

// Serve answers HTTP on the lab's network until the test ends, and returns the URL.
func (l *Lab) Serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	listener := l.Listen(t, "10.77.0.1:0")
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { Must(t, server.Close()) })
	return "http://" + listener.Addr().String()
}

// inNetwork moves this thread there and back. A thread that ended instead would take with it, by Pdeathsig, every
// Background process that it had happened to start.
func (l *Lab) inNetwork(open func() error) error {
	namespace, err := os.Open("/run/netns/lab" + l.port)
	if err != nil {
		return err
	}
	defer namespace.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	return errors.Join(open(), unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
}
