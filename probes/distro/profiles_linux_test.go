package distro_test

import (
	"strings"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
)

type files = hosttest.Files

func settingsOf(t *testing.T, sets ...files) (distro.Profile, string, kubelet.State) {
	t.Helper()
	h := hosttest.New(t, sets...).Host
	profile, evidence, err := distro.Choose(distro.Auto, h)
	if err != nil {
		t.Fatal(err)
	}
	finder, err := kubelet.NewFinder(h, profile, "", "")
	if err != nil {
		t.Fatal(err)
	}
	return profile, evidence, finder.Look(t.Context())
}

func TestEachProfileFindsItsKubeletsConfig(t *testing.T) {
	const config, flag = `{"evictionHard": {"nodefs.available": "7%"}}`, "--eviction-hard=nodefs.available<7%"
	for name, tree := range map[string]files{
		"kubeadm":   {"/var/lib/kubelet/kubeadm-flags.env": "", "/var/lib/kubelet/config.yaml": config},
		"k3s":       {"/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf": config},
		"rke2":      {"/var/lib/rancher/rke2/agent/etc/kubelet.conf.d/00-rke2-defaults.conf": config},
		"k0s":       {"/var/lib/k0s/kubelet.conf": "", "/run/k0s/kubelet/config.yaml": config},
		"microk8s":  {distro.MicroK8sData + "/args/kubelet": `--eviction-hard="nodefs.available<7%"`},
		"openshift": {"/etc/machine-config-daemon/currentconfig": "", "/etc/kubernetes/kubelet.conf": config},
		"eks":       {"/etc/kubernetes/kubelet/config.json": "{}", "/etc/kubernetes/kubelet/config.json.d/40-nodeadm.conf": config},
		"aks":       {"/opt/azure/containers/provision.sh": "", "/etc/default/kubelet": "KUBELET_FLAGS=" + flag},
		"gke":       {"/home/kubernetes/kubelet-config.yaml": config},
		"talos":     {"/etc/kubernetes/kubeconfig-kubelet": "", "/etc/kubernetes/kubelet.yaml": config},
		"rke1":      {"/etc/kubernetes/ssl/kubecfg-kube-node.yaml": "", "/proc/9/cmdline": "kubelet\x00" + flag},
		"generic":   {"/var/lib/kubelet/config.yaml": config},
	} {
		t.Run(name, func(t *testing.T) {
			// A stray kubeadm binary must not outweigh a distribution's own state.
			stray := files{"/proc/uptime": "1 1"}
			if name != "generic" {
				stray["/usr/bin/kubeadm"] = ""
			}
			profile, evidence, state := settingsOf(t, stray, tree)
			if profile.Name != name || !strings.HasPrefix(evidence, "found ") {
				t.Errorf("detected %s (%s)", profile.Name, evidence)
			}
			if got := state.Settings.Hard[health.NodeFSAvailable]; got.Text != "7%" || state.SettingsErr != nil {
				t.Errorf("threshold = %+v, %v", got, state.SettingsErr)
			}
			for _, role := range distro.Roles() {
				if len(profile.Needs(role).Ports) == 0 {
					t.Errorf("a %s has no ports", role)
				}
			}
		})
	}
}

func TestK3sKeepsItsKubeletsFlagsInItsOwnConfig(t *testing.T) {
	const config, unit = "/etc/rancher/k3s/config.yaml", "/etc/systemd/system/k3s-agent.service"
	const listed = "token: secret\r\nkubelet-arg:\r\n  - eviction-hard=memory.available<300Mi\r\n"
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"none for memory by default": {files{config: ""}, ""},
		"a list":                     {files{config: listed}, "300Mi"},
		"one item":                   {files{config: "kubelet-arg: --eviction-hard=memory.available<1Gi"}, "1Gi"},
		"a drop-in adds":             {files{config: listed, config + ".d/a.yaml": "kubelet-arg+: [max-pods=9]"}, "300Mi"},
		"a drop-in replaces":         {files{config: listed, config + ".d/a.yaml": "kubelet-arg: [max-pods=9]"}, ""},
		"the unit wins": {files{
			config: listed, unit: "[Service]\nExecStart=/usr/local/bin/k3s \\\n  agent \\\n\t'--kubelet-arg' \\\n\t'eviction-hard=memory.available<2Gi' \\\n\n",
		}, "2Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, state := settingsOf(t, hosttest.Process(9, time.Hour, "k3s-agent"), c.tree)
			if got := state.Settings.Hard[health.MemoryAvailable].Text; got != c.want || state.Process == nil || state.SettingsErr != nil {
				t.Errorf("threshold = %q, process = %v, %v", got, state.Process, state.SettingsErr)
			}
		})
	}
	if _, _, state := settingsOf(t, files{config: "token: *secret"}); state.SettingsErr == nil || strings.Contains(state.SettingsErr.Error(), "secret") {
		t.Errorf("a broken config gives %v", state.SettingsErr)
	}
}

