package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/drain"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/read"
	"nodevet/probes/health"
)

// mostDrainedPods bounds the work, since each is judged against every node and pod.
const mostDrainedPods = 10_000

// drain judges the chosen nodes together, as kubectl drains them. All nodes cannot go at once, so they go one at a time.
func (p *onePass) drain() error {
	for _, name := range p.checkFlags {
		if name != "for" && name != "config" && p.Cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for a host's checks, and a drain is judged from the cluster alone", name)
		}
	}
	ctx := p.Cmd.Context()
	nodes, err := p.readForDrain(ctx)
	if p.progress.Clear(); err != nil {
		return err
	}
	sets := [][]*corev1.Node{nodes}
	if p.all {
		sets = slices.Collect(slices.Chunk(nodes, 1))
	}
	var answer drain.Report
	if err := p.untilComplete(ctx, func() { answer = drain.Judge(filter.NewCluster(p.inventory, p.config.Taints, time.Now()), sets) }); err != nil {
		return err
	}
	if err := report.Write(p.Cmd.OutOrStdout(), *p.format, answer, drain.Print); err != nil {
		return err
	}
	return exitStatusOf(answer.Status, p.config.Strict && slices.ContainsFunc(answer.Drains, func(d drain.Drain) bool {
		return slices.ContainsFunc(d.Findings, func(f drain.Finding) bool { return f.Status == health.Warn })
	}))
}

// readForDrain reads every node and pod, keeps in full the pods of the chosen nodes, and returns those nodes.
func (p *onePass) readForDrain(ctx context.Context) ([]*corev1.Node, error) {
	if err := errors.Join(p.open(), p.parse()); err != nil {
		return nil, err
	}
	kept := 0
	p.inventory.Query = &objects.Query{Pods: func(pod *corev1.Pod) bool {
		node := p.inventory.Node(pod.Spec.NodeName)
		// In a file, a node's labels may come after its pods.
		if pod.Spec.NodeName == "" || node != nil && !p.includes(node) || len(p.names) > 0 && !slices.Contains(p.names, pod.Spec.NodeName) {
			return false
		}
		kept++
		return kept <= mostDrainedPods
	}}
	var err error
	if len(p.files) > 0 {
		err = p.nodesFromFiles(ctx, "")
	} else if _, err = p.connect(); err == nil {
		if err = unreadable(p.survey.ReadNodes(ctx, "")); err == nil {
			err = unreadable(p.survey.ReadPods(ctx, p.survey.Namespace))
		}
	}
	switch {
	case err != nil:
		return nil, err
	case kept > mostDrainedPods:
		return nil, fmt.Errorf("these nodes have %d pods, and the limit is %d: ask about fewer at a time, with --node or -l", kept, mostDrainedPods)
	}
	return p.among(ctx, p.inventory.Nodes())
}

// keepPodsOn has the files' pods on some nodes kept in full, for noteStuckDrain.
func (s *source) keepPodsOn(nodes ...string) {
	if len(s.files) > 0 && len(nodes) > 0 && nodes[0] != "" {
		s.inventory.Query = &objects.Query{Pods: func(pod *corev1.Pod) bool { return slices.Contains(nodes, pod.Spec.NodeName) }}
	}
}

// noteStuckDrain adds what holds up the drain of a cordoned node, as far as the caller may read that.
func (s *source) noteStuckDrain(ctx context.Context, node *taints.NodeReport) {
	if node == nil || !slices.ContainsFunc(node.Taints, func(e taints.Explanation) bool { return e.Key == corev1.TaintNodeUnschedulable }) {
		return
	}
	from := *s
	if s.survey != nil {
		from.inventory = objects.New()
		from.inventory.Live, from.inventory.Query = true, &objects.Query{Pods: func(*corev1.Pod) bool { return true }}
		from.survey = &read.Survey{Client: s.survey.Client, Into: from.inventory}
		if from.survey.ListNodes(ctx, node.Name, "", from.inventory.AddNode) != nil || from.survey.ReadPodsOn(ctx, node.Name) != nil {
			return
		}
	}
	var obstacles []drain.Finding
	if object := from.inventory.Node(node.Name); object != nil {
		_ = from.untilComplete(ctx, func() { obstacles = drain.Obstacles(from.inventory, object, time.Now()) }) // What was found still holds.
	}
	for _, f := range obstacles {
		node.Notes = append(node.Notes, taints.Clause("a drain cannot finish, because "+f.Message+"; next: "+f.Remedy))
	}
}
