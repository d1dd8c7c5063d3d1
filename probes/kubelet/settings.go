// Package kubelet finds the running kubelet, works out the settings that it really uses, and checks its health.
package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/health"
)

// Settings is the part of the kubelet's effective configuration that the checks need.
type Settings struct {
	Version Version
	// Configured is false when neither a process nor a file was found, so that everything here is assumed.
	Configured bool
	// Assumed marks settings that rest on defaults: no config file was read, and no command line was seen.
	Assumed bool
	// FlagsHidden marks a kubelet that may have flags besides those that were found.
	FlagsHidden bool

	RootDir     string
	PodLogsDir  string
	Kubeconfig  string
	CRIEndpoint string
	// HealthzAddress is empty when the health port is switched off.
	HealthzAddress     string
	HostnameOverride   string
	ResolvConf         string
	CgroupDriver       string
	CgroupRoot         string
	FailSwapOn         bool
	FailCgroupV1       *bool
	RotateCertificates bool
	ServerTLSBootstrap bool
	StaticPodPath      string
	Port               int
	NodeIP             string
	// CloudNamesNode marks a built-in cloud provider, which overrules the host name.
	CloudNamesNode        bool
	ProtectKernelDefaults bool
	// ReservedMemory is kubeReserved plus systemReserved, in bytes.
	ReservedMemory int64
	// These are the same sums, in thousandths of a CPU, in bytes of disk and in PIDs.
	ReservedMilliCPU, ReservedStorage, ReservedPIDs int64
	// Enforced maps kubeReserved and systemReserved to the cgroups that the kubelet holds to them.
	Enforced map[string]string
	// FeatureGates holds those that are set by name.
	FeatureGates map[string]bool

	Hard, Soft, MinimumReclaim Thresholds
	// NoThresholdSource says what decided that a signal absent from Hard has no threshold.
	NoThresholdSource string
	// PressureLinger is how long a pressure condition, and so its taint, outlasts its cause.
	PressureLinger time.Duration

	certDir, bootstrapKubeconfig string
}

// Enabled reports whether a feature gate is on, given the minor version from which it is on by default.
func (s Settings) Enabled(gate string, from uint) bool {
	if on, set := s.FeatureGates[gate]; set {
		return on
	}
	return s.Version.AtLeast(from)
}

// Thresholds maps signals to their limits.
type Thresholds map[health.ID]Threshold

// Threshold is one limit, as it was written and where.
type Threshold struct {
	Amount
	Text   string
	Source string
}

// settings interprets the merged configuration.
func (c *configuration) settings(version Version) (Settings, error) {
	s := Settings{
		Version:               version,
		RootDir:               c.rootDir,
		PodLogsDir:            cmp.Or(c.PodLogsDir, "/var/log/pods"),
		Kubeconfig:            c.kubeconfig,
		CRIEndpoint:           c.ContainerRuntimeEndpoint,
		HostnameOverride:      c.hostnameOverride,
		ResolvConf:            c.ResolvConf,
		CgroupDriver:          c.CgroupDriver,
		CgroupRoot:            c.CgroupRoot,
		FailSwapOn:            c.FailSwapOn,
		FailCgroupV1:          c.FailCgroupV1,
		RotateCertificates:    c.RotateCertificates,
		ServerTLSBootstrap:    c.ServerTLSBootstrap,
		StaticPodPath:         c.StaticPodPath,
		Port:                  c.Port,
		NodeIP:                c.nodeIP,
		CloudNamesNode:        c.cloudProvider != "" && c.cloudProvider != "external",
		ProtectKernelDefaults: c.ProtectKernelDefaults,
		NoThresholdSource:     c.hardSource,
		PressureLinger:        c.EvictionPressureTransitionPeriod.Duration,
		HealthzAddress:        c.healthzAddress(),
		FeatureGates:          c.FeatureGates,
		Enforced:              c.enforced(),
		certDir:               c.certDir,
		bootstrapKubeconfig:   c.bootstrapKubeconfig,
	}
	if c.containerRuntime == "docker" {
		s.CRIEndpoint = cmp.Or(s.CRIEndpoint, dockershimEndpoint())
	}
	var hardErr, softErr, reclaimErr error
	reservedErr := c.reserve(&s)
	s.Hard, hardErr = c.hard.parse(true)
	s.Soft, softErr = c.soft.parse(true)
	s.MinimumReclaim, reclaimErr = c.reclaim.parse(false)
	if memory, set := s.Hard[health.MemoryAvailable]; set && slices.Contains(c.EnforceNodeAllocatable, "pods") {
		s.Hard[health.AllocatableMemoryAvailable] = memory
		if reclaim, set := s.MinimumReclaim[health.MemoryAvailable]; set {
			s.MinimumReclaim[health.AllocatableMemoryAvailable] = reclaim
		}
	}
	return s, cmp.Or(hardErr, softErr, reclaimErr, reservedErr)
}

func (c *configuration) enforced() map[string]string {
	groups := map[string]string{}
	for _, what := range c.EnforceNodeAllocatable {
		switch strings.TrimSuffix(what, "-compressible") {
		case "kube-reserved":
			groups["kubeReserved"] = c.KubeReservedCgroup
		case "system-reserved":
			groups["systemReserved"] = c.SystemReservedCgroup
		}
	}
	return groups
}

func dockershimEndpoint() string {
	if runtime.GOOS == string(health.Windows) {
		return "npipe:////./pipe/dockershim"
	}
	return "unix:///var/run/dockershim.sock"
}

func (c *configuration) healthzAddress() string {
	if c.HealthzPort == 0 {
		return ""
	}
	address := c.HealthzBindAddress
	if ip := net.ParseIP(address); ip == nil || ip.IsUnspecified() {
		address = loopback
	}
	return net.JoinHostPort(address, strconv.Itoa(c.HealthzPort))
}

// parse fills in the amounts and drops what the kubelet ignores. A threshold of zero is an error; a reclaim is not.
func (t Thresholds) parse(isThreshold bool) (Thresholds, error) {
	parsed := Thresholds{}
	for _, signal := range slices.Sorted(maps.Keys(t)) {
		threshold := t[signal]
		if isThreshold && (threshold.Text == "0%" || threshold.Text == "100%") {
			continue
		}
		var err error
		threshold.Amount, err = ParseAmount(threshold.Text)
		if err == nil && isThreshold && threshold.Quantity == 0 && !strings.HasSuffix(threshold.Text, "%") {
			err = errors.New("a threshold must be above zero; 0% switches it off")
		}
		if err != nil {
			return parsed, fmt.Errorf("%s: %s: %w", threshold.Source, signal, err)
		}
		parsed[signal] = threshold
	}
	return parsed, nil
}
