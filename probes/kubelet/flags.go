package kubelet

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"nodevet/probes"
)

// flagList is the kubelet's flags from one place.
type flagList struct {
	// source names the file that held them, and is empty for the command line.
	source string
	args   []string
}

// applyFlags lays flags over the configuration. A flag that takes a map replaces the files' whole map.
func (c *configuration) applyFlags(list flagList) error {
	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	c.declareScalars(flags)
	hard := declarePairs[probes.ID](flags, "eviction-hard", "<")
	soft := declarePairs[probes.ID](flags, "eviction-soft", "<")
	reclaim := declarePairs[probes.ID](flags, "eviction-minimum-reclaim", "=")
	kubeReserved := declarePairs[string](flags, "kube-reserved", "=")
	systemReserved := declarePairs[string](flags, "system-reserved", "=")
	if err := flags.Parse(list.args); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(list.source, "the kubelet's command line"), err)
	}

	c.hard = c.hard.overlaid(list.name("--eviction-hard"), *hard, false)
	c.soft = c.soft.overlaid(list.name("--eviction-soft"), *soft, false)
	c.reclaim = c.reclaim.overlaid(list.name("--eviction-minimum-reclaim"), *reclaim, false)
	if *hard != nil {
		c.hardSource = list.name("--eviction-hard")
	}
	if *kubeReserved != nil {
		c.KubeReserved = *kubeReserved
	}
	if *systemReserved != nil {
		c.SystemReserved = *systemReserved
	}
	return nil
}

func (l flagList) name(flag string) string {
	if l.source == "" {
		return "the " + flag + " flag"
	}
	return flag + " in " + l.source
}

func (c *configuration) declareScalars(flags *pflag.FlagSet) {
	for name, field := range map[string]*string{
		"config": &c.configFile, "config-dir": &c.configDir, "root-dir": &c.rootDir, "kubeconfig": &c.kubeconfig,
		"hostname-override": &c.hostnameOverride, "resolv-conf": &c.ResolvConf, "cloud-provider": &c.cloudProvider, "node-ip": &c.nodeIP,
		"container-runtime": &c.containerRuntime, "container-runtime-endpoint": &c.ContainerRuntimeEndpoint,
		"cgroup-driver": &c.CgroupDriver, "cgroup-root": &c.CgroupRoot, "healthz-bind-address": &c.HealthzBindAddress,
	} {
		flags.StringVar(field, name, *field, "")
	}
	flags.BoolVar(&c.FailSwapOn, "fail-swap-on", c.FailSwapOn, "")
	flags.BoolVar(&c.RotateCertificates, "rotate-certificates", c.RotateCertificates, "")
	flags.BoolFunc("fail-cgroupv1", "", func(text string) error {
		value, err := strconv.ParseBool(text)
		c.FailCgroupV1 = &value
		return err
	})
	flags.BoolVar(&c.ProtectKernelDefaults, "protect-kernel-defaults", c.ProtectKernelDefaults, "")
	flags.IntVar(&c.Port, "port", c.Port, "")
	flags.IntVar(&c.HealthzPort, "healthz-port", c.HealthzPort, "")
	flags.StringSliceVar(&c.EnforceNodeAllocatable, "enforce-node-allocatable", c.EnforceNodeAllocatable, "")
	period := &c.EvictionPressureTransitionPeriod.Duration
	flags.DurationVar(period, "eviction-pressure-transition-period", *period, "")
}

// declarePairs declares a flag such as "a<1,b<2", whose repeats add up. The map stays nil when the flag is absent.
func declarePairs[K ~string](flags *pflag.FlagSet, name, separator string) *map[K]string {
	var pairs map[K]string
	flags.Func(name, "", func(list string) error {
		if pairs == nil {
			pairs = map[K]string{}
		}
		for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			key, value, found := strings.Cut(pair, separator)
			if !found {
				return fmt.Errorf("%q has no %s", pair, separator)
			}
			pairs[K(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
		return nil
	})
	return &pairs
}
