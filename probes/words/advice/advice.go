// Package advice words the next step for the distribution at hand. On Talos there is no shell, and on OpenShift a file that is
// edited by hand marks the node as degraded.
package advice

import (
	"cmp"
	"fmt"
	"strings"
)

// SysctlFile sorts after every numbered file, so that what the remedies put there has the last word.
const SysctlFile = "/etc/sysctl.d/zz-kubernetes.conf"

// Advisor holds one distribution's ways of changing a host. The zero value suits a general-purpose one.
type Advisor struct {
	// kubeletConfig says where the kubelet's settings are changed.
	kubeletConfig string
	// managed is set where the host is changed only through a configuration of its own.
	managed *managedHost
}

// managedHost names the place of each kind of setting, and says how a change is applied.
type managedHost struct {
	sysctls, modules, hostName, kernelArgs, timeServers, proxy, rest string
	apply                                                            string
}

// For returns the advisor of a profile.
func For(profile string) Advisor {
	switch profile {
	case "talos":
		return Advisor{"machine.kubelet.extraConfig of the machine config", &managedHost{
			sysctls: "machine.sysctls", modules: "machine.kernel.modules", hostName: "the machine config", kernelArgs: "the image's kernel arguments",
			timeServers: "machine.time.servers", proxy: "machine.env", rest: "the machine config", apply: "with `talosctl edit machineconfig`",
		}}
	case "bottlerocket":
		return Advisor{"settings.kubernetes (with `apiclient set`)", &managedHost{
			sysctls: "settings.kernel.sysctl", modules: "settings.kernel.modules", hostName: "settings.network.hostname",
			kernelArgs: "settings.boot", timeServers: "settings.ntp.time-servers", proxy: "settings.network.no-proxy", rest: "the host's settings",
			apply: "with `apiclient set`, and in the user data of new nodes",
		}}
	case "openshift":
		const config = "a MachineConfig"
		return Advisor{"a KubeletConfig for the node's pool", &managedHost{
			sysctls: config, modules: config, hostName: "DHCP or DNS", kernelArgs: config, timeServers: config,
			proxy: "the cluster's Proxy object", rest: config, apply: "rather than on the host itself",
		}}
	case "k3s", "rke2":
		return Advisor{kubeletConfig: "the kubelet's config (kubelet-arg in /etc/rancher/" + profile + "/config.yaml)"}
	case "k0s":
		return Advisor{kubeletConfig: "the kubelet's config (workerProfiles in k0s.yaml)"}
	case "microk8s":
		return Advisor{kubeletConfig: "the kubelet's flags (/var/snap/microk8s/current/args/kubelet)"}
	case "rke1":
		return Advisor{kubeletConfig: "the kubelet's flags (services.kubelet.extra_args in cluster.yml)"}
	case "eks", "aks", "gke":
		return Advisor{kubeletConfig: "the node pool's kubelet config"}
	default:
		return Advisor{}
	}
}

// KubeletConfig says where the kubelet's settings are changed, to follow "in".
func (a Advisor) KubeletConfig() string { return cmp.Or(a.kubeletConfig, "the kubelet's config") }

// Sysctls says how to set NAME=VALUE pairs now and at every boot.
func (a Advisor) Sysctls(settings ...string) string {
	if a.managed != nil {
		return a.change("set "+strings.Join(settings, " and "), a.managed.sysctls)
	}
	// sysctl -w prints each as a config line.
	return fmt.Sprintf("run `sysctl -w %s >> %s`", strings.Join(settings, " "), SysctlFile)
}

// LoadModule says how to load a module now and at every boot.
func (a Advisor) LoadModule(name string) string {
	if a.managed != nil {
		return a.change("load "+name, a.managed.modules)
	}
	return fmt.Sprintf("run `modprobe %s && %s`", name, LoadAtBoot(name))
}

// LoadAtBoot is the command that has a general-purpose host load a module at every boot.
func LoadAtBoot(module string) string {
	return "echo " + module + " >> /etc/modules-load.d/kubernetes.conf"
}

// HostName says how to rename the host. It takes a valid name, which needs no quoting.
func (a Advisor) HostName(name string) string {
	if a.managed != nil {
		return a.change("set the host name to "+name, a.managed.hostName)
	}
	return "run `hostnamectl set-hostname " + name + "`"
}

// KernelArg says how to boot with an argument.
func (a Advisor) KernelArg(arg string) string {
	if a.managed != nil {
		return fmt.Sprintf("boot with %s, set in %s", arg, a.managed.kernelArgs)
	}
	return "boot with " + arg
}

// TimeSync says how to have the clock steered.
func (a Advisor) TimeSync() string {
	if a.managed != nil {
		return a.change("name time servers that this host can reach", a.managed.timeServers)
	}
	return "install and start chrony or systemd-timesyncd, and check that it reaches its servers"
}

// ProxyPlace says where NO_PROXY is changed.
func (a Advisor) ProxyPlace() string {
	if a.managed != nil {
		return "in " + a.managed.proxy
	}
	return "there"
}

// Either returns the usual advice, or on a managed host the goal and where to pursue it.
func (a Advisor) Either(usual, goal string) string {
	if a.managed != nil {
		return a.change(goal, a.managed.rest)
	}
	return usual
}

// OrReboot returns the usual advice, or the one way to the same end on a host whose mounts are not changed by hand.
func (a Advisor) OrReboot(usual string) string {
	if a.managed != nil {
		return "drain the node and reboot it"
	}
	return usual
}

// Reimage returns the usual advice for a missing part, which on a managed host only another image brings.
func (a Advisor) Reimage(usual string) string {
	if a.managed != nil {
		return "move the node to a stock image, which has it"
	}
	return usual
}

func (a Advisor) change(goal, place string) string {
	return fmt.Sprintf("%s in %s, %s", goal, place, a.managed.apply)
}
