package microk8s

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"nodevet/probes/checks/daemon"
	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

type files = hosttest.Files

const (
	data    = distro.MicroK8sData
	backend = snap.Backend
	locks   = data + "/var/lock/"
	year    = 365 * 24 * time.Hour

	current = "containerd cluster-agent kubelite apiserver-kicker apiserver-proxy k8s-dqlite etcd flanneld"
	oldest  = "containerd kubelet proxy apiserver scheduler controller-manager apiserver-kicker etcd"
)

// newCheck returns the check on a healthy host whose snap declares these units, and some of which are in another state.
func newCheck(t *testing.T, declared string, states map[string]host.Service) (*check, *hosttest.Fixture) {
	t.Helper()
	fixture := hosttest.New(t, hosttest.Process(9, time.Hour, "kubelite"), files{
		locks + "lite.lock": "", locks + "ha-cluster": "", data + "/args/kubelet": "",
		"/proc/sys/kernel/hostname": "w1", "/proc/meminfo": "MemTotal: 400000 kB\n",
		"/proc/1/net/fib_trie":               "  |-- 10.0.0.5\n     /32 host LOCAL\n  |-- 10.0.0.255\n     /32 link BROADCAST\n",
		backend + "/info.yaml":               "Address: 10.0.0.5:19001\n",
		data + "/credentials/kubelet.config": hosttest.Kubeconfig("https://127.0.0.1:16443", data+"/certs/kubelet.crt"),
		data + "/certs/kubelet.crt":          hosttest.Certificate(t, "system:node:w1", -year, year),
	})
	listener, err := net.Listen("unix", fixture.Prepare(datastoreSocket))
	hosttest.Must(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return stream.SendMsg(&emptypb.Empty{}) }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	env := nodetest.Open(t, fixture.Host, node.Options{})
	c := &check{Env: env, words: daemon.NewLastWords(env)}
	c.services = func(_ context.Context, names ...string) (units []host.Service, _ error) {
		for _, name := range names {
			unit, set := states[strings.TrimPrefix(name, unitPrefix)]
			if !set {
				unit = host.Service{State: host.ServiceRunning, Enabled: true, PID: 9}
			}
			if unit.Name = name; !slices.Contains(strings.Fields(declared), short(unit)) {
				unit.State = host.ServiceMissing
			}
			units = append(units, unit)
		}
		return units, nil
	}
	return c, fixture
}

