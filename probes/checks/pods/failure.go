package pods

import (
	"strconv"
	"strings"

	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words/lazy"
)

// attempt is one failure of one pod, as a log has it.
type attempt struct {
	// pod is namespace/name. The kubelet leaves the namespace out of a mount's error, and the whole name out of an unmount's.
	pod, uid string
	// stage is the step that the kubelet was at. The error may name one within it.
	stage  signature.Step
	volume string
	// err is outside text.
	err string
}

// These are anchored, since a pod can put any words further on in a line.
var (
	// Before 1.21 the kubelet logged sentences and not keys.
	oldSync    = lazy.Regexp(`^Error syncing pod \S+ \("([^_"]+)_([^("]+)\(([^)]+)\)"\), skipping: (.*)`)
	syncReason = lazy.Regexp(`^(?:\[|, )?failed to "\w+" for "[^"]*" with (\w+): `)
	// A pod's directories and cgroup are made before its sandbox.
	podSetup  = lazy.Regexp(`^(?:failed to ensure that the pod: |error making pod data directories|mkdir )`)
	operation = lazy.Regexp(`^Operation for ".*?" failed\. [^"]*?Error: (.*)`)
	volumeOp  = lazy.Regexp(`^(\w+)(?:\.\w+)* failed for volume "([^"]*)" \(UniqueName: "([^"]*)"\)(?: pod "([^"]*)" \(UID: "([^"]+)"\)| on node "[^"]*") : (.*)`)
	inMemory  = lazy.Regexp(`^kubernetes\.io/(?:projected|secret|downward-api)/`)
	// containerd 1 writes &PodSandboxMetadata{Name:a,Uid:b,Namespace:c,...}, and containerd 2 may write name:"a" uid:"b".
	sandboxRun = lazy.Regexp(`(?i)^RunPodSandbox for \S*?name:"?([\w.-]+)"?[, ]+uid:"?([\w-]+)"?[, ]+namespace:"?([\w-]+)`)
	validUID   = lazy.Regexp(`^[\w-]+$`)
)

// stageOf leaves out the reasons that are always the workload's, such as CrashLoopBackOff and CreateContainerConfigError.
var stageOf = map[string]signature.Step{
	"CreatePodSandboxError": signature.Sandbox, "ConfigPodSandboxError": signature.Sandbox,
	"CreateContainerError": signature.Container, "RunContainerError": signature.Container,
	"ErrImagePull": signature.Pull, "ImageInspectError": signature.Pull,
	"KillContainerError": signature.Stop, "KillPodSandboxError": signature.Stop,
}

// parseKubelet finds a pod's failure in a line of the kubelet's log.
func parseKubelet(text string) (attempt, bool) {
	if !logs.ContainsAny(text, "Error syncing pod", "Operation for ") {
		return attempt{}, false
	}
	record := logs.Parse(text)
	switch {
	case record.Level != logs.Error:
		return attempt{}, false
	case record.Message == "Error syncing pod, skipping":
		return parseSync(attempt{pod: record.Field("pod"), uid: record.Field("podUID")}, record.Err)
	}
	if m := oldSync().FindStringSubmatch(record.Message); m != nil {
		return parseSync(attempt{pod: m[2] + "/" + m[1], uid: m[3]}, m[4])
	}
	// In JSON, the lines of a mount's error are one message.
	if m := operation().FindStringSubmatch(strings.ReplaceAll(record.Message, "\n", " ")); m != nil {
		err, _ := cutQuoted(m[1])
		return parseVolume(strings.ReplaceAll(err, "\n", " "))
	}
	return attempt{}, false
}

// cutQuoted takes all of a text that has no quotes, or was cut short.
func cutQuoted(text string) (value, rest string) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return strings.TrimPrefix(text, `"`), ""
	}
	value, _ = strconv.Unquote(quoted)
	return value, text[len(quoted):]
}

func parseSync(a attempt, err string) (attempt, bool) {
	switch a.err = err; {
	case !validUID().MatchString(a.uid):
		return a, false
	case podSetup().MatchString(err):
		a.stage = signature.Sandbox
	case strings.HasPrefix(err, "detected running containers after a successful KillPod"):
		a.stage = signature.Stop
	}
	// A pod has one error for each of its containers.
	for a.stage == 0 {
		m := syncReason().FindStringSubmatch(err)
		if m == nil {
			return a, false
		}
		a.stage = stageOf[m[1]]
		a.err, err = cutQuoted(err[len(m[0]):])
	}
	return a, true
}

func parseVolume(text string) (attempt, bool) {
	m := volumeOp().FindStringSubmatch(text)
	if m == nil {
		return attempt{}, false
	}
	a := attempt{stage: signature.Mount, volume: m[2], pod: m[4], uid: m[5], err: m[6]}
	switch {
	case strings.HasPrefix(m[1], "Unm"): // Unmount or Unmap.
		a.stage, a.pod = signature.Unmount, ""
	case inMemory().MatchString(m[3]):
		a.stage = signature.TokenMount
	}
	// A device is unmounted after its last pod has gone.
	return a, a.uid == "" && a.stage == signature.Unmount || validUID().MatchString(a.uid)
}

// workloadOf drops what controllers add to a pod's name: an ordinal, a time, a hash or random letters. It leaves out the
// namespace, since one chart in two namespaces has the same mistakes.
func workloadOf(pod string) string {
	// A long name is cut before its random letters are added.
	const stable = 40
	name := pod[strings.IndexByte(pod, '/')+1:]
	name = name[:min(len(name), stable)]
	for {
		dash := strings.LastIndexByte(name, '-')
		suffix := name[dash+1:]
		if generated := len(suffix) >= 5 && strings.Trim(suffix, "bcdfghjklmnpqrstvwxz0123456789") == ""; dash < 0 || !generated && len(suffix) > 1 && strings.Trim(suffix, "0123456789") != "" {
			return strings.TrimRight(name, "0123456789")
		}
		name = name[:dash]
	}
}
