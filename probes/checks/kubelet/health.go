// Package kubelet checks that the kubelet runs, answers and can sign in.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/checks/daemon"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonUnhealthy     health.Reason = "KubeletUnhealthy"
	reasonCrashed       health.Reason = "KubeletCrashed"
	reasonInvalidConfig health.Reason = "KubeletConfigInvalid"

	healthzTimeout = 6 * time.Second
	// startUpTime is how long a new kubelet may take to open its health port.
	startUpTime = time.Minute
	// loopRestarts is how many automatic restarts make a loop, where only the service manager has seen them.
	loopRestarts = 2
)

// Health tells apart a kubelet that is not running, restarting in a loop, starved, hung and unhealthy.
func Health(env *node.Env) health.Check {
	check := &healthCheck{
		Env:    env,
		advice: daemon.Advice{Service: env.Profile.Kubelet.Service, Own: env.Profile.Kubelet.Advice},
		// A transport of its own keeps the connection open and the environment's proxy out.
		transport: &http.Transport{MaxIdleConns: 1, DisableCompression: true, MaxResponseHeaderBytes: 16 << 10},
	}
	env.OnClose(check.transport.CloseIdleConnections)
	check.watcher = daemon.NewWatcher(env, daemon.Daemon{
		Check: health.KubeletHealth, Log: env.Logs.Kubelet,
		Crashed: reasonCrashed, Restarting: health.ReasonKubeletRestarting, Down: health.ReasonKubeletNotRunning,
		Hung: health.ReasonKubeletHung, Starved: health.ReasonKubeletStarved, Unwell: []health.Reason{reasonUnhealthy},
		Find:     func(ctx context.Context) *host.Process { return env.Kubelet.LookAfresh(ctx).Process },
		Identify: func(context.Context) (string, daemon.Advice) { return "the kubelet", check.advice },
	})
	return health.Check{
		ID: health.KubeletHealth, Area: health.Kubelet, Pace: health.Brisk, Stage: health.AfterJoin, ForPods: true,
		Problems: check.watcher.Problems(),
		Timeout:  health.UsualTimeout + daemon.ExplainTimeout,
		Reads:    "the process table, the kubelet's health port, its service and its config files; on a failure, the end of its log",
		Why:      "A dead kubelet cannot report itself: Kubernetes notices only the silence, up to 50 seconds later.",
		Run:      check.run,
		Await:    check.awaitExit,
		Source:   check.watcher.Source(),
	}
}

type healthCheck struct {
	*node.Env
	advice    daemon.Advice
	transport *http.Transport
	watcher   *daemon.Watcher

	seenRunning bool
}

func (c *healthCheck) awaitExit(ctx context.Context) error {
	process := c.Kubelet.Last().Process
	if process == nil {
		return errors.New("no kubelet to wait for")
	}
	return c.Host.AwaitExit(ctx, process)
}

func (c *healthCheck) run(ctx context.Context) health.Result {
	state := c.Kubelet.LookAfresh(ctx)
	result := c.watcher.Judge(ctx, c.watcher.Ask(ctx, func() health.Result { return c.judge(ctx, state) }))
	switch {
	case state.Mistake == nil:
	case result.Reason == health.ReasonKubeletNotRunning, result.Reason == health.ReasonKubeletRestarting:
		result = result.Because("its settings are invalid: %v", state.Mistake).
			WithRemedy("correct that; if it stays down, %s", cmp.Or(result.Remedy, c.advice.Restart()))
		result.Cause = state.Mistake.Error()
	case result.Status == health.Pass && state.EditedIn:
		result = health.Warned(reasonInvalidConfig, "the kubelet runs, but its settings have been edited so that it will not start again: %v", state.Mistake).
			WithRemedy("correct that before the kubelet or the host restarts").WithFacts(result.Facts).AsEscalating()
		result.Cause = state.Mistake.Error()
	}
	return c.watcher.Explain(ctx, result)
}

