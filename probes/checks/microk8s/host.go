package microk8s

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonAsyncIO     health.Reason = "AsyncIOExhausted"
	reasonNoModule    health.Reason = "ModuleMissing"
	reasonFirewall    health.Reason = "FirewallActive"
	reasonInotifyLow  health.Reason = "InotifyLimitLow"
	reasonSmallMemory health.Reason = "LowMemory"
)

// Host is the check of what microk8s asks of a host, beyond what every distribution does.
func Host(env *node.Env) health.Check {
	return health.Check{
		ID: "microk8s.host", Area: health.Precondition, OS: health.Linux, OnHostNetwork: true,
		Reads: "fs.aio-nr, the inotify limits, the modules and ufw rules that Calico needs, and the size of memory",
		Why:   "The snap sets most of these up as it starts, and carries on if it cannot. `microk8s inspect` warns of the same.",
		Run:   hostCheck{env}.run,
	}
}

type hostCheck struct{ *node.Env }

func (c hostCheck) run(ctx context.Context) health.Result {
	if c.Profile.Name != distro.MicroK8s || !c.Host.Exists(snap.Data) {
		return health.Skipped(absent)
	}
	found := slices.DeleteFunc([]health.Result{c.asyncIO(), c.modules(ctx), c.firewall(), c.memory(), c.inotify()},
		func(r health.Result) bool { return !r.Status.IsProblem() })
	if len(found) == 0 {
		return health.Passed("the host has the limits, modules and firewall rules that microk8s asks for")
	}
	verdict := found[0]
	for _, other := range found[1:] {
		verdict = verdict.Noting("also, %s", other.Message)
	}
	return verdict
}

func (c hostCheck) asyncIO() health.Result {
	used, _ := c.Host.Sysctl("fs.aio-nr")
	limit, err := c.Host.Sysctl("fs.aio-max-nr")
	if err != nil || used < limit || !snap.RunsDqlite(c.Host) {
		return health.Result{}
	}
	return health.Warned(reasonAsyncIO, "all %d of the host's requests for asynchronous I/O are taken, and dqlite needs them to write", limit).
		WithRemedy("%s, then `snap restart microk8s.daemon-k8s-dqlite`", c.Advice().Sysctls(fmt.Sprint("fs.aio-max-nr=", max(2*limit, 1<<20)))).AsEscalating()
}

// calico reports whether the snap's own manifest gives the pod network.
func (c hostCheck) calico() bool {
	return c.Host.Exists(snap.Data+"/args/cni-network/cni.yaml") && c.Host.Exists(snap.Data+"/args/cni-network/10-calico.conflist")
}

func (c hostCheck) modules(ctx context.Context) health.Result {
	const install = "install the kernel's extra modules, which on a Raspberry Pi are in linux-modules-extra-raspi, and reboot"
	if c.calico() && c.Host.Module("vxlan") == host.ModuleMissing {
		return health.Warned(reasonNoModule, "the kernel has no vxlan module, without which Calico does not start").WithRemedy(install)
	}
	switch state := c.Host.Module("br_netfilter"); {
	case c.Host.Exists("/proc/sys/net/bridge/bridge-nf-call-iptables") || state >= host.ModuleLoaded || c.Kubelet.Look(ctx).Process == nil:
		return health.Result{}
	case state == host.ModuleMissing:
		return health.Warned(reasonNoModule, "the kernel has no br_netfilter module, which microk8s loads as it starts").WithRemedy(install)
	default:
		return health.Warned(reasonNoModule, "microk8s has not managed to load br_netfilter").WithRemedy("%s", c.Advice().LoadModule("br_netfilter"))
	}
}

// firewall finds a ufw that was switched on after kubelite's wrapper, which adds these rules, last ran.
func (c hostCheck) firewall() health.Result {
	if !c.calico() || !slices.Contains(c.Host.ConfigLines("/etc/ufw/ufw.conf"), "ENABLED=yes") {
		return health.Result{}
	}
	rules, _ := c.Host.ReadText("/etc/ufw/user.rules")
	var closed, commands []string
	for _, device := range []string{"vxlan.calico", "cali+"} {
		if !strings.Contains(rules, "-i "+device+" ") {
			closed, commands = append(closed, device), append(commands, "ufw allow in on "+device, "ufw allow out on "+device)
		}
	}
	if len(closed) == 0 {
		return health.Result{}
	}
	return health.Warned(reasonFirewall, "ufw is enabled, and has no rule for pods' traffic on %s", words.List(closed)).
		WithRemedy("run `%s`", strings.Join(commands, " && "))
}

// memory leaves a host that has not joined to host.memory, which knows the role that it will have.
func (c hostCheck) memory() health.Result {
	memory, err := c.Host.Memory()
	if err != nil || memory.Total > lowMemory || snap.Locked(c.Host, snap.Worker) || c.Stage == health.BeforeJoin {
		return health.Result{}
	}
	return health.Warned(reasonSmallMemory, "%s of memory may be too little for microk8s's control plane", words.Bytes(memory.Total)).
		WithRemedy("add memory, or join this host to a cluster with --worker")
}

func (c hostCheck) inotify() health.Result {
	const instances, watches, raisedFrom = "fs.inotify.max_user_instances", "fs.inotify.max_user_watches", 28
	var low, wanted []string
	for name, least := range map[string]int64{instances: 1024, watches: 1 << 20} {
		if value, err := c.Host.Sysctl(name); err == nil && value < least {
			low, wanted = append(low, fmt.Sprintf("%s is %d", name, value)), append(wanted, fmt.Sprintf("%s=%d", name, least))
		}
	}
	// An older snap, or a strict one, leaves the kernel's defaults.
	version, strict := c.edition()
	if len(low) == 0 || strict || !version.AtLeast(raisedFrom) || snap.Locked(c.Host, "skip-inotify-tune.lock") {
		return health.Result{}
	}
	slices.Sort(low)
	slices.Sort(wanted)
	return health.Warned(reasonInotifyLow, "%s, below what microk8s sets as it starts", words.List(low)).WithRemedy("%s", c.Advice().Sysctls(wanted...))
}

func (c hostCheck) edition() (version kubelet.Version, strict bool) {
	for _, line := range c.Host.BestEffort().ConfigLines("/snap/microk8s/current/meta/snap.yaml") {
		if text, found := strings.CutPrefix(line, "version: "); found {
			version, _ = kubelet.ParseVersion(text)
		}
		strict = strict || line == "confinement: strict"
	}
	return version, strict
}
