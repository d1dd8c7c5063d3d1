package bundle

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/kube"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/remote"
	"nodevet/cmd/nodevet/internal/status"
	"nodevet/probes/words"
)

// AgentCommand is the command that OfAgent runs in the agent's pod, with the agent's own flags.
const AgentCommand = "agent-bundle"

// OfAgent has a node's agent pod collect a bundle.
func OfAgent(ctx context.Context, client *kube.Client, node *corev1.Node, pods []*corev1.Pod) (*Bundle, error) {
	agent, err := remote.AgentOn(node, pods)
	if err != nil {
		return nil, err
	}
	archive, err := agent.Run(ctx, client, timeout+6*time.Second, argumentsFor(agent.Pod, agent.Container))
	if err != nil {
		return nil, err
	}
	return Read(bytes.NewReader(archive))
}

func argumentsFor(pod *corev1.Pod, container corev1.Container) []string {
	command := []string{AgentCommand}
	var variables []string // The kubelet expands these in a container's arguments, and not in an exec's.
	for _, variable := range container.Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = map[string]string{"spec.nodeName": pod.Spec.NodeName, "status.hostIP": pod.Status.HostIP}[from.FieldRef.FieldPath]
		}
		variables = append(variables, "$("+variable.Name+")", value)
	}
	for _, arg := range container.Args[slices.Index(container.Args, "agent")+1:] {
		command = append(command, strings.NewReplacer(variables...).Replace(arg))
	}
	return command
}

// AddNode adds what the cluster holds. The node must have no annotation's value but the findings.
func (b *Bundle) AddNode(node *corev1.Node, state status.Report) {
	node = node.DeepCopy()
	node.APIVersion, node.Kind, node.ManagedFields = "v1", "Node", nil
	b.Files[nodeFile] = words.WithoutSecrets(render(report.JSON, node, nil))
	b.Files["cluster/status.txt"] = words.WithoutSecrets(render(report.Text, state, status.PrintDetails))
	if b.Summary != "" {
		b.Summary += "\nThe Node, with its taints and their history, is in cluster/.\n"
		return
	}
	b.Summary = b.Files["cluster/status.txt"] + words.WithoutSecrets(render(report.Text, b, func(page *report.Page, b *Bundle) { b.printContents(page) }))
}