func (c *healthCheck) judge(ctx context.Context, state kubelet.State) health.Result {
	process, address := state.Process, state.Settings.HealthzAddress
	if process != nil {
		c.seenRunning = true
		return c.judgeProcess(ctx, state).WithFacts(health.Facts{PID: process.PID})
	}
	// A kubelet embedded in a program that no profile knows still answers on its port.
	if address != "" && c.ping(ctx, address) == nil {
		return health.Passed("the kubelet answers on %s, though its process was not found", address)
	}
	if state.ProcessErr != nil {
		return health.Unreadable("the process table", state.ProcessErr)
	}
	return c.judgeAbsence(ctx, state.Settings.Configured)
}

func (c *healthCheck) judgeProcess(ctx context.Context, state kubelet.State) health.Result {
	process, address := state.Process, state.Settings.HealthzAddress
	subject := fmt.Sprintf("the kubelet (pid %d)", process.PID)
	var err error
	if address != "" {
		err = c.ping(ctx, address)
	}
	age := startUpTime
	if err != nil {
		if known, dated := c.Host.Age(process); dated {
			age = known
		}
	}
	var refusal unhealthyError
	switch {
	case process.Stopped && (err != nil || address == ""):
		return health.Failed(health.ReasonKubeletHung, "%s is hung: a signal or a debugger has frozen it", subject).
			WithRemedy("resume it with `kill -CONT %d`", process.PID)
	case address == "":
		return health.Passed("%s is running; its health port is switched off", subject)
	case err == nil:
		return health.Passed("%s answers on %s", subject, address)
	case health.Starved(err):
		return health.Unreadable("the kubelet's health port", err)
	case errors.Is(err, bounded.ErrNoAnswer):
		return health.Failed(health.ReasonKubeletHung, "%s is hung: %s gave no answer in %s", subject, address, words.Span(healthzTimeout))
	case errors.As(err, &refusal):
		return health.Failed(reasonUnhealthy, "%s is unhealthy: %s %v", subject, address, refusal)
	case age < startUpTime:
		return health.Warned(health.ReasonStarting, "%s started %s ago and does not answer on %s yet", subject, words.Span(age), address)
	case state.SettingsErr != nil: // The port was only a guess.
		return health.Unreadable("which health port the kubelet has", state.SettingsErr)
	case state.Unproven:
		return health.Unreadable("which health port the kubelet has", fmt.Errorf("%s does not answer, but that port is %s", address, state.Doubt))
	case c.Host.Apart("net"):
		return health.Undecided(health.ReasonAccessDenied, "%s is running, but its health port is out of this container's reach", subject).
			WithRemedy("run nodevet on the host's network")
	default:
		return health.Failed(reasonUnhealthy, "%s has run for %s but does not serve its health port: %v", subject, words.Span(age), err)
	}
}

func (c *healthCheck) judgeAbsence(ctx context.Context, configured bool) health.Result {
	service := c.Host.ServiceIfKnown(ctx, c.advice.Service)
	switch {
	case !c.seenRunning && c.Host.Booting() && (service.Enabled || service.State == host.ServiceStarting):
		return health.Warned(health.ReasonStarting, "the host has just booted, and the kubelet is not up yet")
	case service.State == host.ServiceRestarting && service.Restarts >= loopRestarts:
		return health.Failed(health.ReasonKubeletRestarting, "the kubelet is restarting in a loop (%s has been restarted %d times, and last exited with status %d)",
			service.Name, service.Restarts, service.ExitStatus)
	case systemd.Masked(c.Host.BestEffort(), c.advice.Service+".service"):
		return health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running (the service %s is masked)", c.advice.Service).
			WithRemedy("run `systemctl unmask %[1]s && systemctl enable --now %[1]s`", words.Shell(c.advice.Service))
	case service.State != host.ServiceMissing:
		result := health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running (the service %s is %s)", service.Name, service.State)
		// Where the service is the runtime's, as Docker is for RKE1, the kubelet's own advice has to wait for it.
		if service.State != host.ServiceRunning && c.Profile.Runtime.Service == service.Name && c.advice.Own != "" {
			return result.WithRemedy("%s", host.RestartAdvice(service.Name))
		}
		return result
	case configured:
		return health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running")
	default:
		return health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running").
			WithRemedy("on a host that has not joined a cluster, run `nodevet preflight`; otherwise give --profile or --kubelet-config, since nodevet found no kubelet settings")
	}
}
