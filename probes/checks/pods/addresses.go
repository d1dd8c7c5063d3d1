package pods

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonLeaked     health.Reason = "PodAddressesLeaked"
	reasonUnreserved health.Reason = "PodAddressesUnreserved"

	hostLocal = "host-local"
)

// ipam is the part of a CNI config that host-local reads.
type ipam struct {
	Type    string `json:"type"`
	DataDir string `json:"dataDir"`
	addressRange
	Ranges [][]addressRange `json:"ranges"`
}

type addressRange struct {
	Subnet string `json:"subnet"`
	Start  string `json:"rangeStart"`
	End    string `json:"rangeEnd"`
}

// size is how many addresses pods can have, or 0 for a range that is not IPv4, the only kind that runs out.
func (r addressRange) size() int64 {
	subnet, err := netip.ParsePrefix(r.Subnet)
	if err != nil || !subnet.Addr().Is4() {
		return 0
	}
	number := func(address netip.Addr) int64 { return int64(binary.BigEndian.Uint32(address.AsSlice())) }
	gateway := number(subnet.Masked().Addr()) + 1
	first, last := gateway+1, gateway+1<<(32-subnet.Bits())-3
	if start, err := netip.ParseAddr(r.Start); err == nil && start.Is4() {
		first = max(first, number(start))
	}
	if end, err := netip.ParseAddr(r.End); err == nil && end.Is4() {
		last = number(end)
	}
	return max(0, last-first+1)
}

// pool is where host-local keeps a network's reservations, and how many there can be. That is 0 if the config does not say.
func (c *checks) pool(n network) (dir string, size int64) {
	for _, plugin := range n.Plugins {
		config := plugin.IPAM
		if plugin.Type == "flannel" { // It hands host-local the range that its daemon was given.
			config.Type = hostLocal
			for _, line := range c.Host.ConfigLines("/run/flannel/subnet.env") {
				if subnet, found := strings.CutPrefix(line, "FLANNEL_SUBNET="); found {
					config.Subnet = subnet
				}
			}
		}
		if config.Type != hostLocal {
			continue
		}
		for _, r := range append(slices.Concat(config.Ranges...), config.addressRange) {
			size += r.size()
		}
		return path.Join(cmp.Or(config.DataDir, "/var/lib/cni/networks"), n.Name), size
	}
	return "", 0
}

func (c *checks) addresses(ctx context.Context) health.Result {
	s, err := c.readSetup(ctx)
	if err != nil {
		return runtimeSilent()
	}
	for _, n := range s.networks {
		if dir, size := c.pool(n); dir != "" {
			return c.judgePool(ctx, dir, size)
		}
	}
	return health.Skipped("the runtime shows no pod network that takes its addresses from %s", hostLocal)
}

func (c *checks) judgePool(ctx context.Context, dir string, size int64) health.Result {
	reserved := slices.DeleteFunc(c.Host.Names(dir), func(name string) bool {
		address, err := netip.ParseAddr(name)
		return err != nil || !address.Is4()
	})
	// The files were listed first, so a pod that starts meanwhile does not look leaked.
	sandboxes, err := c.Runtime.Sandboxes(ctx, nil)
	if err != nil {
		return runtimeSilent()
	}
	used := int64(len(reserved))
	leaked, without := c.compare(dir, reserved, sandboxes, c.starting(ctx, sandboxes))
	if pods := c.unreserved(ctx, dir, without); len(pods) > 0 {
		return health.Warned(reasonUnreserved, "%s has no reservation for the address of %s, so a new pod can be given the same one", dir, words.Few(pods)).
			WithRemedy("delete those pods, so that they start again with an address of their own, and find what emptied the directory").
			WithFacts(health.Facts{Path: dir}).AsEscalating()
	}
	if leaked == 0 && (used < size || size == 0) {
		return health.Passed("%s holds %s", dir, ofSize(used, size)).WithFacts(health.Facts{Path: dir})
	}
	found := fmt.Sprintf("%s holds %s, and %d of them belong to pods that no longer exist", dir, ofSize(used, size), leaked)
	remedy := c.Advice().OrReboot("delete each file in " + dir + " whose first line is not an id that `crictl pods -q` lists")
	// A node's usual range has 253 addresses.
	const manyLeaked = 128
	var result health.Result
	switch {
	case size > 0 && used >= size && leaked > 0:
		result = health.Failed(reasonLeaked, "no address is left for new pods: %s", found)
	case size > 0 && used >= size:
		result, remedy = health.Warned(reasonAddresses, "pods use all %d addresses of this node's range", size), "give the node a larger pod range, or a lower maxPods"
	case size > 0 && leaked >= size-used, size == 0 && leaked >= manyLeaked:
		result = health.Warned(reasonLeaked, "%s", found).AsEscalating()
	default:
		return health.Passed("%s", found).WithFacts(health.Facts{Path: dir})
	}
	return result.WithRemedy("%s", remedy).WithFacts(health.Facts{Path: dir, Value: &leaked})
}

