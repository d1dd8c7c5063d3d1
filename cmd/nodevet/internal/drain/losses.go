package drain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nodevet/agent/findings"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

func (r *rehearsal) warn(reason string, pods []*pod, format, remedy string) {
	if len(pods) > 0 {
		r.add(Finding{Status: health.Warn, Reason: reason, Message: fmt.Sprintf(format, workloads(pods)), Remedy: remedy}, pods...)
	}
}

func (p *pod) hasEmptyDir() bool {
	return slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
}

func isEphemeral(v corev1.Volume) bool { return v.Ephemeral != nil }

func (r *rehearsal) localData() {
	r.warn("ScratchDataLost", r.where(func(p *pod) bool { return p.hasEmptyDir() || slices.ContainsFunc(p.Spec.Volumes, isEphemeral) }),
		"the emptyDir or ephemeral volumes of %s would be deleted", "copy out whatever cannot be made again")
	r.warn("HostDataLeft", r.where(func(p *pod) bool { return !p.stranded && !p.unowned && r.writesToHost(p) }),
		"%s would start elsewhere without what it has written to a hostPath", "if that data matters, copy it to the other nodes, or move it to a volume")
}

// writesToHost reports whether a pod can write to a directory of its node that does not tie it there.
func (r *rehearsal) writesToHost(p *pod) bool {
	return slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool {
		path := v.HostPath
		if v.PersistentVolumeClaim != nil {
			if claim, _ := objects.Get[corev1.PersistentVolumeClaim](r.Store, p.Namespace, v.PersistentVolumeClaim.ClaimName); claim != nil && claim.Spec.VolumeName != "" {
				if volume, _ := objects.Get[corev1.PersistentVolume](r.Store, "", claim.Spec.VolumeName); volume != nil {
					path = volume.Spec.HostPath
				}
			}
		}
		return path != nil && holdsData(path) && slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly })
		})
	})
}

// holdsData is false for sockets, devices and the system's own directories, which every node has.
func holdsData(path *corev1.HostPathVolumeSource) bool {
	kinds := []corev1.HostPathType{corev1.HostPathUnset, corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate}
	return slices.Contains(kinds, ptr.Deref(path.Type, "")) && !slices.ContainsFunc([]string{"/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/", "/var/run/"},
		func(system string) bool { return strings.HasPrefix(path.Path+"/", system) })
}

// readyReplicas lists the nodes on which each workload has a ready pod.
func readyReplicas(cluster *filter.Cluster) map[string][]string {
	nodes := map[string][]string{}
	for _, node := range cluster.Nodes {
		for _, t := range cluster.Tenants(node.Name) {
			if t.Traits.Ready && !t.Traits.Terminating && t.DaemonSet == "" {
				name := workloadName(t.Traits.Namespace, t.ID, t.Traits.Owner())
				nodes[name] = append(nodes[name], node.Name)
			}
		}
	}
	return nodes
}

func (r *rehearsal) interruptions(ready map[string][]string) {
	isJob := func(p *pod) bool { return objects.OwnerOf(p.Pod).Kind == string(objects.Job) }
	r.warn("LastReplica", r.where(func(p *pod) bool {
		elsewhere := slices.ContainsFunc(ready[p.workload()], func(node string) bool { return !r.drains(node) })
		guarded := p.held || p.allowance != nil && p.allowance.Status.DesiredHealthy > 0
		return objects.Ready(p.Pod) && !p.terminating() && !p.unowned && !p.stranded && !isJob(p) && !elsewhere && !guarded
	}), "%s would have no ready replica until a new pod has started", "if that gap matters, start a replica on another node first")
	r.warn("JobInterrupted", r.where(func(p *pod) bool { return isJob(p) && !p.terminating() && p.Status.Phase == corev1.PodRunning }),
		"the running work of %s would be lost, and may count as a failure", "cordon the node, and drain it once that work has ended")
}

// quorum looks ahead, since a drain leaves etcd running but is done in order to stop the node.
func (r *rehearsal) quorum(cluster *filter.Cluster) {
	var members, left int
	var stopping []string
	for _, node := range cluster.Nodes {
		member, healthy := etcdMember(node.Node, cluster.Tenants(node.Name))
		if member {
			members++
		}
		if healthy && r.drains(node.Name) {
			stopping = append(stopping, node.Name)
		} else if healthy {
			left++
		}
	}
	needed := members/2 + 1
	if len(stopping) == 0 || left >= needed {
		return
	}
	f := Finding{
		Status: health.Fail, Reason: "EtcdQuorum", Remedy: "stop one member at a time, and only while the others are healthy",
		Message: fmt.Sprintf("stopping %s after the drain would stop etcd, which needs %d of its %s and would have %d",
			words.Few(stopping), needed, words.Count(members, "member"), left),
	}
	if needed == members { // No order of work would avoid it.
		f.Status, f.Remedy = health.Warn, "back etcd up first, and expect the API server to be away while the node is"
	}
	r.add(f)
}

// etcdMember goes by kubeadm's and RKE2's static pod, or by the label of k3s and RKE.
func etcdMember(node *corev1.Node, pods []objects.Tenant) (member, healthy bool) {
	ready := findings.Condition(node, corev1.NodeReady)
	up := ready != nil && ready.Status == corev1.ConditionTrue
	for _, t := range pods {
		if t.Traits.Namespace == metav1.NamespaceSystem && t.Traits.Labels.Get("component") == "etcd" && strings.HasSuffix(t.ID, "-"+node.Name) {
			return true, up && t.Traits.Ready
		}
	}
	member = node.Labels["node-role.kubernetes.io/etcd"] == "true"
	return member, member && up
}
