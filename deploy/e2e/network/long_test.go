//go:build e2e && long && linux

package network

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

const unreachable = "PodsUnreachable"

func healthy(t testing.TB, network lab.Option) *cluster {
	t.Helper()
	c := start(t, network)
	c.DeployAgent(t)
	c.awaitHealthy(t)
	return c
}

func TestRoutedCauses(t *testing.T) {
	const eachPeer = `for peer in $(ip route | awk '/^10\.77\.1[0-9]\.0\/24 via/ { print $3 }'); do `
	c := healthy(t, lab.Routed)
	c.induce(t, []fault{
		{"forwarding is off", "sysctl -w net.ipv4.ip_forward=0", "sysctl -w net.ipv4.ip_forward=1", unreachable, []string{"net.ipv4.ip_forward is 0"}},
		{"IPv6 alone is dropped", "ip6tables -I FORWARD -j DROP", "ip6tables -D FORWARD 1", unreachable, []string{"over IPv6", "rule 1 of the chain FORWARD (ip6tables"}},
		{
			"a legacy rule rejects", "iptables-legacy -A FORWARD -s 10.77.0.0/16 -m comment --comment hardening -j REJECT", "iptables-legacy -F FORWARD",
			unreachable, []string{`"hardening"`, "iptables-legacy"},
		},
		{
			"an nftables chain drops", "nft 'add table inet guard; add chain inet guard fw { type filter hook forward priority 10; policy drop; }; add rule inet guard fw ct state established accept'",
			"nft delete table inet guard", unreachable, []string{"nft -a list chain inet guard fw"},
		},
		{"a routing rule discards", "ip rule add to 10.77.8.0/21 iif eth0 priority 77 blackhole", "ip rule del priority 77", unreachable, []string{"the routing rule with priority 77"}},
		{
			"the neighbor entries are wrong", eachPeer + "ip neighbor replace $peer lladdr 02:00:00:00:09:09 dev eth0 nud permanent; done",
			"ip neighbor flush dev eth0 nud permanent", unreachable, []string{"neighbor entry", "02:00:00:00:09:09"},
		},
		{"DNS over TCP is dropped", "iptables -I FORWARD ! -i eth0 -p tcp --dport 53 -j DROP", "iptables -D FORWARD 1", "DNSUnreachable", []string{"TCP to 10.96.0.10", "chain FORWARD"}},
		{"one route is lost", strings.Replace(dropPodRoutes, "xargs", "head -1 | xargs", 1), "/lab/mesh", unreachable, []string{"no route to the pods of w1,"}},
	})
	t.Run("kube-proxy's rules are old", func(t *testing.T) {
		began := time.Now()
		c.nodes[0].Freeze(t, lab.KubeProxy)
		c.Kubectl(t, "-n", "kube-system", "rollout", "restart", "deployment/coredns")
		c.blames(t, c.nodes[0], fault{reason: "DNSUnreachable", says: []string{"kube-proxy does not answer"}}, began)
	})
	t.Run("resolv.conf loops", func(t *testing.T) {
		began := time.Now()
		c.nodes[1].Sh(t, `echo nameserver 127.0.0.53 >/lab/resolv.conf; sed -i 's|^resolvConf.*|resolvConf: /lab/resolv.conf|' /lab/kubelet.yaml
			svc stop kubelet; svc start kubelet`)
		c.scaleDNS(t, "0") // This stands for CoreDNS's exit.
		c.awaitReason(t, c.nodes[1], began, corev1.ConditionFalse, "ClusterDNSFailing", "127.0.0.53, which loops")
	})
}

