package system

import (
	"context"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonUnsynchronised health.Reason = "ClockNotSynchronised"
	reasonClockSkew      health.Reason = "ClockSkew"
)

// ClockSync is the check clock.sync.
func ClockSync(env *node.Env) health.Check {
	return health.Check{
		ID: "clock.sync", Area: health.Precondition, OS: health.Linux,
		Reads: "the kernel's estimate of its clock's error",
		Why:   "A clock that nothing steers drifts until certificates and tokens are refused.",
		Run:   checks{env}.clockSync,
	}
}

// ClockSkew is the check clock.skew.
func ClockSkew(env *node.Env) health.Check {
	return health.Check{
		ID: "clock.skew", Area: health.Precondition, Stage: health.AfterJoin,
		Reads: "the Date header of the API server's answers to the agent",
		Why:   "A clock can be synchronised to the wrong source, or stop while a VM is suspended.",
		Run:   checks{env}.clockSkew,
	}
}

func (s checks) clockSync(context.Context) health.Result {
	switch synchronised, err := s.Host.ClockSynchronised(); {
	case err != nil:
		return health.Skipped("the kernel does not say whether its clock is synchronised: %v", err)
	case synchronised:
		return health.Passed("the clock is synchronised")
	case s.Stage != health.BeforeJoin && s.Host.Booting():
		return health.Skipped("the host has just booted, and a time daemon needs a moment")
	default:
		return health.Warned(reasonUnsynchronised, "no time daemon has synchronised the clock").
			WithRemedy("%s", s.Advice().TimeSync())
	}
}

func (s checks) clockSkew(context.Context) health.Result {
	offset, known := s.Cluster.ClockOffset()
	if !known {
		return health.Skipped("the API server's time is known only to an agent that reaches it")
	}
	return judgeOffset(offset)
}

// judgeOffset fails at five minutes, which is how far Kubernetes backdates the certificates that it issues.
func judgeOffset(offset time.Duration) health.Result {
	const noticeable, breaking = 10 * time.Second, 5 * time.Minute
	facts := measured(int64(offset.Round(time.Second).Seconds()), int64(breaking.Seconds()))
	if offset.Abs() < noticeable {
		return health.Passed("the clock is within %s of the API server's", words.Span(noticeable)).WithFacts(facts)
	}
	direction := "ahead of"
	if offset < 0 {
		direction = "behind"
	}
	return failIf(offset.Abs() >= breaking)(reasonClockSkew, "the clock is %s %s the API server's", words.Span(offset), direction).
		WithRemedy("synchronise both with the same time servers").WithFacts(facts)
}
