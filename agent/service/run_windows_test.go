package service

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/windows/svc"
)

// keptEvents stands in for the event log, which keeps nothing under Wine.
type keptEvents []string

func (k *keptEvents) keep(event string) error             { *k = append(*k, event); return nil }
func (k *keptEvents) Info(_ uint32, text string) error    { return k.keep("info: " + text) }
func (k *keptEvents) Warning(_ uint32, text string) error { return k.keep("warning: " + text) }
func (k *keptEvents) Error(_ uint32, text string) error   { return k.keep("error: " + text) }
func (*keptEvents) Close() error                          { return nil }

func TestWindowsEventsKeepTheirLevelWhenTheFileCannotBeWritten(t *testing.T) {
	blocker := filepath.Join(t.TempDir(), "not-a-directory")
	if err := os.WriteFile(blocker, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	l, events := openLogs(filepath.Join(blocker, "nodevet.log")), keptEvents{}
	l.events = &events
	log := slog.New(slog.NewTextHandler(l, nil))
	log.Info("a level=ERROR")
	log.Warn("b")
	log.Error("c")
	want := keptEvents{`info: level=INFO msg="a level=ERROR"`, "warning: level=WARN msg=b", "error: level=ERROR msg=c"}
	if !slices.Equal(events, want) {
		t.Errorf("got %q", events)
	}
}

func TestWindowsLogFileStaysWithinItsSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nodevet.log")
	l := openLogs(path)
	defer l.Close()
	for range logMebibytes + 2 {
		if _, err := l.file.Write(bytes.Repeat([]byte("x"), 1<<20)); err != nil {
			t.Fatal(err)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Size() > logMebibytes<<20 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestWindowsServiceEnds(t *testing.T) {
	for name, c := range map[string]struct {
		work      func(context.Context) error
		stop      bool
		wantErr   string
		wantAfter time.Duration
	}{
		"at once when stopped": {work: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, stop: true},
		"though it is stuck":   {work: func(context.Context) error { time.Sleep(time.Hour); return nil }, stop: true, wantAfter: stopTimeout},
		"with its error":       {work: func(context.Context) error { return errors.New("bad config") }, wantErr: "bad config"},
		"with its panic":       {work: func(context.Context) error { panic("oops") }, wantErr: "panic: oops"},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := &handler{ctx: t.Context(), work: func(ctx context.Context, _, _ io.Writer) error { return c.work(ctx) }}
			requests, start := make(chan svc.ChangeRequest, 1), time.Now()
			if c.stop {
				requests <- svc.ChangeRequest{Cmd: svc.Stop}
			}
			err := h.supervise(&logs{}, requests, make(chan svc.Status, 2))
			if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) || time.Since(start) != c.wantAfter {
				t.Errorf("%s: got %v after %s", name, err, time.Since(start))
			}
			time.Sleep(time.Hour)
		})
	}
}
