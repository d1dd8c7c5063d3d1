package local_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/witness"
	"nodevet/probes/witness/local"
)

// runtime has sandboxes with the witness's labels.
type runtime struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	sandboxes []*runtimeapi.PodSandbox
	stopped   chan string
	hung      bool
}

func (*runtime) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{}, nil
}

func (r *runtime) ListPodSandbox(ctx context.Context, _ *runtimeapi.ListPodSandboxRequest) (*runtimeapi.ListPodSandboxResponse, error) {
	if r.hung {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &runtimeapi.ListPodSandboxResponse{Items: r.sandboxes}, nil
}

func (r *runtime) StopPodSandbox(_ context.Context, request *runtimeapi.StopPodSandboxRequest) (*runtimeapi.StopPodSandboxResponse, error) {
	r.stopped <- request.GetPodSandboxId()
	return &runtimeapi.StopPodSandboxResponse{}, nil
}

type fixture struct {
	*hosttest.Fixture
	witness *local.Witness
	runtime *runtime
	server  *grpc.Server
}

// newFixture has the witness "new", the one that it replaces, and a tenant's newer copy.
func newFixture(t *testing.T) fixture {
	t.Helper()
	f := fixture{Fixture: hosttest.New(t), runtime: &runtime{stopped: make(chan string, 1)}, server: grpc.NewServer()}
	for age, pod := range [][2]string{{"shop", "copy"}, {"nodevet", "new"}, {"nodevet", "old"}} {
		f.runtime.sandboxes = append(f.runtime.sandboxes, &runtimeapi.PodSandbox{
			Id: pod[1], CreatedAt: int64(time.Hour) - int64(age), Metadata: &runtimeapi.PodSandboxMetadata{Namespace: pod[0], Uid: pod[1]},
		})
	}
	runtimeapi.RegisterRuntimeServiceServer(f.server, f.runtime)
	listener := f.listen(t, "/cri.sock")
	go func() { _ = f.server.Serve(listener) }()
	t.Cleanup(f.server.Stop)
	f.witness = nodetest.Open(t, f.Host, node.Options{CRIEndpoint: "/cri.sock", WitnessNamespace: "nodevet"}).Witness
	return f
}

func (f fixture) listen(t *testing.T, path string) net.Listener {
	t.Helper()
	listener, err := net.Listen("unix", f.Prepare(path))
	hosttest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// answer serves a witness's socket, and has place put it in the pod's volume, whose path is too long to listen on.
func (f fixture) answer(t *testing.T, place func(socket, inVolume string) error) {
	t.Helper()
	listener := f.listen(t, "/w.sock")
	hosttest.Must(t, place(f.Root+"/w.sock", f.Prepare("/var/lib/kubelet/pods/new/volumes/kubernetes.io~empty-dir/run/sock")))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = json.NewDecoder(conn).Decode(&witness.Request{})
			_ = json.NewEncoder(conn).Encode(witness.Report{MTU: 1450})
			_ = conn.Close()
		}
	}()
}

func TestTheNewestWitnessIsAskedEvenOnceTheRuntimeHasGone(t *testing.T) {
	f := newFixture(t)
	f.answer(t, os.Rename)
	for range 2 {
		if report, key, err := f.witness.Ask(t.Context(), witness.Request{}); err != nil || key != "new" || report.MTU != 1450 {
			t.Errorf("got %+v from %q, %v", report, key, err)
		}
		f.server.Stop()
	}
}

func TestAHungRuntimeIsNamedAndNotWaitedFor(t *testing.T) {
	f := newFixture(t)
	f.runtime.hung = true
	if _, _, err := f.witness.Ask(t.Context(), witness.Request{}); err == nil || !strings.Contains(err.Error(), "the runtime cannot be asked") {
		t.Errorf("got %v", err)
	}
}

func TestALinkInTheSocketsPlaceIsNotFollowed(t *testing.T) {
	f := newFixture(t)
	f.answer(t, os.Symlink)
	if report, _, err := f.witness.Ask(t.Context(), witness.Request{}); err == nil {
		t.Errorf("got %+v", report)
	}
}

func TestOnlyTheWitnessIsStartedAfresh(t *testing.T) {
	f := newFixture(t)
	f.witness.StartAfresh(t.Context())
	if stopped := <-f.runtime.stopped; stopped != "new" {
		t.Errorf("the sandbox %q was stopped", stopped)
	}
}
