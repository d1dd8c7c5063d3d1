package kubelet

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"nodevet/probes/health"
)

// flagList is the kubelet's flags from one place.
type flagList struct {
	// source names the file that held them, and is empty for the command line.
	source string
	args   []string
	// exact marks a list in which every word is meant for the kubelet. A file of variables holds other things too.
	exact bool
	// dedicated marks one in which every flag is, as in microk8s's file.
	dedicated bool
	// assumed marks flags that the distribution is known to pass, but that were not seen.
	assumed bool
}

func (l flagList) name(flag string) string {
	switch {
	case l.assumed:
		return l.source
	case l.source == "":
		return "the " + flag + " flag"
	default:
		return flag + " in " + l.source
	}
}

// flagParser reads several lists as the one command line that they become.
type flagParser struct {
	*pflag.FlagSet
	// list is the one being read.
	list flagList
}

// applyFlags lays flags over the configuration, and returns the first error.
func (c *configuration) applyFlags(lists ...flagList) error {
	p := &flagParser{FlagSet: pflag.NewFlagSet(program, pflag.ContinueOnError)}
	p.SetOutput(io.Discard)
	p.ParseErrorsAllowlist.UnknownFlags = true
	p.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	c.declareScalars(p)
	c.declareMaps(p)
	var first error
	for _, p.list = range lists {
		c.given.AddFlags(p.list.args, p.list.exact || p.list.dedicated, p.list.name)
		place := cmp.Or(p.list.source, "the kubelet's command line")
		err := p.ParseAll(p.list.args, func(flag *pflag.Flag, value string) error {
			if flag.Name == "eviction-hard" {
				c.hardSource = p.list.name("--" + flag.Name)
			}
			return p.Set(flag.Name, value)
		})
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s: %w", place, err))
		} else if p.list.exact && p.NArg() > 0 {
			// The word is not quoted, since a command line may hold secrets.
			c.mistake = cmp.Or(c.mistake, fmt.Errorf("%s has a word that belongs to no flag; write a switch as --fail-swap-on=false, with no space", place))
		}
	}
	return first
}

func (c *configuration) declareScalars(p *flagParser) {
	for name, field := range map[string]*string{
		"config": &c.configFile, "config-dir": &c.configDir, "root-dir": &c.rootDir, "cert-dir": &c.certDir,
		"kubeconfig": &c.kubeconfig, "bootstrap-kubeconfig": &c.bootstrapKubeconfig,
		"hostname-override": &c.hostnameOverride, "resolv-conf": &c.ResolvConf, "cloud-provider": &c.cloudProvider, "node-ip": &c.nodeIP,
		"container-runtime": &c.containerRuntime, "cgroup-driver": &c.CgroupDriver, "cgroup-root": &c.CgroupRoot,
		"pod-manifest-path":    &c.StaticPodPath,
		"healthz-bind-address": &c.HealthzBindAddress, "kube-reserved-cgroup": &c.KubeReservedCgroup, "system-reserved-cgroup": &c.SystemReservedCgroup,
		"container-runtime-endpoint": &c.ContainerRuntimeEndpoint, "reserved-cpus": &c.ReservedSystemCPUs, "system-cgroups": &c.SystemCgroups,
	} {
		p.StringVar(field, name, *field, "")
	}
	for name, field := range map[string]*bool{
		"rotate-server-certificates": &c.ServerTLSBootstrap,
		"fail-swap-on":               &c.FailSwapOn, "rotate-certificates": &c.RotateCertificates, "protect-kernel-defaults": &c.ProtectKernelDefaults,
		"cgroups-per-qos": &c.CgroupsPerQOS,
	} {
		p.BoolVar(field, name, *field, "")
	}
	for name, field := range map[string]*int{
		"port": &c.Port, "healthz-port": &c.HealthzPort, "image-gc-high-threshold": &c.ImageGCHigh, "image-gc-low-threshold": &c.ImageGCLow,
	} {
		p.IntVar(field, name, *field, "")
	}
	p.BoolFunc("fail-cgroupv1", "", func(text string) error {
		value, err := strconv.ParseBool(text)
		c.FailCgroupV1 = &value
		return err
	})
	p.StringSliceVar(&c.EnforceNodeAllocatable, "enforce-node-allocatable", c.EnforceNodeAllocatable, "")
	period := &c.EvictionPressureTransitionPeriod.Duration
	p.DurationVar(period, "eviction-pressure-transition-period", *period, "")
}

func (c *configuration) declareMaps(p *flagParser) {
	p.pairs(&c.hard, "eviction-hard", "<")
	p.pairs(&c.soft, "eviction-soft", "<")
	p.pairs(&c.grace, "eviction-soft-grace-period", "=")
	p.pairs(&c.reclaim, "eviction-minimum-reclaim", "=")
	p.pairs(&c.kubeReserved, "kube-reserved", "=")
	p.pairs(&c.systemReserved, "system-reserved", "=")
	// Unlike the others, this one merges with the files' map.
	p.Func("feature-gates", "", func(list string) error {
		if c.FeatureGates == nil {
			c.FeatureGates = map[string]bool{}
		}
		return eachPair(list, "=", func(gate, text string) (err error) {
			c.FeatureGates[gate], err = strconv.ParseBool(text)
			return err
		})
	})
}

// pairs declares a flag such as "a<1,b<2". It replaces the files' whole map, and its repeats add up.
func (p *flagParser) pairs(target *Thresholds, name, separator string) {
	repeat := false
	p.Func(name, "", func(list string) error {
		if !repeat {
			*target, repeat = nil, true
		}
		return eachPair(list, separator, func(key, text string) error {
			target.set(health.ID(key), text, p.list.name("--"+name))
			return nil
		})
	})
}

func eachPair(list, separator string, use func(key, text string) error) error {
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		key, text, found := strings.Cut(pair, separator)
		if !found {
			return fmt.Errorf("%q has no %s", pair, separator)
		}
		if err := use(strings.TrimSpace(key), strings.TrimSpace(text)); err != nil {
			return err
		}
	}
	return nil
}
