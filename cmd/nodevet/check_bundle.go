package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// fromBundle prints the results that a bundle holds, as if its host had just been checked.
func (p *onePass) fromBundle(name string) error {
	c, err := p.Load()
	if err != nil {
		return err
	}
	in := p.Cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	results, err := savedResults(in)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := report.Write(p.Cmd.OutOrStdout(), *p.format, results, report.Checks); err != nil {
		return err
	}
	return exitStatusOf(results.Status, c.Strict && warns(results))
}

func savedResults(in io.Reader) (results health.Report, err error) {
	b, err := bundle.Read(in)
	if err != nil {
		return results, fmt.Errorf("it is no bundle of nodevet's (%w); for a log or kubectl's output, use `nodevet explain -f`", err)
	}
	if err := json.Unmarshal([]byte(b.Files["results.json"]), &results); err != nil || len(results.Checks) == 0 {
		return results, errors.New("the bundle has no results; `nodevet status -f` reads its Node, if it has that")
	}
	// A bundle may come from anyone.
	results.Profile = words.Printable(results.Profile)
	for i := range results.Checks {
		r := &results.Checks[i]
		r.ID, r.Status = health.ID(words.Printable(string(r.ID))), health.Status(words.Printable(string(r.Status)))
		r.Message, r.Remedy = words.Printable(r.Message), words.Printable(r.Remedy)
	}
	return results.WithChecks(results.Checks), nil
}
