package kube

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"nodevet/probes/witness"
	"nodevet/probes/witness/local"
)

const (
	// witnessName is that of the ConfigMap of complaints, and the start of each witness's.
	witnessName = "nodevet-witness"
	// complaintSlots bounds the ConfigMap. Nodes that share a slot take turns in it.
	complaintSlots = 64
	// witnessTimeout is short, since a test waits for these requests.
	witnessTimeout = 4 * time.Second
)

// witnesses is the witness.Directory of a real cluster.
type witnesses struct {
	*ownNode
	namespace string
}

func (n *ownNode) Witnesses(namespace string) witness.Directory { return witnesses{n, namespace} }

// Sample reads one page from a place in the list of pods, whose names end at random, and goes on from the start
// if the list ends there.
func (w witnesses) Sample(ctx context.Context, place uint64, size int) ([]witness.Peer, error) {
	const letters = "bcdfghjklmnpqrstvwxz2456789" // Those of generated names.
	name := witnessName + "-"
	for range 5 {
		name, place = name+string(letters[place%uint64(len(letters))]), place/uint64(len(letters))
	}
	pods, err := w.page(ctx, size+1, continueAt(name))
	if err != nil && !apierrors.IsBadRequest(err) {
		return nil, err
	}
	if len(pods) <= size {
		first, err := w.page(ctx, size+1, "")
		if err != nil {
			return nil, err
		}
		pods = append(pods, first...)
	}
	var peers []witness.Peer
	for i := range pods {
		peer := peerOf(&pods[i])
		known := func(other witness.Peer) bool { return other.Node == peer.Node }
		if len(peer.Addresses) > 0 && peer.Node != w.name && len(peers) < size && !slices.ContainsFunc(peers, known) {
			peers = append(peers, peer)
		}
	}
	return peers, nil
}

// continueAt is the token that the API server itself gives out to resume a list at the newest version. The API has no
// other way to start in the middle. A server that refuses it gives every node the first page.
func continueAt(name string) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"v":"meta.k8s.io/v1","rv":-1,"start":%q}`, name))
}

func (w witnesses) page(ctx context.Context, limit int, token string) ([]corev1.Pod, error) {
	client, err := w.connection()
	if err != nil {
		return nil, err
	}
	list := &corev1.PodList{}
	err = client.Get().Namespace(w.namespace).Resource("pods").SetHeader("Accept", acceptProtobuf).
		Param("labelSelector", labels.Set(local.Labels()).String()).Param("limit", strconv.Itoa(limit)).Param("continue", token).
		MaxRetries(0).Timeout(witnessTimeout).Do(ctx).Into(list)
	return list.Items, err
}

// peerOf gives no address to a pod that is not ready, since that may be another pod's by now.
func peerOf(pod *corev1.Pod) witness.Peer {
	peer := witness.Peer{Node: pod.Spec.NodeName, Key: string(pod.UID)}
	peer.Host, _ = netip.ParseAddr(pod.Status.HostIP)
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, ip := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(ip.IP); err == nil && ready && pod.DeletionTimestamp == nil {
			peer.Addresses = append(peer.Addresses, address)
		}
	}
	return peer
}

// complaints is the part of the ConfigMap that is read and patched.
type complaints struct {
	Data map[string]string `json:"data"`
}

func slotOf(node string) string {
	return "complaint-" + strconv.Itoa(int(crc32.ChecksumIEEE([]byte(node))%complaintSlots))
}

func (w witnesses) Complain(ctx context.Context, about string, complaint witness.Complaint) error {
	complaint.About, complaint.By = about, w.name
	text, textErr := json.Marshal(complaint)
	body, bodyErr := json.Marshal(complaints{map[string]string{slotOf(about): string(text)}})
	client, err := w.connection()
	if err := cmp.Or(textErr, bodyErr, err); err != nil {
		return err
	}
	return client.Patch(types.MergePatchType).Namespace(w.namespace).Resource("configmaps").Name(witnessName).
		Body(body).MaxRetries(0).Timeout(witnessTimeout).Do(ctx).Error()
}

func (w witnesses) Complaint(ctx context.Context) (complaint witness.Complaint, err error) {
	client, err := w.connection()
	if err != nil {
		return complaint, err
	}
	body, err := client.Get().Namespace(w.namespace).Resource("configmaps").Name(witnessName).MaxRetries(0).Timeout(witnessTimeout).DoRaw(ctx)
	if err != nil {
		return complaint, err
	}
	var all complaints
	if json.Unmarshal(body, &all) != nil || json.Unmarshal([]byte(all.Data[slotOf(w.name)]), &complaint) != nil || complaint.About != w.name {
		return witness.Complaint{}, nil
	}
	return complaint, nil
}
