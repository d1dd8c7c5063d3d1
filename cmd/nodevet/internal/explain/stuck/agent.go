package stuck

import (
	"slices"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// suspects are the agent's checks that can account for one kind of failure: whole areas, and ids or their leading parts.
type suspects struct {
	areas  []health.Area
	checks []health.ID
}

var (
	ofMemory = suspects{areas: []health.Area{health.Memory}}
	ofPIDs   = suspects{areas: []health.Area{health.PIDs}}
	ofDisk   = suspects{areas: []health.Area{health.Disk}}
	// ofRuntime is for a sandbox or a container that does not start, or does not last.
	ofRuntime = suspects{
		[]health.Area{health.Memory, health.Disk, health.PIDs, health.Kernel, health.Starvation},
		[]health.ID{health.RuntimeHealth, health.DockerEngine, health.PodsStart, "pods.programs", "pods.sandboxImage", "cgroup", "limits", "windows.services", "windows.containers"},
	}
	// ofAnyStep is for a pod that has not started, and does not show where it is held up.
	ofAnyStep  = suspects{append([]health.Area{health.Runtime}, ofRuntime.areas...), []health.ID{health.KubeletHealth, "kubelet.contact", "cgroup", "limits"}}
	ofStopping = suspects{
		[]health.Area{health.Kernel, health.Starvation},
		[]health.ID{health.RuntimeHealth, health.DockerEngine, "pods.stop", "pods.volumes", "disk.filesystems", "hardware.disks"},
	}
	ofVolumes    = suspects{[]health.Area{health.Disk}, []health.ID{"pods.volumes", "kubelet.contact", "kernel.tasks", "hardware.disks"}}
	ofPodNetwork = suspects{checks: []health.ID{"network", health.RuntimeHealth, health.PodsStart, "pods.addresses", "pods.programs", "windows.network"}}
	ofPulling    = suspects{checks: []health.ID{"network.cards", "network.tables", "network.route", "network.resolver", "network.proxy", health.RuntimeHealth}}
)

func (s suspects) include(f findings.Finding) bool {
	return slices.Contains(s.areas, f.Area) || slices.ContainsFunc(s.checks, func(id health.ID) bool { return f.ID.Within(string(id)) })
}

// addAgentFinding adds the root of a failure that the node's agent reports among the suspects. Call it before any other remedy is added.
func (s *subject) addAgentFinding(c *cause, among suspects) *cause {
	if s.node == nil || s.node.Agent == nil || s.node.Agent.Stale {
		return c
	}
	failing := slices.DeleteFunc(slices.Clone(s.node.Agent.Checks), func(f findings.Finding) bool { return f.Status != health.Fail || f.Silenced })
	i := slices.IndexFunc(failing, among.include)
	if i < 0 {
		return c
	}
	found := failing[i]
	for range failing { // A damaged annotation may hold a circle.
		if i := slices.IndexFunc(failing, func(f findings.Finding) bool { return f.ID == found.CausedBy }); i >= 0 {
			found = failing[i]
		}
	}
	if c.say("on %s the agent's check %s fails: %s", s.node.Name, found.ID, found.Message); found.Remedy != "" {
		c.advise("on %s, %s", s.node.Name, found.Remedy)
	}
	return c
}
