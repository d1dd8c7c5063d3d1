//go:build e2e && bench && linux

package bench

import (
	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/rig"
)

const (
	programProblem corev1.NodeConditionType = "ProgramProblem"
	appLogProblem  corev1.NodeConditionType = "AppLogProblem"
)

// soakChecks are a user's own. The program does whatever a fault has written to /run/program.
const soakChecks = `
checks:
  - id: soak.program
    condition: ProgramProblem
    remedy: empty /run/program
    interval: 1s
    timeout: 2s
    program: {command: [/bin/sh, /run/program]}
  - id: soak.log
    condition: AppLogProblem
    remedy: drain the queue
    log: {file: /lab/app.log, pattern: 'queue \d+ is full', clearPattern: queues drained}
`

// floodHelper defines `flood FILE FORMAT`, which adds 150,000 lines in three bursts. No two lines get the same number,
// so whatever the agent keeps for each pod or message would grow.
const floodHelper = `
flood() {
  for _ in 1 2 3; do
    first=$(date +%s%6N)
    seq $first $((first + 49999)) |
      FORMAT=$2 awk -v klog="$(date +'%m%d %T.%6N')" -v iso="$(date +%FT%T.%N%:z)" '
        BEGIN { f = ENVIRON["FORMAT"]; sub(/STAMP/, klog, f); sub(/ISO/, iso, f) } { printf f "\n", $1, $1, $1 }' >>"$1"
    sleep 0.5
  done
}
`

// The lines of the floods, as the kubelet and containerd write them.
const (
	kubeletFailure = `ESTAMP 378 pod_workers.go:1324] "Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for \"web\" with ` +
		`CreatePodSandboxError: \"failed to setup network for sandbox %s: no IP addresses available in range set\"" pod="shop/web-%s" podUID="%s"`
	runtimeFailure = `time="ISO" level=error msg="RunPodSandbox for &PodSandboxMetadata{Name:web-%s,Uid:%s,Namespace:shop,Attempt:0,} ` +
		`failed, error" error="failed to setup network for sandbox %s: no IP addresses available in range set"`
)

// soakFault is a pair of scripts for the node, and the status that a condition has between them.
type soakFault struct {
	name, induce, repair string
	condition            corev1.NodeConditionType
	status               corev1.ConditionStatus
}

func soakFaults() []soakFault {
	var faults []soakFault
	for _, f := range daemonFaults() {
		faults = append(faults, soakFault{name: f.name, induce: f.induce, repair: f.repair, condition: f.ours, status: corev1.ConditionTrue})
	}
	return append(faults,
		exhaustion("disk", rig.DiskProblem), exhaustion("memory", rig.MemoryProblem), exhaustion("pids", rig.PIDProblem),
		daemonLogFlood("/lab/kubelet.log", kubeletFailure), daemonLogFlood("/lab/containerd.log", runtimeFailure),
		program("fails", `echo "it failed at $(date +%s%N)"; exit 1`, corev1.ConditionTrue),
		program("hangs", hungProgram+" & "+hungProgram, corev1.ConditionUnknown),
		program("prints without end", "yes", corev1.ConditionUnknown),
		soakFault{
			name: "a flood in a user's log, which is then rotated", condition: appLogProblem, status: corev1.ConditionTrue,
			induce: floodHelper + "flood /lab/app.log 'ISO app: queue %s is full'",
			repair: "mv /lab/app.log /lab/app.log.1; echo queues drained >/lab/app.log",
		})
}

const hungProgram = "sleep 7777"

func exhaustion(resource string, condition corev1.NodeConditionType) soakFault {
	return soakFault{
		name: resource + " filled", induce: "/lab/fault fill " + resource, repair: "/lab/fault free " + resource,
		condition: condition, status: corev1.ConditionTrue,
	}
}

func daemonLogFlood(file, line string) soakFault {
	return soakFault{
		name: "a flood in " + file + ", which is then truncated", induce: floodHelper + "flood " + file + " '" + line + "'", repair: ": >" + file,
		condition: rig.RuntimeProblem, status: corev1.ConditionFalse, // The pods that it names are not on the node.
	}
}

func program(does, script string, status corev1.ConditionStatus) soakFault {
	return soakFault{
		name: "a user's program " + does, induce: "echo '" + script + "' >/run/program", repair: ": >/run/program",
		condition: programProblem, status: status,
	}
}
