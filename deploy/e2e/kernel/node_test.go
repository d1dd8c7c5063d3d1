//go:build e2e && linux

// Package kernel induces kernel and hardware faults under an agent that runs as the DaemonSet's pod.
package kernel

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

const oomPod = `containers: [{name: app, image: localhost/busybox:lab, command: [sh, -c, "sleep 3; exec dd if=/dev/zero of=/dev/null bs=64M"], resources: {limits: {memory: 24Mi}}}]`

func runPod(t *testing.T, l *lab.Lab, name, spec string) {
	t.Helper()
	l.Apply(t, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec:\n  restartPolicy: Never\n  %s", name, spec))
}

// A boxed node shares this machine's kernel, so it can have only the faults that stay inside it.
func TestFaultsOfANodeThatIsAContainer(t *testing.T) {
	l := lab.Start(t)
	node := l.AddNode(t, "w1")
	l.DeployAgent(t)
	node.AwaitCondition(t, "HostKernelProblem", corev1.ConditionFalse)

	runPod(t, l, "greedy", oomPod)
	lab.Eventually(t, lab.Timeout, func() error {
		events := l.Kubectl(t, "get", "events", "--field-selector", "reason=OOMKill", "-o", "jsonpath={.items[*].message}")
		if !strings.Contains(events, "container app of pod default/greedy") || !strings.Contains(events, "own memory limit of 24 MiB") {
			return fmt.Errorf("the Events say %q", events)
		}
		return nil
	})

	// The ioctl that shuts a filesystem down, as losing its disk does. The mount still shows rw.
	node.Sh(t, `findmnt -no SOURCE /var/lib | grep -q ^/dev/loop
		perl -e 'open D, "/var/lib"; ioctl(D, 0x8004587d, $flag = pack "I", 1) or die $!'`)
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "mounted at /var/lib", "shut down")
	withoutLog := node.Nodevet(t, "check", "--only", "nodefs,kubelet.directory", "-o", "wide")
	if withoutLog.Exit != 1 || !strings.Contains(withoutLog.Stdout, "has shut down") || strings.Contains(withoutLog.Stdout, "is on a writable") {
		t.Error(withoutLog)
	}
}
