//go:build e2e && linux

package network

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

const dropPodRoutes = `ip route | awk '/^10\.77\.1[0-9]\.0\/24 via/ { print $1 }' | xargs -n1 ip route del`

var deadKubeProxy = fault{
	"kube-proxy is dead", "svc stop kube-proxy; iptables -t nat -F KUBE-SERVICES", "svc start kube-proxy",
	"ServicesUnreachable", []string{"10.96.0.1", "kube-proxy is not running"},
}

func TestRouted(t *testing.T) {
	c := start(t, lab.Routed)
	w1 := c.nodes[0]
	// The agent starts during this fault, since a connection that is open outlasts kube-proxy's rules.
	repair := w1.Fault(t, deadKubeProxy.induce, deadKubeProxy.undo)
	if w1.Exec(t, "busybox", "nc", "-w", "1", "10.96.0.1", "443").Exit == 0 {
		t.Fatal("the API server's Service answers without kube-proxy")
	}
	c.LoadImage(t)
	began := time.Now()
	c.Kubectl(t, "apply", "-f", lab.RepoPath("deploy/nodevet.yaml"))
	t.Run("the firewall is read as the kernel applies it", func(t *testing.T) { traceAgreesWithTheKernel(t, c.nodes[2]) })
	t.Run(deadKubeProxy.name, func(t *testing.T) {
		c.blames(t, w1, deadKubeProxy, began)
		lab.Eventually(t, lab.Timeout, func() error {
			if check := w1.Nodevet(t, "check", "--only", "network.pods"); check.Exit != 1 || !strings.Contains(check.Stdout, "kube-proxy") {
				return errors.New("check disagrees with the agent: " + check.String())
			}
			return nil
		})
	})
	repair()

	c.induce(t, []fault{
		{"the FORWARD policy is DROP", "iptables -P FORWARD DROP", "iptables -P FORWARD ACCEPT", "PodsUnreachable", []string{"the policy DROP of the chain FORWARD"}},
		{"the uplink's MTU is small", "ip link set eth0 mtu 1300", "ip link set eth0 mtu 1500", "LargePacketsLost", []string{"the MTU of eth0 is 1300"}},
		{"the routes to other nodes' pods are lost", dropPodRoutes, "/lab/mesh", "PodsUnreachable", []string{"no route to the pods of"}},
	})
	metrics, err := w1.Get("/metrics")
	lab.Must(t, err)
	mentions(t, metrics, `nodevet_pod_network_latency_seconds{family="IPv6",test="full_size"}`, `nodevet_pod_network_loss_ratio{family="IPv4",test="dns_tcp"}`)
	t.Run("no node is blamed for the cluster's DNS, or for a policy", c.dnsIsDownAndAPolicyBlocks)
}

// blockWitness does to a node's witness what the controller of a NetworkPolicy would.
const blockWitness = `witness=$(tr '\0' '\n' </proc/$(pgrep -x nodevet-witness)/environ | sed -n 's/^POD_IPS=\([0-9.]*\).*/\1/p')
	iptables -I FORWARD -s $witness -j DROP; iptables -I FORWARD -d $witness -j DROP`

func (c *cluster) dnsIsDownAndAPolicyBlocks(t *testing.T) {
	began := time.Now()
	c.nodes[2].Fault(t, blockWitness, "iptables -D FORWARD 1; iptables -D FORWARD 1")
	c.scaleDNS(t, "0")
	defer c.scaleDNS(t, "2")
	c.awaitReason(t, c.nodes[2], began, corev1.ConditionUnknown, "WitnessBlockedByPolicy", "of the chain FORWARD")
	for _, node := range c.nodes[:2] {
		c.awaitReason(t, node, began, corev1.ConditionFalse, "ClusterDNSFailing", "on this node and on others", "no ready endpoint", "look at the DNS pods")
	}
	status := c.Nodevet(t, "status").Stdout
	if t.Log(status); strings.Count(status, "ClusterDNSFailing  ") != 1 {
		t.Error("want one row for the cluster's DNS")
	}
}
