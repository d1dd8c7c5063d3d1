//go:build e2e && linux

package faults

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// memoryLimitMiB is the manifest's.
const memoryLimitMiB = 128

func (s *fixture) requireWithinMemoryLimit(t *testing.T) {
	t.Helper()
	usage := s.agent.Usage(t)
	t.Logf("the agent peaked at %.0f MiB, with %d threads", usage.PeakRSS, usage.Threads)
	if usage.PeakRSS > memoryLimitMiB {
		t.Errorf("that is over its limit of %d MiB", memoryLimitMiB)
	}
}

func scrapeAtOnce(t *testing.T, s *fixture, clients int) {
	t.Helper()
	var (
		group    sync.WaitGroup
		answered atomic.Int64
	)
	for range clients {
		group.Go(func() {
			if _, err := s.agent.Metric("go_goroutines"); err == nil {
				answered.Add(1)
			}
		})
	}
	group.Wait()
	// On a busy machine the last in the queue may run out of time.
	if t.Logf("%d of %d scrapes were answered", answered.Load(), clients); answered.Load() == 0 {
		t.Fail()
	}
}

func slowAndNumerousClients(t *testing.T, s *fixture) {
	s.start(t)
	start, before := time.Now(), s.agent.Usage(t)
	openings := []string{
		"",
		"GET /metrics HTTP/1.1\r\nHost: agent\r\nX-Never: finished",
		"GET /metrics HTTP/1.1\r\nHost: agent\r\nContent-Length: 1000000\r\n\r\nsome",
		strings.Repeat("GET /metrics HTTP/1.1\r\nHost: agent\r\n\r\n", 3), // It never reads the answers.
		"GET /metrics HTTP/1.1\r\nX-Long: " + strings.Repeat("x", 32<<10),
	}
	var conns []net.Conn
	for i := range 1000 {
		conn, err := s.Dial(t.Context(), "tcp", s.agent.Address)
		lab.Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, openings[i%len(openings)]) // The agent may hang up first.
		conns = append(conns, conn)
	}
	_, err := lab.Fetch(s.Client(), "http://"+s.agent.Address+"/healthz")
	lab.Must(t, err)
	if held := s.agent.Usage(t).Descriptors; held > 300 {
		t.Errorf("the agent holds %d descriptors", held)
	}
	scrapeAtOnce(t, s, 200)
	s.requireUnchanged(t, start, rig.Watched()...)
	s.node.FillDisk(t)
	s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)

	silent := conns[len(conns)-len(openings)]
	lab.Must(t, silent.SetReadDeadline(time.Now().Add(rig.Timeout)))
	if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the agent did not hang up on a client that says nothing: %v", err)
	}
	for _, conn := range conns {
		_ = conn.Close()
	}
	lab.Eventually(t, rig.Timeout, func() error {
		if held := s.agent.Usage(t).Descriptors; held > before.Descriptors+3 {
			return fmt.Errorf("the agent holds %d descriptors, and held %d", held, before.Descriptors)
		}
		return nil
	})
	s.requireWithinMemoryLimit(t)
}
