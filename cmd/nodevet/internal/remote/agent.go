// Package remote runs nodevet in the agents' pods. It execs into them, which takes the caller's own rights, and no port.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"nodevet/agent/findings"
	"nodevet/agent/kube"
	"nodevet/probes/words"
)

// mostOutput is the size of the largest bundle.
const mostOutput = 16 << 20

// Agent is the container of a node's agent.
type Agent struct {
	Node      *corev1.Node
	Pod       *corev1.Pod
	Container corev1.Container
}

// AgentOn picks the agent from among its pods on a node. During an update there may be two.
func AgentOn(node *corev1.Node, pods []*corev1.Pod) (Agent, error) {
	var chosen *corev1.Pod
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning && len(pod.Spec.Containers) > 0 && kube.IsAgent(pod) && (chosen == nil || chosen.DeletionTimestamp != nil) {
			chosen = pod
		}
	}
	if chosen == nil {
		return Agent{}, errors.New("no running pod of the agent was found on it, among those that you may list")
	}
	containers := chosen.Spec.Containers // A sidecar may have been injected.
	return Agent{node, chosen, containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "nodevet" }))]}, nil
}

// Run runs nodevet with the arguments, and returns its standard output.
func (a Agent) Run(ctx context.Context, client *kube.Client, limit time.Duration, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("no answer came in "+words.Span(limit)))
	defer cancel()
	output, err := a.exec(ctx, client, args)
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	// The API server has no type for a kubelet that it cannot reach, only these words, before and since 1.30.
	if isSilent(a.Node) && ctx.Err() != nil || strings.Contains(err.Error(), "error dialing backend") || strings.Contains(err.Error(), "error sending request") {
		layers := strings.Split(err.Error(), ": ") // The first ones hold the whole request.
		return nil, fmt.Errorf("its kubelet does not answer, and only the kubelet can run a command in a pod (%s)", layers[len(layers)-1])
	}
	if strings.Contains(err.Error(), `cannot create resource "pods/exec"`) { // A refused upgrade has lost its type too.
		return nil, fmt.Errorf("you may not create pods/exec in the namespace %s", a.Pod.Namespace)
	}
	return nil, fmt.Errorf("running nodevet in the pod %s/%s failed: %w", a.Pod.Namespace, a.Pod.Name, err)
}

// isSilent is true if a kubelet is not heard. It may have lost only its own way to the API server, so it is worth trying.
func isSilent(node *corev1.Node) bool {
	ready := findings.Condition(node, corev1.NodeReady)
	return ready != nil && ready.Status == corev1.ConditionUnknown
}

func (a Agent) exec(ctx context.Context, client *kube.Client, args []string) ([]byte, error) {
	program := "/nodevet"
	if a.Node.Status.NodeInfo.OperatingSystem == "windows" {
		program = "nodevet.exe"
	}
	config, url := client.Exec(a.Pod, a.Container.Name, append([]string{program}, args...))
	modern, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	old, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(modern, old, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return nil, err
	}
	stdout, stderr := &boundedBuffer{}, &boundedBuffer{}
	if err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr}); err == nil {
		return stdout.buffer.Bytes(), nil
	} else if ctx.Err() != nil {
		return nil, err // The streams may still be written to.
	}
	said := stderr.buffer.String()
	if start := strings.LastIndex("\n"+said, "\nnodevet: "); start >= 0 { // Notes may come before the error.
		said = strings.TrimPrefix(said[start:], "nodevet: ")
	}
	switch {
	case strings.HasPrefix(said, "unknown command"), strings.HasPrefix(said, "unknown flag"):
		return nil, errors.New("the agent is of a release that cannot do this, so upgrade it")
	case said != "":
		return nil, errors.New(words.Line(said, 512))
	}
	return nil, err
}

type boundedBuffer struct{ buffer bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.buffer.Len()+len(p) > mostOutput {
		return 0, io.ErrShortWrite
	}
	return b.buffer.Write(p)
}
