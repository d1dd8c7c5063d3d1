package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/cmd/nodevet/internal/explain/render"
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
With no name, explain every pod that does not run, grouped by cause, or the manifests given with -f.
A manifest given without any Node is judged against the cluster.

Exit status: 0 the pod runs, is starting or fits a node; 1 it is blocked or stuck, or has
failed; 2 bad usage or input; 3 undecided: something that could stop it was not judged.`,
		Example: `  nodevet explain pod web-5d9c7b8f4-x2k4q -n shop
  nodevet explain pod ds/node-exporter -n monitoring
  nodevet explain pod -A
  nodevet explain pod -f deployment.yaml
  kubectl describe pod app | nodevet explain -f -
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
	if errors.Is(err, errNoPods) {
		return q.withoutPods()
	}
	if err != nil {
		return err
	}
	// What is printed follows the question and not how many pods there are, but for files, where one is the usual case.
	if len(args) == 1 || len(q.files) > 0 && len(overview.Pods) == 1 && !q.allNamespaces && q.selector == "" {
		err = report.Write(cmd.OutOrStdout(), *q.format, overview.Pods[0], render.Print)
	} else {
		err = report.Write(cmd.OutOrStdout(), *q.format, overview, render.PrintAll)
	}
	switch {
	case err != nil:
		return err
	case overview.Verdict == plan.Blocked, overview.Verdict == plan.Stuck:
		return cli.ExitFailed
	case len(q.inventory.LogFindings) > 0:
		return cli.ExitFailed
	case overview.Verdict != plan.Undecided:
		return nil
	case slices.Contains(overview.Unread, unreadNodes):
		return cli.ExitUsage
	}
	return cli.ExitUnknown
}

// withoutPods answers for what else the files have: a daemon's log, or nodes if the question was not about pods.
func (q *podQuestion) withoutPods() error {
	switch inv := q.inventory; {
	case len(inv.LogFindings) > 0:
		return cmp.Or[error](q.reportNodes(*q.format, ""), cli.ExitFailed)
	case len(inv.Nodes()) > 0 && q.Cmd.Name() == "explain":
		return q.reportNodes(*q.format, "")
	case inv.HasDaemonLog:
		return errors.New("the log shows no failure that nodevet knows; run `nodevet check` on its node")
	}
	return errNoPods
}

func (q *podQuestion) query(args []string) (*objects.Query, error) {
	if q.allNamespaces {
		q.namespace = ""
	}
	query := &objects.Query{Namespace: q.namespace}
	for _, arg := range args {
		ref, err := objects.ParseRef(arg, q.namespace)
		if err != nil {
			return nil, err
		}
		if ref.Name == "" {
			return nil, errors.New("a name is empty; leave it out to explain every pod that does not run")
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

func (q *podQuestion) answer(ctx context.Context) (*render.Overview, error) {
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
	var overview *render.Overview
	err = q.untilComplete(ctx, func() { overview = render.ExplainAll(workloads, q.inventory, q.config.Taints, time.Now()) })
	return overview, err
}
