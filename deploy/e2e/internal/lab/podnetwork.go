//go:build e2e && linux

package lab

import "testing"

// The pod networks of a lab whose nodes run kube-proxy, and whose API server does not listen on its Service's address.
const (
	// Routed gives each pod a link and a route, over IPv4 and IPv6.
	Routed Option = "LAB_NETWORK=routed"
	// VXLAN puts pods on the bridge cni0, and joins the nodes by the tunnel flannel.1.
	VXLAN Option = "LAB_NETWORK=vxlan"
)

// KubeProxy runs on the nodes of such a lab.
const KubeProxy Service = "kube-proxy"

// StartDNS runs two pods of CoreDNS behind the Service at 10.96.0.10, and waits for them.
func (l *Lab) StartDNS(t testing.TB) {
	t.Helper()
	Run(t, l.Command("dns")).OK(t)
}
