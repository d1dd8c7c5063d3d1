package host_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

const socketInode = "socket:[4242]"

// activated is a host on which systemd listens on a socket.
func activated(t *testing.T, socket string) *hosttest.Fixture {
	t.Helper()
	h := hosttest.New(t, hosttest.Process(1, time.Hour, "systemd"), hosttest.Files{
		"/proc/1/net/unix": "0000000000000000: 00000002 00000000 00010000 0001 01  4242 " + socket + "\n",
	})
	listener, err := net.Listen("unix", h.Prepare(socket))
	hosttest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	hosttest.Must(t, os.Symlink("/run", h.Prepare("/var/run")))
	hold(t, h, 1)
	return h
}

func hold(t *testing.T, h *hosttest.Fixture, pid int) {
	t.Helper()
	hosttest.Must(t, os.Symlink(socketInode, h.Prepare(fmt.Sprintf("/proc/%d/fd/3", pid))))
}

func dial(t *testing.T, h *hosttest.Fixture, socket string) error {
	t.Helper()
	conn, err := h.Dial(t.Context(), socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestASocketIsDialledOnlyWhileItsDaemonHoldsIt(t *testing.T) {
	for socket, daemon := range map[string][]string{
		"/run/docker.sock":        {"dockerd-current"},
		"/run/cri-dockerd.sock":   {"cri-dockerd"},
		"/run/podman/podman.sock": {"podman", "system", "service"},
		"/run/engine.sock":        {"dockerd"},
	} {
		h := activated(t, socket)
		expect := func(when string, want error) {
			if err := dial(t, h, "/var"+socket); !errors.Is(err, want) {
				t.Errorf("%s, %s: got %v, want %v", socket, when, err, want)
			}
		}
		expect("with no daemon", host.ErrIdle)
		h.Write(hosttest.Process(9, time.Minute, daemon...))
		expect("beside a daemon that serves another socket", host.ErrIdle)
		hold(t, h, 9)
		expect("while it runs", nil)
		h.Remove("/proc/9/fd/3")
		expect("while it stops", host.ErrIdle)
	}
}

func TestALinkToAnIdleSocketIsIdle(t *testing.T) {
	h := activated(t, "/run/podman/podman.sock")
	hosttest.Must(t, os.Symlink("/run/podman/podman.sock", h.Prepare("/run/docker.sock")))
	if err := dial(t, h, "/var/run/docker.sock"); !errors.Is(err, host.ErrIdle) {
		t.Errorf("got %v", err)
	}
}

func TestADaemonOfAnyNameIsFoundByItsClients(t *testing.T) {
	h := activated(t, "/run/docker.sock")
	h.Write(hosttest.Process(9, time.Minute, "balenad"))
	hold(t, h, 9)
	h.Write(hosttest.Files{"/proc/1/net/unix": "0: 2 0 00010000 0001 01 4242 /run/docker.sock\n0: 3 0 00000000 0001 03 77 /run/docker.sock\n"})
	hosttest.Must(t, dial(t, h, "/run/docker.sock"))
}

func TestWithoutTheKernelsTableASocketUnitCounts(t *testing.T) {
	h := activated(t, "/run/docker.sock")
	h.Remove("/proc/1/net/unix")
	hosttest.Must(t, dial(t, h, "/run/docker.sock"))
	h.Write(hosttest.Files{"/etc/systemd/system/sockets.target.wants/docker.socket": ""})
	if err := dial(t, h, "/run/docker.sock"); !errors.Is(err, host.ErrIdle) {
		t.Errorf("got %v", err)
	}
}
