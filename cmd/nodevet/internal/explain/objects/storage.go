package objects

import (
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// DefaultClassAnnotation marks the StorageClass of claims that name none.
const DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// StorageClass is Kubernetes' own, with the questions that the rules ask of it.
type StorageClass struct{ storagev1.StorageClass }

// IsDefault reports whether claims that name no class get this one.
func (c *StorageClass) IsDefault() bool {
	return c.Annotations[DefaultClassAnnotation] == "true" || c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// WaitsForPod reports whether the class leaves binding to the scheduler.
func (c *StorageClass) WaitsForPod() bool {
	return ptr.Deref(c.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// Provisions reports whether the class makes volumes on demand.
func (c *StorageClass) Provisions() bool {
	return c.Provisioner != "" && c.Provisioner != "kubernetes.io/no-provisioner"
}
