package agent

import (
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
)

// logOutput logs each condition whose status is new, except a first False, and each other Event.
type logOutput struct {
	log      *slog.Logger
	revision int
	logged   assess.Conditions
	// budget keeps a flood of occurrences from filling the node's disk through this log.
	budget  *rate.Limiter
	omitted int
}

func newLogOutput(log *slog.Logger) *logOutput {
	const burst = 60
	return &logOutput{log: log, budget: rate.NewLimiter(rate.Every(time.Second), burst)}
}

func (o *logOutput) Show(s *assess.Snapshot) {
	if s.Revision == o.revision {
		return
	}
	for _, event := range s.Events {
		if event.Condition == "" {
			o.logEvent(event)
		}
	}
	for _, condition := range s.Conditions {
		before := corev1.ConditionFalse
		if i := slices.IndexFunc(o.logged, func(c assess.Condition) bool { return c.Type == condition.Type }); i >= 0 {
			before = o.logged[i].Status
		}
		if condition.Status != before {
			o.log.Info(string(condition.Type)+" is now "+string(condition.Status), "reason", condition.Reason, "message", condition.Message)
		}
	}
	o.revision, o.logged = s.Revision, s.Conditions
}

func (o *logOutput) logEvent(event assess.Event) {
	if !o.budget.Allow() {
		o.omitted++
		return
	}
	log := o.log
	if event.Count > 1 {
		log = log.With("count", event.Count)
	}
	if o.omitted > 0 {
		log, o.omitted = log.With("linesOmittedBefore", o.omitted), 0
	}
	log.Warn(event.Message, "reason", event.Reason)
}
