package runtime

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

const testSocket = "/run/containerd/containerd.sock"

// standIn is a runtime that hangs in one call, or has one condition false.
type standIn struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	hangsIn, notReady string
}

func (s *standIn) reach(ctx context.Context, call string) error {
	if call == s.hangsIn {
		<-ctx.Done()
	}
	return status.FromContextError(ctx.Err()).Err()
}

func (*standIn) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "cri-o", RuntimeVersion: "1.30"}, nil
}

func (s *standIn) Status(ctx context.Context, _ *runtimeapi.StatusRequest) (*runtimeapi.StatusResponse, error) {
	var state runtimeapi.RuntimeStatus
	for _, kind := range []string{runtimeapi.RuntimeReady, runtimeapi.NetworkReady} {
		state.Conditions = append(state.Conditions, &runtimeapi.RuntimeCondition{Type: kind, Status: kind != s.notReady, Message: "its own words"})
	}
	return &runtimeapi.StatusResponse{Status: &state}, s.reach(ctx, "status")
}

func (*standIn) ListPodSandbox(context.Context, *runtimeapi.ListPodSandboxRequest) (*runtimeapi.ListPodSandboxResponse, error) {
	return &runtimeapi.ListPodSandboxResponse{}, nil
}

func (s *standIn) ListContainers(ctx context.Context, _ *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	return &runtimeapi.ListContainersResponse{Containers: []*runtimeapi.Container{{Id: "aaa"}, {Id: "bbb"}}}, s.reach(ctx, "list")
}

func (s *standIn) ContainerStatus(ctx context.Context, r *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	return &runtimeapi.ContainerStatusResponse{}, s.reach(ctx, r.GetContainerId())
}

// serve runs the stand-in under a version of the API. An empty version serves no CRI at all.
func serve(t *testing.T, h *hosttest.Fixture, runtime *standIn, version string) *grpc.Server {
	t.Helper()
	listener, err := net.Listen("unix", h.Prepare(testSocket))
	if err != nil {
		t.Fatal(err)
	}
	server, service := grpc.NewServer(), runtimeapi.RuntimeService_ServiceDesc
	service.ServiceName = "runtime." + version + ".RuntimeService"
	server.RegisterService(&service, runtime)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return server
}

func envOf(t *testing.T, h *hosttest.Fixture, options node.Options) *node.Env {
	t.Helper()
	return nodetest.OpenAs(t, h.Host, distro.Profile{Runtime: distro.Runtime{Sockets: []string{testSocket}}}, options)
}

