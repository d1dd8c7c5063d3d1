package probes_test

import (
	"context"
	"net"
	"syscall"
	"testing"
	"time"

	"nodevet/probes"
	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/internal/hosttest"
	"nodevet/probes/kubelet"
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
	finder, err := kubelet.NewFinder(fixture.Host, distro.Profile{}, "", "")
	require(err)
	runtime, err := cri.NewClient(fixture.Host, distro.Runtime{}, finder, "unix://"+socket)
	require(err)
	engine, err := docker.NewClient(fixture.Host, distro.Docker{}, "unix://"+socket)
	require(err)
	if finder.Look(t.Context()).Process == nil {
		t.Fatal("the fixture's kubelet was not found")
	}

	var limit syscall.Rlimit
	require(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	results := probes.CheckAll(t.Context(), []probes.Probe{
		kubelet.HealthProbe(finder),
		cri.HealthProbe(runtime, probes.AfterJoin),
		docker.EngineProbe(engine, func(context.Context) bool { return false }),
		docker.EditionProbe(engine, nil),
	})
	require(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))

	for _, result := range results {
		if result.Status != probes.Unknown || result.Reason != "OutOfResources" {
			t.Errorf("%s is %s (%s): %s", result.ID, result.Status, result.Reason, result.Message)
		}
	}
}
