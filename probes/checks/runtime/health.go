// Package runtime checks that the container runtime answers and works.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/bounded"
	"nodevet/probes/checks/daemon"
	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonDown       health.Reason = "RuntimeDown"
	reasonHung       health.Reason = "RuntimeHung"
	reasonNotReady   health.Reason = "RuntimeNotReady"
	reasonNoCRI      health.Reason = "CRIDisabled"
	reasonOldCRI     health.Reason = "CRITooOld"
	reasonSeveral    health.Reason = "SeveralRuntimes"
	reasonCrashed    health.Reason = "RuntimeCrashed"
	reasonRestarting health.Reason = "RuntimeRestarting"

	statusTimeout = 4 * time.Second
	// startUpTime is how long a new runtime may take to serve: it first recovers every container.
	startUpTime = 30 * time.Second
)

// Health tells apart a runtime that is down, hung, not ready and without a pod network.
// Before a join the network is not expected, since the cluster installs it.
func Health(env *node.Env) health.Check {
	c := &healthCheck{Env: env}
	c.watcher = daemon.NewWatcher(env, daemon.Daemon{
		Check: health.RuntimeHealth, Log: env.Logs.Runtime, Find: c.findProcess,
		Crashed: reasonCrashed, Restarting: reasonRestarting, Down: reasonDown, Hung: reasonHung, Starved: health.ReasonRuntimeStarved,
		Unwell: []health.Reason{reasonNotReady, reasonNoCRI},
		Unused: func(context.Context) bool { return env.Runtime.Absent() },
		Identify: func(ctx context.Context) (string, daemon.Advice) {
			return env.Runtime.Program(ctx), daemon.Advice{Service: env.Runtime.Service(ctx), Own: env.Profile.Runtime.Advice}
		},
	})
	// A kubelet that starts without a runtime exits.
	keywords := []string{"service connection", "runtime service", "runtime version", "kuberuntime", "docker version", "rpc error", "grpc", "dial unix", "npipe"}
	problems := c.watcher.Problems()
	for i := range problems {
		problems[i].Causes, problems[i].Keywords = []health.Effect{{ID: health.KubeletHealth, Reason: health.ReasonKubeletRestarting}}, keywords
	}
	return health.Check{
		ID: health.RuntimeHealth, Area: health.Runtime, Pace: health.Brisk,
		Problems: append(problems,
			health.ProblemType{Reason: health.ReasonNetworkNotReady, Repair: health.Reboot},
			health.ProblemType{Reason: reasonOldCRI, Repair: health.Replace, Causes: health.KubeletCannotStart(), Keywords: keywords},
			health.ProblemType{Reason: reasonSeveral},
		),
		Timeout: 2*statusTimeout + exerciseTimeout + daemon.ExplainTimeout,
		Reads:   "the CRI socket: the runtime's status and, every 30 seconds, its lists of pods and containers; on a failure, the end of its log",
		Why:     "The kubelet takes 30 seconds to report a dead runtime and 2 minutes to report a hung one.",
		Await:   env.Runtime.AwaitClose,
		Source:  c.watcher.Source(),
		Run:     c.run,
	}
}

type healthCheck struct {
	*node.Env
	watcher  *daemon.Watcher
	exercise exercise

	// identified is the connection that name and version came from.
	identified    *cri.Connection
	name, version string
	lastAnswer    time.Time
}

func (c *healthCheck) findProcess(ctx context.Context) *host.Process {
	conn, err := c.Runtime.Connect(ctx) // It knows when connecting would start something.
	if err != nil {
		return nil
	}
	return daemon.ProcessServing(ctx, c.Host, conn.Socket, cri.ProgramOf(conn.Socket))
}

func (c *healthCheck) run(ctx context.Context) health.Result {
	if c.Runtime.Absent() {
		return health.Skipped("%s", c.Profile.Runtime.Absence)
	}
	if found := c.rivals(ctx); len(found) > 1 {
		return health.Failed(reasonSeveral, "several container runtimes are listening, at %s, and kubeadm refuses to choose", words.List(found)).
			WithRemedy("name the one to use with kubeadm's --cri-socket and nodevet's --cri-endpoint, or stop the others").
			WithFacts(health.Facts{Items: found})
	}
	result := c.watcher.Explain(ctx, c.watcher.Judge(ctx, c.watcher.Ask(ctx, func() health.Result { return c.judge(ctx) })))
	if result.Status == health.Fail && !slices.Contains([]health.Reason{reasonHung, health.ReasonRuntimeStarved, health.ReasonNetworkNotReady}, result.Reason) {
		return c.withDamagedDatabase(ctx, result)
	}
	return result
}

