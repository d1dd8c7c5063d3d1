package docker

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

const testSocket = "/var/run/docker.sock"

// serveEngine stands in for an engine that, as real ones do, refuses a client that is newer than it.
func serveEngine(t *testing.T, h *hosttest.Fixture, api, version, info string) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", api)
		body, known := map[string]string{"/_ping": "OK", "/v" + api + "/version": version, "/v" + api + "/info": info}[r.URL.Path]
		if !known {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, body)
	}))
	listener, err := net.Listen("unix", h.Prepare(testSocket))
	if err != nil {
		t.Fatal(err)
	}
	_ = server.Listener.Close()
	server.Listener = listener
	server.Start()
	t.Cleanup(server.Close)
	return server
}

const runtimeSocket = "/run/containerd/containerd.sock"

func envOf(t *testing.T, h *hosttest.Fixture, options node.Options) *node.Env {
	t.Helper()
	profile := distro.Profile{Docker: distro.Docker{Sockets: []string{testSocket}}, Runtime: distro.Runtime{Sockets: []string{runtimeSocket}}}
	return nodetest.OpenAs(t, h.Host, profile, options)
}

func TestEveryEditionIsRecognised(t *testing.T) {
	for _, c := range []struct {
		api, version, info string
		want               docker.Edition
	}{
		{"1.40", `{"Platform":{"Name":"Docker Engine - Community"},"Version":"19.03.2"}`, `{}`, docker.Community},
		{"1.35", `{"Version":"17.12.0-ce"}`, `{}`, docker.Community},
		{"1.39", `{"Version":"18.09.1"}`, `{"ProductLicense":"Community Engine"}`, docker.Community},
		{"1.40", `{"Platform":{"Name":"Docker Engine - Enterprise"},"Version":"19.03.5"}`, `{}`, docker.Enterprise},
		{"1.30", `{"Version":"17.06.2-ee-13"}`, `{}`, docker.Enterprise},
		{"1.30", `{"Platform":{"Name":"Docker Enterprise Edition (EE) 2.0"},"Version":"17.06.2-ee-16"}`, `{}`, docker.Enterprise},
		{"1.40", `{"Platform":{"Name":"Mirantis Container Runtime"},"Version":"19.03.19"}`, `{}`, docker.Mirantis},
		{"1.43", `{"Platform":{"Name":"Docker Desktop 4.25.2 (129061)"},"Version":"master"}`, `{}`, docker.Desktop},
		{"1.40", `{"Platform":{"Name":"Docker Engine - Community"},"Version":"19.03.8"}`, `{"OperatingSystem":"Docker Desktop"}`, docker.Desktop},
		{"1.41", `{"Version":"20.10.22"}`, `{}`, docker.Moby},
		{"1.41", `{"Platform":{"Name":"linux/amd64/fedora-39"},"Components":[{"Name":"Podman Engine"}],"Version":"4.9.0"}`, `{}`, docker.Podman},
	} {
		h := hosttest.New(t)
		serveEngine(t, h, c.api, c.version, c.info)
		got := nodetest.Run(t, envOf(t, h, node.Options{DockerEditions: []string{"enterprise", "mirantis"}}), Edition)
		if accepted := c.want == docker.Enterprise || c.want == docker.Mirantis; got.Facts.Edition != string(c.want) || (got.Status == health.Pass) != accepted {
			t.Errorf("%s: got %+v", c.version, got)
		}
	}
}

func TestProxyPasswordsStayInside(t *testing.T) {
	h := hosttest.New(t)
	serveEngine(t, h, "1.40", `{}`, `{"HttpProxy":"http://bob:s3/c r3t@@proxy:3128","HttpsProxy":"bob:s3://cr3t@proxy:3128"}`)
	engine, err := envOf(t, h, node.Options{}).Docker.Engine(t.Context())
	if err != nil || engine.HTTPProxy != "http://proxy:3128" || engine.HTTPSProxy != "proxy:3128" {
		t.Errorf("got %+v, %v", engine, err)
	}
}

func TestAnEngineMattersOnlyWherePodsNeedIt(t *testing.T) {
	h := hosttest.New(t)
	checks := envOf(t, h, node.Options{DockerEditions: []string{"moby"}}).Bind(Engine, Edition)
	check := func(bystander bool) []health.Result {
		if bystander {
			h.Write(hosttest.Files{runtimeSocket: ""})
		}
		return runner.All(t.Context(), checks)
	}
	if got := check(false); got[0].Status != health.Skip || got[1].Status != health.Skip {
		t.Errorf("with no Docker: %+v", got)
	}
	server := serveEngine(t, h, "1.41", `{"Version":"20.10.22"}`, `{}`)
	if got := check(false); got[0].Status != health.Pass || !strings.Contains(got[0].Message, "API 1.41") {
		t.Errorf("while it runs: %+v", got)
	}
	server.Close()
	if got := check(false); got[0].Reason != reasonDown || got[0].Status != health.Fail || got[1].CausedBy != health.DockerEngine {
		t.Errorf("once it has stopped: %+v", got)
	}
	if got := check(true); got[0].Status != health.Warn {
		t.Errorf("beside containerd: %+v", got)
	}
}

func TestAnIdleEngineFailsOnlyWherePodsNeedItNow(t *testing.T) {
	h := hosttest.New(t, hosttest.Process(1, time.Hour, "systemd"), hosttest.Files{"/proc/1/net/unix": "0: 2 0 00010000 0001 01 42 " + testSocket + "\n"})
	hosttest.Must(t, os.Symlink("socket:[42]", h.Prepare("/proc/1/fd/3")))
	serveEngine(t, h, "1.41", `{"Version":"20.10.22"}`, `{}`)
	for _, c := range []struct {
		bystander bool
		stage     health.Stage
		want      health.Status
	}{{true, health.AfterJoin, health.Skip}, {false, health.BeforeJoin, health.Skip}, {false, health.AfterJoin, health.Fail}} {
		if h.Remove(runtimeSocket); c.bystander {
			h.Write(hosttest.Files{runtimeSocket: ""})
		}
		if got := nodetest.Run(t, envOf(t, h, node.Options{Stage: c.stage}), Engine); got.Status != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
