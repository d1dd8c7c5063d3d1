// Package pods checks the outcome that a node exists for: that pods start and stop. It restarts none but the witness.
package pods

import (
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/node"
)

type checks struct {
	*node.Env
	*state
}

// state is what the checks of one host share.
type state struct {
	history *history
	// setup lets the checks of one round share an answer.
	setup    bounded.Single[*setup]
	verifier *logs.Verifier
}

func checksOf(env *node.Env) *checks {
	return &checks{env, node.Shared(env, func(env *node.Env) *state {
		s := &state{history: newHistory()}
		s.setup.Keep = time.Second
		s.verifier = env.Logs.Kubelet.SubscribeVerified(s.history.readKubelet)
		env.Logs.Runtime.Subscribe(s.history.readRuntime)
		return s
	})}
}

// Start is the check pods.start.
func Start(env *node.Env) health.Check {
	c := &startCheck{checks: checksOf(env)}
	return health.Check{
		ID: health.PodsStart, Area: health.Runtime, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true, Source: env.Logs.Source,
		Problems: health.Problems{
			{Reason: reasonCannotStart, Repair: health.Reboot, Mimics: []health.Area{health.Memory, health.Disk, health.PIDs, health.Starvation}},
			{Reason: reasonSandboxImage, Repair: health.Replace, Shared: true},
			{Reason: reasonNetwork, Repair: health.Reboot, Shared: true},
			{Reason: reasonTimedOut, Repair: health.Reboot, Shared: true},
			{Reason: reasonAddresses, Repair: health.Reboot, Shared: true},
		},
		Reads:  "the kubelet's and the runtime's logs and, once a pod has failed there, the runtime's lists of pods and containers",
		Why:    "A node on which no pod can start stays Ready, and the scheduler keeps sending it pods.",
		Run:    c.runWithProof,
		Resume: c.resume,
	}
}

// Stop is the check pods.stop.
func Stop(env *node.Env) health.Check {
	return health.Check{
		ID: "pods.stop", Area: health.Runtime, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true, Source: env.Logs.Source,
		Reads: "the kubelet's log and, once a pod has failed to stop, whether each network mount answers",
		Why:   "A pod that stays Terminating blocks a drain, and keeps its volumes from its successor.",
		Run:   checksOf(env).stop,
	}
}

// Volumes is the check pods.volumes.
func Volumes(env *node.Env) health.Check {
	return health.Check{
		ID: "pods.volumes", Area: health.Runtime, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true, Source: env.Logs.Source,
		Reads: "the kubelet's log and, once a volume has kept failing, whether each network mount answers",
		Why:   "A node that lacks a driver or a mount helper stays Ready, and the pods that need it wait for ever.",
		Run:   checksOf(env).volumes,
	}
}

// Addresses is the check pods.addresses.
func Addresses(env *node.Env) health.Check {
	return health.Check{
		ID: "pods.addresses", Area: health.Runtime, OS: health.Linux, ForPods: true, Source: env.Logs.Source,
		Problems: health.Problems{{Reason: reasonLeaked, Repair: health.Replace, Causes: []health.Effect{{ID: health.PodsStart, Reason: reasonAddresses}}}},
		Reads:    "the reservations of the CNI plugin host-local, its range, and the runtime's list of pods",
		Why:      "Reservations that outlive their pods, as after a power cut, use up the node's pod addresses.",
		Run:      checksOf(env).addresses,
	}
}

// Programs is the check pods.programs.
func Programs(env *node.Env) health.Check {
	return health.Check{
		ID: "pods.programs", Area: health.Runtime, OS: health.Linux, ForPods: true, Source: env.Logs.Source,
		Problems: health.Problems{{Reason: reasonProgramMissing, Repair: health.Replace, Causes: []health.Effect{{ID: health.PodsStart}}}},
		Reads:    "the shim, the OCI runtime and the CNI plugins that containerd's running config names",
		Why:      "containerd reports itself ready without them, and finds out when the next pod starts.",
		Run:      checksOf(env).programs,
	}
}

// SandboxImage is the check pods.sandboxImage.
func SandboxImage(env *node.Env) health.Check {
	return health.Check{
		ID: "pods.sandboxImage", Area: health.Runtime, ForPods: true, Source: env.Logs.Source,
		Problems: health.Problems{{
			Reason: reasonImageMissing, Repair: health.Replace, Shared: true, Causes: []health.Effect{{ID: health.PodsStart, Reason: reasonSandboxImage}},
		}},
		Reads: "the runtime's sandbox image, and whether the runtime has it; no registry is contacted",
		Why:   "Every pod starts from this image. Once it is pruned, a node that cannot pull it starts no pod.",
		Run:   checksOf(env).sandboxImage,
	}
}

func runtimeSilent() health.Result {
	return health.Skipped("the runtime does not answer; runtime.health says why")
}