func TestK3sNeverBringsBackTheKubeletsDefaultsWithAUsersConfigFile(t *testing.T) {
	const dropIns = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/"
	const own, theirs = "evictionHard: {nodefs.available: 5%, imagefs.available: 5%}", "evictionHard: {nodefs.available: 9%}"
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"from 1.32 it is a later drop-in": {files{"/mine": theirs, dropIns + "00-k3s-defaults.conf": own, dropIns + "10-cli-config.conf": theirs}, "9%"},
		"one with no thresholds":          {files{"/mine": "maxPods: 9", dropIns + "00-k3s-defaults.conf": own, dropIns + "10-cli-config.conf": "maxPods: 9"}, "5%"},
		"before 1.32 k3s's flags beat it": {files{"/mine": theirs}, "5%"},
	} {
		_, _, state := settingsOf(t, files{"/etc/rancher/k3s/config.yaml": "kubelet-arg: config=/mine"}, c.tree)
		if hard := state.Settings.Hard; len(hard) != 2 || hard[health.NodeFSAvailable].Text != c.want || state.SettingsErr != nil {
			t.Errorf("%s: thresholds = %+v, %v", name, hard, state.SettingsErr)
		}
	}
}

func TestK3sIsFollowedToItsDataDirAndItsRuntime(t *testing.T) {
	const config, unit = "/etc/rancher/k3s/config.yaml", "/etc/systemd/system/k3s-agent.service"
	const runtime = "container-runtime-endpoint: /run/crio/crio.sock"
	moved := files{"/data/agent/etc/kubelet.conf.d/00-k3s-defaults.conf": "evictionHard: {nodefs.available: 7%}"}
	for _, tree := range []files{
		{config: "data-dir: /data", config + ".d/a.yaml": runtime},
		{config: "data-dir: /old", unit: "[Service]\nExecStart=/bin/k3s agent -d /data --container-runtime-endpoint=/run/crio/crio.sock\n"},
		{config: runtime, unit: "[Service]\nEnvironment=K3S_DATA_DIR=/data/\n"},
	} {
		_, _, state := settingsOf(t, moved, tree)
		if s := state.Settings; s.Hard[health.NodeFSAvailable].Text != "7%" || s.Kubeconfig != "/data/agent/kubelet.kubeconfig" || s.CRIEndpoint != "/run/crio/crio.sock" {
			t.Errorf("%v gives %+v", tree, s)
		}
	}
}

func TestK3sNamesTheNodeInAnyOfThreePlaces(t *testing.T) {
	const config, unit = "/etc/rancher/k3s/config.yaml", "/etc/systemd/system/k3s-agent.service"
	for _, tree := range []files{
		{config: "node-name: edge", config + ".d/a.yaml": "kubelet-arg: [max-pods=9]"},
		{config: "node-name: old", unit: "[Service]\nExecStart=/bin/k3s agent --node-name=edge\n"},
		{config: "", unit: "[Service]\nEnvironmentFile=-/k3s.env\n", "/k3s.env": "K3S_NODE_NAME='edge'\n"},
	} {
		if _, _, state := settingsOf(t, tree); state.Settings.HostnameOverride != "edge" {
			t.Errorf("%v gives %q", tree, state.Settings.HostnameOverride)
		}
	}
}

func TestAHardenedRancherNodeProtectsKernelDefaults(t *testing.T) {
	for config, want := range map[string]bool{
		"profile: cis": true, "protect-kernel-defaults: true": true, `protect-kernel-defaults: "true"`: true,
		"profile: etcd": false, "profile: cis-1.23\nprotect-kernel-defaults: false": false,
	} {
		if _, _, s := settingsOf(t, files{"/etc/rancher/rke2/config.yaml": config}); s.Settings.ProtectKernelDefaults != want || s.SettingsErr != nil {
			t.Errorf("%q gives %t, %v", config, s.Settings.ProtectKernelDefaults, s.SettingsErr)
		}
	}
}

