package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"nodevet/agent/kube"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/timeline"
)

func newTimelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline NODE",
		Short: "List what changed and what happened on a node, in order",
		Long: `List what changed and what happened on a node, in order: settings, upgrades, reboots, restarts, faults, conditions,
taints and Events. It reads the Node and its Events, so it works when the node is dead.

Exit status: 0; or 3 if the agent's records or the Events could not be read.`,
		Example: `  nodevet timeline worker-1
  nodevet timeline worker-1 --since 2h`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one node, as in `nodevet timeline worker-1`")
			}
			return nil
		},
	}
	from, format := newSource(cmd), cli.AddOutputFlag(cmd)
	since := cmd.Flags().String("since", "", "begin at this `time`: an age such as 90m or 2d, or a date such as 2026-03-01T12:00:00Z")
	cmd.ValidArgsFunction = from.completeNodes
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := parseSince(*since, time.Now()); err != nil {
			return err
		}
		if err := from.open(); err != nil {
			return err
		}
		records, gaps, err := from.recordsOf(cmd.Context(), strings.TrimPrefix(args[0], "node/"))
		if err != nil {
			return err
		}
		start, _ := parseSince(*since, records.Now)
		answer := records.Report(start)
		answer.Gaps = append(answer.Gaps, gaps...)
		if err := report.Write(cmd.OutOrStdout(), *format, answer, timeline.Print); err != nil || len(answer.Gaps) == 0 {
			return err
		}
		return cli.ExitUnknown
	}
	return cmd
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since: %.40q is neither an age such as 90m or 2d, nor a date such as 2026-03-01T12:00:00Z", text)
}

// recordsOf reads a node and its Events. Either is enough.
func (s *source) recordsOf(ctx context.Context, name string) (records timeline.Records, gaps []string, err error) {
	records.Name = name
	if len(s.files) > 0 {
		nodes, err := s.nodes(ctx, name)
		if err != nil {
			return records, nil, err
		}
		records.Node, records.Now = nodes[0], s.inventory.AsOf(time.Now())
		records.Events, _ = s.inventory.Events(objects.EventTarget{Kind: "Node", Namespace: metav1.NamespaceDefault, Name: name}, "")
		return records, nil, nil
	}
	survey, err := s.connect()
	if err == nil {
		err = unreadable(survey.ListNodes(ctx, name, "", func(node *corev1.Node) { records.Node = node }))
	}
	if err != nil {
		return records, nil, err
	}
	records.Now = time.Now()
	switch records.Events, err = eventsOf(ctx, survey.Client, name); {
	case err != nil && !apierrors.IsForbidden(err):
		return records, nil, unreadable(err)
	case records.Node == nil && len(records.Events) == 0:
		return records, nil, notFound("node", name, "", s.nodeNames(ctx))
	case err != nil:
		gaps = []string{"its Events are left out, since you may not list those of the namespace default"}
	}
	return records, gaps, nil
}

func eventsOf(ctx context.Context, client *kube.Client, node string) (events []*objects.Event, err error) {
	about := fields.Set{"involvedObject.kind": "Node", "involvedObject.name": node}.AsSelector().String()
	request := func() *rest.Request {
		return client.Get().Namespace(metav1.NamespaceDefault).Resource("events").Param("fieldSelector", about)
	}
	err = kube.Pages(request, func(page *rest.Request) (string, error) {
		var list struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []*objects.Event `json:"items"`
		}
		data, err := page.DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		events = append(events, list.Items...)
		return list.Metadata.Continue, err
	})
	return events, err
}
