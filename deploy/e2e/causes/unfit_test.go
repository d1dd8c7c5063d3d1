//go:build e2e && linux

package causes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const preconditionProblem corev1.NodeConditionType = "HostPreconditionProblem"

// swapOn shows the node a table of swap devices. Real swap would be the whole machine's.
const swapOn = `printf 'Filename Type Size Used Priority\n/swap.img file 1048572 0 -2\n' >/run/swaps
mount --bind /run/swaps /proc/swaps
`

func testWhatMakesANodeUnfit(t *testing.T, p patient) {
	p.Sh(t, kubeadmLayout+"sed -i 's/^failSwapOn: .*/failSwapOn: true/' /lab/kubelet.yaml; "+restartKubelet)
	agent := p.rig.StartAgent(t, p.Node, rig.Settings{Config: "overrides: [{name: blue, selector: pool=blue, settings: {skip: [clock]}}]"})
	agent.AwaitHealthy(t)

	t.Run("another override leaves nothing open", func(t *testing.T) {
		const changes = 20
		before := agent.Usage(t).Descriptors
		for i := range changes {
			p.rig.Kubectl(t, "label", "--overwrite", "node", p.Name, "pool="+[]string{"blue", "green"}[i%2])
			agent.AwaitMetric(t, `nodevet_check_status{check="runtime.health",status="pass"}`, true)
		}
		lab.Eventually(t, lab.Timeout, func() error {
			applied, after := strings.Count(agent.Log(t), "select other settings"), agent.Usage(t).Descriptors
			if applied < changes || after > before+changes/4 {
				return fmt.Errorf("%d changes took the agent from %d descriptors to %d", applied, before, after)
			}
			return nil
		})
	})

	t.Run("forwarding that is off under running pods", func(t *testing.T) {
		p.run(t, "forwarded")
		p.awaitRunning(t, "forwarded")
		mend := p.Fault(t, "echo 0 >/proc/sys/net/ipv4/ip_forward", "echo 1 >/proc/sys/net/ipv4/ip_forward")
		p.AwaitCondition(t, conditions.Unfit, corev1.ConditionTrue, "pods on this node are cut off")
		mend()
		p.AwaitCondition(t, conditions.Unfit, corev1.ConditionFalse)
	})

	t.Run("the kubelet's last words say whether swap stopped it", func(t *testing.T) {
		p.Sh(t, swapOn+`sed -i 's/""/"--network-plugin=cni"/' /var/lib/kubelet/kubeadm-flags.env; `+restartKubelet)
		p.AwaitCondition(t, preconditionProblem, corev1.ConditionTrue, "swap is on")
		t.Log(p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionTrue, "unknown flag", "Next: remove --network-plugin").Message)

		p.Sh(t, "sed -i s/--network-plugin=cni// /var/lib/kubelet/kubeadm-flags.env; "+restartKubelet)
		t.Log(p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionUnknown, "swap is on", "swapoff -a").Message)

		p.rig.Kubectl(t, "annotate", "node", p.Name, "nodevet.io/silence=swap")
		p.AwaitCondition(t, preconditionProblem, corev1.ConditionFalse)
		p.AwaitCondition(t, rig.KubeletProblem, corev1.ConditionTrue)
		p.AwaitCondition(t, conditions.Unfit, corev1.ConditionTrue)
	})
}
