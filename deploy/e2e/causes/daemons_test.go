//go:build e2e && linux

package causes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

func testLastWords(t *testing.T, p patient) {
	p.Sh(t, kubeadmLayout)
	agent := p.startAgent(t)
	mended := func(t *testing.T, script string) {
		t.Helper()
		p.Sh(t, script+"\n"+restartKubelet) // One that has just failed may not be gone yet.
		p.says(t, health.KubeletHealth, health.Pass, "answers")
	}

	t.Run("a removed flag", func(t *testing.T) {
		p.Sh(t, `sed -i 's/""/"--network-plugin=cni"/' /var/lib/kubelet/kubeadm-flags.env; `+restartKubelet)
		const lastWords = "unknown flag: --network-plugin"
		p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionTrue, lastWords)
		lab.Eventually(t, lab.Timeout, func() error {
			for _, text := range []string{p.rig.Nodevet(t, "explain", "node", p.Name).Stdout, p.rig.Kubectl(t, "events", "--for", "node/"+p.Name)} {
				if !strings.Contains(text, lastWords) {
					return fmt.Errorf("the last words are not in:\n%s", text)
				}
			}
			return nil
		})
		got := p.says(t, health.KubeletHealth, health.Fail, "has no flag --network-plugin")
		mended(t, "sed -i s/--network-plugin=cni// "+group(t, got, `from (\S+),`))
		p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionFalse)
	})

	t.Run("a damaged database, for an agent that starts while both daemons are down", func(t *testing.T) {
		agent.Wrapper.Stop()
		p.Sh(t, `svc stop kubelet; svc stop containerd; db=/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db
			dd if=/dev/zero of=$db bs=4096 seek=2 count=$(($(stat -c %s $db) / 4096 - 2)) conv=notrunc status=none
			svc start containerd; svc start kubelet`)
		agent.Another(t)
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "meta.db, is damaged", "panic: ")
		got := p.says(t, health.RuntimeHealth, health.Fail, `meta\.db is damaged`)
		p.Sh(t, "mv "+group(t, got, `move (\S+) aside`)+" /tmp; "+restartContainerd)
		p.Load(t, p.rig.Dir+"/busybox.tar")
		mended(t, "")
		p.run(t, "after-repair")
		p.awaitRunning(t, "after-repair")
	})

	t.Run("a stale state file", func(t *testing.T) {
		p.Sh(t, "svc stop kubelet; echo '{' >/var/lib/kubelet/memory_manager_state; svc start kubelet")
		mended(t, "rm "+group(t, p.says(t, health.KubeletHealth, health.Fail, "stale or damaged"), `delete (\S+),`))
	})

	t.Run("a port in use", func(t *testing.T) {
		p.Sh(t, `svc stop kubelet; setsid socat TCP-LISTEN:10250,reuseaddr,fork /dev/null &>/dev/null & echo $! >/run/holder
			until ss -ltn | grep -q :10250; do sleep 0.1; done; svc start kubelet`)
		p.says(t, health.KubeletHealth, health.Fail, "port 10250 is in use")
		mended(t, "kill $(</run/holder); while ss -ltn | grep -q :10250; do sleep 0.1; done")
	})

	t.Run("a bad config file", func(t *testing.T) {
		p.Sh(t, "echo 'maxPods: [' >>/lab/kubelet.yaml; "+restartKubelet)
		mended(t, "sed -i /^maxPods/d "+group(t, p.says(t, health.KubeletHealth, health.Fail, "settings are invalid: .*its last words: .*config file /lab/kubelet.yaml"), `correct (/\S+),`))
	})

	t.Run("a kill quotes neither noise nor an earlier run", func(t *testing.T) {
		p.Sh(t, "kill -KILL $(</run/kubelet.pid)")
		p.says(t, health.KubeletHealth, health.Fail, "^the kubelet is not running; next: read its log with `tail -n 50 /lab/kubelet.log`")
	})

	t.Run("an unlisted error, with a secret, in the log that the config names", func(t *testing.T) {
		p.Sh(t, `kubelet --config /lab/kubelet.yaml --kubeconfig /nowhere/token=s3cret 2>/tmp/elsewhere || :
			echo '{apiVersion: nodevet/v1, logs: {kubelet: /tmp/elsewhere}}' >/tmp/config.yaml`)
		p.says(t, health.KubeletHealth, health.Fail, "its last words: .*/nowhere/token=xxxxx no such file", "check", "--config", "/tmp/config.yaml")
	})
}

// oldKubelet is one that still has dockershim, with no cluster.
func oldKubelet() string {
	return lab.Tools() + "/k8s-1.17/bin/kubelet --root-dir /var/lib/old --cert-dir /var/lib/old/pki --fail-swap-on=false --oom-score-adj 0 " +
		"--resolv-conf= --make-iptables-util-chains=false"
}

func testDocker(t *testing.T, p patient) {
	p.Sh(t, `svc stop kubelet; setsid dockerd --iptables=false --bridge=none </dev/null &>/lab/dockerd.log &
		until docker version &>/dev/null; do sleep 0.3; done`)

	t.Run("a cgroup driver that differs", func(t *testing.T) {
		p.Sh(t, oldKubelet()+" --cgroup-driver systemd &>>/lab/kubelet.log || :")
		p.says(t, health.KubeletHealth, health.Fail, "cgroup driver is systemd and Docker's is cgroupfs")
	})

	t.Run("a container on a dead share hangs its inspection", func(t *testing.T) {
		p.Sh(t, "setsid "+oldKubelet()+` </dev/null &>>/lab/kubelet.log &
			mkdir -p /mnt/share /run/image; cp /bin/busybox /run/image; tar -C /run/image -c . | docker import - idle`)
		p.says(t, health.RuntimeHealth, health.Pass, "docker")
		// It is labelled as dockershim would, whose own sandboxes need a capability that the lab lacks. Nothing reads the FUSE device.
		p.Sh(t, `docker create --name k8s_c_reader_shop_1_0 --network none -v /mnt/share:/a -l io.kubernetes.docker.type=container \
				-l io.kubernetes.sandbox.id=none -l io.kubernetes.pod.name=reader -l io.kubernetes.pod.namespace=shop idle /busybox true
			mknod /dev/fuse c 10 229; exec 7<>/dev/fuse
			busybox mount -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other filer:/share /mnt/share
			setsid sleep 3600 </dev/null &>/dev/null &
			exec 7>&-; setsid docker start k8s_c_reader_shop_1_0 </dev/null &>/dev/null &`)
		p.says(t, health.RuntimeHealth, health.Fail, "inspecting container .*shop/reader.* hangs.*/mnt/share .*filer:/share")
	})
}
