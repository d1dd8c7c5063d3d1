//go:build e2e && windows

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// engine speaks only API 1.40, as Docker 19.03 does to a newer client, and reports the proxy in its environment.
func engine(platform, version, containers string) http.Handler {
	const api = "1.40"
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", api) })
	mux.HandleFunc("/v"+api+"/version", func(w http.ResponseWriter, _ *http.Request) {
		answer := types.Version{Version: version, APIVersion: api, Os: containers}
		answer.Platform.Name = platform
		_ = json.NewEncoder(w).Encode(answer)
	})
	mux.HandleFunc("/v"+api+"/info", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(system.Info{OSType: containers, HTTPSProxy: os.Getenv("ENGINE_PROXY")})
	})
	return mux
}

// runtime is a CRI runtime with no pods and 40 GiB of images.
type runtime struct {
	cri.UnimplementedRuntimeServiceServer
	cri.UnimplementedImageServiceServer
}

func runtimeServer() *grpc.Server {
	server := grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, runtime{})
	cri.RegisterImageServiceServer(server, runtime{})
	return server
}

func (runtime) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{RuntimeName: "containerd", RuntimeVersion: "v1.7.0"}, nil
}

func (runtime) Status(context.Context, *cri.StatusRequest) (*cri.StatusResponse, error) {
	return &cri.StatusResponse{Status: &cri.RuntimeStatus{Conditions: []*cri.RuntimeCondition{
		{Type: cri.RuntimeReady, Status: true}, {Type: cri.NetworkReady, Status: true},
	}}}, nil
}

func (runtime) ListPodSandbox(context.Context, *cri.ListPodSandboxRequest) (*cri.ListPodSandboxResponse, error) {
	return &cri.ListPodSandboxResponse{}, nil
}

func (runtime) ListContainers(context.Context, *cri.ListContainersRequest) (*cri.ListContainersResponse, error) {
	return &cri.ListContainersResponse{}, nil
}

func (runtime) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	return &cri.ImageFsInfoResponse{ImageFilesystems: []*cri.FilesystemUsage{{
		FsId:      &cri.FilesystemIdentifier{Mountpoint: `C:\ProgramData\containerd\root\io.containerd.snapshotter.v1.windows`},
		UsedBytes: &cri.UInt64Value{Value: 40 << 30},
	}}}, nil
}
