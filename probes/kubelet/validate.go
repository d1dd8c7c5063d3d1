package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// validate returns the first mistake among the settings that nodevet interprets. The package schema judges the others.
func (c *configuration) validate(version Version) error {
	return cmp.Or(c.mistake, c.validateEviction(version), c.validateNumbers(),
		c.validateEnforcement(), c.validateNames(version))
}

// wrong blames the file or flag that last set a key.
func (c *configuration) wrong(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s %s", cmp.Or(c.given.Source(key), defaultsSource), key, fmt.Sprintf(format, args...))
}

func (c *configuration) validateSignals(version Version) error {
	valid := health.Signals()
	if version.AtLeast(29) {
		valid = append(valid, "containerfs.available", "containerfs.inodesFree")
	}
	for _, thresholds := range []Thresholds{c.hard, c.soft, c.reclaim, c.grace} {
		for _, signal := range slices.Sorted(maps.Keys(thresholds)) {
			if !slices.Contains(valid, signal) {
				return fmt.Errorf("%s: %w", thresholds[signal].Source, words.Unknown("signal", string(signal), valid))
			}
		}
	}
	return nil
}

func (c *configuration) validateEviction(version Version) error {
	if err := c.validateSignals(version); err != nil {
		return err
	}
	soft, _ := c.soft.parse(true)
	for _, signal := range slices.Sorted(maps.Keys(soft)) {
		if _, set := c.grace[signal]; !set {
			return fmt.Errorf("%s: the soft threshold of %s has no grace period in evictionSoftGracePeriod", soft[signal].Source, signal)
		}
	}
	for _, signal := range slices.Sorted(maps.Keys(c.grace)) {
		grace := c.grace[signal]
		if period, err := time.ParseDuration(grace.Text); err != nil || period < 0 {
			return fmt.Errorf("%s: the grace period of %s is %q, which is not a duration such as 1m30s", grace.Source, signal, grace.Text)
		}
	}
	reclaims, _ := c.reclaim.parse(false)
	for _, signal := range slices.Sorted(maps.Keys(reclaims)) {
		if reclaim := reclaims[signal]; reclaim.Percent == 0 && strings.HasSuffix(reclaim.Text, "%") {
			return fmt.Errorf("%s: the minimum reclaim of %s is %s; for none, write 0", reclaim.Source, signal, reclaim.Text)
		}
	}
	return nil
}

func (c *configuration) validateNumbers() error {
	switch {
	case c.ImageGCLow >= c.ImageGCHigh && c.given.Source("imageGCHighThresholdPercent") == "":
		return c.wrong("imageGCLowThresholdPercent", "is %d, and must be below imageGCHighThresholdPercent, which is %d", c.ImageGCLow, c.ImageGCHigh)
	case c.ImageGCLow >= c.ImageGCHigh:
		return c.wrong("imageGCHighThresholdPercent", "is %d, and must be above imageGCLowThresholdPercent, which is %d", c.ImageGCHigh, c.ImageGCLow)
	case c.ShutdownCritical.Duration > c.Shutdown.Duration:
		return c.wrong("shutdownGracePeriodCriticalPods", "is longer than shutdownGracePeriod, of which it is a part")
	}
	return nil
}

func (c *configuration) validateEnforcement() error {
	const key = "enforceNodeAllocatable"
	cgroups := map[string]string{"system-reserved": c.SystemReservedCgroup, "kube-reserved": c.KubeReservedCgroup}
	for _, value := range c.EnforceNodeAllocatable {
		reserved := strings.TrimSuffix(value, "-compressible")
		cgroup, isReserved := cgroups[reserved]
		switch {
		case value == "none" && len(c.EnforceNodeAllocatable) > 1:
			return c.wrong(key, "has none beside other values")
		case value == "none":
		case value != "pods" && !isReserved:
			return c.wrong(key, "has an %v", words.Unknown("value", value, []string{"pods", "system-reserved", "kube-reserved", "none"}))
		case isReserved && cgroup == "":
			return c.wrong(key, "has %s, which needs %sReservedCgroup", value, strings.TrimSuffix(reserved, "-reserved"))
		case !c.CgroupsPerQOS:
			return c.wrong("cgroupsPerQOS", "is false, so %s must be empty", key)
		}
	}
	switch {
	case c.ReservedSystemCPUs != "" && c.SystemReservedCgroup+c.KubeReservedCgroup != "":
		return c.wrong("reservedSystemCPUs", "cannot be used with systemReservedCgroup or kubeReservedCgroup")
	case c.SystemCgroups != "" && c.CgroupRoot == "":
		return c.wrong("systemCgroups", "needs cgroupRoot")
	}
	return nil
}

func (c *configuration) validateNames(version Version) error {
	scheme, _, hasScheme := strings.Cut(c.ContainerRuntimeEndpoint, "://")
	switch {
	case hasScheme && scheme != "unix" && runtime.GOOS == string(health.Linux):
		return c.wrong("containerRuntimeEndpoint", "must be a unix:// socket")
	case version.AtLeast(30) && runtime.GOOS == string(health.Linux) && c.PodLogsDir != "" && (!filepath.IsAbs(c.PodLogsDir) || filepath.Clean(c.PodLogsDir) != c.PodLogsDir):
		return c.wrong("podLogsDir", "must be an absolute path, with no slash at its end")
	case version.Known() && version.AtLeast(31) && c.cloudProvider != "" && c.cloudProvider != "external":
		return errors.New("--cloud-provider must be external or empty from 1.31, which has no built-in providers")
	}
	first, second, _ := strings.Cut(c.nodeIP, ",")
	one, oneErr := netip.ParseAddr(first)
	other, otherErr := netip.ParseAddr(second)
	if cmp.Or(oneErr, otherErr) == nil && one.Is4() == other.Is4() {
		return errors.New("--node-ip must be one address, or one IPv4 and one IPv6 address")
	}
	return nil
}
