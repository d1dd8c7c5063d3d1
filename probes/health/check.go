package health

import (
	"cmp"
	"context"
	"runtime"
	"time"
)

// Area is the part of the host that a check is about. Each area feeds one node condition.
type Area string

// The areas.
const (
	Memory       Area = "memory"
	Disk         Area = "disk"
	PIDs         Area = "pids"
	Runtime      Area = "runtime"
	Kubelet      Area = "kubelet"
	Precondition Area = "precondition"
	Kernel       Area = "kernel"
	Hardware     Area = "hardware"
	Network      Area = "network"
	PodNetwork   Area = "podNetwork"
	Starvation   Area = "starvation"
	ControlPlane Area = "controlPlane"
	// NextStart is what the host and its daemons will read when they start again.
	NextStart Area = "reboot"
)

// Name is the area as a sentence has it.
func (a Area) Name() string {
	return cmp.Or(map[Area]string{PIDs: "PID", PodNetwork: "pod network", ControlPlane: "control plane"}[a], string(a))
}

// Pace is how often the agent repeats a check while it passes.
type Pace int

// The paces. Slow is the zero value, so that a check costs little unless it asks for more.
const (
	// Slow suits settings, which change when someone edits them.
	Slow Pace = iota
	// Steady suits states that matter within a minute.
	Steady
	// Brisk is half of Fast, for a fault that arrives as an event, or that builds up gradually, as inodes run out.
	Brisk
	// Fast suits what Kubernetes itself reacts to within seconds.
	Fast
)

// Stage says whether a check applies before the node has joined a cluster, after, or both.
type Stage int

// The stages. BeforeJoin checks run only in preflight, and AfterJoin checks only in check and agent.
const (
	Always Stage = iota
	BeforeJoin
	AfterJoin
	// BeforeReboot runs the checks that can foresee a failed start, and BeforeUpgrade adds those of that stage.
	BeforeReboot
	BeforeUpgrade
)

// BeforeRestart reports whether the question is whether the node would come back.
func (s Stage) BeforeRestart() bool { return s == BeforeReboot || s == BeforeUpgrade }

// OS is an operating system, spelt as in runtime.GOOS.
type OS string

// The operating systems.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

// UsualTimeout is how long a run may take, unless its check says otherwise.
const UsualTimeout = 10 * time.Second

// Check is one check: what it is, as data, and how to run it.
type Check struct {
	ID    ID
	Area  Area
	Pace  Pace
	Stage Stage
	// OS, when set, makes the check a skip on the other operating system.
	OS OS
	// ForPods makes it a skip on a control plane that runs no kubelet.
	ForPods bool
	// OnHostNetwork makes it a skip in a container with a network of its own, whose settings are not the host's.
	OnHostNetwork bool
	// Problems declares what follows from its failures. One that is left out explains nothing, and calls for no repair.
	Problems Problems
	// Reads and Why are the check's entry in the reference.
	Reads string
	Why   string
	// Timeout replaces the default deadline of one run.
	Timeout time.Duration
	// Run examines the host. It is never called twice at once, and need not set the result's ID.
	Run func(ctx context.Context) Result
	// Await, when set, blocks until the kernel reports an event that makes it worth running the check again.
	Await func(ctx context.Context) error
	// Source, when set, is followed by the agent for as long as this check is switched on.
	Source *Source
	// Resume, when set, is given the problem that an earlier agent last stored for this check. It may be called during a run.
	Resume func(last Result)
	// Custom is set for a check that the user declared.
	Custom *Custom
}

// RunsAt reports whether the check belongs to a stage. Every check belongs to Always.
func (c *Check) RunsAt(stage Stage) bool {
	if stage.BeforeRestart() {
		return c.Stage == stage || c.Problems.ForeseeRestart() && (c.Stage == Always || c.Stage == AfterJoin)
	}
	return stage == Always || c.Stage == Always || c.Stage == stage
}

// Foreign reports whether the check is for the other operating system.
func (c *Check) Foreign() bool { return c.OS != "" && string(c.OS) != runtime.GOOS }

// Deadline is the longest that one run may take.
func (c *Check) Deadline() time.Duration {
	return cmp.Or(c.Timeout, UsualTimeout)
}
