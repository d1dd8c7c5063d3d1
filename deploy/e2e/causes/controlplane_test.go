//go:build e2e && linux && long

package causes

import (
	"fmt"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

// staticPod runs one of the lab's own programs, with the node's libraries.
func staticPod(name, flags string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: kube-system}, spec: {hostNetwork: true, terminationGracePeriodSeconds: 1,
  volumes: [{name: lib, hostPath: {path: /usr/lib}}, {name: lib64, hostPath: {path: /usr/lib64}},
    {name: tools, hostPath: {path: %[2]s}}, {name: data, hostPath: {path: /var/lib/plane, type: DirectoryOrCreate}}],
  containers: [{name: %[1]s, image: '%[3]s', command: [%[2]s/k8s/bin/%[1]s, %[4]s],
    volumeMounts: [{name: lib, mountPath: /lib}, {name: lib64, mountPath: /lib64}, {name: tools, mountPath: %[2]s}, {name: data, mountPath: /data}]}]}}`,
		name, lab.Tools(), lab.Busybox, flags)
}

func TestWhatOnlyTheHostSees(t *testing.T) {
	r := rig.Start(t)
	p := patient{r.AddNode(t, "plane"), r}
	p.WriteFile(t, "/lab/manifests/etcd.yaml", staticPod("etcd", "--data-dir=/data/etcd, --quota-backend-bytes=4194304"))
	p.WriteFile(t, "/lab/manifests/kube-scheduler.yaml", staticPod("kube-scheduler", "--address=0.0.0.0, --tls-cert-file=/data/server.crt"))
	p.Sh(t, `mkdir -p /var/lib/plane; cp /lab/kubelet.crt /var/lib/plane/server.crt
		sed -i /^tls/d /lab/kubelet.yaml; printf '%s\n' 'staticPodPath: manifests' 'serverTLSBootstrap: true' >>/lab/kubelet.yaml; `+restartKubelet)

	t.Run("etcd at its quota", func(t *testing.T) {
		p.says(t, "controlplane.etcd", health.Pass, "/var/lib/plane/etcd/member/snap/db has .* of its quota of 4 MiB")
		p.Sh(t, `until etcdctl endpoint health; do sleep 0.5; done
			until head -c 100000 /dev/zero | tr '\0' x | etcdctl put key 2>&1 | grep 'database space exceeded'; do sleep 0.1; done`)
		p.says(t, "controlplane.etcd", health.Fail, "refuses writes")
		p.Sh(t, `etcdctl compact --physical $(etcdctl endpoint status -w fields | awk '/"Revision"/ { print $3 }')
			etcdctl defrag; etcdctl alarm disarm; etcdctl put key value`)
		p.says(t, "controlplane.etcd", health.Pass, "of its quota")
	})

	t.Run("a component with a removed flag", func(t *testing.T) {
		p.says(t, "controlplane.pods", health.Fail, "kube-system/kube-scheduler keeps restarting.*its last words: .*unknown flag: --address")
		p.says(t, "controlplane.certificates", health.Pass, "1 certificate")
	})

	t.Run("a serving certificate that nobody approves", func(t *testing.T) {
		p.says(t, health.KubeletServing, health.Fail, "its request waits for approval.*system:node:"+p.Name)
	})

	testWhereThePathEnds(t, p)
}
