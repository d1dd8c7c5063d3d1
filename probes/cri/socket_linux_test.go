package cri

import (
	"net"
	"slices"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
)

const (
	testSocket       = defaultSocket
	crioSocket       = "/var/run/crio/crio.sock"
	criDockerdSocket = "/var/run/cri-dockerd.sock"
	dockershimSocket = "/var/run/dockershim.sock"
)

// clientAmong returns a client on a host with these sockets.
func clientAmong(t *testing.T, h *hosttest.Fixture, live, dead []string) *Client {
	t.Helper()
	for _, socket := range slices.Concat(live, dead) {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: h.Prepare(socket)})
		hosttest.Must(t, err)
		listener.SetUnlinkOnClose(false)
		t.Cleanup(func() { _ = listener.Close() })
		if slices.Contains(dead, socket) {
			hosttest.Must(t, listener.Close())
		}
	}
	profile, _, err := distro.Choose("generic", h.Host)
	hosttest.Must(t, err)
	finder, err := kubelet.NewFinder(h.Host, profile, "", "")
	hosttest.Must(t, err)
	client, err := NewClient(h.Host, profile.Runtime, finder, "")
	hosttest.Must(t, err)
	return client
}

func TestALeftoverSocketIsPassedOver(t *testing.T) {
	type sockets = []string
	for _, c := range []struct {
		kubelet    bool
		live, dead sockets
		want       string
	}{
		{live: sockets{testSocket}, dead: sockets{crioSocket, criDockerdSocket, dockershimSocket}, want: testSocket},
		{live: sockets{crioSocket}, dead: sockets{criDockerdSocket, testSocket}, want: crioSocket},
		{dead: sockets{crioSocket, testSocket}, want: testSocket},
		{dead: sockets{crioSocket}, want: crioSocket},
		{kubelet: true, live: sockets{crioSocket, testSocket}, want: testSocket},
		{kubelet: true, live: sockets{criDockerdSocket}, dead: sockets{testSocket}, want: testSocket},
		{kubelet: true, dead: sockets{crioSocket}, want: testSocket},
		{kubelet: true, live: sockets{dockershimSocket, testSocket}, want: dockershimSocket},
	} {
		h := hosttest.New(t)
		if c.kubelet {
			h.Write(hosttest.Process(7, time.Hour, "kubelet"))
		}
		if got := clientAmong(t, h, c.live, c.dead).Socket(t.Context()); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