func ofSize(used, size int64) string {
	if size == 0 {
		return words.Count(used, "reservation")
	}
	return fmt.Sprintf("%s of %d", words.Count(used, "reservation"), size)
}

// starting counts the node's pods that have no running sandbox. The runtime may be making one for each.
func (c *checks) starting(ctx context.Context, sandboxes []*runtimeapi.PodSandbox) int64 {
	return int64(len(slices.DeleteFunc(c.Host.BestEffort().Names(c.podsDir(ctx)), func(uid string) bool {
		return slices.ContainsFunc(sandboxes, func(s *runtimeapi.PodSandbox) bool { return isReady(s) && s.GetMetadata().GetUid() == uid })
	})))
}

// compare counts the reservations whose sandbox the runtime does not have, and returns the running sandboxes that have none.
// containerd reserves an address before it lists the sandbox, so one recent reservation is spared for each starting pod.
func (c *checks) compare(dir string, reserved []string, sandboxes []*runtimeapi.PodSandbox, starting int64) (leaked int64, without []*runtimeapi.PodSandbox) {
	// The kubelet gives up on a sandbox after 4 minutes.
	const mostRead, recent = 4096, 10 * time.Minute
	holds := map[string]bool{}
	for _, sandbox := range sandboxes {
		holds[sandbox.GetId()] = false
	}
	for _, name := range reserved[:min(len(reserved), mostRead)] {
		text, err := c.Host.ReadFile(dir + "/" + name)
		id, _, _ := strings.Cut(string(text), "\n")
		if _, listed := holds[strings.TrimSpace(id)]; listed {
			holds[strings.TrimSpace(id)] = true
			continue
		}
		switch info, statErr := c.Host.Stat(dir + "/" + name); {
		case err != nil, statErr != nil: // It was released meanwhile.
		case starting > 0 && time.Since(info.ModTime()) < recent:
			starting--
		default:
			leaked++
		}
	}
	return leaked, slices.DeleteFunc(slices.Clone(sandboxes), func(s *runtimeapi.PodSandbox) bool { return holds[s.GetId()] || !isReady(s) })
}

// unreserved names the pods that use an address which host-local takes for free. Those on the host's network have none.
func (c *checks) unreserved(ctx context.Context, dir string, sandboxes []*runtimeapi.PodSandbox) []string {
	const inspected = 16
	pods, _ := cri.Ask(ctx, c.Runtime, func(ctx context.Context, conn *cri.Connection) (pods []string, _ error) {
		for _, sandbox := range sandboxes[:min(inspected, len(sandboxes))] {
			answer, _ := conn.Runtime.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: sandbox.GetId()})
			status := answer.GetStatus()
			address, err := netip.ParseAddr(status.GetNetwork().GetIp())
			if err != nil || status.GetState() != runtimeapi.PodSandboxState_SANDBOX_READY || onHostNetwork(status) {
				continue
			}
			holder, err := c.Host.ReadFile(dir + "/" + address.String())
			if errors.Is(err, fs.ErrNotExist) || err == nil && !strings.HasPrefix(string(holder), sandbox.GetId()) {
				pods = append(pods, sandbox.GetMetadata().GetNamespace()+"/"+sandbox.GetMetadata().GetName())
			}
		}
		return pods, nil
	})
	slices.Sort(pods)
	return pods
}
