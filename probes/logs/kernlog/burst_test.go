package kernlog

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/health"
)

// liveLog signals each record, as the kernel does.
type liveLog struct {
	records chan string
	signal  chan struct{}
	reads   int
}

func (l *liveLog) add(text string) {
	l.records <- text
	select {
	case l.signal <- struct{}{}:
	default:
	}
}

func (l *liveLog) read(_ *position, yield func(Record)) (loss, error) {
	for l.reads++; len(l.records) > 0; {
		yield(Record{Text: <-l.records})
	}
	return loss{}, nil
}

func (l *liveLog) changes() (<-chan struct{}, time.Duration) { return l.signal, 0 }

func (*liveLog) close() {}

// faultReader hurries once it has read the record "fault".
type faultReader struct{ found []health.Occurrence }

func (*faultReader) Start(Access, time.Time, json.RawMessage) {}

func (r *faultReader) Read(record Record) {
	if record.Text == "fault" {
		r.found = append(r.found, health.Occurred(record.At, "Fault", "", ""))
	}
}

func (r *faultReader) Hurry() bool { return len(r.found) > 0 }

func (r *faultReader) Flush(context.Context, Access, bool) (flushed Flushed) {
	flushed.Occurrences, r.found = r.found, nil
	return flushed
}

func (*faultReader) State(int) json.RawMessage { return nil }

func TestABurstEndsWithItsFirstWholeFaultAndLaterOnesAreGathered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &liveLog{records: make(chan string, 2000), signal: make(chan struct{}, 1)}
		s := &subscription{Feed: NewFeed(nil, true), log: log}
		s.Add("test", &faultReader{})
		s.access.Store(&Access{})
		// expect logs the records a millisecond apart.
		expect := func(want time.Duration, texts ...string) {
			t.Helper()
			log.add(texts[0])
			for i, text := range texts[1:] {
				time.AfterFunc(time.Duration(i+1)*time.Millisecond, func() { log.add(text) })
			}
			began := time.Now()
			s.readBurst(t.Context())
			if s.flush(t.Context(), false); time.Since(began) != want {
				t.Errorf("%.9q was flushed after %s, want %s", texts, time.Since(began), want)
			}
		}
		expect(burstGap+time.Millisecond, "chatter", "chatter")
		expect(2*time.Millisecond, "preface", "preface", "fault")
		expect(burstGap, "fault")
		time.Sleep(2 * burstLimit)
		expect(0, "fault")

		log.reads = 0
		for i := range 1000 {
			time.AfterFunc(time.Duration(i)*time.Millisecond, func() { log.add("chatter") })
		}
		synctest.Wait()
		if s.readBurst(t.Context()); log.reads > eagerReads+2*int(burstLimit/burstGap)+2 {
			t.Errorf("a log that never rests was read %d times in one burst", log.reads)
		}
		time.Sleep(burstLimit)
	})
}