func TestEachVersionAndRoleRunsItsOwnUnits(t *testing.T) {
	for name, c := range map[string]struct{ declared, locks, want string }{
		"current":        {current, "lite.lock ha-cluster", "containerd cluster-agent kubelite apiserver-kicker k8s-dqlite"},
		"worker":         {current, "lite.lock ha-cluster clustered.lock", "containerd cluster-agent kubelite apiserver-proxy"},
		"without HA":     {current, "lite.lock no-flanneld", "containerd cluster-agent kubelite apiserver-kicker etcd"},
		"1.14":           {oldest, "", oldest},
		"1.22, not lite": {oldest + " kubelite", "", oldest},
	} {
		t.Run(name, func(t *testing.T) {
			check, fixture := newCheck(t, c.declared, nil)
			fixture.Remove(locks)
			for lock := range strings.FieldsSeq(c.locks) {
				fixture.Write(files{locks + lock: ""})
			}
			units, err := check.expectedUnits(t.Context())
			if got := strings.Join(shortNames(units), " "); err != nil || got != c.want {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestEachWayOfBeingDownHasItsOwnReasonAndRemedy(t *testing.T) {
	booting, server := files{"/proc/uptime": "40.0 1"}, data+"/certs/server.crt"
	stopped := host.Service{State: host.ServiceStopped, Enabled: true}
	guard, frontProxy := files{locks + "low-memory-guard.lock": ""}, files{data + "/certs/front-proxy-client.crt": hosttest.Certificate(t, "a", -year, -time.Hour)}
	for name, c := range map[string]struct {
		kubelite host.Service
		write    files
		remove   string
		notReady bool
		status   health.Status
		reason   health.Reason
		says     string
	}{
		"healthy":                {status: health.Pass, reason: "OK", says: "5 units are active"},
		"stopped on purpose":     {write: files{locks + "stopped.lock": "", "/proc/uptime": "9 1"}, status: health.Fail, reason: reasonStopped, says: "`microk8s start`"},
		"inactive":               {kubelite: stopped, status: health.Fail, reason: reasonUnitInactive, says: "kubelite is stopped"},
		"inactive on a worker":   {kubelite: stopped, write: files{locks + "clustered.lock": ""}, status: health.Fail, reason: reasonUnitInactive, says: "`snap start microk8s.daemon-kubelite --enable`"},
		"a normal boot":          {kubelite: stopped, write: booting, status: health.Warn, reason: health.ReasonStarting},
		"disabled at boot":       {kubelite: host.Service{State: host.ServiceStopped}, write: booting, status: health.Fail, reason: reasonUnitInactive},
		"running but disabled":   {kubelite: host.Service{State: host.ServiceRunning}, status: health.Warn, reason: reasonUnitDisabled},
		"failed":                 {kubelite: host.Service{State: host.ServiceFailed, ExitStatus: 2}, status: health.Fail, reason: reasonUnitFailed, says: "status 2"},
		"looping":                {kubelite: host.Service{State: host.ServiceRestarting, Restarts: 9}, status: health.Fail, reason: reasonUnitLooping, says: "journalctl"},
		"looped long ago":        {kubelite: host.Service{State: host.ServiceRunning, Restarts: 9, PID: 9, Enabled: true}, status: health.Pass, reason: "OK"},
		"too little memory":      {kubelite: stopped, write: guard, remove: "/proc/9", status: health.Fail, reason: reasonLowMemory, says: "more than 512"},
		"guarded, and running":   {write: guard, status: health.Warn, reason: reasonLowMemory},
		"a stale --bind-address": {write: files{data + "/args/kube-apiserver": "--bind-address 10.0.0.6"}, status: health.Fail, reason: reasonAddressChanged, says: "args/kube-apiserver"},
		"an external etcd":       {write: files{locks + "no-k8s-dqlite": "", backend + "/info.yaml": "Address: 10.0.0.9:19001"}, status: health.Pass, reason: "OK"},
		"the front proxy's year": {write: frontProxy, status: health.Warn, reason: reasonFrontProxy, says: "--cert front-proxy-client.crt"},
		"that, and a dead unit":  {write: frontProxy, kubelite: stopped, status: health.Fail, reason: reasonUnitInactive},
		"not Ready":              {notReady: true, status: health.Fail, reason: reasonNotReady, says: "microk8s stop && microk8s start"},
		"not Ready yet":          {notReady: true, write: hosttest.Process(9, time.Second, "kubelite"), status: health.Warn, reason: health.ReasonStarting},
		"no datastore":           {remove: datastoreSocket, status: health.Fail, reason: reasonDatastore},
		"a new address":          {write: files{backend + "/info.yaml": "Address: 10.0.0.255:19001"}, status: health.Fail, reason: reasonAddressChanged},
		"a stale --node-ip":      {write: files{data + "/args/kubelet": "--node-ip=10.0.0.6"}, status: health.Fail, reason: reasonAddressChanged, says: "args/kubelet"},
		"renamed and not Ready":  {notReady: true, write: files{"/proc/sys/kernel/hostname": "w2"}, status: health.Fail, reason: reasonNameChanged, says: "set-hostname w1"},
		"renamed":                {write: files{"/proc/sys/kernel/hostname": "w2"}, status: health.Warn, reason: reasonNameChanged},
		"expired":                {write: files{server: hosttest.Certificate(t, "a", -year, -time.Hour)}, status: health.Fail, reason: expiry.Expired, says: "--cert server.crt"},
		"expiring":               {write: files{server: hosttest.Certificate(t, "a", -year, time.Hour)}, status: health.Warn, reason: expiry.Expiring},
		"not yet valid":          {write: files{server: hosttest.Certificate(t, "a", time.Hour, year)}, status: health.Fail, reason: expiry.NotYetValid, says: "set the clock"},
	} {
		t.Run(name, func(t *testing.T) {
			states := map[string]host.Service{}
			if c.kubelite.State != "" {
				states["kubelite"] = c.kubelite
			}
			check, fixture := newCheck(t, current, states)
			fixture.Write(c.write)
			if c.remove != "" {
				fixture.Remove(c.remove)
			}
			if c.notReady {
				check.Cluster.SetNode("w1", false)
			}
			got := check.run(t.Context())
			if got.Status != c.status || got.Reason != c.reason || !strings.Contains(got.Message+got.Remedy, c.says) {
				t.Errorf("got %s %s: %s; %s", got.Status, got.Reason, got.Message, got.Remedy)
			}
		})
	}
}

func TestTheDatastoreIsBlamedBeforeWhatLoopsWithoutIt(t *testing.T) {
	c, _ := newCheck(t, current, map[string]host.Service{
		"kubelite": {State: host.ServiceRestarting, Enabled: true, Restarts: 9},
		dqlite:     {State: host.ServiceFailed, Enabled: true, ExitStatus: 1},
	})
	if got := c.run(t.Context()); got.Facts.Name != unitPrefix+dqlite || !strings.Contains(got.Remedy, "journalctl -u "+unitPrefix+dqlite) {
		t.Errorf("%s: %s", got.Message, got.Remedy)
	}
}

func TestAnExpiredCertificateHidesNoDeadUnit(t *testing.T) {
	c, fixture := newCheck(t, current, map[string]host.Service{dqlite: {State: host.ServiceFailed, Enabled: true, ExitStatus: 1}})
	fixture.Write(files{data + "/certs/server.crt": hosttest.Certificate(t, "a", -year, -time.Hour)})
	if got := health.Render(c.run(t.Context())); got.Reason != expiry.Expired || !strings.Contains(got.Message, "k8s-dqlite failed") {
		t.Errorf("%s: %s", got.Reason, got.Message)
	}
}

func TestASnapThatIsNotInUseWarnsOnlyOfACertificateFromTheFuture(t *testing.T) {
	for from, want := range map[time.Duration]health.Status{time.Hour: health.Warn, -2 * year: health.Skip} {
		c, fixture := newCheck(t, current, nil)
		c.Profile.Name = "kubeadm"
		fixture.Write(files{data + "/certs/server.crt": hosttest.Certificate(t, "a", from, from+year)})
		if got := c.run(t.Context()); got.Status != want {
			t.Errorf("valid from %s: %+v", from, got)
		}
	}
}

func TestAHealthyNodeIsProofThatItsPeersFaultsAreTheirOwn(t *testing.T) {
	c, _ := newCheck(t, current, nil)
	heard := time.Unix(1e9, 0)
	c.Cluster.SetKubeletHeard(heard)
	if got := c.run(t.Context()); !got.Tried[reasonDatastore].Equal(heard) || !got.Tried[reasonNotReady].Equal(heard) {
		t.Errorf("%s, with the proof %v", got.Status, got.Tried)
	}
}
