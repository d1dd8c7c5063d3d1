package main

import (
	"github.com/spf13/cobra"

	"nodevet/agent/config"
	"nodevet/cmd/internal/cli"
	"nodevet/probes"
	"nodevet/probes/distro"
)

func newPreflightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check that this host is fit to join a cluster",
		Long: `List what will go wrong when this host joins a cluster, each with its fix.
It changes nothing, needs no credentials, and contacts no address but --server. Run it as root or Administrator.`,
		Example: `  nodevet preflight
  nodevet preflight --profile k3s --role control-plane
  nodevet preflight --server https://10.0.0.10:6443 --server-ca ca.crt -o json`,
		Args: cobra.NoArgs,
	}
	pass, flags := newOnePass(cmd), cmd.Flags()
	cli.Bind(pass.Settings, flags.String, "role", "the `role` that this host will have: worker or control-plane",
		func(c *config.Config) *string { return &c.Role })
	cli.Bind(pass.Settings, flags.String, "server", "also try the API server at this `URL`",
		func(c *config.Config) *string { return &c.Server })
	cli.Bind(pass.Settings, flags.String, "server-ca", "verify the server's certificate against this PEM `file`",
		func(c *config.Config) *string { return &c.ServerCA })
	cli.CompleteFlag(cmd, "role", distro.Roles())
	cmd.RunE = func(*cobra.Command, []string) error { return pass.run(probes.BeforeJoin) }
	return cmd
}
