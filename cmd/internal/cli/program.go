// Package cli is what the programs nodevet and nodevet-agent share: flags, exit statuses and the agent command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"nodevet/probes/words"
)

// ExitStatus is an error that only sets the exit status: the command has already printed why.
type ExitStatus int

// The exit statuses of every command.
const (
	ExitOK      ExitStatus = 0
	ExitFailed  ExitStatus = 1
	ExitUsage   ExitStatus = 2
	ExitUnknown ExitStatus = 3
)

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// LongestLine bounds one line of a message that quotes outside text.
const LongestLine = 4096

// stopTimeout is how long a command may take to end after a signal. One that is blocked in the kernel never would.
const stopTimeout = 3 * time.Second

// UntilSignal returns a context that ends when the process is told to stop.
func UntilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // A second signal ends the process at once.
		time.Sleep(stopTimeout)
		os.Exit(int(ExitUsage))
	})
	return ctx
}

// Execute runs the command that the arguments name, and prints its error.
func Execute(ctx context.Context, root *cobra.Command) ExitStatus {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	var status ExitStatus
	if err == nil || errors.As(err, &status) {
		return status
	}
	root.PrintErr("nodevet: ")
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		root.PrintErrln(words.Line(line, LongestLine))
	}
	return ExitUsage
}
