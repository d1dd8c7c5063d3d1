package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
	"nodevet/probes/logs/logfile"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	podsID health.ID = "controlplane.pods"

	reasonRestarting health.Reason = "StaticPodRestarting"
	reasonMissing    health.Reason = "StaticPodMissing"
	reasonInvalid    health.Reason = "ManifestInvalid"
	reasonDuplicate  health.Reason = "ManifestDuplicated"

	runtimeTimeout = 3 * time.Second
	// A container is in a loop once it has been restarted loopRestarts times, and its last run was under shortLife.
	loopRestarts = 2
	shortLife    = 10 * time.Minute
	// leastProbation is how much longer than that run the next must last.
	leastProbation = 20 * time.Second
	// startTime allows for the pull of an image.
	startTime = 5 * time.Minute
	// abandonedAfter is twice the kubelet's longest back-off.
	abandonedAfter = 10 * time.Minute
)

// Pods is the check controlplane.pods.
func Pods(env *node.Env) health.Check {
	c := podsCheck{env, staticPodsOf(env)}
	return health.Check{
		ID: podsID, Area: health.ControlPlane, Pace: health.Steady, Stage: health.AfterJoin, OS: health.Linux, ForPods: true,
		Problems: health.Problems{{Reason: reasonRestarting}, {Reason: reasonMissing}, {Reason: reasonInvalid}},
		Reads:    "the manifests in the kubelet's staticPodPath, and the runtime's record of their containers; for one that keeps restarting, the end of its log",
		Why:      "While etcd or the API server keeps restarting, kubectl cannot show why.",
		Run:      c.run,
	}
}

type podsCheck struct {
	*node.Env
	static *staticPods
}

func (c podsCheck) run(ctx context.Context) health.Result {
	all, err := c.static.manifests(ctx)
	if err != nil {
		return health.Unreadable("the static pods' manifests", err)
	}
	if len(all) == 0 {
		return health.Skipped("this host has no static pods")
	}
	ctx, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	var problems []health.Result
	for i, m := range all {
		problem, err := c.judge(ctx, m, all[:i])
		switch {
		case err != nil:
			return health.Skipped("the runtime does not answer; runtime.health says why")
		case !problem.Status.IsProblem():
		case m.ofControlPlane():
			problems = append(problems, problem)
		default:
			problems = append(problems, problem.AsWarning())
		}
	}
	if len(problems) == 0 {
		return health.Passed("no static pod keeps restarting")
	}
	slices.SortStableFunc(problems, func(a, b health.Result) int { return b.Status.Severity() - a.Status.Severity() })
	result := problems[0]
	for _, other := range problems[1:] {
		result.Facts.Items = append(result.Facts.Items, other.Facts.Path)
	}
	if len(problems) > 1 {
		result = result.Noting("there are also faults in the pods of %s", words.Few(result.Facts.Items))
	}
	if c.Host.Booting() {
		return result.WhileBooting()
	}
	return result
}

func (c podsCheck) judge(ctx context.Context, m manifest, earlier []manifest) (health.Result, error) {
	facts := health.Facts{Path: m.file, Name: m.Metadata.Name}
	if m.mistake != nil {
		if !m.ofControlPlane() || slices.ContainsFunc(earlier, func(e manifest) bool { return e.component() == m.component() }) {
			return health.Result{}, nil // The kubelet passes over a stray file, too.
		}
		return health.Failed(reasonInvalid, "the kubelet cannot use the manifest %s: %s", m.file, logs.Quote(m.mistake.Error())).
			WithRemedy("correct that file; the kubelet then starts the pod by itself").WithFacts(facts), nil
	}
	if i := slices.IndexFunc(earlier, func(e manifest) bool { return e.mistake == nil && e.name() == m.name() }); i >= 0 {
		return health.Warned(reasonDuplicate, "edits to %s may have no effect, because %s defines the static pod %s too", earlier[i].file, m.file, m.name()).
			WithRemedy("compare the two, and move the one that you do not want out of that directory").WithFacts(facts), nil
	}
	conn, err := c.Runtime.Connect(ctx)
	if err != nil {
		return health.Result{}, err
	}
	for _, wanted := range m.Spec.Containers {
		list, err := conn.Runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{Filter: &runtimeapi.ContainerFilter{LabelSelector: map[string]string{
			"io.kubernetes.pod.namespace": cmp.Or(m.Metadata.Namespace, "default"), "io.kubernetes.container.name": wanted.Name,
		}}})
		if err != nil {
			return health.Result{}, err
		}
		newest, ended := latestRuns(list.GetContainers(), m.Metadata.Name)
		if absence := absenceOf(ctx, conn.Runtime, newest); absence != "" && m.ofControlPlane() && m.stays() && c.hadTimeFor(ctx, m) {
			return health.Failed(reasonMissing, "the static pod %s is not running: its container %s %s", m.name(), wanted.Name, absence).
				WithRemedy("search the kubelet's log for %s, since it may refuse %s, or lack the image or a volume; if the log has nothing, restart the kubelet",
					m.Metadata.Name, m.file).WithFacts(facts), nil
		}
		if last := looping(ctx, conn.Runtime, newest, ended); last != nil {
			return c.restarting(m, last).WithFacts(facts), nil
		}
	}
	return health.Result{}, nil
}

