package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/config"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/cmd/nodevet/internal/status"
	"nodevet/probes/words"
)

func newBundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle FILE",
		Short: "Collect a node's evidence for a ticket, as a .tar.gz",
		Long: `Collect a node's evidence for a ticket, as a .tar.gz: the results and their history, logs, configs, and
the use of disks and memory. Secrets are masked. It takes at most 30 seconds and 16 MiB. FILE may be - for standard output.

Run it on the node as root or Administrator, or from anywhere with --node, which needs the right to exec into the agent's pod.

Exit status: 0 it was written; 2 it was not; 3 the agent could not be reached, so it has only what the Node holds.`,
		Example: `  sudo nodevet bundle evidence.tar.gz
  ssh worker-1 sudo nodevet bundle - > evidence.tar.gz
  nodevet bundle --node worker-1 evidence.tar.gz`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file to write, such as evidence.tar.gz, or - for standard output")
			}
			return nil
		},
	}
	from := &source{Settings: cli.NewSettings(cmd)}
	from.AddClusterFlags()
	from.overrides = from.AddKubectlFlags()
	from.AddHostFlags()
	cli.Bind(from.Settings, cmd.Flags().String, "listen", "the `address` of this host's agent, which has the history",
		func(c *config.Config) *string { return &c.Listen })
	node := cmd.Flags().String("node", "", "fetch it from the agent on the node of this `name`")
	_ = cmd.RegisterFlagCompletionFunc("node", from.completeNodes) // Fails only for a flag that does not exist.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out, isFile := cmd.OutOrStdout().(*os.File); args[0] == "-" && isFile && term.IsTerminal(int(out.Fd())) {
			return errors.New("a bundle is compressed, so send it to a file or a pipe")
		}
		if err := from.open(); err != nil {
			return err
		}
		if *node != "" {
			return from.bundleOfNode(cmd.Context(), strings.TrimPrefix(*node, "node/"), args[0])
		}
		return bundleOfHost(cmd, from.config, args[0])
	}
	return cmd
}

// newAgentBundleCommand takes the agent's flags, so that `bundle --node` can pass on those of the agent's pod.
func newAgentBundleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: bundle.AgentCommand, Hidden: true, Args: cobra.NoArgs}
	s := cli.NewSettings(cmd)
	s.AddAgentFlags()
	cli.AddOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := s.Load()
		if err != nil {
			return err
		}
		debug.SetMemoryLimit(32 << 20) // It shares the agent's own limit.
		return bundleOfHost(cmd, c, "-")
	}
	return cmd
}

func bundleOfHost(cmd *cobra.Command, c config.Config, path string) error {
	b, err := bundle.OfHost(cmd.Context(), c, version)
	if err != nil {
		return err
	}
	return saveBundle(cmd, b, path)
}

func (s *source) bundleOfNode(ctx context.Context, name, path string) error {
	survey, err := s.connect()
	if err != nil {
		return err
	}
	if err := survey.ListNodes(ctx, name, "", s.inventory.AddNode); err != nil {
		return unreadable(err)
	}
	if len(s.inventory.Nodes()) == 0 {
		return notFound("node", name, "", s.nodeNames(ctx))
	}
	var pods []*corev1.Pod
	s.inventory.Agents.Complete, err = survey.ListAgentPods(ctx, name, func(pod *corev1.Pod) {
		s.inventory.Agents.Add(pod)
		pods = append(pods, pod)
	})
	if err != nil {
		return unreadable(err)
	}
	node, judge := s.inventory.Nodes()[0], status.Judge{Taints: s.config.Taints, Inventory: s.inventory, Now: time.Now(), Detailed: true}
	b, unreached := bundle.OfAgent(ctx, survey.Client, node, pods)
	if unreached != nil {
		b = bundle.New()
		b.Missing["everything on the host"] = unreached.Error()
	}
	b.AddNode(node, status.NewReport([]*status.Node{judge.Node(node)}, judge.Now, false))
	if err := saveBundle(s.Cmd, b, path); err != nil || unreached == nil {
		return err
	}
	s.Cmd.PrintErrln(words.Printable(fmt.Sprintf("The bundle has only what the Node %s holds: %v.", name, unreached)))
	s.Cmd.PrintErrln("For the logs and configs, run `sudo nodevet bundle FILE` on the node itself.")
	return cli.ExitUnknown
}

func saveBundle(cmd *cobra.Command, b *bundle.Bundle, path string) error {
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if path == "-" {
		return b.Write(cmd.OutOrStdout())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = errors.Join(b.Write(file), file.Close())
		if info, statErr := os.Lstat(path); err != nil && statErr == nil && info.Mode().IsRegular() {
			_ = os.Remove(path) // Half an archive would only mislead.
		}
	}
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("%s\nChoose another place, or use - and send standard output elsewhere, as in `ssh NODE sudo nodevet bundle - > FILE`", first)
	}
	cmd.PrintErrf("Wrote %s, with %s. Start with its summary.txt.\n", words.Printable(path), words.Count(len(b.Files), "file"))
	if len(b.Missing) > 0 {
		cmd.PrintErrf("Its not-collected.txt lists %s.\n", words.Count(len(b.Missing), "gap"))
	}
	return nil
}
