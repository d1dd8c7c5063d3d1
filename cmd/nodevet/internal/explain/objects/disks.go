package objects

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The CSI drivers that have taken over Kubernetes' built-in disk types.
const (
	ebsDriver      = "ebs.csi.aws.com"
	gceDriver      = "pd.csi.storage.gke.io"
	azureDriver    = "disk.csi.azure.com"
	cinderDriver   = "cinder.csi.openstack.org"
	portworxDriver = "pxd.portworx.com"
)

// Attachment is a volume as a node's attach limit counts it. Driver is empty for one that no CSI driver serves.
type Attachment struct{ Driver, Handle string }

// Disk is a disk that a pod names in its own spec, with no claim.
type Disk struct {
	Attachment
	sharing  sharing
	monitors []string
}

// sharing says whether two pods on one node may use a disk.
type sharing int

const (
	shared sharing = iota
	readOnly
	exclusive
)

// Clashes reports whether one node cannot give two pods these disks.
func (d Disk) Clashes(other Disk) bool {
	sameCluster := len(d.monitors) == 0 || slices.ContainsFunc(d.monitors, func(m string) bool { return slices.Contains(other.monitors, m) })
	return d.Attachment == other.Attachment && sameCluster && max(d.sharing, other.sharing) == exclusive
}

func inlineDisk(v *corev1.Volume) (Disk, bool) {
	unless := func(onlyReads bool) sharing {
		if onlyReads {
			return readOnly
		}
		return exclusive
	}
	switch {
	case v.AWSElasticBlockStore != nil:
		return Disk{Attachment: Attachment{ebsDriver, v.AWSElasticBlockStore.VolumeID}, sharing: exclusive}, true
	case v.GCEPersistentDisk != nil:
		return Disk{Attachment: Attachment{gceDriver, v.GCEPersistentDisk.PDName}, sharing: unless(v.GCEPersistentDisk.ReadOnly)}, true
	case v.ISCSI != nil:
		return Disk{Attachment: Attachment{Handle: v.ISCSI.IQN}, sharing: unless(v.ISCSI.ReadOnly)}, true
	case v.RBD != nil:
		return Disk{Attachment{Handle: cmp.Or(v.RBD.RBDPool, "rbd") + "/" + v.RBD.RBDImage}, unless(v.RBD.ReadOnly), v.RBD.CephMonitors}, true
	case v.AzureDisk != nil:
		return Disk{Attachment: Attachment{azureDriver, v.AzureDisk.DataDiskURI}, sharing: shared}, true
	case v.Cinder != nil:
		return Disk{Attachment: Attachment{cinderDriver, v.Cinder.VolumeID}, sharing: shared}, true
	}
	return Disk{}, false
}

// AttachmentOf returns what a PersistentVolume counts as.
func AttachmentOf(volume *corev1.PersistentVolume) Attachment {
	switch v := &volume.Spec; {
	case v.CSI != nil:
		return Attachment{v.CSI.Driver, v.CSI.VolumeHandle}
	case v.AWSElasticBlockStore != nil:
		return Attachment{ebsDriver, v.AWSElasticBlockStore.VolumeID}
	case v.GCEPersistentDisk != nil:
		return Attachment{gceDriver, v.GCEPersistentDisk.PDName}
	case v.AzureDisk != nil:
		return Attachment{azureDriver, v.AzureDisk.DataDiskURI}
	case v.Cinder != nil:
		return Attachment{cinderDriver, v.Cinder.VolumeID}
	case v.PortworxVolume != nil:
		return Attachment{portworxDriver, v.PortworxVolume.VolumeID}
	}
	return Attachment{}
}

// Driver is the CSI driver that makes the class's volumes, or empty.
func (c *StorageClass) Driver() string {
	if !c.Provisions() {
		return ""
	}
	return cmp.Or(map[string]string{
		"kubernetes.io/aws-ebs": ebsDriver, "kubernetes.io/gce-pd": gceDriver, "kubernetes.io/azure-disk": azureDriver,
		"kubernetes.io/cinder": cinderDriver, "kubernetes.io/portworx-volume": portworxDriver,
	}[c.Provisioner], c.Provisioner)
}