func TestVXLANCauses(t *testing.T) {
	const stale = "CNI-HOSTPORT-DNAT"
	c := healthy(t, lab.VXLAN)
	c.induce(t, []fault{
		{"the tunnel's port is closed", "iptables -A INPUT -p udp --dport 8472 -j DROP", "iptables -D INPUT -p udp --dport 8472 -j DROP", unreachable, []string{"chain INPUT", ":8472"}},
		{"the tunnel is down", "ip link set flannel.1 down", "/lab/mesh", unreachable, []string{"flannel.1 is down"}},
		{"the uplink has no room for the tunnel", "ip link set eth0 mtu 1450", "ip link set eth0 mtu 1500", "LargePacketsLost", []string{"the MTU of eth0 is 1450", "need 1500"}},
		{"the tunnel has another port", "ip link del flannel.1; sed s/8472/4789/ /lab/mesh | sh", "ip link del flannel.1; /lab/mesh", unreachable, []string{"UDP port 4789", "8472"}},
		{"the tunnel's neighbors are gone", "ip neighbor flush dev flannel.1 nud permanent", "/lab/mesh", unreachable, []string{"flannel.1 has no neighbor entry"}},
		{
			"a hostPort has outlived its pod", "iptables -t nat -N " + stale + "; iptables -t nat -A PREROUTING -j " + stale + "; iptables -t nat -A " + stale + " -p udp --dport 8472 -j DNAT --to 10.77.11.250",
			"iptables -t nat -F " + stale, unreachable, []string{"hostPort rule of a pod that is gone"},
		},
		{
			"the tunnel has another MAC address", "cat /sys/class/net/flannel.1/address >/run/mac; ip link set flannel.1 address 02:00:00:00:09:09; /lab/mesh",
			"ip link set flannel.1 address $(</run/mac); /lab/mesh", unreachable, []string{"the MAC address 02:00:00:00:09:09"},
		},
		{
			"a routing rule diverts the tunnel", "ip route add default via 10.77.0.1 table 77; ip rule add from 10.77.0.8/29 lookup 77 priority 77",
			"ip rule del priority 77", unreachable, []string{"the routing rule with priority 77"},
		},
		{"the pods' links have a small MTU", "ls /sys/class/net/cni0/brif | xargs -I@ ip link set @ mtu 1300", "ls /sys/class/net/cni0/brif | xargs -I@ ip link set @ mtu 1450", "LargePacketsLost", []string{"MTU of cni0 is 1300"}},
	})
	t.Run("br_netfilter is off", func(t *testing.T) {
		c.Kubectl(t, "-n", "kube-system", "patch", "deployment/coredns", "-p", `{"spec": {"template": {"spec": {"nodeName": "w1"}}}}`)
		c.awaitRollout(t, "kube-system", "deployment/coredns")
		began := time.Now()
		c.nodes[0].Fault(t, "sysctl -w net.bridge.bridge-nf-call-iptables=0", "/lab/mesh")
		c.blames(t, c.nodes[0], fault{reason: "DNSUnreachable", says: []string{"br_netfilter is off"}}, began)
	})
}

const tenantPod = `{apiVersion: v1, kind: Pod, metadata: {name: tenant, labels: {app.kubernetes.io/name: nodevet, app.kubernetes.io/component: witness}},
  spec: {nodeName: %s, terminationGracePeriodSeconds: 1, containers: [{name: c, image: ` + lab.Busybox + `, %s}]}}`

