package cri

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/internal/hosttest"
	"nodevet/probes/kubelet"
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

func probeOf(t *testing.T, h *hosttest.Fixture, kubeletVersion string, stage probes.Stage) probes.Probe {
	t.Helper()
	finder, err := kubelet.NewFinder(h.Host, distro.Profile{}, "", kubeletVersion)
	if err != nil {
		t.Fatal(err)
	}
	client, err := NewClient(h.Host, distro.Runtime{Sockets: []string{testSocket}}, finder, "")
	if err != nil {
		t.Fatal(err)
	}
	return HealthProbe(client, stage)
}

func TestHealthTellsFaultsApart(t *testing.T) {
	for _, c := range []struct {
		name, hangsIn, notReady, api, kubelet string
		stage                                 probes.Stage
		reason                                probes.Reason
		says                                  string
	}{
		{name: "healthy", api: "v1", reason: "OK", says: "cri-o 1.30"},
		{name: "not ready", api: "v1", notReady: runtimeapi.RuntimeReady, reason: reasonNotReady, says: "its own words"},
		{name: "no network", api: "v1", notReady: runtimeapi.NetworkReady, reason: probes.ReasonNetworkNotReady, says: "its own words"},
		{name: "no network before the join", api: "v1", notReady: runtimeapi.NetworkReady, stage: probes.BeforeJoin, reason: "OK"},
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
			if got := probeOf(t, h, c.kubelet, c.stage).Run(t.Context()); got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAStopIsAnEventAndARestartIsFollowed(t *testing.T) {
	h := hosttest.New(t)
	server, probe := serve(t, h, &standIn{}, "v1"), probeOf(t, h, "", probes.AfterJoin)
	if got := probe.Run(t.Context()); got.Status != probes.Pass {
		t.Fatalf("got %+v", got)
	}
	time.AfterFunc(100*time.Millisecond, server.Stop)
	_ = probe.Await(t.Context()) // It fails only if the stop came first.
	if got := probe.Run(t.Context()); got.Reason != reasonDown || !strings.Contains(got.Message, testSocket) {
		t.Errorf("after the stop: %+v", got)
	}
	h.Write(hosttest.Process(9, 0, "containerd"))
	if got := probe.Run(t.Context()); got.Status != probes.Warn || got.Reason != probes.ReasonStarting {
		t.Errorf("while it starts: %+v", got)
	}
	serve(t, h, &standIn{}, "v1")
	if got := probe.Run(t.Context()); got.Status != probes.Pass {
		t.Errorf("after the restart: %+v", got)
	}
}

func TestABundledRuntimeIsRestartedNotInstalled(t *testing.T) {
	for name, want := range map[string]string{"k3s": "`systemctl restart k3s-agent`", "rke1": "`docker restart kubelet`", "kubeadm": "install"} {
		h := hosttest.New(t).Host
		profile, _, err := distro.Choose(name, h)
		if err != nil {
			t.Fatal(err)
		}
		finder, err := kubelet.NewFinder(h, profile, "", "")
		if err != nil {
			t.Fatal(err)
		}
		client, err := NewClient(h, profile.Runtime, finder, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := HealthProbe(client, probes.AfterJoin).Run(t.Context()); got.Reason != reasonDown || !strings.Contains(got.Remedy, want) {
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
		h := hosttest.New(t, hosttest.Process(7, time.Hour, "kubelet")).Host
		profile, _, err := distro.Choose(c.profile, h)
		hosttest.Must(t, err)
		finder, err := kubelet.NewFinder(h, profile, "", "")
		hosttest.Must(t, err)
		finder.Look(t.Context())
		profile.Runtime.Sockets = []string{c.socket}
		client, err := NewClient(h, profile.Runtime, finder, "")
		hosttest.Must(t, err)
		client.lastSocket = c.socket
		if got := HealthProbe(client, probes.AfterJoin).Run(t.Context()); !strings.Contains(got.Remedy, c.command) {
			t.Errorf("%s at %s: got %+v", c.profile, c.socket, got)
		}
	}
}
