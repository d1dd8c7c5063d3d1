package kubelet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"nodevet/probes"
	"nodevet/probes/yamlfile"
)

const (
	loopback        = "127.0.0.1"
	defaultsSource  = "the kubelet's defaults"
	kubeletKind     = "KubeletConfiguration"
	defaultLinger   = 5 * time.Minute
	defaultHealthz  = 10248
	defaultPort     = 10250
	defaultResolver = "/etc/resolv.conf"
)

// configuration is the kubelet's settings while files and flags are being laid over one another.
// The exported fields are the file's keys: decoding a later file into them overrides only what it names.
type configuration struct {
	CgroupDriver                     string            `json:"cgroupDriver"`
	CgroupRoot                       string            `json:"cgroupRoot"`
	ContainerRuntimeEndpoint         string            `json:"containerRuntimeEndpoint"`
	EnforceNodeAllocatable           []string          `json:"enforceNodeAllocatable"`
	EvictionPressureTransitionPeriod metav1.Duration   `json:"evictionPressureTransitionPeriod"`
	FailCgroupV1                     *bool             `json:"failCgroupV1"`
	FailSwapOn                       bool              `json:"failSwapOn"`
	HealthzBindAddress               string            `json:"healthzBindAddress"`
	HealthzPort                      int               `json:"healthzPort"`
	KubeReserved                     map[string]string `json:"kubeReserved"`
	SystemReserved                   map[string]string `json:"systemReserved"`
	Port                             int               `json:"port"`
	ProtectKernelDefaults            bool              `json:"protectKernelDefaults"`
	ResolvConf                       string            `json:"resolvConf"`
	PodLogsDir                       string            `json:"podLogsDir"`
	RotateCertificates               bool              `json:"rotateCertificates"`

	hard, soft, reclaim Thresholds
	// hardSource is what last decided which signals have a hard threshold.
	hardSource string

	// These have flags only.
	configFile, configDir, rootDir, kubeconfig, hostnameOverride, containerRuntime, cloudProvider, nodeIP string
}

// evictionKeys are the file's keys that merge by rules of their own.
type evictionKeys struct {
	Hard          map[probes.ID]string `json:"evictionHard"`
	Soft          map[probes.ID]string `json:"evictionSoft"`
	Reclaim       map[probes.ID]string `json:"evictionMinimumReclaim"`
	MergeDefaults bool                 `json:"mergeDefaultEvictionSettings"`
}

func newConfiguration() *configuration {
	return &configuration{
		CgroupDriver:                     "cgroupfs",
		EnforceNodeAllocatable:           []string{"pods"},
		EvictionPressureTransitionPeriod: metav1.Duration{Duration: defaultLinger},
		FailSwapOn:                       true,
		HealthzBindAddress:               loopback,
		HealthzPort:                      defaultHealthz,
		Port:                             defaultPort,
		ResolvConf:                       defaultResolver,
	}
}

func defaultHardThresholds(os probes.OS, version Version) map[probes.ID]string {
	hard := map[probes.ID]string{probes.MemoryAvailable: "100Mi", probes.NodeFSAvailable: "10%", probes.ImageFSAvailable: "15%"}
	if os == probes.Windows {
		if version.AtLeast(31) {
			hard[probes.MemoryAvailable] = "500Mi"
		}
		return hard
	}
	hard[probes.NodeFSInodesFree] = "5%"
	if version.AtLeast(30) {
		hard[probes.ImageFSInodesFree] = "5%"
	}
	return hard
}

func (c *configuration) useDefaultThresholds(version Version) {
	c.hard = thresholdsFrom(defaultsSource, defaultHardThresholds(probes.OS(runtime.GOOS), version))
	c.hardSource = defaultsSource
}

// applyFile lays the --config file over the defaults. Its evictionHard drops the defaults that it leaves out.
func (c *configuration) applyFile(path, text string, version Version) error {
	keys, err := c.decode(path, text)
	if err != nil {
		return err
	}
	c.useDefaultThresholds(version)
	c.applyEviction(path, keys, keys.MergeDefaults && version.AtLeast(33))
	return nil
}

// applyDropIn lays one file of --config-dir over what came before.
func (c *configuration) applyDropIn(path, text string, version Version) error {
	keys, err := c.decode(path, text)
	if err == nil {
		c.applyEviction(path, keys, version.AtLeast(29))
	}
	return err
}

func (c *configuration) applyEviction(path string, keys evictionKeys, merge bool) {
	if keys.Hard != nil && (!merge || len(c.hard) == 0) {
		c.hardSource = path
	}
	c.hard = c.hard.overlaid(path, keys.Hard, merge)
	c.soft = c.soft.overlaid(path, keys.Soft, merge)
	c.reclaim = c.reclaim.overlaid(path, keys.Reclaim, merge)
}

func (c *configuration) decode(path, text string) (evictionKeys, error) {
	var keys evictionKeys
	document, err := kubeletDocument(text)
	if err == nil {
		err = cmp.Or(kjson.UnmarshalCaseSensitivePreserveInts(document, &keys), kjson.UnmarshalCaseSensitivePreserveInts(document, c))
	}
	if err != nil {
		return keys, fmt.Errorf("%s: %w", path, err)
	}
	// kubeadm writes 0s for every duration that it leaves to the kubelet.
	period := &c.EvictionPressureTransitionPeriod.Duration
	*period = cmp.Or(*period, defaultLinger)
	return keys, nil
}

// kubeletDocument returns the KubeletConfiguration in a file as JSON. A kubeadm config holds other kinds beside it.
func kubeletDocument(text string) ([]byte, error) {
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		var header struct {
			Kind string `json:"kind"`
			// Configz is how the kubelet's /configz wraps the settings.
			Configz json.RawMessage `json:"kubeletconfig"`
		}
		if err := json.Unmarshal(document, &header); err != nil || cmp.Or(header.Kind, kubeletKind) != kubeletKind {
			continue
		}
		if header.Configz != nil {
			return header.Configz, nil
		}
		return document, nil
	}
	return nil, errors.New("the file holds no " + kubeletKind)
}

func thresholdsFrom(source string, texts map[probes.ID]string) Thresholds {
	return Thresholds{}.overlaid(source, texts, false)
}

// overlaid returns the thresholds with a later source's map merged in or put in their place. A nil map changes nothing.
func (t Thresholds) overlaid(source string, texts map[probes.ID]string, merge bool) Thresholds {
	if texts == nil {
		return t
	}
	result := Thresholds{}
	if merge {
		maps.Copy(result, t)
	}
	for signal, text := range texts {
		if text == "" { // A drop-in's null removes the key.
			delete(result, signal)
		} else {
			result[signal] = Threshold{Text: text, Source: source}
		}
	}
	return result
}
