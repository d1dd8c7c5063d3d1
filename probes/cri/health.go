package cri

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonDown     probes.Reason = "RuntimeDown"
	reasonHung     probes.Reason = "RuntimeHung"
	reasonNotReady probes.Reason = "RuntimeNotReady"
	reasonNoCRI    probes.Reason = "CRIDisabled"
	reasonOldCRI   probes.Reason = "CRITooOld"

	statusPatience = 4 * time.Second
	// startUpTime is how long a new runtime may take to serve: it first recovers every container.
	startUpTime = 30 * time.Second
)

// HealthProbe tells apart a runtime that is down, hung, not ready and without a pod network.
// Before a join the network is not expected, since the cluster installs it.
func HealthProbe(client *Client, stage probes.Stage) probes.Probe {
	check := &healthCheck{client: client, needsNetwork: stage != probes.BeforeJoin}
	watcher := client.newWatcher()
	return probes.Probe{
		ID: probes.RuntimeHealth, Area: probes.Runtime, Pace: probes.Fast,
		Timeout: 2*statusPatience + exercisePatience,
		Reads:   "the CRI socket: the runtime's status and, every 30 seconds, its lists of pods and containers",
		Why:     "The kubelet takes 30 seconds to report a dead runtime and 2 minutes to report a hung one.",
		Await:   client.awaitClose,
		Source:  watcher.Source(),
		Run: func(ctx context.Context) probes.Result {
			result := watcher.Judge(ctx, check.run(ctx))
			if result.Reason == reasonRestarting {
				return result.Explaining(kubeletExits)
			}
			return result
		},
	}
}

type healthCheck struct {
	client       *Client
	needsNetwork bool
	exercise     exercise

	// identified is the connection that name and version came from.
	identified    *Connection
	name, version string
	lastAnswer    time.Time
}

func (c *healthCheck) run(ctx context.Context) probes.Result {
	if c.client.absent() {
		return probes.Skipped("%s", c.client.profile.Absence)
	}
	socket := c.client.socketPath(ctx)
	answer, err := probes.AskTwice(ctx, statusPatience, c.askStatus)
	if err == nil {
		c.lastAnswer = time.Now()
		return c.judgeAnswer(ctx, socket, answer).WithFacts(probes.Facts{Path: socket, Name: c.name, Version: c.version})
	}
	result := c.judgeError(ctx, socket, err).WithFacts(probes.Facts{Path: socket})
	return result.Explaining(kubeletExits)
}

