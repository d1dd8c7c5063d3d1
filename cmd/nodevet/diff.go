package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/agent/peers"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/cmd/nodevet/internal/diff"
)

// diffCommand is the flags of `nodevet diff`.
type diffCommand struct {
	*source
	selector string
	all      bool
}

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [NODE [NODE]]",
		Short: "Say what sets a node apart from its peers",
		Long: `Say what sets a node apart from its peers, which are the nodes with its OS, role and pool. With two nodes or two
bundles, compare those. With none, list the nodes that differ from their peers. Equal nodes give no output.

It needs only the right to list Nodes.

Exit status: 1 something differs; otherwise 3 something could not be compared; otherwise 0.`,
		Example: `  nodevet diff worker-1
  nodevet diff worker-1 -l topology.kubernetes.io/zone=b
  nodevet diff worker-1 worker-2
  nodevet diff before.tar.gz after.tar.gz
  nodevet diff`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 2 {
				return errors.New("name at most two nodes; -l chooses several peers by their labels")
			}
			return nil
		},
	}
	d, format := &diffCommand{source: newSource(cmd)}, cli.AddOutputFlag(cmd)
	cmd.Flags().StringVarP(&d.selector, "selector", "l", "", "take the nodes with these `labels` as the peers")
	cmd.Flags().BoolVar(&d.all, "all", false, "show every difference, also in size and in the modules that pods have loaded")
	cmd.ValidArgsFunction = d.completeNodes
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		answer, err := d.compare(cmd.Context(), args)
		if err != nil {
			return err
		}
		text := diff.Printer{All: d.all}.Node
		if len(args) == 0 {
			text = diff.Printer{All: d.all}.Fleet
		}
		switch err := report.Write(cmd.OutOrStdout(), *format, answer, text); {
		case err == nil && answer.Differs():
			return cli.ExitFailed
		case err == nil && answer.Doubtful():
			return cli.ExitUnknown
		default:
			return err
		}
	}
	return cmd
}

func (d *diffCommand) compare(ctx context.Context, args []string) (diff.Report, error) {
	if _, err := labels.Parse(d.selector); err != nil {
		return diff.Report{}, fmt.Errorf("--selector: %w", err)
	}
	if err := d.open(); err != nil {
		return diff.Report{}, err
	}
	defer d.progress.Clear()
	if len(d.files) > 0 {
		if err := d.nodesFromFiles(ctx, ""); err != nil {
			return diff.Report{}, err
		}
	}
	switch {
	case len(args) == 0:
		return d.outliers(ctx)
	case len(args) == 2 && d.selector != "":
		return diff.Report{}, errors.New("-l chooses the peers, so it cannot be used with a second node")
	case len(args) == 2:
		return d.pair(ctx, args)
	case isBundle(args[0]):
		return diff.Report{}, errors.New("a bundle has no peers: name a second bundle, or a node, to compare it with")
	}
	node, err := d.oneNode(ctx, args[0])
	if err != nil {
		return diff.Report{}, err
	}
	answer, err := d.againstPeers(ctx, node, d.selector)
	return diff.NewReport(answer), err
}

// againstPeers compares a node with those that have the labels, or with none given its own kind. Any files have been read.
func (s *source) againstPeers(ctx context.Context, node *corev1.Node, selector string) (diff.Node, error) {
	sample := &diff.Sample{Of: node, AnyGroup: selector != "", Now: s.inventory.AsOf(time.Now())}
	if _, err := diff.OfNode(node, sample.Now); err != nil {
		return sample.Compare(), nil // It says why, and needs no peers for that.
	}
	if selector == "" {
		selector = peers.Like(node, corev1.LabelOSStable, peers.PoolLabel(node.Labels))
	}
	err := s.visitNodes(ctx, selector, 4*diff.SampleSize, sample.Add)
	return sample.Compare(), err
}

func (d *diffCommand) outliers(ctx context.Context) (diff.Report, error) {
	const page = 500
	fleet := &diff.Fleet{AnyGroup: d.selector != ""}
	err := d.visitNodes(ctx, d.selector, page, func(node *corev1.Node) bool {
		fleet.Add(node)
		return true
	})
	if err == nil && fleet.Empty() {
		err = errors.New(strings.TrimSuffix("there is no node with the labels "+d.selector, " with the labels "))
	}
	fleet.Now = d.inventory.AsOf(time.Now())
	return fleet.Outliers(d.all), err
}

// visitNodes visits those of the files, which have been read, or else those of the cluster.
func (s *source) visitNodes(ctx context.Context, selector string, page int, visit func(*corev1.Node) (more bool)) error {
	if len(s.files) == 0 {
		survey, err := s.connect()
		if err != nil {
			return err
		}
		return unreadable(survey.SampleNodes(ctx, selector, page, visit))
	}
	chosen, err := labels.Parse(selector)
	for _, node := range s.inventory.Nodes() {
		if err != nil || chosen.Matches(labels.Set(node.Labels)) && !visit(node) {
			break
		}
	}
	return err
}

// oneNode needs no right but to list Nodes. Any files have been read.
func (s *source) oneNode(ctx context.Context, name string) (*corev1.Node, error) {
	name = strings.TrimPrefix(name, "node/")
	var found *corev1.Node
	if len(s.files) == 0 {
		survey, err := s.connect()
		if err == nil {
			err = unreadable(survey.ListNodes(ctx, name, "", func(node *corev1.Node) { found = node }))
		}
		if err != nil {
			return nil, err
		}
	}
	for _, node := range s.inventory.Nodes() {
		if node.Name == name {
			found = node
		}
	}
	if found == nil || name == "" {
		return nil, notFound("node", name, "", s.nodeNames(ctx))
	}
	return found, nil
}

func (d *diffCommand) pair(ctx context.Context, args []string) (diff.Report, error) {
	var hosts []*diff.Host
	var without []diff.Node
	for _, arg := range args {
		if isBundle(arg) {
			h, err := hostInBundle(arg)
			if err != nil {
				return diff.Report{}, fmt.Errorf("%s: %w", arg, err)
			}
			hosts = append(hosts, h)
			continue
		}
		node, err := d.oneNode(ctx, arg)
		if err != nil {
			return diff.Report{}, err
		}
		h, err := diff.OfNode(node, d.inventory.AsOf(time.Now()))
		if hosts = append(hosts, h); err != nil {
			without = append(without, diff.NotCompared(node.Name, err.Error()))
		}
	}
	if len(without) > 0 {
		return diff.NewReport(without[0]), nil
	}
	return diff.NewReport(diff.Compare(hosts[0], hosts[1:])), nil
}

// isBundle goes by the argument's form, since a file may happen to have a node's name.
func isBundle(arg string) bool {
	return strings.HasSuffix(arg, ".gz") || strings.HasSuffix(arg, ".tgz") || strings.ContainsAny(strings.TrimPrefix(arg, "node/"), `/\`)
}

func hostInBundle(path string) (*diff.Host, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	b, err := bundle.Read(file)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole bundle of `nodevet bundle`: %w", err)
	}
	settings, err := b.Description()
	return &diff.Host{Name: path, Settings: settings}, err
}
