package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
	"nodevet/agent/kube"
	"nodevet/agent/suite"
	"nodevet/cmd/internal/cli"
	"nodevet/probes/words"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Work with nodevet's config file",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigCheckCommand())
	return cmd
}

func newConfigCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Refuse a config file that the agent would refuse",
		Long: `Refuse a config file that the agent would refuse, with exit status 2.
It takes the agent's flags too. It runs no check, opens no port and contacts no cluster.`,
		Example: `  nodevet config check /etc/nodevet/config.yaml
  nodevet config check --skip-paths config-for-the-nodes.yaml`,
		Args: cobra.ExactArgs(1),
	}
	s := &cli.Settings{Cmd: cmd}
	s.AddAgentFlags()
	skipPaths := cmd.Flags().Bool("skip-paths", false, "do not open the files that the config names, which are on another host")
	cmd.Flags().AddFlagSet(cli.NewAgentCommand(version).Flags())
	_ = cmd.Flags().MarkHidden("config") // FILE takes its place.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.File = args[0]; s.File == "" {
			return errors.New("the name of the config file is empty")
		}
		c, err := s.Load()
		if err != nil {
			return err
		}
		if *skipPaths {
			c.HostRoot, c.KubeletConfig, c.ServerCA, c.Kubeconfig = "", "", "", ""
			withoutAbsentNPDConfigs(&c)
		}
		err = checkForAgent(cmd, &c)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w\nIf this config is for another host, add --skip-paths", err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.File, err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid\n", words.Line(s.File, cli.LongestLine))
		return err
	}
	return cmd
}

// checkForAgent takes the steps of the agent's start that a setting can fail.
func checkForAgent(cmd *cobra.Command, c *config.Config) error {
	checks, err := suite.NewWatch(c)
	if err != nil {
		return err
	}
	printNotes(cmd, checks)
	if c.Listen != "" {
		_, port, err := net.SplitHostPort(c.Listen)
		if err == nil {
			_, err = net.DefaultResolver.LookupPort(cmd.Context(), "tcp", port)
		}
		if err != nil {
			return fmt.Errorf("listen must be an address and a port, such as 127.0.0.1:20260: %w", err)
		}
	}
	if c.Kubeconfig == "" {
		return nil
	}
	_, err = kube.Connect(cli.ClusterAccess(c))
	return err
}

// withoutAbsentNPDConfigs leaves out the files that are on another host, and the settings that may name what they declare.
func withoutAbsentNPDConfigs(c *config.Config) {
	named := len(c.NPDConfigs)
	c.NPDConfigs = slices.DeleteFunc(c.NPDConfigs, func(path string) bool { _, err := os.Stat(path); return err != nil })
	if len(c.NPDConfigs) == named {
		return
	}
	forget := func(only, skip *[]string, unfit *config.Unfit) {
		for _, list := range []*[]string{only, skip, &unfit.Ignore} {
			*list = slices.DeleteFunc(*list, func(id string) bool { return strings.HasPrefix(id, "npd") })
		}
		unfit.Conditions = nil
	}
	forget(&c.Only, &c.Skip, &c.Unfit)
	for i := range c.Overrides {
		settings := &c.Overrides[i].Settings
		forget(&settings.Only, &settings.Skip, &settings.Unfit)
	}
}