func (c *healthCheck) askStatus(ctx context.Context) (*runtimeapi.StatusResponse, error) {
	conn, err := c.client.Connect(ctx)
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

func (c *healthCheck) judgeAnswer(ctx context.Context, socket string, answer *runtimeapi.StatusResponse) probes.Result {
	subject, advice := fmt.Sprintf("%s %s (%s)", c.name, c.version, socket), c.client.adviceFor(socket)
	if ready, why := condition(answer, runtimeapi.RuntimeReady); !ready {
		return probes.Failed(reasonNotReady, "%s says that it is not ready: %s", subject, why).WithRemedy("%s", advice.ReadLog())
	}
	if call, err := c.exercise.run(ctx, c.identified); errors.Is(err, probes.ErrNoAnswer) {
		return probes.Failed(reasonHung, "%s answers a ping, but %s hangs for over %s, which the kubelet reports as PLEG",
			subject, call, words.Span(exercisePatience)).WithRemedy("%s", advice.Restart())
	} else if err != nil {
		return probes.Failed(reasonNotReady, "%s answers a ping, but %s fails: %s", subject, call, status.Convert(err).Message()).
			WithRemedy("%s", advice.ReadLog())
	}
	if sighting := c.client.kubelet.Last(); c.identified.legacy.Load() && sighting.Process == nil && sighting.Settings.Version.AtLeast(26) {
		verdict := probes.Warned
		if sighting.Settings.Version.Known() {
			verdict = probes.Failed
		}
		return verdict(reasonOldCRI, "%s speaks only CRI v1alpha2, which kubelets from 1.26 refuse", subject).
			WithRemedy("upgrade the runtime: containerd needs 1.6 or later").Explaining(probes.KubeletCannotStart()...)
	}
	ready, why := condition(answer, runtimeapi.NetworkReady)
	switch {
	case ready:
		return probes.Passed("%s is ready, and so is its pod network", subject)
	case !c.needsNetwork:
		return probes.Passed("%s is ready; its pod network comes after the join", subject)
	default:
		return probes.Failed(probes.ReasonNetworkNotReady, "%s has no pod network: %s", subject, why).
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

func (c *healthCheck) judgeError(ctx context.Context, socket string, err error) probes.Result {
	advice := c.client.adviceFor(socket)
	service, program := advice.Service, programOf(socket)
	subject := fmt.Sprintf("%s (%s)", cmp.Or(c.name, program), socket)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, host.ErrHung), probes.Starved(err):
		return probes.Unreadable("the runtime's socket", err)
	case program == "dockershim" && c.client.kubelet.Last().Process == nil:
		return probes.Skipped("dockershim is part of the kubelet, which is not running; docker.engine checks Docker itself")
	case errors.Is(err, errDockerIdle):
		return probes.Skipped("%s is not asked: %v", subject, err)
	case errors.Is(err, host.ErrIdle) && c.client.kubelet.Last().Process == nil:
		return probes.Skipped("%s is idle until a kubelet connects, and nodevet does not start it; to have it checked, run `systemctl start %s`", subject, service)
	case status.Code(err) == codes.Unimplemented:
		return probes.Failed(reasonNoCRI, "%s is running, but does not serve the CRI", subject).
			WithRemedy(`remove "cri" from disabled_plugins in containerd's config.toml and restart it; if it is not there, the log says why the plugin failed to load`)
	case !c.needsNetwork && c.client.profile.Bundled && errors.Is(err, fs.ErrNotExist):
		return probes.Skipped("this distribution starts a runtime of its own when it joins")
	case c.starting(ctx, service, program):
		return probes.Warned(probes.ReasonStarting, "%s is starting and does not answer yet", cmp.Or(c.name, program))
	case errors.Is(err, errNoSocket) && c.client.host.ServiceIfKnown(ctx, service).State != host.ServiceMissing:
		return probes.Failed(reasonDown, "%s is installed, but has no socket open", service).WithRemedy("%s", advice.Restart())
	case errors.Is(err, errNoSocket) && c.client.profile.Bundled && c.client.profile.Service != "":
		return probes.Failed(reasonDown, "the runtime that %s starts has no socket at %s", service, strings.Join(c.client.profile.Sockets, " or ")).
			WithRemedy("%s", advice.Restart())
	case errors.Is(err, errNoSocket):
		return probes.Failed(reasonDown, "no container runtime is running: there is no socket at %s", strings.Join(c.client.profile.Sockets, ", ")).
			WithRemedy("install and start %s with --cri-endpoint", host.ForOS("containerd or CRI-O, or name the socket", "containerd, or name its pipe"))
	case errors.Is(err, probes.ErrNoAnswer), errors.Is(err, syscall.EAGAIN): // The latter is a full backlog.
		return probes.Failed(reasonHung, "%s is hung: it holds its socket open but gave no answer in %s", subject, words.Span(statusPatience)).
			WithRemedy("%s", advice.Restart())
	}
	if dialErr, ok := errors.AsType[*fs.PathError](err); ok {
		return probes.Failed(reasonDown, "%s is down: %v", subject, dialErr.Err).WithRemedy("%s", advice.Restart())
	}
	reason, state := reasonNotReady, "is not ready"
	if status.Code(err) == codes.Unavailable {
		reason, state = reasonDown, "is down"
	}
	return probes.Failed(reason, "%s %s: %s", subject, state, status.Convert(err).Message()).WithRemedy("%s", advice.Restart())
}

// starting reports whether the runtime has not had its chance yet, so that a clean restart or a boot is no alarm.
func (c *healthCheck) starting(ctx context.Context, service, program string) bool {
	h := c.client.host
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
