//go:build e2e && linux

package lab

import (
	"sync"
	"testing"
)

// Repair undoes a fault. It runs when the test ends, unless it has been called before.
type Repair func()

// Service is a daemon on a node.
type Service string

// The daemons that every node runs.
const (
	Kubelet    Service = "kubelet"
	Containerd Service = "containerd"
)

// FillDisk leaves 5% of nodefs free, with the file /var/lib/filler.
func (n *Node) FillDisk(t testing.TB) Repair {
	t.Helper()
	return n.Fault(t, "/lab/fault fill disk", "/lab/fault free disk")
}

// FillMemory leaves about 110 MiB available, with a tmpfs at /run/filler.
func (n *Node) FillMemory(t testing.TB) Repair {
	t.Helper()
	return n.Fault(t, "/lab/fault fill memory", "/lab/fault free memory")
}

// FillPIDs uses 87% of the node's PIDs.
func (n *Node) FillPIDs(t testing.TB) Repair {
	t.Helper()
	return n.Fault(t, "/lab/fault fill pids", "/lab/fault free pids")
}

// Stop ends a daemon. Containers keep running.
func (n *Node) Stop(t testing.TB, service Service) Repair {
	t.Helper()
	return n.Fault(t, "svc stop "+string(service), "svc start "+string(service))
}

// Freeze suspends a daemon, so that its sockets accept and never answer.
func (n *Node) Freeze(t testing.TB, service Service) Repair {
	t.Helper()
	return n.Fault(t, "svc pause "+string(service), "svc resume "+string(service))
}

// RemoveCNIConfig makes the runtime report that its network is not ready.
func (n *Node) RemoveCNIConfig(t testing.TB) Repair {
	t.Helper()
	return n.Fault(t, "cp /lab/cni/lab.conflist /lab/; rm /lab/cni/lab.conflist", "cp /lab/lab.conflist /lab/cni/")
}

// Fault runs one script now, and returns the Repair that runs the other.
func (n *Node) Fault(t testing.TB, induce, undo string) Repair {
	t.Helper()
	n.Sh(t, induce)
	var once sync.Once
	repair := func() { once.Do(func() { n.Sh(t, undo) }) }
	t.Cleanup(repair)
	return repair
}
