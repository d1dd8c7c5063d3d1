package cri

import (
	"context"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/host/hosttest"
)

// wordy answers with 2 MiB.
type wordy struct {
	runtimeapi.UnimplementedRuntimeServiceServer
}

func (wordy) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: strings.Repeat("x", 2<<20)}, nil
}

func (wordy) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	return &runtimeapi.ListContainersResponse{Containers: []*runtimeapi.Container{{Id: strings.Repeat("x", 2<<20)}}}, nil
}

func TestOnlyAListMayBeLong(t *testing.T) {
	const socket = "/run/wordy.sock"
	fixture := hosttest.New(t)
	listener, err := net.Listen("unix", fixture.Prepare(socket))
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	runtimeapi.RegisterRuntimeServiceServer(server, wordy{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := dial(t.Context(), fixture.Host, socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.grpc.Close()
	if _, err := conn.Runtime.Version(t.Context(), &runtimeapi.VersionRequest{}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a version of 2 MiB gave %v", err)
	}
	if _, err := conn.Runtime.ListContainers(t.Context(), &runtimeapi.ListContainersRequest{}); err != nil {
		t.Errorf("a list of 2 MiB gave %v", err)
	}
}