func TestNoAlarm(t *testing.T) {
	c := healthy(t, lab.VXLAN)
	w1, w2, w3 := c.nodes[0], c.nodes[1], c.nodes[2]
	// quiet fails if the condition of one of the nodes changes at all.
	quiet := func(name string, nodes []*lab.Node, disturb func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			began := time.Now()
			disturb(t)
			lab.Consistently(t, 70*time.Second, func() error {
				for _, node := range nodes {
					if got := node.Condition(t, podNetwork); got.Reason != "Healthy" || got.LastTransitionTime.After(began) {
						return fmt.Errorf("%s has %v", node.Name, got)
					}
				}
				return nil
			})
		})
	}
	// claims runs what a tenant can do to cut a node off.
	claims := func(name, manifest, says string) {
		t.Run(name, func(t *testing.T) {
			began := time.Now()
			c.Apply(t, manifest)
			c.awaitReason(t, w2, began, corev1.ConditionUnknown, "TrafficClaimedByWorkload", says)
			lab.Consistently(t, 30*time.Second, func() error { return c.unblamedSince(t, began, nil) })
			c.TryKubectl(t, manifest, "delete", "-f", "-").OK(t)
			c.awaitHealthy(t)
			lab.Must(t, c.unblamedSince(t, began, nil))
		})
	}
	claims("a tenant's hostPort is the tunnel's", fmt.Sprintf(tenantPod, "w2", "ports: [{containerPort: 8472, hostPort: 8472, protocol: UDP}]"), "the pod default/tenant")
	claims("a tenant's Service has the node's address",
		"{apiVersion: v1, kind: Service, metadata: {name: tenant}, spec: {externalIPs: ["+w2.IP+"], ports: [{port: 8472, protocol: UDP}]}}", "a Service's doing")

	quiet("the witnesses, CoreDNS and kube-proxy restart", c.nodes, func(t *testing.T) {
		c.Kubectl(t, "-n", "nodevet", "rollout", "restart", "daemonset/nodevet-witness")
		c.Kubectl(t, "-n", "kube-system", "rollout", "restart", "deployment/coredns")
		for _, node := range c.nodes {
			node.Sh(t, "svc stop kube-proxy; sleep 3; svc start kube-proxy")
		}
		c.awaitRollout(t, "nodevet", "daemonset/nodevet-witness")
	})
	quiet("a node's CPU is saturated, and a node joins", c.nodes, func(t *testing.T) {
		const quota = "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"
		w1.Fault(t, "echo 20000 >"+quota, "echo -1 >"+quota)
		c.Apply(t, fmt.Sprintf(tenantPod, "w1", `resources: {requests: {cpu: 1}}, command: [sh, -c, "while :; do :; done"]`))
		t.Cleanup(func() { c.Kubectl(t, "delete", "pod", "tenant") })
		w4 := c.AddNode(t, "w4")
		w4.Load(t, lab.Image(t))
		w4.Load(t, c.Dir+"/coredns.tar")
	})
	quiet("a node is drained, and dies", []*lab.Node{w1, w2}, func(t *testing.T) {
		c.Kubectl(t, "drain", "w3", "--ignore-daemonsets")
		w3.Sh(t, "ip link set eth0 down")
	})
}

func TestTheWitnessIsTheControlForPodsThatDoNotStart(t *testing.T) {
	l := lab.Start(t)
	node := l.AddNode(t, "w1")
	l.DeployAgent(t)
	node.AwaitCondition(t, podNetwork, corev1.ConditionFalse, "reach Services")
	// /lab is first on the node's PATH.
	node.WriteFile(t, "/lab/runc", `#!/bin/bash
[[ $* =~ --log\ ([^ ]+).*\ create\  ]] || exec /usr/sbin/runc "$@"
echo '{"level": "error", "msg": "the frobnicator is bent"}' >"${BASH_REMATCH[1]}"
exit 1`)
	repair := node.Fault(t, "chmod +x /lab/runc", "rm /lab/runc")
	l.Apply(t, fmt.Sprintf(tenantPod, "w1", ""))
	t.Log(node.AwaitCondition(t, "HostRuntimeProblem", corev1.ConditionTrue, "not even nodevet/nodevet-witness-").Message)
	repair()
	node.AwaitCondition(t, "HostRuntimeProblem", corev1.ConditionFalse)
}

func TestWithoutAWitness(t *testing.T) {
	l := lab.Start(t, lab.Routed)
	c, node := &cluster{Lab: l}, l.AddNode(t, "w1")
	c.StartDNS(t)
	c.LoadImage(t)
	deploy := func(values string) {
		c.Apply(t, lab.Run(t, exec.Command(lab.RepoPath("deploy/render.sh"), "--set", values)).OK(t))
	}
	deploy("witness.enabled=false")
	node.AwaitCondition(t, podNetwork, corev1.ConditionFalse, "forwards its pods' packets", "Services and DNS were not tested")
	repair := node.Fault(t, "iptables -P FORWARD DROP", "iptables -P FORWARD ACCEPT")
	c.awaitReason(t, node, time.Now(), corev1.ConditionFalse, "PodTrafficAtRisk", "the policy DROP of the chain FORWARD", "not tested")
	repair()

	deploy("witness.resources.requests.cpu=1000")
	c.awaitReason(t, node, time.Now(), corev1.ConditionUnknown, "WitnessMissing", "no witness pod runs")
}

func (c *cluster) awaitRollout(t *testing.T, namespace, workload string) {
	t.Helper()
	c.Kubectl(t, "-n", namespace, "rollout", "status", workload, "--timeout", lab.Timeout.String())
}
