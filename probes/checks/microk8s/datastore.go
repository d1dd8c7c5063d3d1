package microk8s

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"nodevet/probes/bounded"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonDatastore health.Reason = "DatastoreNotAnswering"

	datastoreSocket  = snap.Backend + "/kine.sock:12379"
	datastoreTimeout = 6 * time.Second
)

// datastore reads a key that does not exist, as the API server's own health check does. That needs a quorum.
func (c *check) datastore(ctx context.Context, units []host.Service) health.Result {
	if !has(units, dqlite) {
		return health.Skipped("this node runs no dqlite")
	}
	_, err := bounded.AskTwice(ctx, datastoreTimeout, c.readKey)
	var why string
	switch {
	case errors.Is(err, bounded.ErrNoAnswer):
		why = "it gave no answer in " + words.Span(datastoreTimeout)
	case errors.Is(err, fs.ErrPermission):
		return health.Unreadable("microk8s's datastore", err)
	case err == nil, status.Code(err) == codes.Unimplemented:
		return health.Passed("the datastore answers")
	default:
		why = status.Convert(err).Message()
	}
	if c.Host.Booting() || c.justStarted(units) {
		return health.Warned(health.ReasonStarting, "microk8s's datastore is starting, and does not answer yet")
	}
	return health.Failed(reasonDatastore, "microk8s's units are active, but its datastore does not answer: %s", why).
		WithRemedy("in a cluster, bring back a majority of the control plane's nodes; otherwise %s", host.RestartAdvice(unitPrefix+dqlite)).
		WithFacts(health.Facts{Path: datastoreSocket, Name: unitPrefix + dqlite})
}

func (c *check) justStarted(units []host.Service) bool {
	unit := units[slices.IndexFunc(units, func(u host.Service) bool { return short(u) == dqlite })]
	process, err := c.Host.Process(unit.PID)
	if err != nil || process.Stopped {
		return false
	}
	age, known := c.Host.Age(process)
	return known && age < shortLife
}

func (c *check) readKey(ctx context.Context) (*emptypb.Empty, error) {
	// Dialling here keeps the cause of a failure, which gRPC would bury.
	socket, err := c.Host.Dial(ctx, datastoreSocket)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return socket, nil }))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// On the wire, a BytesValue is etcd's RangeRequest with only its key set.
	answer := &emptypb.Empty{}
	return answer, conn.Invoke(ctx, "/etcdserverpb.KV/Range", wrapperspb.Bytes([]byte("/registry/health")), answer)
}
