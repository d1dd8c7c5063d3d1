package node_test

import (
	"context"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func TestAVerdictThatRestsOnAFailedReadIsUnknown(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/unreadable/is-a-directory": ""})
	env := nodetest.Open(t, h.Host, node.Options{})
	pass, fail := health.Passed("nothing is there"), health.Failed("Missing", "it is missing")
	for name, c := range map[string]struct {
		area       health.Area
		path       string
		bestEffort bool
		verdict    health.Result
		want       health.Status
	}{
		"a pass":               {health.Runtime, "/unreadable", false, pass, health.Unknown},
		"a skip":               {health.Precondition, "/unreadable", false, health.Skipped("no such file"), health.Unknown},
		"a wrong setting":      {health.Precondition, "/unreadable", false, fail, health.Unknown},
		"an outage":            {health.Runtime, "/unreadable", false, fail, health.Fail},
		"an absent file":       {health.Precondition, "/absent", false, pass, health.Pass},
		"a read that may fail": {health.Precondition, "/unreadable", true, pass, health.Pass},
	} {
		got := env.Bind(func(env *node.Env) health.Check {
			return health.Check{Area: c.area, Run: func(context.Context) health.Result {
				if c.bestEffort {
					env.Host.BestEffort().ConfigLines(c.path)
				} else {
					env.Host.ConfigLines(c.path)
				}
				return c.verdict
			}}
		})[0].Run(t.Context())
		if got.Status != c.want || c.want == health.Unknown && got.Message != "cannot read /unreadable: is a directory" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestChecksShareOneValueOfEachType(t *testing.T) {
	var got []*int
	define := func(env *node.Env) health.Check {
		got = append(got, node.Shared(env, func(*node.Env) *int { return new(int) }))
		return health.Check{}
	}
	for range 2 {
		nodetest.Open(t, hosttest.New(t).Host, node.Options{}).Bind(define, define)
	}
	if got[0] != got[1] || got[1] == got[2] {
		t.Errorf("two checks on each of two hosts got %v", got)
	}
}
