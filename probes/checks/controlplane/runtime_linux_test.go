package controlplane

import (
	"context"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

// lastRun is the newest container of a static pod. It runs still, unless it has a life.
type lastRun struct {
	pod         string
	attempt     uint32
	began, life time.Duration
}

// standIn is a runtime that has one container for each pod.
type standIn struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	runs []lastRun
}

func (*standIn) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "cri-o", RuntimeVersion: "1.30"}, nil
}

func (r lastRun) status() *runtimeapi.ContainerStatus {
	began := time.Now().Add(-r.began)
	status := &runtimeapi.ContainerStatus{
		Id: r.pod, Metadata: &runtimeapi.ContainerMetadata{Name: "c", Attempt: r.attempt}, LogPath: "/0.log",
		State: runtimeapi.ContainerState_CONTAINER_RUNNING, CreatedAt: began.UnixNano(), StartedAt: began.UnixNano(),
		Labels: map[string]string{"io.kubernetes.pod.uid": "aa", "io.kubernetes.pod.name": r.pod + "-cp1"},
	}
	if r.life > 0 {
		status.State, status.FinishedAt, status.ExitCode = runtimeapi.ContainerState_CONTAINER_EXITED, began.Add(r.life).UnixNano(), 1
	}
	return status
}

func (s *standIn) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	list := &runtimeapi.ListContainersResponse{}
	for _, run := range s.runs {
		c := run.status()
		list.Containers = append(list.Containers, &runtimeapi.Container{Id: c.Id, Metadata: c.Metadata, State: c.State, CreatedAt: c.CreatedAt, Labels: c.Labels})
	}
	return list, nil
}

func (s *standIn) ContainerStatus(_ context.Context, r *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	answer := &runtimeapi.ContainerStatusResponse{}
	for _, run := range s.runs {
		if run.pod == r.GetContainerId() {
			answer.Status = run.status()
		}
	}
	return answer, nil
}

// withRuntime is a host whose kubelet is an hour old.
func withRuntime(t *testing.T, runs []lastRun, sets ...files) (*hosttest.Fixture, *node.Env) {
	t.Helper()
	const socket = "/run/crio.sock"
	h := hosttest.New(t, append(sets, hosttest.Process(7, time.Hour, "kubelet", "--pod-manifest-path=/manifests"))...)
	listener, err := net.Listen("unix", h.Prepare(socket))
	hosttest.Must(t, err)
	server := grpc.NewServer()
	runtimeapi.RegisterRuntimeServiceServer(server, &standIn{runs: runs})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return h, nodetest.OpenAs(t, h.Host, distro.Profile{Runtime: distro.Runtime{Sockets: []string{socket}}}, node.Options{})
}
