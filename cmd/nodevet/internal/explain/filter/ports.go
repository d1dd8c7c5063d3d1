package filter

import (
	"fmt"
	"slices"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindHostPort is a host port that another pod has.
const KindHostPort Kind = "hostPort"

func hostPorts(c *Cycle) check {
	if len(c.Pod.Usage.Ports) == 0 {
		return nil
	}
	return func(_ *Candidate, pods []*objects.Tenant, result *Result) {
		first := map[*objects.Tenant]*takenPort{}
		for _, port := range c.Pod.Usage.Ports {
			i := slices.IndexFunc(pods, func(t *objects.Tenant) bool { return slices.ContainsFunc(t.Ports, port.Clashes) })
			if i < 0 {
				continue
			}
			r := &takenPort{Cause: Cause{Kind: KindHostPort, Key: fmt.Sprintf("%d/%s", port.Port, port.Protocol), Evictable: true}, holder: pods[i]}
			if r.Shared = first[r.holder] != nil; !r.Shared {
				first[r.holder], r.Effort = r, EffortFree
			}
			first[r.holder].ports = append(first[r.holder].ports, r.Key)
			result.add(r)
		}
	}
}

type takenPort struct {
	Cause
	holder *objects.Tenant
	// ports, in the first reason for a holder, are all that it has taken.
	ports []string
}

func (r *takenPort) Explain(c *Cycle, node *Candidate) Wording {
	ports := "port " + r.Key
	if len(r.ports) > 1 {
		ports = "ports " + words.Few(r.ports)
	}
	w := Wording{
		Brief: "a clash on host " + ports, Message: fmt.Sprintf("host port %s is taken by %s", r.Key, r.holder.ID),
		Predicate: fmt.Sprintf("has given host %s to %s", ports, r.holder.ID),
		Remedies:  advise("use a Service or another host port instead of %s, or move %s off %s%s", ports, r.holder.ID, node.Name, c.orAddNode()),
	}
	if r.holder.DaemonSet != "" {
		w.Remedies = append(advise("move this pod, or the Service that it is made for, off %s", ports),
			advise("remove %s, or whatever installed it, if it is not wanted; deleting only its pod, or adding a node, brings the same clash back", ownerName(r.holder))...)
	}
	return w
}
