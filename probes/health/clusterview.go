package health

import (
	"cmp"
	"sync/atomic"
	"time"
)

// ClusterView is what the agent has learnt from the API server, for the checks that compare the host with it.
// The zero value knows nothing, as in check and preflight. It is safe for concurrent use.
type ClusterView struct {
	node  atomic.Pointer[nodeView]
	clock atomic.Pointer[clockReading]
	heard atomic.Pointer[time.Time]
}

type nodeView struct {
	name  string
	ready bool
}

type clockReading struct{ server, local time.Time }

// SetNode records the registered Node.
func (v *ClusterView) SetNode(name string, ready bool) { v.node.Store(&nodeView{name, ready}) }

// SetKubeletHeard records when the API server last accepted a report from the kubelet that it is ready.
func (v *ClusterView) SetKubeletHeard(at time.Time) { v.heard.Store(&at) }

// KubeletHeard is zero if that is not known.
func (v *ClusterView) KubeletHeard() time.Time { return *cmp.Or(v.heard.Load(), &time.Time{}) }

// ForgetNode records that the Node has gone, or can no longer be seen.
func (v *ClusterView) ForgetNode() { v.node.Store(nil) }

// SetServerTime records what the API server's clock says at this moment.
func (v *ClusterView) SetServerTime(server time.Time) {
	v.clock.Store(&clockReading{server, time.Now()})
}

// NodeName returns the name of the registered Node.
func (v *ClusterView) NodeName() (name string, known bool) {
	if node := v.node.Load(); node != nil {
		return node.name, true
	}
	return "", false
}

// Ready reports whether the registered Node is Ready.
func (v *ClusterView) Ready() (ready, known bool) {
	node := v.node.Load()
	return node != nil && node.ready, node != nil
}

// ClockOffset returns how far this host's clock is ahead of the API server's, to about a second.
func (v *ClusterView) ClockOffset() (offset time.Duration, known bool) {
	reading := v.clock.Load()
	if reading == nil {
		return 0, false
	}
	// The server's time runs on by the monotonic clock, so a step of the local one shows at once.
	return time.Since(reading.server.Add(time.Since(reading.local))), true
}
