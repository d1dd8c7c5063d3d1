// Package nodereport answers `explain node`: it adds what the cluster's pods show to each taint's cause, and prints it.
package nodereport

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Report is the answer to `explain node`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// AsOf is the time that ages are counted from.
	AsOf time.Time `json:"asOf"`
	// FromFiles is true when AsOf is the newest time in a dump rather than now.
	FromFiles bool                `json:"fromFiles,omitempty"`
	Nodes     []taints.NodeReport `json:"nodes"`
	// Unread names what the caller was not allowed to read.
	Unread []string `json:"unread,omitempty"`
	// TaintsUnknown names the nodes that were read from a table, which shows no taints.
	TaintsUnknown []string `json:"taintsUnknown,omitempty"`
	// Log is what a daemon's log in the input shows.
	Log []health.Result `json:"log,omitempty"`
}

// Describe explains the given nodes of an inventory.
func Describe(catalogue taints.Catalogue, inv *objects.Inventory, nodes []*corev1.Node, now time.Time) Report {
	now = inv.AsOf(now).UTC().Truncate(time.Second)
	report := Report{APIVersion: health.APIVersion, AsOf: now, FromFiles: inv.Dated(), Nodes: []taints.NodeReport{}, Unread: inv.Unread, Log: inv.LogFindings}
	for _, node := range nodes {
		found, err := findings.FromNode(node)
		described := catalogue.Describe(node, found, absenceOf(&inv.Agents, node, found, now), now)
		for i, e := range described.Taints {
			if e.Key == taints.Uninitialized && e.Overdue {
				blameCloudController(&described.Taints[i], inv)
			}
		}
		if err != nil {
			described.Notes = append(described.Notes, taints.Clause(err.Error()))
		}
		if inv.NodeDetail(node.Name) == objects.StatusOnly {
			report.TaintsUnknown, described.Notes = append(report.TaintsUnknown, node.Name), nil
			if ready := findings.Condition(node, corev1.NodeReady); ready != nil && ready.Status != corev1.ConditionTrue {
				described.Notes = []string{"it is not ready, and a table does not say why: give -f the output of `kubectl describe node " + words.Shell(node.Name) + "`"}
			}
		}
		report.Nodes = append(report.Nodes, described)
	}
	return report
}

// blameCloudController adds what the cluster's pods show of the controller that should have acted.
func blameCloudController(e *taints.Explanation, inv *objects.Inventory) {
	controllers := inv.CloudControllers()
	if len(controllers) == 0 {
		if inv.PodCount() > 0 && len(inv.Unread) == 0 {
			e.Cause += "; no pod here looks like a cloud controller manager"
			e.Remedy = "install your cloud's controller manager, which lifts the taint; if these are not cloud machines, drop --cloud-provider=external from the kubelet and join them again"
		}
		return
	}
	// One that is bound to a node has got furthest, so its state says most.
	pod := controllers[max(0, slices.IndexFunc(controllers, func(p *corev1.Pod) bool { return p.Spec.NodeName != "" }))]
	name := "-n " + words.Shell(pod.Namespace) + " " + words.Shell(pod.Name)
	state, remedy := "is running but has not initialized it", "read the cloud controller's log with `kubectl logs "+name+"`, and correct its version, credentials or configuration; it then lifts the taint itself"
	switch crashing := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil }); {
	case pod.Spec.NodeName == "":
		state, remedy = "is itself waiting for a node", "see what holds that pod with `nodevet explain pod "+name+"`"
	case pod.Status.Phase == corev1.PodPending:
		state, remedy = "has not started", "see why with `kubectl describe pod "+name+"`"
	case crashing:
		state = "keeps failing"
	}
	e.Cause, e.Remedy = taints.Clause(fmt.Sprintf("%s; the controller's pod %s/%s %s", e.Cause, pod.Namespace, pod.Name, state)), remedy
}

// Only returns the report of one of its nodes.
func (r Report) Only(name string) Report {
	r.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), func(n taints.NodeReport) bool { return n.Name != name })
	r.TaintsUnknown = slices.DeleteFunc(slices.Clone(r.TaintsUnknown), func(other string) bool { return other != name })
	return r
}
