package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/agent/inventory"
	"nodevet/agent/placement"
	"nodevet/agent/report"
	"nodevet/cmd/internal/cli"
)

// podQuestion is `explain pod`, with its flags.
type podQuestion struct {
	*source
	format        *report.Format
	selector      string
	allNamespaces bool
}

func newExplainPodCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pod [NAME | KIND/NAME]...",
		Aliases: []string{"pods", "po"},
		Short:   "Say why a pod does not run, and the smallest safe fix",
		Long: `Say why a pod does not run, and the smallest safe fix.

KIND is deploy, sts, ds, rs, job or cronjob. For a DaemonSet, say which nodes get no pod.
With no name, explain every Pending pod, grouped by cause, or the manifests given with -f.
A manifest given without any Node is judged against the cluster.

Exit status: 0 the pod fits a node or has one; 1 it is blocked; 2 bad usage or input;
3 undecided: something that could block it was not judged.`,
		Example: `  nodevet explain pod web-5d9c7b8f4-x2k4q -n shop
  nodevet explain pod ds/node-exporter -n monitoring
  nodevet explain pod -A
  nodevet explain pod -f deployment.yaml
  kubectl get nodes,pods -A -o json | nodevet explain pod app -f -`,
		Args: cobra.ArbitraryArgs,
	}
	q := &podQuestion{source: newSource(cmd), format: cli.AddOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVarP(&q.namespace, "namespace", "n", "", "look in this `namespace` (default: the context's; in files, any)")
	flags.BoolVarP(&q.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	flags.StringVarP(&q.selector, "selector", "l", "", "explain the pods that this label `selector` matches")
	_ = cmd.RegisterFlagCompletionFunc("namespace", q.completeNamespaces) // Fails only for a flag that does not exist.
	cmd.ValidArgsFunction, cmd.RunE = q.completeWorkloads, q.run
	return cmd
}

func (q *podQuestion) run(cmd *cobra.Command, args []string) error {
	if name, isNode := strings.CutPrefix(strings.Join(args, " "), "node/"); isNode && len(args) == 1 {
		return explainNodes(q.source, *q.format, name)
	}
	query, err := q.query(args)
	if err != nil {
		return err
	}
	if err := q.open(); err != nil {
		return err
	}
	q.inventory.Query = query
	overview, err := q.answer(cmd.Context())
	q.progress.Clear()
	if err != nil {
		return err
	}
	// What is printed follows the question and not how many pods there are, but for files, where one is the usual case.
	if len(args) == 1 || len(q.files) > 0 && len(overview.Pods) == 1 && !q.allNamespaces && q.selector == "" {
		err = report.Write(cmd.OutOrStdout(), *q.format, overview.Pods[0], report.Placement)
	} else {
		err = report.Write(cmd.OutOrStdout(), *q.format, overview, report.Placements)
	}
	switch {
	case err != nil:
		return err
	case overview.Verdict == placement.Blocked:
		return cli.ExitFailed
	case overview.Verdict != placement.Undecided:
		return nil
	case slices.Contains(overview.Unread, unreadNodes):
		return cli.ExitUsage
	}
	return cli.ExitUnknown
}

func (q *podQuestion) query(args []string) (*inventory.Query, error) {
	if q.allNamespaces {
		q.namespace = ""
	}
	query := &inventory.Query{Namespace: q.namespace}
	for _, arg := range args {
		ref, err := inventory.ParseRef(arg, q.namespace)
		if err != nil {
			return nil, err
		}
		if ref.Name == "" {
			return nil, errors.New("a name is empty; leave it out to explain every Pending pod")
		}
		query.Refs = append(query.Refs, ref)
	}
	if len(args) > 0 && (q.selector != "" || q.allNamespaces && len(q.files) == 0) {
		return nil, errors.New("give names, or -l or -A, but not both")
	}
	if q.selector != "" {
		var err error
		if query.Selector, err = labels.Parse(q.selector); err != nil {
			return nil, fmt.Errorf("-l: %w", err)
		}
	}
	return query, nil
}

// answer explains again for as long as that shows more to read, so that only the kinds that the pods need are listed.
func (q *podQuestion) answer(ctx context.Context) (*placement.Overview, error) {
	read := q.workloadsFromCluster
	if len(q.files) > 0 {
		read = q.workloadsFromFiles
	}
	workloads, err := read(ctx)
	if err != nil {
		return nil, err
	}
	if len(workloads) == 0 && q.selector != "" {
		return nil, fmt.Errorf("no pod matches %q", q.selector)
	}
	for {
		overview := placement.ExplainAll(workloads, q.inventory, q.config.Taints, time.Now())
		if q.survey == nil {
			return overview, nil
		}
		if more, err := q.survey.ReadWanted(ctx); err != nil || !more {
			return overview, unreadable(err)
		}
	}
}