func TestAKubeletThatWaitsForItsJoinLeavesTheDefaults(t *testing.T) {
	_, _, state := settingsOf(t, hosttest.Process(9, time.Second/10, "kubelet", "--config=/var/lib/kubelet/config.yaml"))
	if state.SettingsErr != nil || !state.Settings.Assumed {
		t.Errorf("assumed = %t, %v", state.Settings.Assumed, state.SettingsErr)
	}
}

func TestAServerRunsUnderItsOwnUnit(t *testing.T) {
	profile, _, _ := settingsOf(t, files{"/etc/rancher/rke2/config.yaml": "", "/etc/systemd/system/multi-user.target.wants/rke2-server.service": ""})
	if profile.Kubelet.Service != "rke2-server" || profile.Runtime.Service != "rke2-server" {
		t.Errorf("services = %s, %s", profile.Kubelet.Service, profile.Runtime.Service)
	}
}

func TestMicroK8sBeforeKubeliteRunsTheKubeletUnderItsOwnUnit(t *testing.T) {
	const unit = "snap.microk8s.daemon-kubelet"
	old := files{distro.MicroK8sData + "/args/kubelet": "", "/etc/systemd/system/multi-user.target.wants/" + unit + ".service": ""}
	if profile, _, _ := settingsOf(t, old); profile.Kubelet.Service != unit {
		t.Errorf("before 1.21 the service is %s", profile.Kubelet.Service)
	}
	if profile, _, _ := settingsOf(t, old, files{distro.MicroK8sData + "/var/lock/lite.lock": ""}); profile.Kubelet.Service != "snap.microk8s.daemon-kubelite" {
		t.Errorf("from 1.21 the service is %s", profile.Kubelet.Service)
	}
}

func TestEKSOnAmazonLinux2HasItsConfigElsewhere(t *testing.T) {
	_, _, state := settingsOf(t, files{"/etc/kubernetes/kubelet/kubelet-config.json": `{"evictionHard": {"nodefs.available": "7%"}}`})
	if got := state.Settings.Hard[health.NodeFSAvailable]; got.Text != "7%" {
		t.Errorf("threshold = %+v", got)
	}
}

func TestAMistypedRoleOrProfileOffersTheNearest(t *testing.T) {
	if _, err := distro.ParseRole("controlplane"); err == nil || !strings.Contains(err.Error(), `"control-plane"`) {
		t.Error(err)
	}
	if _, _, err := distro.Choose("mikrok8s", hosttest.New(t).Host); err == nil || !strings.Contains(err.Error(), `"microk8s"`) {
		t.Error(err)
	}
}

func TestRKE2HasItsOwnThresholdsOnWindowsToo(t *testing.T) {
	h := hosttest.New(t).Host
	profile, _, err := distro.Choose("rke2-windows", h)
	hosttest.Must(t, err)
	finder, err := kubelet.NewFinder(h, profile, "", "")
	hosttest.Must(t, err)
	if hard := finder.Look(t.Context()).Settings.Hard; len(hard) != 2 || hard[health.NodeFSAvailable].Text != "5%" || hard[health.ImageFSAvailable].Text != "5%" {
		t.Errorf("thresholds = %+v", hard)
	}
}

func TestALaunchersLogsFollowItsOptions(t *testing.T) {
	for _, c := range []struct{ profile, config, kubelet, runtime string }{
		{"k3s", "log: /l/k3s.log", "/l/k3s.log", "/var/lib/rancher/k3s/agent/containerd/containerd.log"},
		{"k3s", "data-dir: /d", "", "/d/agent/containerd/containerd.log"},
		{"rke2", "data-dir: /d", "/d/agent/logs/kubelet.log", "/d/agent/containerd/containerd.log"},
	} {
		got, _, err := distro.Choose(c.profile, hosttest.New(t, hosttest.Files{"/etc/rancher/" + c.profile + "/config.yaml": c.config}).Host)
		if err != nil || got.Kubelet.Log != c.kubelet || got.Runtime.Log != c.runtime {
			t.Errorf("%s with %s: %q and %q, %v", c.profile, c.config, got.Kubelet.Log, got.Runtime.Log, err)
		}
	}
}
