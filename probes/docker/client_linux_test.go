package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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

func TestTheInfoIsKeptOnlyUntilTheEngineRestarts(t *testing.T) {
	var asked atomic.Int64
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/info") {
			asked.Add(1)
		}
		fmt.Fprintf(w, `{"Version": "28.0.0", "DockerRootDir": "/root%d"}`, asked.Load())
	}))
	defer engine.Close()
	t.Setenv("DOCKER_CERT_PATH", "")
	h := hosttest.New(t, hosttest.Process(20, time.Hour, "dockerd"))
	client, err := NewClient(h.Host, distro.Docker{}, engine.Listener.Addr().String())
	hosttest.Must(t, err)
	expect := func(root string) {
		t.Helper()
		if got, err := client.Engine(t.Context()); err != nil || got.RootDir != root {
			t.Errorf("got %q and %v, want %q", got.RootDir, err, root)
		}
	}
	expect("/root1")
	expect("/root1")
	hosttest.Must(t, os.Remove(h.Prepare("/proc/20/stat")))
	expect("/root2")
}
