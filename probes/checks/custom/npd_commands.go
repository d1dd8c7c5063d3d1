package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/words"
)

// parseFlags reads a command's flags, and names those that were not declared.
func (b *builder) parseFlags(file *npdFile, flags *pflag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") && flags.Lookup(name[2:]) == nil {
			b.note(file, "%s %s is not honoured", flags.Name(), name)
		}
	}
	return flags.Parse(args)
}

// healthChecker stands in for that command, with nodevet's own check of the daemon.
func (b *builder) healthChecker(p *health.Check, file *npdFile, args []string) error {
	flags := pflag.NewFlagSet("health-checker", pflag.ContinueOnError)
	component, repair := flags.String("component", "kubelet", ""), flags.Bool("enable-repair", true, "")
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "kube-proxy") }) {
		flags.Duration("health-check-timeout", 10*time.Second, "")
	}
	if err := b.parseFlags(file, flags, args); err != nil {
		return err
	}
	if *repair {
		b.note(file, "health-checker's repair is not honoured: nodevet restarts nothing")
	}
	if *component == "kube-proxy" {
		timeout, _ := flags.GetDuration("health-check-timeout")
		address := net.JoinHostPort(cmp.Or(os.Getenv("HOST_ADDRESS"), "localhost"), cmp.Or(os.Getenv("KUBEPROXY_PORT"), "10256"))
		p.Timeout = timeout + slack
		before128 := &HTTPSpec{URL: "http://" + address + "/healthz", Status: http.StatusOK}
		return (&HTTPSpec{URL: "http://" + address + "/livez", Status: http.StatusOK, older: before128}).attach(p, b.Host, max(timeout, time.Second))
	}
	id := map[string]health.ID{"kubelet": health.KubeletHealth, "cri": health.RuntimeHealth, "docker": health.DockerEngine}[*component]
	i := slices.IndexFunc(b.all, func(own health.Check) bool { return own.ID == id })
	if i < 0 {
		return words.Unknown("component", *component, []string{"kubelet", "cri", "docker", "kube-proxy"})
	}
	mirror(p, &b.all[i])
	return nil
}

// mirror makes a check repeat the verdict of one of nodevet's own. A run of either serves both, since the original
// must never run twice at once.
func mirror(p, original *health.Check) {
	run, shared := original.Run, &bounded.Single[health.Result]{}
	examine := func(ctx context.Context) health.Result {
		result, err := shared.Do(ctx, func() (health.Result, error) { return run(ctx), nil })
		if errors.Is(err, bounded.ErrPanicked) {
			panic(err) // The runner says that the check crashed.
		}
		return result
	}
	original.Run = examine
	// A clean restart of the daemon raises nothing, as for the original.
	p.Custom.Mirrors, p.Custom.FailHold, p.Custom.WarnHold = original.ID, nil, nil
	p.Reads, p.Timeout = "the verdict of "+string(original.ID), original.Timeout
	p.Run = func(ctx context.Context) health.Result {
		result := health.Render(examine(ctx))
		result.Escalating, result.Facts = false, health.Facts{}
		// health-checker asks only whether the daemon answers.
		if result.Status == health.Warn || result.Reason == health.ReasonNetworkNotReady {
			return health.Passed("%s", result.Message)
		}
		return result
	}
}

// logCounter stands in for that command, with a rule that follows the journal.
func (b *builder) logCounter(p *health.Check, file *npdFile, args []string) error {
	flags := pflag.NewFlagSet("log-counter", pflag.ContinueOnError)
	var (
		identifier, dir  = flags.String("journald-source", "", ""), flags.String("log-path", "", "")
		match, revert    = flags.String("pattern", "", ""), flags.String("revert-pattern", "", "")
		lookback, delay  npdDuration
		r                = &rule{effect: whileFrequent}
		err, revertedErr error
	)
	flags.IntVar(&r.count, "count", 1, "")
	flags.Func("lookback", "", func(text string) error { return lookback.UnmarshalText([]byte(text)) })
	flags.Func("delay", "", func(text string) error { return delay.UnmarshalText([]byte(text)) })
	if err := b.parseFlags(file, flags, args); err != nil {
		return err
	}
	if *identifier == "" || r.count < 1 || r.count > mostCounted {
		return fmt.Errorf("log-counter needs --journald-source, and a --count from 1 to %d", mostCounted)
	}
	if r.pattern, err = npdPattern("--pattern", *match); *revert != "" {
		r.revert, revertedErr = npdPattern("--revert-pattern", *revert)
	}
	if err != nil || revertedErr != nil {
		return errors.Join(err, revertedErr)
	}
	b.noteJournalPath(file, *dir)
	r.window, r.describe = lookback.Duration, func(string) string {
		return fmt.Sprintf("Found %d matching logs, which meets the threshold of %d", len(r.matches)-len(r.reverts), r.count)
	}
	const buffered = 50
	interval := p.Custom.Interval
	p.OS = health.Linux
	b.watch(p, feedKey{logs.Location{Kind: logs.Identifier, Name: *identifier}, true}, newScanner(buffered, lookback.Duration, delay.Duration), r)
	if p.Custom.Condition.Type == "" { // Each run of a temporary rule is an Event.
		p.Custom.Interval = interval
	}
	return nil
}
