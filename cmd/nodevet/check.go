package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nodevet/agent/config"
	"nodevet/agent/suite"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/localagent"
	"nodevet/probes/health"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check this host, or any node, as it is now",
		Long: `Check this host once, as it is now. It needs no cluster. Run it as root or Administrator to see everything.
If an agent runs here, its settings are used.

--node, -l and --all-nodes run the checks in those nodes' agents, which needs the right to exec into their pods.`,
		Example: `  nodevet check
  nodevet check --node worker-1
  nodevet check --all-nodes --only nodefs,imagefs -o json`,
		Args: cobra.NoArgs,
	}
	pass := newOnePass(cmd, func(*cli.Settings) {})
	list := cmd.Flags().Bool("list", false, "describe every check, those of preflight too, and run none")
	saved := cmd.Flags().StringP("filename", "f", "", "print the results in this `bundle`, and check nothing (- is standard input)")
	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case *saved != "":
			return pass.fromBundle(*saved)
		case pass.given():
			return pass.onNodes(report.Now)
		case *list:
			return pass.list()
		}
		return pass.run(report.Now, health.AfterJoin)
	}
	return cmd
}

// onePass is what check and preflight share: run the suite once, print it, and exit by its status.
type onePass struct {
	*targets
	format *report.Format
	// checkFlags names the flags that say what to check.
	checkFlags []string
	inAgent    bool
	upgradeTo  string
}

// newOnePass declares the flags. ownFlags declares those of the command's own that say what to check.
func newOnePass(cmd *cobra.Command, ownFlags func(*cli.Settings)) *onePass {
	from, flags, pass := &source{Settings: cli.NewSettings(cmd)}, cmd.Flags(), &onePass{}
	from.AddHostFlags()
	ownFlags(from.Settings)
	flags.VisitAll(func(flag *pflag.Flag) { pass.checkFlags = append(pass.checkFlags, flag.Name) })
	pass.targets, pass.format = newTargets(from), cli.AddOutputFlag(cmd, report.Wide)
	cli.Bind(from.Settings, flags.Bool, "strict", "exit with status 1 on a warning too",
		func(c *config.Config) *bool { return &c.Strict })
	from.AddClusterFlags()
	from.overrides = from.AddKubectlFlags()
	flags.BoolVar(&pass.inAgent, inAgentFlag, false, "answer for --node: require the agent's settings, and exit with 0 once the results are printed")
	_ = flags.MarkHidden(inAgentFlag) // Fails only for a flag that does not exist.
	return pass
}

// settings are the agent's, if one runs here. They are for a node, so a host that is yet to join takes only their root.
func (p *onePass) settings(occasion report.Occasion) (config.Config, error) {
	use := localagent.All
	if p.inAgent {
		use = localagent.Required
	} else if occasion == report.Join {
		use = localagent.HostRoot
	}
	c, err := localagent.Settings(p.Settings, use)
	c.UpgradeTo = p.upgradeTo
	return c, err
}

func (p *onePass) newSuite(c *config.Config, stage health.Stage) (*suite.Suite, error) {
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

func (p *onePass) run(occasion report.Occasion, stage health.Stage) error {
	c, err := p.settings(occasion)
	if err != nil {
		return err
	}
	checks, err := p.newSuite(&c, stage)
	if err != nil {
		return err
	}
	ctx := p.Cmd.Context()
	results := checks.Once(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := report.Write(p.Cmd.OutOrStdout(), *p.format, results, p.view(occasion, &c).Print); err != nil || p.inAgent {
		return err
	}
	return exitStatusOf(results.Status, c.Strict && warns(results))
}

func (p *onePass) view(occasion report.Occasion, c *config.Config) report.View {
	return report.View{Occasion: occasion, Partial: len(c.Only) > 0, Wide: *p.format == report.Wide}
}

func (p *onePass) list() error {
	c, err := p.settings(report.Now)
	if err != nil {
		return err
	}
	checks, err := p.newSuite(&c, health.Always)
	if err != nil {
		return err
	}
	return report.Write(p.Cmd.OutOrStdout(), *p.format, report.NewCatalogue(checks.Checks), report.List)
}

func warns(results health.Report) bool {
	return slices.ContainsFunc(results.Checks, func(r health.Result) bool { return r.Status == health.Warn })
}

func exitStatusOf(worst health.Status, strictlyFailed bool) cli.ExitStatus {
	switch {
	case worst == health.Fail, strictlyFailed:
		return cli.ExitFailed
	case worst == health.Unknown:
		return cli.ExitUnknown
	default:
		return cli.ExitOK
	}
}
