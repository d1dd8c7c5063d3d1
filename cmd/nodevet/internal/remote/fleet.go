package remote

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
)

const (
	// atOnce bounds the streams that the API server carries for one command.
	atOnce = 64
	// answerLimit leaves time for a user's slow checks. A node that Kubernetes does not hear from gets less, so that
	// a dead rack does not hold up the others.
	answerLimit, silentLimit = time.Minute, 15 * time.Second
)

// Fleet is nodes, and the pods of their agents.
type Fleet struct {
	Nodes []*corev1.Node
	Pods  map[string][]*corev1.Pod
}

// Check has each node's agent print a report by means of run. progress is told how many have answered, one call at a time.
func (f Fleet) Check(ctx context.Context, run func(Agent, time.Duration) ([]byte, error), progress func(done int)) report.Fleet {
	var (
		answers = make([]report.NodeAnswer, len(f.Nodes))
		slots   = make(chan struct{}, atOnce)
		asking  sync.WaitGroup
		mu      sync.Mutex
		done    int
	)
	for i := 0; i < len(f.Nodes) && ctx.Err() == nil; i++ {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			answers[i].Name = f.Nodes[i].Name
			if found, err := f.ask(f.Nodes[i], run); err != nil {
				answers[i].Error = err.Error()
			} else {
				answers[i].Report = found
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done)
		})
	}
	asking.Wait()
	return report.NewFleet(answers)
}

func (f Fleet) ask(node *corev1.Node, run func(Agent, time.Duration) ([]byte, error)) (*health.Report, error) {
	agent, err := AgentOn(node, f.Pods[node.Name])
	if err != nil {
		return nil, err
	}
	limit := answerLimit
	if isSilent(node) {
		limit = silentLimit
	}
	output, err := run(agent, limit)
	if err != nil {
		return nil, err
	}
	var found health.Report
	if json.Unmarshal(output, &found) != nil || found.APIVersion != health.APIVersion || len(found.Checks) == 0 || found.Status.Severity() < 0 {
		return nil, errors.New("its agent's answer is not a report that this nodevet can read")
	}
	found.Host = node.Name
	return &found, nil
}
