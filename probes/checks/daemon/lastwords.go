package daemon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
	"nodevet/probes/node"
)

const (
	// logTimeout keeps a log on a dead disk from delaying the news that its daemon is down.
	logTimeout = 2 * time.Second
	// ExplainTimeout is the longest that explaining a failure adds to a check's run.
	ExplainTimeout = 2 * logTimeout
	// A failing check runs several times in a second, and its log is read once.
	logReadEvery = 400 * time.Millisecond
	// oldWords is the age from which a quote is shown with its time.
	oldWords = 30 * time.Minute
)

// LastWords explains the failures of one check from a daemon's log.
type LastWords struct {
	env              *node.Env
	failure, crashed bounded.Single[lastwords.Words]
}

// NewLastWords returns one for a check.
func NewLastWords(env *node.Env) *LastWords {
	return &LastWords{env: env, failure: bounded.Single[lastwords.Words]{Keep: logReadEvery}}
}

func read(ctx context.Context, reading *bounded.Single[lastwords.Words], log *logs.Daemon, state lastwords.State) (lastwords.Words, error) {
	limited, cancel := bounded.WithTimeout(ctx, logTimeout, context.DeadlineExceeded)
	defer cancel()
	return reading.Do(limited, func() (lastwords.Words, error) { return lastwords.Read(context.WithoutCancel(ctx), log, state) })
}

// ofCrash quotes a crash, which may be over before any check fails.
func (l *LastWords) ofCrash(ctx context.Context, log *logs.Daemon) health.Evidence {
	if found, _ := read(ctx, &l.crashed, log, lastwords.Down); found.Speaker == lastwords.Daemon {
		return health.Evidence{Quote: health.Quote{Text: found.Quote}}
	}
	return health.Evidence{}
}

// Explain adds the daemon's words to a failure, with the cause and the remedy that they point to.
func (l *LastWords) Explain(ctx context.Context, result health.Result, log *logs.Daemon, state lastwords.State, advice Advice) health.Result {
	found, err := read(ctx, &l.failure, log, state)
	advice.log = found.Log
	if state == lastwords.Down {
		result.Remedy = cmp.Or(result.Remedy, advice.Restart())
	} else {
		result.Remedy = cmp.Or(result.Remedy, advice.ReadLog())
	}
	switch {
	case found.Speaker == lastwords.Operator:
		result.Cause += "stopped"
		if also := result.Evidence.Because; also != "" {
			result = result.Noting("%s", also)
		}
		return result.Because("systemd was asked to stop it")
	case errors.Is(err, fs.ErrPermission), err != nil && log.Key != "" && log.Given.Kind != "":
		return result.Noting("its log cannot be read: %v", err)
	case found.Quote == "":
		return result
	}
	service := log.Identify(ctx).Service
	restart := host.RestartCommand(service)
	known, _ := lastwords.Recognise(found, restart, func(flag string) string { return l.whereIs(flag, service, log) })
	// A check that has found a cause by itself has said as much.
	if known.Cause != "" && result.Cause == "" {
		result = result.Because("%s", known.Cause)
	}
	result.Cause += logs.Fingerprint(found.Quote)
	switch {
	case advice.Own != "":
	case known.Remedy != "":
		result.Remedy = known.Remedy
	case found.Speaker == lastwords.Daemon:
		result.Remedy = "fix what that names, then run `" + restart + "`; `" + found.Log.Command() + "` shows what came before"
	}
	return result.Quoting(quoteOf(found, state))
}

func quoteOf(found lastwords.Words, state lastwords.State) health.Quote {
	quote := health.Quote{Speaker: health.LastWords, Text: found.Quote}
	if found.Speaker == lastwords.Systemd {
		quote.Speaker = health.ServiceManager
	} else if state == lastwords.Unwell {
		quote.Speaker = health.OwnLog
	}
	if time.Since(found.At) > oldWords {
		quote.At = found.At
	}
	return quote
}

// whereIs names the file that gives a service a flag.
func (l *LastWords) whereIs(flag, service string, log *logs.Daemon) string {
	h := l.env.Host.BestEffort()
	var kubelet distro.Kubelet
	if log != l.env.Logs.Runtime && log != l.env.Logs.Docker {
		kubelet = l.env.Profile.Kubelet
	}
	files := slices.Concat(unitFiles(h, service), kubelet.ArgsFiles)
	name := "-" + strings.TrimLeft(flag, "-")
	sets := func(line string) bool {
		return slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(` "'=`+"\t", r) }),
			func(word string) bool { return word == name || word == "-"+name })
	}
	i := slices.IndexFunc(files, func(file string) bool { return slices.ContainsFunc(h.ConfigLines(file), sets) })
	if i < 0 {
		return cmp.Or(kubelet.RancherConfig, "its command line")
	}
	if strings.Contains(files[i], "/systemd/") {
		return files[i] + ", run `systemctl daemon-reload`"
	}
	return files[i]
}

func unitFiles(h *host.Host, service string) []string {
	var files []string
	for _, file := range h.UnitSettings(service, "EnvironmentFile") {
		files = append(files, strings.TrimPrefix(file, "-"))
	}
	for _, dir := range []string{"/etc/systemd/system/", "/run/systemd/system/", "/usr/lib/systemd/system/"} {
		files = append(append(files, h.DropIns(".conf", dir+service+".service.d")...), dir+service+".service")
	}
	return files
}
