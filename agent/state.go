package agent

import (
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/cluster"
	"nodevet/agent/config"
	"nodevet/agent/findings"
	"nodevet/agent/internal/health"
	"nodevet/agent/internal/metrics"
	"nodevet/agent/suite"
	"nodevet/agent/taints"
	"nodevet/probes"
)

// state is all that the agent knows. Nothing done under its lock touches the host or the network.
type state struct {
	suite  *suite.Suite
	config *config.Config
	log    *slog.Logger
	// publisher is nil for an agent with no cluster.
	publisher *cluster.Publisher
	// complete is closed once every check has run.
	complete chan struct{}

	mu      sync.Mutex
	tracker *health.Tracker
	node    *corev1.Node
	history *taints.History
	reverts int
	// publishing is false while another agent has the Node. What happens meanwhile is that one's to announce.
	publishing bool

	// These are derived from the above by assess.
	verdicts     []findings.Verdict
	explanations []taints.Explanation
}

func newState(checks *suite.Suite, tracker *health.Tracker, c *config.Config, log *slog.Logger) *state {
	return &state{suite: checks, config: c, log: log, tracker: tracker, complete: make(chan struct{})}
}

func (s *state) observe(check int, result probes.Result, started time.Time) health.Trend {
	s.mu.Lock()
	defer s.mu.Unlock()
	news, trend := s.tracker.Observe(check, result, started, time.Now())
	if !s.ready() && s.tracker.Complete() {
		close(s.complete)
		news = true
	}
	if news {
		s.assess()
	}
	return trend
}

func (s *state) observeNode(node *corev1.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.node != nil && node != nil && s.node.UID != node.UID {
		s.history = taints.NewHistory(s.history.Changes())
	}
	s.node = node
	if node == nil {
		s.suite.Cluster.ForgetNode()
		s.history = nil
	} else {
		ready := findings.Condition(node, corev1.NodeReady)
		s.suite.Cluster.SetNode(node.Name, ready != nil && ready.Status == corev1.ConditionTrue)
		s.suite.Kubelet.LearnVersion(node.Status.NodeInfo.KubeletVersion)
		s.recordTaintChanges()
	}
	s.assess()
}

func (s *state) recordTaintChanges() {
	if s.history == nil {
		var earlier []findings.TaintChange
		if stored, _ := findings.FromNode(s.node); stored != nil { // A damaged annotation is about to be replaced.
			earlier = stored.History
		}
		s.history = taints.NewHistory(earlier)
	}
	for _, revert := range s.history.Observe(s.node, time.Now()) {
		s.reverts++
		s.publisher.Warn("TaintReverted", revert.Message)
	}
}

func (s *state) beginPublishing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishing = true
	s.assess()
}

// refresh brings up to date what changes with time alone: staleness, overdue taints, and the figures in messages.
func (s *state) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracker.Expire(time.Now())
	s.assess()
}

// assess needs the lock.
func (s *state) assess() {
	now := time.Now()
	assessment := s.tracker.Assess(now)
	found := findings.Findings{
		Time:                  now,
		HeartbeatSeconds:      int(s.config.Intervals.Heartbeat.Seconds()),
		PressureLingerSeconds: int(s.suite.Kubelet.Last().Settings.PressureLinger.Seconds()),
		Checks:                assessment.Problems,
		Recovered:             assessment.Recovered,
	}
	verdicts := assessment.Conditions
	// Until the host has been judged, a taint would be said to have no cause there.
	judged := len(verdicts) == len(findings.HostConditions())
	s.explanations = nil
	if s.node != nil && judged {
		s.explanations = s.config.Taints.Explain(s.node, &found, now)
		for _, explanation := range s.explanations {
			found.Taints = append(found.Taints, explanation.Finding())
		}
		verdicts = append(verdicts, systemTainted(s.explanations))
	}
	if s.history != nil {
		found.History = s.history.Changes()
	}
	s.logTransitions(verdicts)
	s.verdicts = verdicts
	if s.publishing && s.ready() {
		s.publisher.Set(verdicts, found)
	}
}

func (s *state) ready() bool {
	select {
	case <-s.complete:
		return true
	default:
		return false
	}
}

func (s *state) report() probes.Report { return s.snapshot().Report }

func (s *state) snapshot() metrics.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	results, took := s.tracker.Latest()
	snapshot := metrics.Snapshot{
		Report: s.suite.Header.WithChecks(results), Took: took,
		Conditions: s.verdicts, Taints: s.explanations, TaintReverts: s.reverts,
	}
	if s.publisher != nil {
		snapshot.Publishing = new(s.publisher.Stats())
		if snapshot.Publishing.Blind {
			snapshot.Conditions, snapshot.Taints = withTaintsUnknown(s.verdicts), nil
		}
	}
	return snapshot
}
