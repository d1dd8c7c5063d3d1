//go:build e2e && linux

package faults

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// standIn is a daemon that answers as no real one can be made to.
type standIn struct {
	// key is the config key that leads the agent to it.
	key   string
	serve func(net.Listener)
}

func garbageAnswers(t *testing.T, s *fixture) {
	const runtime, engine = "criEndpoint", "dockerHost"
	subtests := map[string]func(*testing.T){}
	for name, daemon := range map[string]standIn{
		"runtime-noise":    {runtime, noise},
		"runtime-verbose":  {runtime, verboseRuntime(900 << 10)},
		"runtime-oversize": {runtime, verboseRuntime(15 << 20)},
		"engine-noise":     {engine, noise},
		"engine-endless":   {engine, endlessJSON(0)},
		"engine-trickle":   {engine, endlessJSON(time.Second)},
	} {
		subtests[name] = func(t *testing.T) {
			listener, err := net.Listen("unix", filepath.Join(s.node.Dir, name+".sock"))
			lab.Must(t, err)
			defer listener.Close()
			go daemon.serve(listener)
			own := s.startAs(t, rig.Settings{NodeName: name, Config: fmt.Sprintf("%s: unix:///lab/%s.sock", daemon.key, name)})
			raised := own.history.Await(t, rig.RuntimeProblem, corev1.ConditionTrue)
			t.Logf("%s: %.300s", raised.Reason, raised.Message)
			if len(raised.Message) > 2048 || strings.ContainsFunc(raised.Message, unicode.IsControl) {
				t.Errorf("the message is not a bounded line: %q", raised.Message)
			}
			time.Sleep(8 * time.Second)
			own.history.Await(t, rig.MemoryProblem, corev1.ConditionFalse)
			own.requireUnchanged(t, raised.Seen, rig.RuntimeProblem)
			own.requireWithinMemoryLimit(t)
			if usage := own.agent.Usage(t); usage.Descriptors > 30 {
				t.Errorf("the agent holds %d descriptors", usage.Descriptors)
			}
		}
	}
	rig.SideBySide(t, subtests)
}

// noise sends random bytes for as long as anyone reads them.
func noise(listener net.Listener) {
	for seed := byte(0); ; seed++ {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func(source io.Reader) {
			defer conn.Close()
			_, _ = io.Copy(conn, source)
		}(rand.NewChaCha8([32]byte{seed}))
	}
}

// endlessJSON answers a ping, and then begins a version that never ends.
func endlessJSON(pause time.Duration) func(net.Listener) {
	return func(listener net.Listener) {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Api-Version", "1.41")
			if strings.HasSuffix(request.URL.Path, "/_ping") {
				return
			}
			_, err := io.WriteString(w, `{"Version": "`)
			for ; err == nil; time.Sleep(pause) {
				_, err = io.WriteString(w, strings.Repeat("9", 8<<10))
			}
		}))
	}
}

type verbose struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	excuse string
}

// verboseRuntime speaks the CRI, and says why it is not ready at great length and with terminal escapes.
func verboseRuntime(size int) func(net.Listener) {
	return func(listener net.Listener) {
		const phrase = "\x1b[2J\r\nall is lost "
		server := grpc.NewServer()
		defer server.Stop()
		runtimeapi.RegisterRuntimeServiceServer(server, &verbose{excuse: strings.Repeat(phrase, size/len(phrase))})
		_ = server.Serve(listener)
	}
}

func (*verbose) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "\x1b]0;title\a", RuntimeVersion: "1\n2"}, nil
}

func (v *verbose) Status(context.Context, *runtimeapi.StatusRequest) (*runtimeapi.StatusResponse, error) {
	condition := &runtimeapi.RuntimeCondition{Type: runtimeapi.RuntimeReady, Message: v.excuse}
	return &runtimeapi.StatusResponse{Status: &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{condition}}}, nil
}
