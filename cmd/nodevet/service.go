package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nodevet/agent/service"
	"nodevet/agent/suite"
	"nodevet/cmd/internal/cli"
	"nodevet/probes/words"
)

// serviceTimeout is above systemd's own 90 seconds, so that its verdict arrives first.
const serviceTimeout = 2 * time.Minute

func newServiceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Run the agent under systemd or the Windows service manager",
		Long:  "Run the agent as a service of the host, so that it reports even on a node whose kubelet never came up.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newInstallCommand(), newUninstallCommand())
	return cmd
}

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install and start the service, with these flags of the agent",
		Long:  "Install and start the service. It runs this binary, from where it is now. Install again to change the flags.",
		Example: `  nodevet service install
  nodevet service install --kubeconfig /etc/kubernetes/kubelet.conf`,
		Args: cobra.NoArgs,
	}
	s := cli.NewSettings(cmd)
	s.AddAgentFlags()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		command, err := agentCommand(s)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), serviceTimeout)
		defer cancel()
		if err := service.Install(ctx, command); err != nil {
			return err
		}
		if strings.HasPrefix(command.Program, filepath.Clean(os.TempDir())+string(filepath.Separator)) {
			cmd.PrintErrln("nodevet: this binary is in a temporary directory; move it, and install again")
		}
		line := slices.Concat([]string{command.Program, "agent"}, command.Flags)
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The %s service is running, and starts at boot: %s\n", service.Name, words.Printable(strings.Join(line, " ")))
		return err
	}
	return cmd
}

// agentCommand returns the command line of an agent with the flags that were given, once they are known to be good.
func agentCommand(s *cli.Settings) (service.Command, error) {
	c, err := s.Load()
	if err != nil {
		return service.Command{}, err
	}
	if _, err := suite.NewWatch(&c); err != nil {
		return service.Command{}, err
	}
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return service.Command{}, fmt.Errorf("--listen: %w", err)
	}
	var command service.Command
	s.Cmd.Flags().Visit(func(flag *pflag.Flag) {
		command.Flags = append(command.Flags, "--"+flag.Name+"="+flagText(flag))
	})
	command.Program, err = os.Executable()
	return command, err
}

// flagText spells a flag's value for a service, which starts in another directory.
func flagText(flag *pflag.Flag) string {
	values := flagValues(flag)
	kind, _ := pflag.UnquoteUsage(flag)
	for i, text := range values {
		if absolute, err := filepath.Abs(text); err == nil && text != "" && (kind == "file" || kind == "directory") {
			values[i] = absolute
		}
	}
	return strings.Join(values, ",")
}

// flagValues returns what a flag was given, without the brackets that pflag prints around a list.
func flagValues(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return slices.Clone(list.GetSlice())
	}
	if flag.Value.Type() == "stringToString" {
		return []string{strings.Trim(flag.Value.String(), "[]")}
	}
	return []string{flag.Value.String()}
}

func newUninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop and remove the service",
		Long:  "Stop and remove the service. What it published stays on the Node until `nodevet cleanup`.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), serviceTimeout)
			defer cancel()
			removed, err := service.Uninstall(ctx)
			if err != nil {
				return err
			}
			state := "is stopped and removed"
			if !removed {
				state = "is not installed"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The %s service %s.\n", service.Name, state)
			return err
		},
	}
}
