// Package objects holds what `explain` needs to know of a cluster, and no more, so that 150,000 pods take tens of
// megabytes. Files and the API server both fill an Inventory.
package objects

import (
	"path"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kind is one kind of Kubernetes object, as files, the API server and kubectl name it.
type Kind struct {
	Name   string
	Group  string
	Plural string
	Short  string
	// Namespaced is false for a kind of the whole cluster.
	Namespaced bool

	// betas are earlier versions of the group that have the same fields as v1, newest first.
	betas  []string
	family family
	// byName is true if the kind is never listed, however many of its objects are looked up.
	byName bool
	// sample has the type that the kind decodes into. Nodes and pods have none, as the inventory keeps them.
	sample metav1.Object
}

// family is a set of kinds that people collect together.
type family int

const (
	unrelated family = iota
	workloads
	storage
	devices
)

const (
	storageGroup  = "storage.k8s.io"
	resourceGroup = "resource.k8s.io"
)

var resourceBetas = []string{"v1beta2", "v1beta1"}

// Kinds is every kind that nodevet reads.
var Kinds = []*Kind{
	{Name: "Node", Plural: "nodes", Short: "no"},
	{Name: "Pod", Plural: "pods", Short: "po", Namespaced: true, family: workloads},
	{Name: "Namespace", Plural: "namespaces", Short: "ns", sample: (*corev1.Namespace)(nil)},
	{Name: "Event", Plural: "events", Short: "ev", Namespaced: true, sample: (*Event)(nil)},
	{Name: "Secret", Plural: "secrets", Namespaced: true, byName: true, sample: (*Secret)(nil)},
	{Name: "ConfigMap", Plural: "configmaps", Short: "cm", Namespaced: true, byName: true, sample: (*ConfigMap)(nil)},
	{Name: "ServiceAccount", Plural: "serviceaccounts", Short: "sa", Namespaced: true, sample: (*corev1.ServiceAccount)(nil)},
	{Name: "LimitRange", Plural: "limitranges", Short: "limits", Namespaced: true, sample: (*corev1.LimitRange)(nil)},
	{Name: "ResourceQuota", Plural: "resourcequotas", Short: "quota", Namespaced: true, sample: (*corev1.ResourceQuota)(nil)},
	{Name: "PriorityClass", Group: "scheduling.k8s.io", Plural: "priorityclasses", Short: "pc", sample: (*schedulingv1.PriorityClass)(nil)},
	{Name: "RuntimeClass", Group: "node.k8s.io", Plural: "runtimeclasses", betas: []string{"v1beta1"}, sample: (*nodev1.RuntimeClass)(nil)},
	{Name: "PodDisruptionBudget", Group: "policy", Plural: "poddisruptionbudgets", Short: "pdb", Namespaced: true, betas: []string{"v1beta1"}, sample: (*policyv1.PodDisruptionBudget)(nil)},
	{Name: "Lease", Group: "coordination.k8s.io", Plural: "leases", Namespaced: true, sample: (*coordinationv1.Lease)(nil)},

	{Name: "Deployment", Group: "apps", Plural: "deployments", Short: "deploy", Namespaced: true, family: workloads, sample: (*Controller)(nil)},
	{Name: "ReplicaSet", Group: "apps", Plural: "replicasets", Short: "rs", Namespaced: true, family: workloads, sample: (*Controller)(nil)},
	{Name: "StatefulSet", Group: "apps", Plural: "statefulsets", Short: "sts", Namespaced: true, family: workloads, sample: (*Controller)(nil)},
	{Name: "DaemonSet", Group: "apps", Plural: "daemonsets", Short: "ds", Namespaced: true, family: workloads, sample: (*Controller)(nil)},
	{Name: "Job", Group: "batch", Plural: "jobs", Namespaced: true, family: workloads, sample: (*Controller)(nil)},
	{Name: "CronJob", Group: "batch", Plural: "cronjobs", Short: "cj", Namespaced: true, betas: []string{"v1beta1"}, family: workloads, sample: (*Controller)(nil)},

	{Name: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", Short: "pvc", Namespaced: true, family: storage, sample: (*corev1.PersistentVolumeClaim)(nil)},
	{Name: "PersistentVolume", Plural: "persistentvolumes", Short: "pv", family: storage, sample: (*corev1.PersistentVolume)(nil)},
	{Name: "StorageClass", Group: storageGroup, Plural: "storageclasses", Short: "sc", family: storage, sample: (*StorageClass)(nil)},
	{Name: "CSINode", Group: storageGroup, Plural: "csinodes", family: storage, sample: (*storagev1.CSINode)(nil)},
	{Name: "CSIDriver", Group: storageGroup, Plural: "csidrivers", betas: []string{"v1beta1"}, family: storage, sample: (*storagev1.CSIDriver)(nil)},
	{Name: "CSIStorageCapacity", Group: storageGroup, Plural: "csistoragecapacities", Namespaced: true, betas: []string{"v1beta1"}, family: storage, sample: (*storagev1.CSIStorageCapacity)(nil)},
	{Name: "VolumeAttachment", Group: storageGroup, Plural: "volumeattachments", family: storage, sample: (*storagev1.VolumeAttachment)(nil)},

	{Name: "ResourceClaim", Group: resourceGroup, Plural: "resourceclaims", Namespaced: true, betas: resourceBetas, family: devices, sample: (*resourcev1.ResourceClaim)(nil)},
	{Name: "ResourceClaimTemplate", Group: resourceGroup, Plural: "resourceclaimtemplates", Namespaced: true, betas: resourceBetas, family: devices, sample: (*resourcev1.ResourceClaimTemplate)(nil)},
	{Name: "DeviceClass", Group: resourceGroup, Plural: "deviceclasses", betas: resourceBetas, family: devices, sample: (*resourcev1.DeviceClass)(nil)},
	{Name: "ResourceSlice", Group: resourceGroup, Plural: "resourceslices", betas: resourceBetas, family: devices, sample: (*resourcev1.ResourceSlice)(nil)},
}

func find(is func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(Kinds, is); i >= 0 {
		return Kinds[i]
	}
	return nil
}

// Lookup takes kubectl's spellings: Deployment, deployments, deploy, deployment.apps. It returns nil for any other kind.
func Lookup(word string) *Kind {
	word, _, _ = strings.Cut(word, ".")
	return find(func(k *Kind) bool {
		return strings.EqualFold(word, k.Name) || strings.EqualFold(word, k.Plural) || k.Short != "" && strings.EqualFold(word, k.Short)
	})
}

// Identify returns the kind of an object in a file. It returns nil for a namesake, such as Longhorn's Node or Volcano's Job.
func Identify(apiVersion, name string) *Kind {
	group, _, grouped := strings.Cut(apiVersion, "/")
	return find(func(k *Kind) bool {
		alias := group == "extensions" && k.Group == "apps" || group == "events.k8s.io" && k.Name == "Event"
		return strings.EqualFold(name, k.Name) && (!grouped || group == k.Group || alias)
	})
}

// IsWorkload reports whether the kind is, or makes, pods.
func (k *Kind) IsWorkload() bool { return k.family == workloads }

// APIVersions returns those under which an API server may serve the kind, newest first.
func (k *Kind) APIVersions() (versions []string) {
	for _, version := range append([]string{"v1"}, k.betas...) {
		versions = append(versions, path.Join(k.Group, version))
	}
	return versions
}

// CollectCommand is the kubectl command whose output holds the given kinds, along with nodes and pods. Every
// cluster has namespaces and priority classes, so they also mark the output as whole: see Store.
func CollectCommand(kinds []*Kind) string {
	names := []string{"nodes", "pods", "namespaces", "priorityclasses"}
	for _, k := range Kinds {
		related := slices.ContainsFunc(kinds, func(wanted *Kind) bool { return wanted == k || k.family >= storage && k.family == wanted.family })
		// Not every cluster serves the device kinds, and kubectl prints nothing if one kind is unknown.
		if (related || k.family == storage || k.Name == "RuntimeClass") && !slices.Contains(names, k.Plural) {
			names = append(names, k.Plural)
		}
	}
	return "kubectl get " + strings.Join(names, ",") + " -A -o json"
}
