// Package config is nodevet's settings and the file that holds them.
package config

import (
	"time"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/probes/checks/custom"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

const kind = "Config"

// Config is every setting. Flags and the environment are laid over it by the command.
type Config struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	Profile        string   `json:"profile"`
	HostRoot       string   `json:"hostRoot"`
	Only           []string `json:"only"`
	Skip           []string `json:"skip"`
	Strict         bool     `json:"strict"`
	KubeletConfig  string   `json:"kubeletConfig"`
	KubeletVersion string   `json:"kubeletVersion"`
	CRIEndpoint    string   `json:"criEndpoint"`
	DockerHost     string   `json:"dockerHost"`
	DockerEditions []string `json:"dockerEditions"`
	// Logs says where a daemon logs, if nodevet cannot find that by itself.
	Logs node.LogLocations `json:"logs"`

	Role     string `json:"role"`
	Server   string `json:"server"`
	ServerCA string `json:"serverCA"`

	NodeName     string `json:"nodeName"`
	Kubeconfig   string `json:"kubeconfig"`
	Context      string `json:"context"`
	APIServer    string `json:"apiServer"`
	Listen       string `json:"listen"`
	ExposeStatus bool   `json:"exposeStatus"`
	// WitnessNamespace is where the witnesses run. Only those who may run the agents may create pods there.
	WitnessNamespace string `json:"witnessNamespace"`

	Intervals Intervals `json:"intervals"`
	Holds     Holds     `json:"holds"`
	// WarningMargins is how far above its limit each signal starts to warn, as a quantity or a share of capacity.
	WarningMargins map[health.ID]kubelet.Amount `json:"warningMargins"`
	// Floors is the limit of each signal that the kubelet has no threshold for.
	Floors map[health.ID]kubelet.Amount `json:"floors"`
	// ForecastHorizon is how far ahead the agent warns of a signal that is heading for its limit. 0s turns forecasts off.
	ForecastHorizon Duration `json:"forecastHorizon"`

	// Taints describes the cluster's own taints, to the agent and to explain.
	Taints taints.Catalogue `json:"taints"`

	// Checks are the user's own, and MaxPrograms is how many of their programs may run at once.
	Checks      []custom.Spec `json:"checks"`
	MaxPrograms int           `json:"maxPrograms"`
	// NPDConfigs are files of node-problem-detector's.
	NPDConfigs []string `json:"npdConfigs"`
	Unfit      Unfit    `json:"unfit"`

	Overrides []Override `json:"overrides"`
	// NodeLabels stand in for the Node's until the agent has seen it, and where there is none.
	NodeLabels map[string]string `json:"nodeLabels"`

	// Dir is that of the config file. A relative path to a program starts there.
	Dir string `json:"-"`
	// Applied, if not nil, names the overrides that a running agent's Node selects, and stands in for its labels.
	Applied []string `json:"-"`
	// UpgradeTo is the kubelet version that `preflight --for upgrade` asks about.
	UpgradeTo string `json:"-"`
}

// Unfit chooses what makes HostUnfit True.
type Unfit struct {
	// Conditions holds types, and "default" for nodevet's own choice. nil is that choice alone.
	Conditions []string `json:"conditions"`
	// Ignore holds the check ids and reasons that never count.
	Ignore []string `json:"ignore"`
}

// Intervals is how often the agent repeats a passing check of each pace, and renews what it published.
type Intervals struct {
	Fast      Duration `json:"fast"`
	Steady    Duration `json:"steady"`
	Slow      Duration `json:"slow"`
	Heartbeat Duration `json:"heartbeat"`
}

// Holds is how long a change must last before the agent believes it.
type Holds struct {
	Fail Duration `json:"fail"`
	// Daemon replaces Fail for the kubelet and the runtime, so that a clean restart raises nothing.
	Daemon Duration `json:"daemon"`
	// Warn applies to warn and unknown.
	Warn    Duration `json:"warn"`
	Recover Duration `json:"recover"`
}

// Default returns the settings that apply when there is no file.
func Default() Config {
	return Config{
		Profile: "auto",
		Role:    "worker",
		Listen:  "127.0.0.1:20260",
		Intervals: Intervals{
			Fast:      Duration{2 * time.Second},
			Steady:    Duration{16 * time.Second},
			Slow:      Duration{5 * time.Minute},
			Heartbeat: Duration{findings.Heartbeat},
		},
		Holds: Holds{
			Fail:    Duration{time.Second},
			Daemon:  Duration{2 * time.Second},
			Warn:    Duration{5 * time.Second},
			Recover: Duration{10 * time.Second},
		},
		ForecastHorizon: Duration{time.Hour},
		MaxPrograms:     4,
		Unfit:           Unfit{Conditions: []string{conditions.DefaultChoice}},
	}
}
