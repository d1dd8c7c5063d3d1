package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/daemon"
	"nodevet/probes/internal/systemd"
	"nodevet/probes/words"
)

const (
	reasonUnhealthy     probes.Reason = "KubeletUnhealthy"
	reasonCrashed       probes.Reason = "KubeletCrashed"
	reasonInvalidConfig probes.Reason = "KubeletConfigInvalid"

	healthzPatience = 6 * time.Second
	// startUpTime is how long a new kubelet may take to open its health port.
	startUpTime = time.Minute
	// loopRestarts is how many automatic restarts make a loop, where only the service manager has seen them.
	loopRestarts = 2
)

// HealthProbe tells apart a kubelet that is not running, restarting in a loop, hung and unhealthy.
func HealthProbe(finder *Finder) probes.Probe {
	check := &healthCheck{
		finder:  finder,
		host:    finder.resolver.host,
		service: finder.resolver.profile.Kubelet.Service,
		advice:  daemon.Advice{Service: finder.resolver.profile.Kubelet.Service, Own: finder.resolver.profile.Kubelet.Advice},
		// A transport of its own keeps the connection open and the environment's proxy out.
		transport: &http.Transport{MaxIdleConns: 1, DisableCompression: true, MaxResponseHeaderBytes: 16 << 10},
	}
	check.watcher = daemon.NewWatcher(check.host, daemon.Daemon{
		Check: probes.KubeletHealth, Crashed: reasonCrashed, Restarting: probes.ReasonKubeletRestarting,
		Find:     func(ctx context.Context) *host.Process { return finder.lookAfresh(ctx).Process },
		Identify: func(context.Context) (string, daemon.Advice) { return "the kubelet", check.advice },
	})
	return probes.Probe{
		ID: probes.KubeletHealth, Area: probes.Kubelet, Pace: probes.Brisk, Stage: probes.AfterJoin,
		Reads:  "the process table, the kubelet's health port, its service and its config files",
		Why:    "A dead kubelet cannot report itself: Kubernetes notices only the silence, up to 50 seconds later.",
		Run:    check.run,
		Await:  check.awaitExit,
		Source: check.watcher.Source(),
	}
}

type healthCheck struct {
	finder    *Finder
	host      *host.Host
	service   string
	advice    daemon.Advice
	transport *http.Transport
	watcher   *daemon.Watcher

	seenRunning bool
}

func (c *healthCheck) awaitExit(ctx context.Context) error {
	process := c.finder.Last().Process
	if process == nil {
		return errors.New("no kubelet to wait for")
	}
	return c.host.AwaitExit(ctx, process)
}

func (c *healthCheck) run(ctx context.Context) probes.Result {
	sighting := c.finder.lookAfresh(ctx)
	if absence, absent := c.finder.Absence(ctx); absent {
		return probes.Skipped("%s", absence)
	}
	result := c.watcher.Judge(ctx, c.judge(ctx, sighting))
	switch {
	case sighting.mistake == nil:
	case result.Reason == probes.ReasonKubeletNotRunning, result.Reason == probes.ReasonKubeletRestarting:
		result.Message += fmt.Sprintf(", and its settings are invalid: %v", sighting.mistake)
		result.Remedy, result.Cause = "correct that; if it stays down, "+result.Remedy, sighting.mistake.Error()
	case result.Status == probes.Pass && sighting.editedIn:
		result = probes.Warned(reasonInvalidConfig, "%s, but its settings have been edited so that it will not start again: %v", result.Message, sighting.mistake).
			WithRemedy("correct that before the kubelet or the host restarts").WithFacts(result.Facts).Foretelling()
		result.Cause = sighting.mistake.Error()
	}
	return result
}

func (c *healthCheck) judge(ctx context.Context, sighting Sighting) probes.Result {
	process, address := sighting.Process, sighting.Settings.HealthzAddress
	if process != nil {
		c.seenRunning = true
		return c.judgeProcess(ctx, sighting).WithFacts(probes.Facts{PID: process.PID})
	}
	// A kubelet embedded in a program that no profile knows still answers on its port.
	if address != "" && c.ping(ctx, address) == nil {
		return probes.Passed("the kubelet answers on %s, though its process was not found", address)
	}
	if sighting.ProcessErr != nil {
		return probes.Unreadable("the process table", sighting.ProcessErr)
	}
	return c.judgeAbsence(ctx, sighting.Settings.Configured)
}

