package docker

import (
	"errors"
	"io/fs"
	"testing"

	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
)

func TestAHostAndPortWithNoSchemeIsTCP(t *testing.T) {
	for given, want := range map[string]string{
		"127.0.0.1:2375": "tcp://127.0.0.1:2375", "tcp://127.0.0.1:2375": "tcp://127.0.0.1:2375", "/run/a:1": "/run/a:1", "a.sock": "a.sock",
	} {
		if client, err := NewClient(hosttest.New(t).Host, distro.Docker{}, given); err != nil || client.Endpoint() != want {
			t.Errorf("%s: got %+v, %v", given, client, err)
		}
	}
}

func TestASocketThatCouldNotBeLookedForIsNotRemembered(t *testing.T) {
	h := hosttest.New(t)
	client, err := NewClient(h.Host, distro.Docker{Sockets: []string{"/var/run/docker.sock"}}, "")
	hosttest.Must(t, err)
	allow := h.Deny()
	_, whileDenied := client.Engine(t.Context())
	allow()
	if _, err := client.Engine(t.Context()); !errors.Is(whileDenied, fs.ErrPermission) || !errors.Is(err, ErrNoDocker) {
		t.Errorf("got %v, then %v", whileDenied, err)
	}
}
