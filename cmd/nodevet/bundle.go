package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/config"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/cmd/nodevet/internal/localagent"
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
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out, isFile := cmd.OutOrStdout().(*os.File); args[0] == "-" && isFile && term.IsTerminal(int(out.Fd())) {
			return errors.New("a bundle is compressed, so send it to a file or a pipe")
		}
		to := bundleFile{path: args[0], replace: *force}
		if to.taken() {
			return fmt.Errorf("%s exists, and may hold earlier evidence\nChoose another name, or add --force to replace it", to.path)
		}
		if *node != "" {
			return from.bundleOfNode(cmd.Context(), strings.TrimPrefix(*node, "node/"), to)
		}
		c, err := localagent.Settings(from.Settings, localagent.All)
		if err != nil {
			return err
		}
		return bundleOfHost(cmd, c, to)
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
		localagent.ShareMemory()
		return bundleOfHost(cmd, c, bundleFile{path: "-"})
	}
	return cmd
}

func bundleOfHost(cmd *cobra.Command, c config.Config, to bundleFile) error {
	b, err := bundle.OfHost(cmd.Context(), c, version)
	if err != nil {
		return err
	}
	return to.save(cmd, b)
}

func (s *source) bundleOfNode(ctx context.Context, name string, to bundleFile) error {
	if err := s.open(); err != nil {
		return err
	}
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
	if err := to.save(s.Cmd, b); err != nil || unreached == nil {
		return err
	}
	s.Cmd.PrintErrln(words.Printable(fmt.Sprintf("The bundle has only what the Node %s holds: %v.", name, unreached)))
	s.Cmd.PrintErrln("For the logs and configs, run `sudo nodevet bundle FILE` on the node itself.")
	return cli.ExitUnknown
}

// bundleFile is where a bundle goes: a path, or - for standard output.
type bundleFile struct {
	path    string
	replace bool
}

// taken reports whether writing would destroy something. A pipe, a device or an empty file, as from mktemp, holds nothing.
func (f bundleFile) taken() bool {
	info, err := os.Stat(f.path)
	return f.path != "-" && !f.replace && err == nil && info.Mode().IsRegular() && info.Size() > 0
}

func (f bundleFile) save(cmd *cobra.Command, b *bundle.Bundle) error {
	path := f.path
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if path == "-" {
		return b.Write(cmd.OutOrStdout())
	}
	if f.taken() {
		return fmt.Errorf("%s appeared while the bundle was being collected, and is left as it is", path)
	}
	file, err := createPrivate(path)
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

// createPrivate also closes to others a file that exists, which would keep its mode. A pipe or a device is left as it is.
func createPrivate(path string) (*os.File, error) {
	const private = 0o600
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode().Perm() != private {
		if err := os.Chmod(path, private); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, private)
}
