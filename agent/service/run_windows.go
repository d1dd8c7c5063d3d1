package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"

	"nodevet/agent/state"
)

// stopTimeout is how long the agent may take to wind up. A check stuck in the kernel must not hold up a shutdown.
const stopTimeout = 5 * time.Second

// Work is what a service does until its context ends. It prints results and slog's text records.
type Work func(ctx context.Context, results, logs io.Writer) error

// Run hands this process to the Windows service manager, and does the work until told to stop.
func Run(ctx context.Context, work Work) error {
	// Only SYSTEM and administrators may write to SYSTEM's profile.
	stateDir := filepath.Join(os.Getenv("SystemRoot"), `System32\config\systemprofile\AppData\Local`, Name)
	if err := os.Setenv(state.Variable, cmp.Or(os.Getenv(state.Variable), stateDir)); err != nil {
		return err
	}
	h := &handler{ctx: ctx, work: work}
	err := svc.Run(Name, h)
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return errors.New("--windows-service is for the service manager; run `nodevet service install`")
	}
	return errors.Join(err, h.err)
}

type handler struct {
	ctx  context.Context
	work Work
	err  error
}

// Execute returns a code of its own for a failure, by which the service manager knows to restart it.
func (h *handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	logs := openLogs(logPath())
	defer logs.Close()
	if h.err = h.supervise(logs, requests, status); h.err != nil {
		slog.New(slog.NewTextHandler(logs, nil)).Error("the agent has stopped", "error", h.err)
		return true, 1
	}
	return false, 0
}

func (h *handler) supervise(logs *logs, requests <-chan svc.ChangeRequest, status chan<- svc.Status) error {
	ctx, stop := context.WithCancel(h.ctx)
	defer stop()
	done := make(chan error, 1)
	go func() {
		defer func() {
			// A service has no standard error for the runtime to print this on.
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v", cause)
			}
		}()
		done <- h.work(ctx, logs.file, logs)
	}()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case err := <-done:
			return err
		case request := <-requests:
			if request.Cmd != svc.Stop && request.Cmd != svc.Shutdown {
				status <- request.CurrentStatus
				continue
			}
			status <- svc.Status{State: svc.StopPending, WaitHint: uint32(2 * stopTimeout.Milliseconds())}
			stop()
			select {
			case <-done:
			case <-time.After(stopTimeout):
			}
			return nil
		}
	}
}
