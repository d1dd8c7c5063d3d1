package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/remote"
)

// inAgentFlag marks the run in an agent's pod. An older release, which would examine the container, refuses it.
const inAgentFlag = "in-agent"

// onNodes runs this same command in the agents of the chosen nodes.
func (p *onePass) onNodes(occasion report.Occasion) error {
	for _, name := range []string{"config", "host-root", "node-name", "list"} {
		if p.Cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for this host, and cannot be used with --node, -l or --all-nodes", name)
		}
	}
	ctx := p.Cmd.Context()
	fleet, err := p.readFleet(ctx)
	if err != nil {
		return err
	}
	args := p.agentArguments()
	answer := fleet.Check(ctx,
		func(a remote.Agent, limit time.Duration) ([]byte, error) {
			return a.Run(ctx, p.survey.Client, limit, args)
		},
		func(done int) { p.progress.Show(fmt.Sprintf("Asked %d of %d nodes", done, len(fleet.Nodes))) })
	if p.progress.Clear(); ctx.Err() != nil {
		return ctx.Err()
	}
	// A mistake such as an unknown check is the command's, and not the nodes'.
	if _, mistake, found := strings.Cut(answer.Nodes[0].Error, " failed: unknown "); found &&
		!slices.ContainsFunc(answer.Nodes, func(n report.NodeAnswer) bool { return n.Report != nil }) {
		return fmt.Errorf("unknown %s", mistake)
	}
	if err := report.Write(p.Cmd.OutOrStdout(), *p.format, answer, p.view(occasion, &p.config).PrintFleet); err != nil {
		return err
	}
	return exitStatusOf(answer.Status, p.config.Strict && slices.ContainsFunc(answer.Nodes, func(n report.NodeAnswer) bool {
		return n.Report != nil && warns(*n.Report)
	}))
}

func (p *onePass) readFleet(ctx context.Context) (fleet remote.Fleet, _ error) {
	if err := p.parse(); err != nil {
		return fleet, err
	}
	if err := p.open(); err != nil {
		return fleet, err
	}
	survey, err := p.connect()
	if err != nil {
		return fleet, err
	}
	if err := survey.ListNodes(ctx, p.only(), p.selector, p.inventory.AddNode); err != nil {
		return fleet, unreadable(err)
	}
	if fleet.Nodes, err = p.among(ctx, p.inventory.Nodes()); err != nil {
		return fleet, err
	}
	fleet.Pods = map[string][]*corev1.Pod{}
	_, err = survey.ListAgentPods(ctx, p.only(), func(pod *corev1.Pod) {
		fleet.Pods[pod.Spec.NodeName] = append(fleet.Pods[pod.Spec.NodeName], pod)
	})
	return fleet, unreadable(err)
}

// agentArguments passes on the flags that say what to check. Those that reach the cluster, such as --token, stay here.
func (p *onePass) agentArguments() []string {
	args := []string{p.Cmd.Name(), "--" + inAgentFlag, "--output=json"}
	p.Cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(p.checkFlags, flag.Name) {
			args = append(args, "--"+flag.Name+"="+strings.Join(flagValues(flag), ","))
		}
	})
	return args
}