// absenceOf describes a container that the kubelet does not start, or has given up on. It is empty for any other.
func absenceOf(ctx context.Context, runtime runtimeapi.RuntimeServiceClient, newest *runtimeapi.Container) string {
	if newest == nil {
		return "does not exist"
	}
	if newest.GetState() != runtimeapi.ContainerState_CONTAINER_EXITED {
		return ""
	}
	answer, _ := runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: newest.GetId()})
	end := answer.GetStatus().GetFinishedAt()
	if ago := time.Since(time.Unix(0, end)); end > 0 && ago > abandonedAfter {
		return "ended " + words.Span(ago) + " ago, and has not been started since"
	}
	return ""
}

// hadTimeFor reports whether both the kubelet and the manifest have been there for long enough. A file that was moved
// back keeps its own time, and changes its directory's.
func (c podsCheck) hadTimeFor(ctx context.Context, m manifest) bool {
	for _, file := range []string{m.file, path.Dir(m.file)} {
		if info, err := c.Host.Stat(file); err != nil || time.Since(info.ModTime()) <= startTime {
			return false
		}
	}
	process := c.Kubelet.Look(ctx).Process
	if process == nil {
		return false
	}
	age, dated := c.Host.Age(process)
	return dated && age > startTime
}

func (c podsCheck) restarting(m manifest, ended *runtimeapi.ContainerStatus) health.Result {
	how := fmt.Sprintf("with status %d", ended.GetExitCode())
	if ended.GetReason() == "OOMKilled" {
		how = "for want of memory"
	}
	result := health.Failed(reasonRestarting, "the static pod %s keeps restarting: run %d of its container %s ended %s after %s",
		m.name(), ended.GetMetadata().GetAttempt()+1, ended.GetMetadata().GetName(), how, words.Span(lifeOf(ended)))
	// Another pod's output is its owner's, and stays on the node.
	if said := cmp.Or(lastWordsOf(c.Host.BestEffort(), ended), startError(ended)); said != "" && m.ofControlPlane() {
		result.Cause = m.name() + " " + logs.Fingerprint(said)
		return result.Quoting(health.Quote{Text: said}).
			WithRemedy("fix what that names, in %s if it is a setting; `tail %s` shows what came before", m.file, words.Shell(ended.GetLogPath()))
	}
	result.Cause = m.name()
	return result.WithRemedy("read `tail %s`; if it shows no error, the liveness probe in %s may be what ends it", words.Shell(ended.GetLogPath()), m.file)
}

// looping returns the last run of a container that keeps ending, or nil.
func looping(ctx context.Context, runtime runtimeapi.RuntimeServiceClient, newest, ended *runtimeapi.Container) *runtimeapi.ContainerStatus {
	if ended == nil || newest.GetMetadata().GetAttempt() < loopRestarts {
		return nil
	}
	// A container may be collected at any moment.
	answer, _ := runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: ended.GetId()})
	status := answer.GetStatus()
	onProbation := newest == ended || time.Since(time.Unix(0, newest.GetCreatedAt())) < min(shortLife, 2*lifeOf(status)+leastProbation)
	// The runtime does not know the end of a run that a reboot cut short.
	if status.GetReason() == "Unknown" || lifeOf(status) >= shortLife || !onProbation {
		return nil
	}
	return status
}

// latestRuns returns the newest container of a static pod, and the newest that has ended. An edit of the manifest makes a
// new pod, whose UID is a hash. A pod from the API server, whatever it is called, has dashes in its UID.
func latestRuns(all []*runtimeapi.Container, pod string) (newest, ended *runtimeapi.Container) {
	uid := func(c *runtimeapi.Container) string { return c.GetLabels()["io.kubernetes.pod.uid"] }
	slices.SortFunc(all, func(a, b *runtimeapi.Container) int { return cmp.Compare(b.GetCreatedAt(), a.GetCreatedAt()) })
	for _, c := range all {
		if strings.Contains(uid(c), "-") || !strings.HasPrefix(c.GetLabels()["io.kubernetes.pod.name"], pod+"-") {
			continue
		}
		if newest = cmp.Or(newest, c); uid(c) == uid(newest) && c.GetState() == runtimeapi.ContainerState_CONTAINER_EXITED {
			return newest, c
		}
	}
	return newest, nil
}

func lifeOf(ended *runtimeapi.ContainerStatus) time.Duration {
	if ended.GetStartedAt() <= 0 {
		return 0
	}
	return time.Duration(max(0, ended.GetFinishedAt()-ended.GetStartedAt()))
}

// startError is the runtime's account of a container that never ran.
func startError(ended *runtimeapi.ContainerStatus) string {
	if ended.GetStartedAt() > 0 {
		return ""
	}
	return logs.Quote(ended.GetMessage())
}

// lastWordsOf reads a container's log, whose lines are "TIME STREAM F TEXT" or, from Docker, JSON.
func lastWordsOf(h *host.Host, ended *runtimeapi.ContainerStatus) string {
	const tail = 64 << 10
	var lines []logs.Line
	_, _ = logfile.Tail(h, ended.GetLogPath(), tail, func(line string) { // One that cannot be read has no words.
		var entry struct {
			Log  string    `json:"log"`
			Time time.Time `json:"time"`
		}
		if fields := strings.SplitN(line, " ", 4); json.Unmarshal([]byte(line), &entry) != nil && len(fields) == 4 {
			entry.Time, _ = time.Parse(time.RFC3339Nano, fields[0])
			entry.Log = fields[3]
		}
		lines = append(lines, logs.Line{Text: strings.TrimSuffix(entry.Log, "\n"), Time: entry.Time})
	})
	return lastwords.OfContainer(lines)
}
