package main

import (
	"slices"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
	"nodevet/agent/report"
	"nodevet/agent/suite"
	"nodevet/cmd/internal/cli"
	"nodevet/probes"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check this host once, as it is now",
		Long:  "Check this host once, as it is now. It needs no cluster. Run it as root or Administrator to see everything.",
		Example: `  nodevet check
  nodevet check --only nodefs,imagefs -o json`,
		Args: cobra.NoArgs,
	}
	pass := newOnePass(cmd)
	list := cmd.Flags().Bool("list", false, "describe every check, those of preflight too, and run none")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *list {
			return pass.list()
		}
		return pass.run(probes.AfterJoin)
	}
	return cmd
}

// onePass is what check and preflight share: run the suite once, print it, and exit by its status.
type onePass struct {
	*cli.Settings
	format *report.Format
}

func newOnePass(cmd *cobra.Command) onePass {
	pass := onePass{Settings: cli.NewSettings(cmd), format: cli.AddOutputFlag(cmd)}
	pass.AddHostFlags()
	cli.Bind(pass.Settings, cmd.Flags().Bool, "strict", "exit with status 1 on a warning too",
		func(c *config.Config) *bool { return &c.Strict })
	return pass
}

func (p onePass) newSuite(c *config.Config, stage probes.Stage) (*suite.Suite, error) {
	checks, err := suite.New(c, stage)
	if err == nil {
		printNotes(p.Cmd, checks)
	}
	return checks, err
}

func printNotes(cmd *cobra.Command, checks *suite.Suite) {
	for _, note := range checks.Notes {
		cmd.PrintErrln("note:", note)
	}
}

func (p onePass) run(stage probes.Stage) error {
	c, err := p.Load()
	if err != nil {
		return err
	}
	checks, err := p.newSuite(&c, stage)
	if err != nil {
		return err
	}
	ctx := p.Cmd.Context()
	checks.Kubelet.Look(ctx) // Nearly every check waits for this, so it goes first and alone.
	results := checks.Header.WithChecks(probes.CheckAll(ctx, checks.Probes))
	for _, source := range probes.SourcesOf(checks.Probes) {
		if source.Past != nil {
			results.Occurrences = append(results.Occurrences, source.Past(ctx)...)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := report.Write(p.Cmd.OutOrStdout(), *p.format, results, report.Checks); err != nil {
		return err
	}
	return exitStatusOf(results, c.Strict)
}

func (p onePass) list() error {
	c, err := p.Load()
	if err != nil {
		return err
	}
	checks, err := p.newSuite(&c, probes.Always)
	if err != nil {
		return err
	}
	return report.Write(p.Cmd.OutOrStdout(), *p.format, report.NewCatalogue(checks.Probes), report.List)
}

func exitStatusOf(results probes.Report, strict bool) cli.ExitStatus {
	warned := slices.ContainsFunc(results.Checks, func(r probes.Result) bool { return r.Status == probes.Warn })
	switch {
	case results.Status == probes.Fail, strict && warned:
		return cli.ExitFailed
	case results.Status == probes.Unknown:
		return cli.ExitUnknown
	default:
		return cli.ExitOK
	}
}
