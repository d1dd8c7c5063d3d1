package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/agent/kube"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/status"
	"nodevet/probes/wait"
	"nodevet/probes/words"
)

// statusCommand is the flags and arguments of `nodevet status`.
type statusCommand struct {
	*source
	names            []string
	selector, format string
	watch, noHeaders bool
}

func statusFormats() []string { return []string{"text", "wide", "name", "json", "yaml"} }

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NODE...]",
		Short: "Say which nodes are unwell, and why",
		Long: `Say which nodes are unwell, and why. For a named node, give its findings, next steps and history.

It needs only the right to list Nodes. If it may list the agents' pods too, it sees a dead agent sooner.

Exit status: 1 a node is failing; otherwise 3 a node is unknown; otherwise 0.`,
		Example: `  nodevet status
  nodevet status worker-1
  nodevet status -l pool=gpu -w
  kubectl get nodes -o json | nodevet status -f -`,
	}
	s, flags := &statusCommand{source: newSource(cmd)}, cmd.Flags()
	flags.StringVarP(&s.selector, "selector", "l", "", "look only at the nodes with these `labels`")
	flags.StringVarP(&s.format, "output", "o", "text", "print in this `format`: text, wide, name, json or yaml")
	flags.BoolVarP(&s.watch, "watch", "w", false, "go on, and print each node whose state or problem changes")
	flags.BoolVar(&s.noHeaders, "no-headers", false, "print only the table's rows, one for each node")
	cli.CompleteFlag(cmd, "output", statusFormats())
	cmd.ValidArgsFunction = s.completeNodes
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, name := range args {
			s.names = append(s.names, strings.TrimPrefix(name, "node/"))
		}
		return s.run(cmd.Context())
	}
	return cmd
}

func (s *statusCommand) run(ctx context.Context) error {
	selector, err := labels.Parse(s.selector)
	switch {
	case err != nil:
		return fmt.Errorf("--selector: %w", err)
	case !slices.Contains(statusFormats(), s.format):
		return words.Unknown("format", s.format, statusFormats())
	case s.watch && len(s.files) > 0:
		return errors.New("--watch needs a cluster, and cannot be used with -f")
	}
	if err := s.open(); err != nil {
		return err
	}
	s.keepPodsOn(s.names...)
	read, err := s.reader(ctx, selector)
	if err != nil {
		return err
	}
	answer, err := read()
	s.progress.Clear()
	if err != nil {
		return err
	}
	if err := s.requireNodes(ctx, answer); err != nil {
		return err
	}
	s.addDifferences(ctx, answer)
	for _, node := range answer.Nodes {
		s.noteStuckDrain(ctx, node.Detail)
	}
	if err := s.print(answer, false); err != nil {
		return err
	}
	if s.watch {
		return s.follow(ctx, answer, read)
	}
	return map[status.State]cli.ExitStatus{status.Failing: cli.ExitFailed, status.Unknown: cli.ExitUnknown}[answer.Worst()]
}

// addDifferences is for the first few unwell nodes that were named. They are an aid, so a failure to get them is passed over.
func (s *statusCommand) addDifferences(ctx context.Context, answer status.Report) {
	const mostNodes, mostDifferences = 5, 3
	if len(s.names) == 0 {
		return
	}
	unwell := answer.Unwell()
	for _, node := range unwell[:min(len(unwell), mostNodes)] {
		if object, err := s.oneNode(ctx, node.Name); err == nil {
			compared, _ := s.againstPeers(ctx, object, "")
			major := compared.Major()
			node.Differences = major[:min(len(major), mostDifferences)]
		}
	}
}

// reader returns the way to get the answer. With --watch it is cheap, and makes no request.
func (s *statusCommand) reader(ctx context.Context, selector labels.Selector) (func() (status.Report, error), error) {
	if len(s.files) > 0 {
		return func() (status.Report, error) { return s.fromFiles(ctx, selector) }, nil
	}
	survey, err := s.connect()
	if err != nil {
		return nil, err
	}
	if !s.watch {
		return func() (status.Report, error) { return s.fromCluster(ctx, survey.Client) }, nil
	}
	fleet := status.NewFleet()
	if fleet.AllPods, err = survey.FollowAgentPods(ctx, s.onlyName(), fleet.Pods()); err == nil {
		err = survey.FollowNodes(ctx, s.onlyName(), s.selector, fleet.Nodes(s.wants))
	}
	return func() (status.Report, error) {
		answer, err := fleet.Report(s.judge(nil))
		return answer, unreadable(err)
	}, unreadable(err)
}

