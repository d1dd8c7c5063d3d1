package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// stages says which checks answer for each occasion. A drain is judged from the cluster alone.
var stages = map[report.Occasion]health.Stage{
	report.Join: health.BeforeJoin, report.Reboot: health.BeforeReboot, report.Upgrade: health.BeforeUpgrade,
}

func occasions() []report.Occasion {
	return []report.Occasion{report.Join, report.Reboot, report.Upgrade, report.Drain}
}

func newPreflightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Say what will go wrong in a join, reboot, upgrade or drain",
		Long: `List what will go wrong when this host joins a cluster, reboots, or has its kubelet upgraded, each with its fix.
It changes nothing, needs no credentials, and contacts no address but --server or, for an upgrade, the API server. Run it as root or Administrator.

--node, -l and --all-nodes run the checks in those nodes' agents, which needs the right to exec into their pods.

--for drain needs no agent. It reads the cluster, or the files given with -f, and judges the nodes of --node or -l
together, or with --all-nodes each by itself.`,
		Example: `  nodevet preflight --profile k3s --role control-plane
  nodevet preflight --server https://10.0.0.10:6443 --server-ca ca.crt -o json
  nodevet preflight --for reboot --all-nodes
  nodevet preflight --for upgrade --kubelet-version 1.35 -l pool=gpu
  nodevet preflight --for drain --node worker-1,worker-2`,
		Args: cobra.NoArgs,
	}
	var occasion string
	flags := cmd.Flags()
	pass := newOnePass(cmd, func(s *cli.Settings) {
		flags.StringVar(&occasion, "for", string(report.Join), "the `occasion`: join, reboot, upgrade or drain")
		cli.Bind(s, flags.String, "role", "the `role` that this host will have: worker or control-plane",
			func(c *config.Config) *string { return &c.Role })
		cli.Bind(s, flags.String, "server", "also try the API server at this `URL`",
			func(c *config.Config) *string { return &c.Server })
		cli.Bind(s, flags.String, "server-ca", "verify the server's certificate against this PEM `file`",
			func(c *config.Config) *string { return &c.ServerCA })
	})
	pass.addFileFlags()
	flags.Lookup("kubelet-version").Usage += "; with --for upgrade, the target"
	cli.CompleteFlag(cmd, "role", distro.Roles())
	cli.CompleteFlag(cmd, "for", occasions())
	cmd.RunE = func(*cobra.Command, []string) error { return pass.preflight(report.Occasion(occasion)) }
	return cmd
}

func (p *onePass) preflight(occasion report.Occasion) error {
	target := p.Cmd.Flags().Lookup("kubelet-version")
	switch {
	case !slices.Contains(occasions(), occasion):
		return words.Unknown("occasion", string(occasion), occasions())
	case occasion == report.Upgrade && target.Value.String() == "":
		return errors.New("--for upgrade needs the version to upgrade to, as in --kubelet-version 1.35")
	case occasion == report.Drain:
		return p.drain()
	case len(p.files) > 0:
		return errors.New("-f is only for --for drain")
	case p.given():
		return p.onNodes(occasion)
	case occasion == report.Upgrade:
		p.upgradeTo, target.Changed = target.Value.String(), false // It is not the version that runs now.
	}
	return p.run(occasion, stages[occasion])
}