func (c *healthCheck) judgeProcess(ctx context.Context, sighting Sighting) probes.Result {
	process, address := sighting.Process, sighting.Settings.HealthzAddress
	subject := fmt.Sprintf("the kubelet (pid %d)", process.PID)
	var err error
	if address != "" {
		err = c.ping(ctx, address)
	}
	age := startUpTime
	if err != nil {
		if known, dated := c.host.Age(process); dated {
			age = known
		}
	}
	var refusal unhealthyError
	switch {
	case process.Stopped && (err != nil || address == ""):
		return probes.Failed(probes.ReasonKubeletHung, "%s is hung: a signal or a debugger has frozen it", subject).
			WithRemedy("resume it with `kill -CONT %d`", process.PID)
	case address == "":
		return probes.Passed("%s is running; its health port is switched off", subject)
	case err == nil:
		return probes.Passed("%s answers on %s", subject, address)
	case probes.Starved(err):
		return probes.Unreadable("the kubelet's health port", err)
	case errors.Is(err, probes.ErrNoAnswer):
		return probes.Failed(probes.ReasonKubeletHung, "%s is hung: %s gave no answer in %s", subject, address, words.Span(healthzPatience)).
			WithRemedy("%s", c.advice.Restart())
	case errors.As(err, &refusal):
		return probes.Failed(reasonUnhealthy, "%s is unhealthy: %s %v", subject, address, refusal).
			WithRemedy("%s", c.advice.ReadLog())
	case age < startUpTime:
		return probes.Warned(probes.ReasonStarting, "%s started %s ago and does not answer on %s yet", subject, words.Span(age), address)
	case sighting.SettingsErr != nil: // The port was only a guess.
		return probes.Unreadable("which health port the kubelet has", sighting.SettingsErr)
	case sighting.unproven:
		return probes.Unreadable("which health port the kubelet has", fmt.Errorf("%s does not answer, but that port is %s", address, sighting.Doubt))
	case c.host.Apart("net"):
		return probes.Undecided(probes.ReasonAccessDenied, "%s is running, but its health port is out of this container's reach", subject).
			WithRemedy("run nodevet on the host's network")
	default:
		return probes.Failed(reasonUnhealthy, "%s has run for %s but does not serve its health port: %v", subject, words.Span(age), err).
			WithRemedy("%s", c.advice.ReadLog())
	}
}

func (c *healthCheck) judgeAbsence(ctx context.Context, configured bool) probes.Result {
	service := c.host.ServiceIfKnown(ctx, c.service)
	switch {
	case !c.seenRunning && c.host.Booting() && (service.Enabled || service.State == host.ServiceStarting):
		return probes.Warned(probes.ReasonStarting, "the host has just booted, and the kubelet is not up yet")
	case service.State == host.ServiceRestarting && service.Restarts >= loopRestarts:
		return probes.Failed(probes.ReasonKubeletRestarting, "the kubelet is restarting in a loop (%s has been restarted %d times, and last exited with status %d)",
			service.Name, service.Restarts, service.ExitStatus).WithRemedy("%s", c.advice.ReadLog())
	case systemd.Masked(c.host, c.service+".service"):
		return probes.Failed(probes.ReasonKubeletNotRunning, "the kubelet is not running (the service %s is masked)", c.service).
			WithRemedy("run `systemctl unmask %[1]s && systemctl enable --now %[1]s`", words.Shell(c.service))
	case service.State != host.ServiceMissing:
		remedy := host.RestartAdvice(c.service)
		// Where the service is the runtime's, as Docker is for RKE1, the kubelet's own advice has to wait for it.
		if profile := c.finder.resolver.profile; service.State == host.ServiceRunning || profile.Runtime.Service != c.service {
			remedy = c.advice.Restart()
		}
		return probes.Failed(probes.ReasonKubeletNotRunning, "the kubelet is not running (the service %s is %s)", service.Name, service.State).
			WithRemedy("%s", remedy)
	case configured:
		return probes.Failed(probes.ReasonKubeletNotRunning, "the kubelet is not running").
			WithRemedy("%s", c.advice.Restart())
	default:
		return probes.Failed(probes.ReasonKubeletNotRunning, "the kubelet is not running, and this host has no configuration for one").
			WithRemedy("on a host that has not joined a cluster, run `nodevet preflight`; otherwise give --profile or --kubelet-config")
	}
}
