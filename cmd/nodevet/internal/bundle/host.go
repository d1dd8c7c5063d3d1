package bundle

import (
	"context"
	"errors"
	"slices"
	"time"

	"nodevet/agent/config"
	"nodevet/agent/server"
	"nodevet/agent/suite"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// timeout leaves time to compress and write within 30 seconds.
const timeout = 22 * time.Second

// OfHost collects this host's evidence. What cannot be read in time is listed as missing, so an error is a bad setting.
func OfHost(ctx context.Context, c config.Config, version string) (*Bundle, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		results
		err error
	}
	checked := make(chan outcome, 1)
	go func() {
		found, err := resultsOf(ctx, c)
		checked <- outcome{found, err}
	}()
	evidence, err := suite.Collect(ctx, &c)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Files: evidence.Files, Missing: evidence.Missing}
	if evidence.Settings == nil {
		b.Missing[settingsFile] = "reading the settings did not finish in time"
	} else {
		b.Files[settingsFile] = render(report.JSON, evidence.Settings, nil)
	}
	deadline, _ := ctx.Deadline()
	var found outcome
	select {
	case found = <-checked:
	case <-time.After(time.Until(deadline) + 2*time.Second): // The checks report their own timeouts at the deadline.
		b.Missing["results.json"] = "the checks did not finish in time"
	}
	if found.err != nil {
		return nil, found.err
	}
	if found.noHistory != nil {
		b.Missing["history"] = "only a running agent remembers incidents, and " + found.noHistory.Error()
	}
	if len(found.notRun) > 0 {
		b.Missing["your own checks"] = "a bundle does not run " + words.Few(found.notRun) + "; `nodevet check` does"
	}
	if len(found.Checks) > 0 {
		b.Files["results.json"] = evidence.Mask(render(report.JSON, found.Report, nil))
		b.Files["results.txt"] = evidence.Mask(render(report.Text, found.Report, report.Checks))
	}
	b.Summary = evidence.Mask(render(report.Text, found.Report, func(page *report.Page, r health.Report) { b.summarise(page, r, version) }))
	return b, nil
}

type results struct {
	health.Report
	// noHistory says why they are not the agent's.
	noHistory error
	// notRun names the user's own checks, which only an agent's results have.
	notRun []string
}

// resultsOf prefers the agent's results, which have a history and cost a struggling host nothing.
func resultsOf(ctx context.Context, c config.Config) (results, error) {
	checks, err := suite.New(&c, health.AfterJoin)
	if err != nil {
		return results{}, err
	}
	fromAgent, err := server.Status(ctx, c.Listen)
	if err == nil && (c.HostRoot == "" || fromAgent.Host == checks.Header.Host) {
		return results{Report: fromAgent}, nil
	} else if err == nil {
		err = errors.New("the one here watches another host")
	}
	var notRun []string
	for _, p := range checks.Checks {
		if p.Custom != nil { // It may start a program.
			notRun = append(notRun, string(p.ID))
		}
	}
	checks.Checks = slices.DeleteFunc(checks.Checks, func(p health.Check) bool { return p.Custom != nil })
	return results{checks.Once(ctx), err, notRun}, nil
}