func TestHealthTellsFaultsApart(t *testing.T) {
	for _, c := range []struct {
		name, hangsIn, notReady, api, kubelet string
		stage                                 health.Stage
		reason                                health.Reason
		says                                  string
	}{
		{name: "healthy", api: "v1", reason: "OK", says: "cri-o 1.30"},
		{name: "not ready", api: "v1", notReady: runtimeapi.RuntimeReady, reason: reasonNotReady, says: "its own words"},
		{name: "no network", api: "v1", notReady: runtimeapi.NetworkReady, reason: health.ReasonNetworkNotReady, says: "its own words"},
		{name: "no network before the join", api: "v1", notReady: runtimeapi.NetworkReady, stage: health.BeforeJoin, reason: "OK"},
		{name: "hung", api: "v1", hangsIn: "status", reason: reasonHung, says: "no answer"},
		{name: "hung in listing", api: "v1", hangsIn: "list", reason: reasonHung, says: "listing containers"},
		{name: "hung on one container", api: "v1", hangsIn: "bbb", reason: reasonHung, says: "inspecting container bbb"},
		{name: "old, with an old kubelet", api: "v1alpha2", kubelet: "1.17.5", reason: "OK"},
		{name: "old, with a new kubelet", api: "v1alpha2", kubelet: "1.30.0", reason: reasonOldCRI},
		{name: "CRI plugin disabled", reason: reasonNoCRI},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := hosttest.New(t)
			serve(t, h, &standIn{hangsIn: c.hangsIn, notReady: c.notReady}, c.api)
			if got := nodetest.Run(t, envOf(t, h, node.Options{KubeletVersion: c.kubelet, Stage: c.stage}), Health); got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAStopIsAnEventAndARestartIsFollowed(t *testing.T) {
	h := hosttest.New(t)
	server, check := serve(t, h, &standIn{}, "v1"), Health(envOf(t, h, node.Options{}))
	if got := check.Run(t.Context()); got.Status != health.Pass {
		t.Fatalf("got %+v", got)
	}
	time.AfterFunc(100*time.Millisecond, server.Stop)
	_ = check.Await(t.Context()) // It fails only if the stop came first.
	if got := check.Run(t.Context()); got.Reason != reasonDown || !strings.Contains(got.Message, testSocket) {
		t.Errorf("after the stop: %+v", got)
	}
	h.Write(hosttest.Process(9, 0, "containerd"))
	if got := check.Run(t.Context()); got.Status != health.Warn || got.Reason != health.ReasonStarting {
		t.Errorf("while it starts: %+v", got)
	}
	serve(t, h, &standIn{}, "v1")
	if got := check.Run(t.Context()); got.Status != health.Pass {
		t.Errorf("after the restart: %+v", got)
	}
}

func TestABundledRuntimeIsRestartedNotInstalled(t *testing.T) {
	for name, want := range map[string]string{"k3s": "`systemctl restart k3s-agent`", "rke1": "`docker restart kubelet`", "kubeadm": "install"} {
		if got := nodetest.Run(t, nodetest.Open(t, hosttest.New(t).Host, node.Options{ProfileName: name}), Health); got.Reason != reasonDown || !strings.Contains(got.Remedy, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAdviceIsForWhateverRunsTheRuntime(t *testing.T) {
	for _, c := range []struct{ profile, socket, command string }{
		{"k3s", "/run/k3s/containerd/containerd.sock", "`systemctl restart k3s-agent`"},
		{"k3s", testSocket, "`systemctl restart containerd`"},
		{"rke1", "/var/run/dockershim.sock", "`docker restart kubelet`"},
		{"talos", testSocket, "`talosctl logs cri`"},
	} {
		h := hosttest.New(t, hosttest.Process(7, time.Hour, "kubelet"), hosttest.Files{c.socket: ""})
		if got := nodetest.Run(t, nodetest.Open(t, h.Host, node.Options{ProfileName: c.profile, CRIEndpoint: c.socket}), Health); !strings.Contains(got.Remedy, c.command) {
			t.Errorf("%s at %s: got %+v", c.profile, c.socket, got)
		}
	}
}

func listen(t *testing.T, h *hosttest.Fixture, socket string) *net.UnixListener {
	t.Helper()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: h.Prepare(socket)})
	hosttest.Must(t, err)
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestAJoinNeedsOneLiveRuntime(t *testing.T) {
	h := hosttest.New(t)
	serve(t, h, &standIn{}, "v1")
	rival := listen(t, h, "/var/run/crio/crio.sock")
	for _, want := range []health.Reason{reasonSeveral, "OK"} {
		if got := nodetest.Run(t, nodetest.Open(t, h.Host, node.Options{ProfileName: "kubeadm", Stage: health.BeforeJoin}), Health); got.Reason != want {
			t.Errorf("want %s, got %+v", want, got)
		}
		_ = rival.Close()
	}
}

func TestNeitherCRIDockerdNorDockerBehindItIsStarted(t *testing.T) {
	sockets := []string{"/var/run/cri-dockerd.sock", "/var/run/docker.sock"}
	for _, idle := range sockets {
		h := hosttest.New(t, hosttest.Process(1, time.Hour, "systemd"), hosttest.Files{"/proc/1/net/unix": "0: 2 0 00010000 0001 01 42 " + idle + "\n"})
		hosttest.Must(t, os.Symlink("socket:[42]", h.Prepare("/proc/1/fd/3")))
		for _, socket := range sockets {
			listen(t, h, socket)
		}
		if got := nodetest.Run(t, nodetest.Open(t, h.Host, node.Options{ProfileName: "generic", Stage: health.BeforeJoin}), Health); got.Status != health.Skip {
			t.Errorf("with %s idle: %+v", idle, got)
		}
	}
}

func TestClosingTheEnvEndsTheConnection(t *testing.T) {
	h := hosttest.New(t)
	serve(t, h, &standIn{}, "v1")
	env := envOf(t, h, node.Options{})
	conn, err := env.Runtime.Connect(t.Context())
	hosttest.Must(t, err)
	env.Close()
	_, callErr := conn.Runtime.Version(t.Context(), &runtimeapi.VersionRequest{})
	if _, err := env.Runtime.Connect(t.Context()); callErr == nil || !errors.Is(err, net.ErrClosed) {
		t.Errorf("after Close, a call gave %v and a new connection %v", callErr, err)
	}
}
