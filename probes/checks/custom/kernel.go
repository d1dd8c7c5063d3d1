package custom

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs/kernlog"
)

// readKernel subscribes apart from nodevet's own patterns, which a slow pattern of the user's must not make fall behind.
func (f *feed) readKernel(h *host.Host, continuous bool) {
	log, reader := kernlog.NewFeed(h, continuous), kernelReader{f}
	log.AnyWriter = true // Rules are tried out by writing to /dev/kmsg.
	log.Add("rules", reader)
	// nodevet's own reader tells of an overrun.
	ofRules := func(all []health.Occurrence) []health.Occurrence {
		return slices.DeleteFunc(slices.Clone(all), func(o health.Occurrence) bool { return o.Reason == kernlog.ReasonOverrun })
	}
	f.source = &health.Source{
		Name: "rules:kernel",
		Follow: func(ctx context.Context, checkpoint string, report func(health.Batch)) {
			log.Source.Follow(ctx, checkpoint, func(batch health.Batch) {
				batch.Occurrences = ofRules(batch.Occurrences)
				report(batch)
			})
		},
		Past: func(ctx context.Context) []health.Occurrence { return ofRules(log.Source.Past(ctx)) },
	}
	f.await = func(ctx context.Context) error {
		access, err := log.Await(ctx)
		if err != nil {
			return err
		}
		return access.Err
	}
}

type kernelReader struct{ *feed }

func (k kernelReader) Start(_ kernlog.Access, booted time.Time, state json.RawMessage) {
	k.start(booted, state)
}

func (k kernelReader) Read(record kernlog.Record) {
	k.take(entry{strings.TrimSpace(record.Text), record.At})
}

func (k kernelReader) Flush(context.Context, kernlog.Access, bool) kernlog.Flushed {
	batch := k.flush()
	return kernlog.Flushed{Occurrences: batch.Occurrences, Recheck: batch.Recheck}
}

func (k kernelReader) State(limit int) json.RawMessage { return k.state(limit) }