// rivals returns the runtimes that kubeadm would have to choose between. An idle one counts, since kubeadm's own
// connection starts it.
func (c *healthCheck) rivals(ctx context.Context) []string {
	if c.Stage != health.BeforeJoin || !c.Profile.Verifies {
		return nil
	}
	return slices.DeleteFunc(c.Runtime.Listening(ctx), func(socket string) bool { return cri.ProgramOf(socket) == "dockershim" })
}

func (c *healthCheck) judge(ctx context.Context) health.Result {
	socket := c.Runtime.Socket(ctx)
	answer, err := bounded.AskTwice(ctx, statusTimeout, c.askStatus)
	if err != nil {
		return c.judgeError(ctx, socket, err).WithFacts(health.Facts{Path: socket})
	}
	c.lastAnswer = time.Now()
	result := c.judgeAnswer(ctx, socket, answer).WithFacts(health.Facts{Path: socket, Name: c.name, Version: c.version})
	if result.Reason != reasonOldCRI { // A kubelet starts on a runtime that answers.
		return result.Sparing(health.KubeletHealth)
	}
	return result
}

func (c *healthCheck) askStatus(ctx context.Context) (*runtimeapi.StatusResponse, error) {
	conn, err := c.Runtime.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if conn != c.identified {
		version, err := conn.Runtime.Version(ctx, &runtimeapi.VersionRequest{})
		if err != nil {
			return nil, err
		}
		const longestName = 64
		c.identified = conn
		c.name, c.version = words.Clip(version.GetRuntimeName(), longestName), words.Clip(version.GetRuntimeVersion(), longestName)
	}
	return conn.Runtime.Status(ctx, &runtimeapi.StatusRequest{})
}

func (c *healthCheck) judgeAnswer(ctx context.Context, socket string, answer *runtimeapi.StatusResponse) health.Result {
	subject := fmt.Sprintf("%s %s (%s)", c.name, c.version, socket)
	if ready, why := condition(answer, runtimeapi.RuntimeReady); !ready {
		return health.Failed(reasonNotReady, "%s says that it is not ready: %s", subject, why)
	}
	if call, err := c.exercise.run(ctx, c.identified); errors.Is(err, bounded.ErrNoAnswer) {
		return health.Failed(reasonHung, "%s answers a ping, but %s hangs for over %s, which the kubelet reports as PLEG",
			subject, call, words.Span(exerciseTimeout))
	} else if err != nil {
		return health.Failed(reasonNotReady, "%s answers a ping, but %s fails: %s", subject, call, status.Convert(err).Message())
	}
	if state := c.Kubelet.Last(); c.identified.Legacy() && state.Process == nil && state.Settings.Version.AtLeast(26) {
		verdict := health.Warned
		if state.Settings.Version.Known() {
			verdict = health.Failed
		}
		return verdict(reasonOldCRI, "%s speaks only CRI v1alpha2, which kubelets from 1.26 refuse", subject).
			WithRemedy("upgrade the runtime: containerd needs 1.6 or later")
	}
	ready, why := condition(answer, runtimeapi.NetworkReady)
	switch {
	case ready:
		return health.Passed("%s is ready, and so is its pod network", subject)
	case c.Stage == health.BeforeJoin:
		return health.Passed("%s is ready; its pod network comes after the join", subject)
	default:
		return health.Failed(health.ReasonNetworkNotReady, "%s has no pod network: %s", subject, why).
			WithRemedy("check that the network plugin's pod runs on this node and has written its config, usually to %s",
				host.ForOS("/etc/cni/net.d", `C:\etc\cni\net.d`))
	}
}

// condition returns the state of one of the runtime's conditions, and the runtime's own words for it.
func condition(answer *runtimeapi.StatusResponse, kind string) (ready bool, why string) {
	for _, c := range answer.GetStatus().GetConditions() {
		if c.GetType() == kind {
			return c.GetStatus(), cmp.Or(strings.Trim(c.GetReason()+": "+c.GetMessage(), ": "), "it gives no reason")
		}
	}
	return false, "its status has no " + kind + " condition"
}

