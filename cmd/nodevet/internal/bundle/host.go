package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"nodevet/agent/config"
	"nodevet/agent/report"
	"nodevet/agent/suite"
	"nodevet/probes"
	"nodevet/probes/words"
)

// patience leaves time to compress and write within 30 seconds.
const patience = 22 * time.Second

// OfHost collects this host's evidence. What cannot be read in time is listed as missing, so an error is a bad setting.
func OfHost(ctx context.Context, c config.Config, version string) (*Bundle, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
	b.Summary = evidence.Mask(render(report.Text, found.Report, func(page *report.Page, r probes.Report) { b.summarise(page, r, version) }))
	return b, nil
}

type results struct {
	probes.Report
	// noHistory says why they are not the agent's.
	noHistory error
	// notRun names the user's own checks, which only an agent's results have.
	notRun []string
}

// resultsOf prefers the agent's results, which have a history and cost a struggling host nothing.
func resultsOf(ctx context.Context, c config.Config) (results, error) {
	checks, err := suite.New(&c, probes.AfterJoin)
	if err != nil {
		return results{}, err
	}
	fromAgent, err := askAgent(ctx, c.Listen)
	if err == nil && (c.HostRoot == "" || fromAgent.Host == checks.Header.Host) {
		return results{Report: fromAgent}, nil
	} else if err == nil {
		err = errors.New("the one here watches another host")
	}
	var notRun []string
	for _, p := range checks.Probes {
		if p.Custom != nil { // It may start a program.
			notRun = append(notRun, string(p.ID))
		}
	}
	checks.Probes = slices.DeleteFunc(checks.Probes, func(p probes.Probe) bool { return p.Custom != nil })
	checks.Kubelet.Look(ctx)
	found := results{checks.Header.WithChecks(probes.CheckAll(ctx, checks.Probes)), err, notRun}
	for _, source := range probes.SourcesOf(checks.Probes) {
		if source.Past != nil {
			found.Occurrences = append(found.Occurrences, source.Past(ctx)...)
		}
	}
	return found, nil
}

// askAgent asks on loopback only, which is where the agent serves its results.
func askAgent(ctx context.Context, listen string) (found probes.Report, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	host, port, _ := net.SplitHostPort(listen)
	if !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	address := net.JoinHostPort(host, port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/status", http.NoBody)
	if err != nil {
		return found, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return found, fmt.Errorf("none answers at %s", address)
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&found) != nil || found.APIVersion != probes.APIVersion {
		return found, fmt.Errorf("%s gave no results (%s)", address, response.Status)
	}
	return found, nil
}
