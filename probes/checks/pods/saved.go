package pods

import (
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
)

// Failure is a pod's error in a saved log.
type Failure struct {
	// Pod is namespace/name, or the name alone.
	Pod  string
	Step signature.Step
	// Err is outside text.
	Err string
}

// FailureIn reads a line of the kubelet's or containerd's log as the checks do.
func FailureIn(line string) (Failure, bool) {
	if a, found := parseKubelet(line); found {
		return Failure{a.pod, a.stage, a.err}, a.pod != ""
	}
	record := logs.Parse(line)
	if m := sandboxRun().FindStringSubmatch(record.Message); m != nil && record.Level == logs.Error {
		return Failure{m[3] + "/" + m[1], signature.Sandbox, record.Err}, true
	}
	return Failure{}, false
}