func (c *healthCheck) judgeError(ctx context.Context, socket string, err error) health.Result {
	service, program := c.Runtime.ServiceOf(socket), cri.ProgramOf(socket)
	subject := fmt.Sprintf("%s (%s)", cmp.Or(c.name, program), socket)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, health.ErrHung), health.Starved(err):
		return health.Unreadable("the runtime's socket", err)
	case program == "dockershim" && c.Kubelet.Last().Process == nil:
		return health.Skipped("dockershim is part of the kubelet, which is not running; docker.engine checks Docker itself")
	case errors.Is(err, cri.ErrDockerIdle):
		return health.Skipped("%s is not asked: %v", subject, err)
	case errors.Is(err, host.ErrIdle) && c.Kubelet.Last().Process == nil:
		return health.Skipped("%s is idle until a kubelet connects, and nodevet does not start it; to have it checked, run `systemctl start %s`", subject, service)
	case status.Code(err) == codes.Unimplemented:
		return health.Failed(reasonNoCRI, "%s is running, but does not serve the CRI", subject).
			WithRemedy(`remove "cri" from disabled_plugins in containerd's config.toml and restart it; if it is not there, the log says why the plugin failed to load`)
	case c.Stage == health.BeforeJoin && c.Profile.Runtime.Bundled && errors.Is(err, fs.ErrNotExist):
		return health.Skipped("this distribution starts a runtime of its own when it joins")
	case c.starting(ctx, service, program):
		return health.Warned(health.ReasonStarting, "%s is starting and does not answer yet", cmp.Or(c.name, program))
	case errors.Is(err, cri.ErrNoSocket) && c.Host.ServiceIfKnown(ctx, service).State != host.ServiceMissing:
		return health.Failed(reasonDown, "%s is installed, but has no socket open", service)
	case errors.Is(err, cri.ErrNoSocket) && c.Profile.Runtime.Bundled && c.Profile.Runtime.Service != "":
		return health.Failed(reasonDown, "the runtime that %s starts has no socket at %s", service, strings.Join(c.Profile.Runtime.Sockets, " or "))
	case errors.Is(err, cri.ErrNoSocket):
		return health.Failed(reasonDown, "no container runtime is running: there is no socket at %s", strings.Join(c.Profile.Runtime.Sockets, ", ")).
			WithRemedy("install and start %s with --cri-endpoint", host.ForOS("containerd or CRI-O, or name the socket", "containerd, or name its pipe"))
	case errors.Is(err, bounded.ErrNoAnswer), errors.Is(err, syscall.EAGAIN): // The latter is a full backlog.
		return health.Failed(reasonHung, "%s is hung: it holds its socket open but gave no answer in %s", subject, words.Span(statusTimeout))
	case errors.Is(err, fs.ErrNotExist):
		return health.Failed(reasonDown, "%s is down, and its socket is gone", subject)
	}
	if dialErr, ok := errors.AsType[*fs.PathError](err); ok {
		return health.Failed(reasonDown, "%s is down: %v", subject, dialErr.Err)
	}
	reason, state := reasonNotReady, "is not ready"
	if status.Code(err) == codes.Unavailable {
		reason, state = reasonDown, "is down"
	}
	return health.Failed(reason, "%s %s: %s", subject, state, status.Convert(err).Message())
}

// starting reports whether the runtime has not had its chance yet, so that a clean restart or a boot is no alarm.
func (c *healthCheck) starting(ctx context.Context, service, program string) bool {
	h := c.Host
	if c.identified == nil && h.Booting() && h.ServiceIfKnown(ctx, service).Enabled {
		return true
	}
	processes, _ := h.FindProcesses(program)
	if len(processes) == 0 {
		return false
	}
	newest := &processes[len(processes)-1]
	age, known := h.Age(newest)
	// A process that has answered once has finished starting, and a silence longer than one start is a crash loop.
	silence := time.Since(c.lastAnswer)
	return known && age < startUpTime && !newest.Stopped && age < silence && (c.lastAnswer.IsZero() || silence < startUpTime)
}