// onlyName is empty unless just one node is named.
func (s *statusCommand) onlyName() string {
	if len(s.names) == 1 {
		return s.names[0]
	}
	return ""
}

func (s *statusCommand) wants(name string) bool {
	return len(s.names) == 0 || slices.Contains(s.names, name)
}

func (s *statusCommand) judge(inv *objects.Inventory) status.Judge {
	return status.Judge{Taints: s.config.Taints, Inventory: inv, Now: time.Now(), Detailed: len(s.names) > 0}
}

func (s *statusCommand) fromFiles(ctx context.Context, selector labels.Selector) (status.Report, error) {
	if err := s.nodesFromFiles(ctx, ""); err != nil {
		return status.Report{}, err
	}
	var nodes []*status.Node
	judge := s.judge(s.inventory)
	for _, node := range s.inventory.Nodes() {
		if s.wants(node.Name) && selector.Matches(labels.Set(node.Labels)) {
			nodes = append(nodes, judge.Node(node))
		}
	}
	return status.NewReport(nodes, s.inventory.AsOf(judge.Now), true), nil
}

// fromCluster judges each node as it arrives and keeps only the verdict, so that a large cluster takes little memory.
func (s *statusCommand) fromCluster(ctx context.Context, client *kube.Client) (_ status.Report, err error) {
	only, inv := s.onlyName(), objects.New()
	inv.Live = true
	if inv.Agents.Complete, err = client.ListAgentPods(ctx, only, inv.Agents.Add); err != nil {
		return status.Report{}, unreadable(err)
	}
	judge, nodes := s.judge(inv), map[string]*status.Node{}
	err = client.ListNodes(ctx, only, s.selector, func(node *corev1.Node) {
		if s.wants(node.Name) {
			nodes[node.Name] = judge.Node(node)
		}
	})
	return status.NewReport(slices.Collect(maps.Values(nodes)), judge.Now, false), unreadable(err)
}

// requireNodes refuses to call a node, or a fleet, healthy for want of finding it.
func (s *statusCommand) requireNodes(ctx context.Context, answer status.Report) error {
	where := ""
	if s.selector != "" {
		where = " with the labels " + s.selector
	}
	for _, name := range s.names {
		if !slices.ContainsFunc(answer.Nodes, func(n *status.Node) bool { return n.Name == name }) {
			return notFound("node", name, where, slices.DeleteFunc(s.nodeNames(ctx), func(other string) bool { return other == name }))
		}
	}
	if len(answer.Nodes) == 0 && !s.watch {
		return errors.New("there is no node" + where)
	}
	return nil
}

// nodeNames is only for a suggestion.
func (s *source) nodeNames(ctx context.Context) (names []string) {
	for _, node := range s.inventory.Nodes() {
		names = append(names, node.Name)
	}
	if len(s.files) > 0 {
		return names
	}
	if survey, err := s.connect(); err == nil {
		names, _ = survey.Names(ctx, "nodes", "")
	}
	return names
}

func (s *statusCommand) print(answer status.Report, changes bool) error {
	format, table := report.Text, status.Table{Wide: s.format == "wide", NoHeaders: s.noHeaders}
	text := table.Print
	switch {
	case s.format == "json":
		format = report.JSON
	case s.format == "yaml":
		if format = report.YAML; changes {
			s.Cmd.Println("---")
		}
	case s.format == "name":
		text = status.PrintNames
	case changes:
		text = table.PrintChanges
	case len(s.names) > 0 && !table.Wide && !table.NoHeaders:
		text = status.PrintDetails
	}
	return report.Write(s.Cmd.OutOrStdout(), format, answer, text)
}

// follow prints what has changed, once a second.
func (s *statusCommand) follow(ctx context.Context, last status.Report, read func() (status.Report, error)) error {
	for blind := false; wait.Sleep(ctx, time.Second); {
		answer, err := read()
		if err != nil && !blind {
			s.Cmd.PrintErrln("nodevet: still trying: " + words.Printable(err.Error()))
		} else if err == nil && blind {
			s.Cmd.PrintErrln("nodevet: the cluster answers again")
		}
		if blind = err != nil; blind {
			continue
		}
		changed, gone := answer.Changes(last)
		if last = answer; len(gone) > 0 {
			s.Cmd.PrintErrln("nodevet: no longer listed: " + words.Printable(words.Few(gone)))
		}
		if len(changed.Nodes) > 0 {
			if err := s.print(changed, true); err != nil {
				return err
			}
		}
	}
	return nil
}
