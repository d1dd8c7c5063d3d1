//go:build e2e && linux

package causes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

func testPodsCannotStart(t *testing.T, p patient) {
	agent, whole := p.startAgent(t), t
	// A new pod spares the wait for the kubelet's next try of the others.
	clears := func(t *testing.T, pod string) {
		t.Helper()
		p.run(t, pod)
		p.awaitRunning(t, pod)
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionFalse)
	}

	t.Run("an outage outlasts its pods, its log and the agent", func(t *testing.T) {
		repair := p.Fault(t, "ln -s /bin/false /lab/runc", "rm /lab/runc")
		p.run(t, "shop", "mail")
		t.Log(p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "new pods cannot start", "default/mail and default/shop", "runc did not terminate").Message)
		history, began := p.rig.Follow(t, p.Name), time.Now()
		p.rig.Kubectl(t, "delete", "pods", "shop", "mail")
		agent.Wrapper.Stop()
		p.Sh(t, ": >/lab/kubelet.log; : >/lab/containerd.log")
		agent = agent.Another(whole)
		agent.AwaitBelief(t, rig.KubeletProblem, corev1.ConditionFalse)
		time.Sleep(6 * time.Second)
		if changes := history.Since(began, rig.RuntimeProblem); len(changes) > 0 {
			t.Errorf("no pod has started, and yet: %v", changes)
		}
		repair()
		clears(t, "after-runc")
	})

	t.Run("no mount program", func(t *testing.T) {
		repair := p.Fault(t, "mv /usr/bin/mount /tmp", "mv /tmp/mount /usr/bin")
		p.rig.Apply(t, strings.ReplaceAll(p.pod("api", "", "")+p.pod("worker", "", ""), "Token: false", "Token: true"))
		p.says(t, "pods.start", health.Fail, "cannot find the program mount")
		t.Log(p.AwaitCondition(t, unfit, corev1.ConditionTrue, "mount").Message)
		// With the pods gone, it is the program's return that clears it.
		p.rig.Kubectl(t, "delete", "pods", "api", "worker")
		repair()
		p.AwaitCondition(t, unfit, corev1.ConditionFalse)
	})

	t.Run("leaked addresses", func(t *testing.T) {
		p.Sh(t, `net=$(grep -o '10\.77\.[0-9]*\.0/' /lab/cni/lab.conflist); cd /var/lib/cni/networks/lab
			for i in {2..254}; do [[ -e ${net%0/}$i ]] || printf '%064x\r\neth0' $i >${net%0/}$i; done`)
		got := p.says(t, "pods.addresses", health.Fail, "no address is left.* 2\\d\\d of them belong to pods that no longer exist")
		p.run(t, "web-0", "web-1")
		p.says(t, "pods.start", health.Fail, "no IP addresses available")
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "/var/lib/cni/networks/lab")
		p.Sh(t, `ctr -n k8s.io containers ls -q >/tmp/live
			for file in `+group(t, got, `each file in (\S+)`)+`/10.*; do head -c 64 $file | grep -qxf /tmp/live || rm $file; done`)
		clears(t, "after-addresses")
	})

	t.Run("a reservation that is lost", func(t *testing.T) {
		p.Sh(t, "rm /var/lib/cni/networks/lab/"+p.rig.Kubectl(t, "get", "pod", "after-addresses", "-o", "jsonpath={.status.podIP}"))
		p.says(t, "pods.addresses", health.Warn, "no reservation for the address of default/after-addresses")
	})

	t.Run("a missing plugin", func(t *testing.T) {
		repair := p.Fault(t, "mv /usr/lib/cni/host-local /tmp", "mv /tmp/host-local /usr/lib/cni")
		p.says(t, "pods.programs", health.Fail, "the CNI plugin host-local is not in /usr/lib/cni", "preflight")
		repair()
	})

	t.Run("a sandbox image that is gone", func(t *testing.T) {
		p.Sh(t, "sed -i /^sandbox_image/s,busybox:lab,pause:gone, /lab/containerd.toml; "+restartContainerd)
		p.says(t, "pods.sandboxImage", health.Fail, "localhost/pause:gone", "preflight")
		p.run(t, "db-0", "db-1")
		p.says(t, "pods.start", health.Fail, `failed to get sandbox image "localhost/pause:gone"`)
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "localhost/pause:gone")
		p.Sh(t, "ctr -n k8s.io images tag "+lab.Busybox+" localhost/pause:gone")
		clears(t, "after-image")
	})
}

func testPodsStartAndStop(t *testing.T, p patient) {
	p.startAgent(t)
	history := p.rig.Follow(t, p.Name)
	history.AwaitHealthy(t)
	began := time.Now()

	t.Run("churn, with pods deleted as they start", func(t *testing.T) {
		for round := range 4 {
			p.run(t, fmt.Sprint("red", round), fmt.Sprint("green", round), fmt.Sprint("blue", round))
			time.Sleep(time.Duration(round) * 400 * time.Millisecond)
			p.rig.Kubectl(t, "delete", "pods", "-l", "node="+p.Name, "--wait=false")
		}
		p.says(t, "pods.start", health.Pass, "no pod that fails")
	})

	t.Run("a pod that cannot terminate is named, and is no fault of the node's", func(t *testing.T) {
		p.run(t, "stuck")
		p.awaitRunning(t, "stuck")
		p.Sh(t, `printf '#!/bin/sh\necho {\\"code\\": 11, \\"msg\\": \\"the plugin is jammed\\"}; exit 1\n' >/tmp/ptp; install /tmp/ptp /usr/lib/cni/ptp`)
		p.rig.Kubectl(t, "delete", "pod", "stuck", "--wait=false")
		p.says(t, "pods.stop", health.Warn, "default/.* cannot terminate: .*the plugin is jammed")
	})

	if changes := history.Since(began, rig.RuntimeProblem, rig.KubeletProblem, networkProblem); len(changes) > 0 {
		t.Errorf("pods changed conditions: %v", changes)
	}

	t.Run("an unknown error blames the node only when the cluster's own pod has it too", func(t *testing.T) {
		p.Sh(t, "cp /usr/lib/cni/ptp /usr/lib/cni/vendor; sed -i s/ptp/vendor/ /lab/cni/lab.conflist; "+restartContainerd)
		p.run(t, "cart", "search")
		p.says(t, "pods.start", health.Warn, "default/cart and default/search cannot start, and the fault may be the pods' own or this node's.*jammed")
		p.rig.Apply(t, strings.Replace(p.pod("dns", "", ""), "name: dns", "name: dns, namespace: kube-system", 1))
		p.AwaitCondition(t, rig.RuntimeProblem, corev1.ConditionTrue, "not even kube-system/dns", "the plugin is jammed")
	})
}
