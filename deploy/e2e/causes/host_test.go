//go:build e2e && linux

package causes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/health"
)

func testHostFaults(t *testing.T, p patient) {
	agent := p.startAgent(t)

	t.Run("a proxy that does not carry the kubelet's calls", func(t *testing.T) {
		repair := p.Fault(t, "export HTTPS_PROXY=http://bob:s3cret@127.0.0.1:3128; "+restartKubelet,
			"export HTTPS_PROXY=http://127.0.0.1:3128 NO_PROXY=10.96.0.1; "+restartKubelet)
		t.Log(p.AwaitCondition(t, networkProblem, corev1.ConditionTrue, "proxy", "127.0.0.1:3128").Message)
		repair()
		p.AwaitCondition(t, networkProblem, corev1.ConditionFalse)
	})

	t.Run("an address that changed", func(t *testing.T) {
		move := func(address string) string {
			return "ip -4 address flush dev eth0; ip address add " + address + "/24 dev eth0; ip route replace default via 10.77.0.1"
		}
		repair := p.Fault(t, move("10.77.0.200"), move(p.IP))
		p.says(t, "network.address", health.Fail, "--node-ip "+p.IP+" is no longer an address of this host, which has 10.77.0.200")
		repair()
	})
	agent.Wrapper.Stop()

	t.Run("a link that is down", func(t *testing.T) {
		repair := p.Fault(t, "ip link set eth0 down", "ip link set eth0 up; ip route replace default via 10.77.0.1")
		p.says(t, "network.address", health.Fail, "the link eth0.* is switched off")
		repair()
		p.says(t, "network.address", health.Pass, "is up")
	})

	t.Run("before a join, a kubelet that kubeadm did not set up", func(t *testing.T) {
		p.says(t, "network.ports", health.Fail, `port 10250.* is held by kubelet \(pid`, "preflight", "--profile", "kubeadm")
	})

	t.Run("a pod takes what a small reserve leaves it", func(t *testing.T) {
		// Eviction is put off, or it might come before the look.
		p.Sh(t, `sed -i 's/memory.available: 200Mi, //' /lab/kubelet.yaml
			printf '%s\n' 'kubeReserved: {memory: 20Mi}' 'evictionSoft: {memory.available: 700Mi}' 'evictionSoftGracePeriod: {memory.available: 1h}' >>/lab/kubelet.yaml
			`+restartKubelet)
		p.rig.Apply(t, p.pod("hog", "command: [sh, -c, 'dd if=/dev/zero bs=400M count=1 | sleep 999']", ""))
		p.says(t, health.MemoryAvailable, health.Fail, "kubeReserved.* only 20 MiB.*pod default/hog")
	})

	p.Sh(t, "svc stop kubelet")

	t.Run("inotify watches", func(t *testing.T) {
		// The true limit is the whole machine's, so the node is shown a lower one.
		p.Sh(t, `echo 300 >/run/limit; mount --bind /run/limit /proc/sys/fs/inotify/max_user_watches
			mkdir /run/watched; cd /run/watched; touch {1..300}; setsid tail -f * </dev/null &>/dev/null &`)
		p.says(t, "limits.inotify.watches", health.Fail, `of its 300 inotify watches; largest: tail\[\d+\] \(300\)`)
	})

	// The snap cannot be installed here, so these two stage its files.
	const data = "/var/snap/microk8s/current"
	p.Sh(t, "mkdir -p "+data+"/{args,certs,var/lock}; echo --fail-swap-on=false >"+data+"/args/kubelet; touch "+data+"/var/lock/lite.lock")

	t.Run("microk8s without nf_conntrack", func(t *testing.T) {
		p.Sh(t, `modules=/lib/modules/$(uname -r); mkdir -p $modules; echo kernel/net/netfilter/nf_conntrack.ko: >$modules/modules.dep
			mount -t tmpfs hidden /proc/sys/net/netfilter; mount -t tmpfs hidden /sys/module`)
		p.says(t, "kernel.conntrack", health.Fail, "not loaded.*modprobe nf_conntrack")
	})

	t.Run("microk8s with a certificate from a fast clock", func(t *testing.T) {
		p.Sh(t, `cd $(mktemp -d); touch index; echo 01 >serial
			printf '%s\n' [ca] default_ca=d [d] database=index serial=serial new_certs_dir=. default_md=sha256 policy=p [p] commonName=supplied >ca.cnf
			openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key -subj /CN=server -out request
			openssl ca -batch -notext -selfsign -config ca.cnf -keyfile key -in request -days 9 -startdate $(date -ud '5 hours' +%y%m%d%H%M%SZ) -out `+data+"/certs/server.crt")
		p.says(t, "microk8s.services", health.Fail, "server.crt is not valid until.*refresh-certs")
	})
}
