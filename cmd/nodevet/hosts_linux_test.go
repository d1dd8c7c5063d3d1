package main

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/probes/distro"
	"nodevet/probes/health"
)

// ownMachine skips the checks that a fixture cannot answer for: they see the disk, clock and addresses of the machine that runs the test.
const ownMachine = " --skip nodefs,imagefs,clock.sync,network.address"

func TestAStockNodeOfEachProfileHasNoWarning(t *testing.T) {
	for _, profile := range distro.Names() {
		if profile == distro.Auto || strings.HasSuffix(profile, "-windows") {
			continue
		}
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			// microk8s's units need a systemd and RKE1's engine a Docker, so their own packages test those.
			report := buildHost(t, profile, "").report("check" + ownMachine + map[string]string{"microk8s": ",microk8s.services", "rke1": ",docker"}[profile])
			if report.Profile != profile {
				t.Errorf("detected %s (%s)", report.Profile, report.ProfileEvidence)
			}
			for _, check := range report.Checks {
				examined := []health.ID{health.KubeletHealth, health.RuntimeHealth, health.MemoryAvailable, "host.allocatable", "swap.active", "kernel.forwarding"}
				if check.Status.IsProblem() || slices.Contains(examined, check.ID) && check.Status != health.Pass || strings.Contains(check.Message, "assumed") {
					t.Errorf("%s is %s: %s", check.ID, check.Status, check.Message)
				}
			}
		})
	}
}

func TestVariantsOfTheStockNodesAreJudgedByTheirOwnRules(t *testing.T) {
	var cases []struct {
		Name, Stock, Command, Profile string
		With                          hostLayer
		// Want maps a check to its status, or to "any", and then to a pattern for its message and remedy.
		Want map[health.ID]string
	}
	table, err := os.ReadFile("testdata/hosts/variants.yaml")
	if err := cmp.Or(err, yaml.UnmarshalStrict(table, &cases)); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			changes, _ := yaml.Marshal(c.With)
			h := buildHost(t, c.Stock, string(changes))
			for id, want := range c.Want {
				report := h.report(cmp.Or(c.Command, "check") + " --only " + string(id))
				got := report.Checks[0]
				status, pattern, _ := strings.Cut(want, " ")
				if status != "any" && status != string(got.Status) || !regexp.MustCompile(pattern).MatchString(got.Message+" | "+got.Remedy) {
					t.Errorf("%s is %s: %s | %s\nwant %s", id, got.Status, got.Message, got.Remedy, want)
				}
				if want := cmp.Or(c.Profile, c.Stock); report.Profile != want {
					t.Errorf("detected %s (%s), want %s", report.Profile, report.ProfileEvidence, want)
				}
			}
		})
	}
}

func TestAControlPlaneWithNoKubeletHasNoWarning(t *testing.T) {
	const unprepared = `, /proc/sys/net/ipv4/ip_forward: "0", /proc/sys/net/bridge/bridge-nf-call-iptables: "0"}}`
	for profile, changes := range map[string]string{
		"k3s":  `{files: {/etc/rancher/k3s/config.yaml: "disable-agent: true"` + unprepared,
		"rke2": `{processes: {60: {name: rke2, title: rke2 server, service: rke2-server}, 70: null}, files: {/etc/systemd/system/multi-user.target.wants/rke2-server.service: "", /etc/rancher/rke2/config.yaml: "disable-agent: true"` + unprepared,
		"k0s":  `{processes: {60: {name: k0s, command: k0s controller, service: k0sworker}, 70: null}, files: {/run/k0s/kubelet/config.yaml: null` + unprepared,
	} {
		for _, check := range buildHost(t, profile, changes).report("check" + ownMachine).Checks {
			needsKubelet := check.ID == health.KubeletHealth || check.ID == health.RuntimeHealth
			if check.Status.IsProblem() || needsKubelet && !strings.Contains(check.Message, "runs no kubelet") {
				t.Errorf("%s: %s is %s: %s", profile, check.ID, check.Status, check.Message)
			}
		}
	}
}

func TestAManagedHostIsNeverToldToUseItsShell(t *testing.T) {
	const broken = `
interfaces: [cni0, veth0]
files:
  /etc/cni/net.d/00.conf: '{"type": "bridge", "isGateway": true}'
  /run/multus/cni/net.d/00.conf: '{"type": "bridge", "isGateway": true}'
  /proc/sys/kernel/hostname: w_1
  /proc/sys/kernel/panic: "0"
  /proc/sys/fs/inotify/max_user_instances: "8"
  /proc/sys/net/ipv4/ip_forward: "0"
  /proc/sys/net/bridge/bridge-nf-call-iptables: null
  /proc/sys/net/netfilter/nf_conntrack_count: "131072"
  /proc/1/mountinfo: "1 0 8:1 / / rw,noexec - ext4 /dev/sda1 rw"
`
	byHand := regexp.MustCompile("`(sysctl|modprobe|hostnamectl|swapoff|mount|systemctl|sed|echo) |install ")
	for profile, tool := range map[string]string{"talos": "talosctl", "bottlerocket": "apiclient", "openshift": "MachineConfig"} {
		advised := 0
		for _, check := range buildHost(t, profile, broken).report("check --skip nodefs,imagefs").Checks {
			if byHand.MatchString(check.Remedy) {
				t.Errorf("%s: %s advises: %s", profile, check.ID, check.Remedy)
			}
			if strings.Contains(check.Remedy, tool) {
				advised++
			}
		}
		if advised < 5 {
			t.Errorf("%s: only %d remedies name %s", profile, advised, tool)
		}
	}
}
