package agent

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
	"nodevet/agent/peers"
	"nodevet/probes/wait"
)

// sampler looks at a few other Nodes, but only while the node has a failure that they might share.
type sampler struct {
	*agent
	wake wait.Wakeup
}

func (s *sampler) Show(snapshot *assess.Snapshot) {
	if snapshot.WantsPeers() {
		s.wake.Send()
	}
}

func (s *sampler) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			s.follow(ctx)
		}
	}
}

// follow samples ever more slowly until the failure ends. In a shared outage every agent gets here at once, so the first
// request comes at a random time, and once a peer is seen to share the failure there is one in each heartbeat.
func (s *sampler) follow(ctx context.Context) {
	const triesBeforeBlind = 3
	pause, slowest := s.config.Intervals.Steady.Duration, s.config.Intervals.Heartbeat.Duration
	for failures := 0; wait.Sleep(ctx, pause+rand.N(pause)); {
		snapshot := s.loop.snapshot()
		if !snapshot.WantsPeers() {
			return
		}
		sample, err := s.sample(ctx, snapshot.Node)
		if failures++; err == nil {
			failures = 0
		}
		if err == nil || failures >= triesBeforeBlind {
			snapshot = s.loop.step(assess.Inputs{Peers: &assess.PeerSample{Peers: sample}})
		}
		pause = min(pause*5/4, slowest/2)
		if slices.ContainsFunc(snapshot.Findings.Checks, func(f findings.Finding) bool { return f.Peers != nil && f.Peers.Sharing > 0 }) {
			pause = slowest * 2 / 3
		}
	}
}

// sample asks for a wider circle of nodes only while it has too few.
func (s *sampler) sample(ctx context.Context, own *corev1.Node) (sample []peers.Peer, _ error) {
	for _, selector := range peers.Selectors(own) {
		nodes, err := s.link.SomeNodes(ctx, selector, peers.SampleSize)
		if err != nil {
			s.Log.Warn("cannot list other Nodes, to see whether they share this one's failure", "error", err)
			return nil, err
		}
		for i := range nodes {
			if name := nodes[i].Name; name != own.Name && !slices.ContainsFunc(sample, func(p peers.Peer) bool { return p.Name == name }) {
				sample = append(sample, peers.NewPeer(own, &nodes[i], time.Now()))
			}
		}
		if len(sample) > 2*peers.Enough {
			break
		}
	}
	return sample, nil
}
