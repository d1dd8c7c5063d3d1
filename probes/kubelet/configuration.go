package kubelet

import (
	"runtime"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/probes/health"
	"nodevet/probes/kubelet/schema"
)

const (
	loopback        = "127.0.0.1"
	defaultsSource  = "the kubelet's defaults"
	defaultDriver   = "cgroupfs"
	defaultLinger   = 5 * time.Minute
	defaultHealthz  = 10248
	defaultPort     = 10250
	defaultResolver = "/etc/resolv.conf"
)

// configuration is the kubelet's settings while files and flags are being laid over one another.
// The exported fields are the file's keys: decoding a later file into them overrides only what it names.
type configuration struct {
	CgroupDriver                     string          `json:"cgroupDriver"`
	CgroupRoot                       string          `json:"cgroupRoot"`
	ContainerRuntimeEndpoint         string          `json:"containerRuntimeEndpoint"`
	EnforceNodeAllocatable           []string        `json:"enforceNodeAllocatable"`
	EvictionPressureTransitionPeriod metav1.Duration `json:"evictionPressureTransitionPeriod"`
	FailCgroupV1                     *bool           `json:"failCgroupV1"`
	FailSwapOn                       bool            `json:"failSwapOn"`
	HealthzBindAddress               string          `json:"healthzBindAddress"`
	HealthzPort                      int             `json:"healthzPort"`
	Port                             int             `json:"port"`
	ProtectKernelDefaults            bool            `json:"protectKernelDefaults"`
	ResolvConf                       string          `json:"resolvConf"`
	PodLogsDir                       string          `json:"podLogsDir"`
	RotateCertificates               bool            `json:"rotateCertificates"`
	ServerTLSBootstrap               bool            `json:"serverTLSBootstrap"`
	StaticPodPath                    string          `json:"staticPodPath"`
	FeatureGates                     map[string]bool `json:"featureGates"`

	// These are read only to tell whether the kubelet would refuse them.
	CgroupsPerQOS        bool            `json:"cgroupsPerQOS"`
	ImageGCHigh          int             `json:"imageGCHighThresholdPercent"`
	ImageGCLow           int             `json:"imageGCLowThresholdPercent"`
	KubeReservedCgroup   string          `json:"kubeReservedCgroup"`
	ReservedSystemCPUs   string          `json:"reservedSystemCPUs"`
	Shutdown             metav1.Duration `json:"shutdownGracePeriod"`
	ShutdownCritical     metav1.Duration `json:"shutdownGracePeriodCriticalPods"`
	SystemCgroups        string          `json:"systemCgroups"`
	SystemReservedCgroup string          `json:"systemReservedCgroup"`

	// The last three are no thresholds, but merge and name their sources as thresholds do.
	hard, soft, reclaim, grace, kubeReserved, systemReserved Thresholds
	// given is every key and flag, for the rules that depend on the version.
	given schema.Given
	// mistake is the first fault that would stop the kubelet, but that did not keep nodevet from reading on.
	mistake error
	// hardSource is what last decided which signals have a hard threshold.
	hardSource string

	// These have flags only.
	configFile, configDir, rootDir, certDir, kubeconfig, bootstrapKubeconfig string
	hostnameOverride, containerRuntime, cloudProvider, nodeIP                string
}

func newConfiguration() *configuration {
	return &configuration{
		CgroupDriver:                     defaultDriver,
		CgroupsPerQOS:                    true,
		EnforceNodeAllocatable:           []string{"pods"},
		EvictionPressureTransitionPeriod: metav1.Duration{Duration: defaultLinger},
		FailSwapOn:                       true,
		HealthzBindAddress:               loopback,
		HealthzPort:                      defaultHealthz,
		Port:                             defaultPort,
		ResolvConf:                       defaultResolver,
		ImageGCHigh:                      85,
		ImageGCLow:                       80,
		certDir:                          "/var/lib/kubelet/pki",
	}
}

func defaultHardThresholds(os health.OS, version Version) map[health.ID]string {
	hard := map[health.ID]string{health.MemoryAvailable: "100Mi", health.NodeFSAvailable: "10%", health.ImageFSAvailable: "15%"}
	if os == health.Windows {
		if version.AtLeast(31) {
			hard[health.MemoryAvailable] = "500Mi"
		}
		return hard
	}
	hard[health.NodeFSInodesFree] = "5%"
	if version.AtLeast(30) {
		hard[health.ImageFSInodesFree] = "5%"
	}
	return hard
}

func (c *configuration) useDefaultThresholds(version Version) {
	c.hard = thresholdsFrom(defaultsSource, defaultHardThresholds(health.OS(runtime.GOOS), version))
	c.hardSource = defaultsSource
}

// useFlagDefaults is for a kubelet with no --config, which from 1.26 has no default thresholds.
func (c *configuration) useFlagDefaults(version Version) {
	c.hardSource = "the kubelet's flags, with no --config"
	if !version.Known() {
		c.hardSource += " (assuming 1.26 or later: see --kubelet-version)"
	}
	if !version.AtLeast(26) {
		c.useDefaultThresholds(version)
	}
}

func thresholdsFrom(source string, texts map[health.ID]string) Thresholds {
	var thresholds Thresholds
	for signal, text := range texts {
		thresholds.set(signal, text, source)
	}
	return thresholds
}

func (t *Thresholds) set(signal health.ID, text, source string) {
	if *t == nil {
		*t = Thresholds{}
	}
	(*t)[signal] = Threshold{Text: text, Source: source}
}
