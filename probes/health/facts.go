package health

import "time"

// Facts are the measurements behind a result. A check fills in those that it has.
type Facts struct {
	// Signal is set by the pressure checks only.
	*Signal
	// Path is the file, directory or socket that was examined.
	Path   string `json:"path,omitempty"`
	Device string `json:"device,omitempty"`
	PID    int    `json:"pid,omitempty"`
	// Name and Version identify a program, such as the container runtime.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Edition string `json:"edition,omitempty"`
	// NotAfter is when a certificate expires.
	NotAfter time.Time `json:"notAfter,omitzero"`
	// LastSeen is when a fault that stands until it is seen to end was last seen.
	LastSeen time.Time `json:"lastSeen,omitzero"`
	// Value and Limit are a number that was measured and the bound that it is held to.
	Value *int64 `json:"value,omitempty"`
	Limit *int64 `json:"limit,omitempty"`
	// Found and Wanted are a setting as it is and as it should be.
	Found  string `json:"found,omitempty"`
	Wanted string `json:"wanted,omitempty"`
	// Items lists what a check found several of, such as missing modules.
	Items []string `json:"items,omitempty"`
	// Paths is how the pod network's latest tests went.
	Paths []PathQuality `json:"paths,omitempty"`
	// Usage names who holds a resource that is running short.
	Usage *Usage `json:"usage,omitempty"`
}

// PathQuality sums up one of the witness's tests over one IP family.
type PathQuality struct {
	Test   string `json:"test"`
	Family string `json:"family"`
	Sent   int    `json:"sent"`
	Lost   int    `json:"lost"`
	// LatencySeconds is that of the slowest answer.
	LatencySeconds float64 `json:"latencySeconds,omitempty"`
}

// Signal is one of the kubelet's eviction signals, in bytes, inodes or tasks.
type Signal struct {
	Available int64 `json:"available"`
	Capacity  int64 `json:"capacity"`
	// Threshold is where the kubelet taints the node: the higher of its hard and soft thresholds, or 0 for none.
	Threshold       int64  `json:"threshold"`
	ThresholdSource string `json:"thresholdSource,omitempty"`
	HardThreshold   int64  `json:"hardThreshold,omitempty"`
	SoftThreshold   int64  `json:"softThreshold,omitempty"`
	MinimumReclaim  int64  `json:"minimumReclaim,omitempty"`
	// Floor is nodevet's own limit, used where the kubelet has no threshold.
	Floor int64 `json:"floor,omitempty"`
	// TimeToThresholdSeconds is the agent's forecast of when the threshold, or else the floor, is reached. It is 0 for none.
	TimeToThresholdSeconds int64 `json:"timeToThresholdSeconds,omitempty"`
}
