package checks

import (
	"net"
	"syscall"
	"testing"
	"time"

	"nodevet/probes/checks/docker"
	"nodevet/probes/checks/kubelet"
	"nodevet/probes/checks/runtime"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

func TestChecksWithNoFileHandlesAreUnknownAndBlameNoDaemon(t *testing.T) {
	require := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const socket = "/run/daemon.sock"
	fixture := hosttest.New(t, hosttest.Process(42, time.Hour, "kubelet", "--healthz-port=0"))
	listener, err := net.Listen("unix", fixture.Prepare(socket))
	require(err)
	defer listener.Close()
	env := nodetest.OpenAs(t, fixture.Host, distro.Profile{}, node.Options{CRIEndpoint: socket, DockerHost: socket})
	if env.Kubelet.Look(t.Context()).Process == nil {
		t.Fatal("the fixture's kubelet was not found")
	}

	var limit syscall.Rlimit
	require(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	results := runner.All(t.Context(), env.Bind(kubelet.Health, runtime.Health, docker.Engine, docker.Edition))
	require(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))

	for _, result := range results {
		if result.Status != health.Unknown || result.Reason != "OutOfResources" {
			t.Errorf("%s is %s (%s): %s", result.ID, result.Status, result.Reason, result.Message)
		}
	}
}
