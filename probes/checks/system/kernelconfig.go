package system

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonNoKernelConfig health.Reason = "KernelConfigMissing"

	// maxKernelConfig is some ten times the size of a distribution's.
	maxKernelConfig  = 4 << 20
	skipVerification = "--ignore-preflight-errors=SystemVerification"
)

// KernelConfig is the check kernel.config.
func KernelConfig(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.config", Area: health.Precondition, OS: health.Linux, Stage: health.BeforeJoin, ForPods: true,
		Reads: "the kernel's build options, in the places where kubeadm looks for them",
		Why:   "kubeadm refuses a kernel that lacks one of its options, or whose config it cannot find, as in many containers.",
		Run:   checks{env}.kernelConfig,
	}
}

// kernelConfigs lists where kubeadm looks, in its order.
func kernelConfigs(release string) []string {
	return []string{
		"/proc/config.gz", "/boot/config-" + release, "/usr/src/linux-" + release + "/.config", "/usr/src/linux/.config",
		"/usr/lib/modules/" + release + "/config", "/usr/lib/ostree-boot/config-" + release, "/usr/lib/kernel/config-" + release,
		"/usr/src/linux-headers-" + release + "/.config", "/lib/modules/" + release + "/build/.config",
	}
}

func (s checks) kernelConfig(ctx context.Context) health.Result {
	if !s.Profile.Verifies || s.joined(ctx) {
		return health.Skipped("only kubeadm asks for it, and only at a join")
	}
	release, err := s.Host.KernelRelease()
	if err != nil {
		return cannotRead("its kernel's release", err)
	}
	var unread error
	for _, file := range kernelConfigs(release) {
		config, err := s.readKernelConfig(file)
		if err == nil {
			return s.judgeKernelConfig(ctx, file, config)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			unread = cmp.Or(unread, err)
		}
	}
	switch {
	case s.Host.Module("configs") == host.ModuleLoadable:
		return health.Passed("the kernel's config is in the configs module, which %s loads", s.Profile.Name)
	case unread != nil:
		return health.Unreadable("the kernel's config", unread)
	}
	return health.Failed(reasonNoKernelConfig, "the kernel's config is not in /proc/config.gz, /boot or a module, so %s refuses to join", s.Profile.Name).
		WithRemedy("copy it to /boot/config-%s (in a container, from the machine that runs it), or give %s %s", release, s.Profile.Name, skipVerification)
}

func (s checks) readKernelConfig(file string) (string, error) {
	data, err := s.Host.BestEffort().ReadFile(file) // kubeadm too goes on to the next.
	if err != nil || !strings.HasSuffix(file, ".gz") {
		return string(data), err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	data, err = io.ReadAll(io.LimitReader(unpacked, maxKernelConfig))
	return string(data), err
}

func (s checks) judgeKernelConfig(ctx context.Context, file, config string) health.Result {
	needed := strings.Fields("NAMESPACES NET_NS PID_NS IPC_NS UTS_NS CGROUPS CGROUP_PIDS CGROUP_SCHED CPUSETS MEMCG FAIR_GROUP_SCHED " +
		"INET EXT4_FS PROC_FS NETFILTER_XT_TARGET_REDIRECT NETFILTER_XT_MATCH_COMMENT")
	if s.Host.CgroupV2() && s.settings(ctx).Version.AtLeast(32) {
		needed = append(needed, "CGROUP_BPF")
	} else {
		needed = append(needed, "CGROUP_CPUACCT", "CGROUP_DEVICE", "CGROUP_FREEZER")
	}
	config = "\n" + strings.Replace(config, "CONFIG_IP_NF_TARGET_REDIRECT=", "CONFIG_NETFILTER_XT_TARGET_REDIRECT=", 1) // Its older name.
	missing := slices.DeleteFunc(needed, func(option string) bool {
		return strings.Contains(config, "\nCONFIG_"+option+"=y") || strings.Contains(config, "\nCONFIG_"+option+"=m")
	})
	facts := health.Facts{Path: file, Items: missing}
	if len(missing) == 0 {
		return health.Passed("%s has every option that %s asks for", file, s.Profile.Name).WithFacts(facts)
	}
	return health.Failed(reasonFeatureMissing, "%s lacks %s, so %s refuses to join", file, words.Few(missing), s.Profile.Name).
		WithRemedy("use your distribution's standard kernel, or give %s %s", s.Profile.Name, skipVerification).WithFacts(facts)
}
