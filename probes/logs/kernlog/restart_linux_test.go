package kernlog

import (
	"context"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

type crashesOnce struct {
	collector
	crashed bool
}

func (c *crashesOnce) Read(record Record) {
	if !c.crashed {
		c.crashed = true
		panic("a record that it cannot take")
	}
	c.collector.Read(record)
}

func TestAFeedThatCrashedCanBeFollowedAgain(t *testing.T) {
	feed, occurrences := NewFeed(hosttest.New(t, hosttest.Files{devicePath: saved}).Host, true), 0
	feed.Add("test", &crashesOnce{})
	for _, crashes := range []bool{true, false} {
		func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			defer func() {
				cause := recover()
				if access, _ := feed.Await(t.Context()); (cause != nil) != crashes || (access.Err != nil) != crashes {
					t.Errorf("the panic is %v, and the access %+v", cause, access)
				}
			}()
			feed.Source.Follow(ctx, "", func(batch health.Batch) {
				occurrences += len(batch.Occurrences)
				cancel()
			})
		}()
	}
	if occurrences != 2 {
		t.Errorf("got %d occurrences", occurrences)
	}
}
