package bounded

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

var errSpent = errors.New("spent")

func TestPatienceRunsOutOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := WithTimeout(t.Context(), 2*time.Second, errSpent)
		defer cancel()
		if <-ctx.Done(); time.Since(began) != 2*time.Second || !errors.Is(context.Cause(ctx), errSpent) {
			t.Errorf("ended after %s with %v", time.Since(began), context.Cause(ctx))
		}
	})
}

// The test runs itself as a child, which stops itself and is resumed after more than its timeout.
func TestAPauseOfThisProcessSpendsNoTimeout(t *testing.T) {
	const timeout, marker = time.Second, "NODEVET_TEST_PAUSE"
	if os.Getenv(marker) != "" {
		ctx, cancel := WithTimeout(t.Context(), timeout, errSpent)
		defer cancel()
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		if time.Sleep(timeout / timeoutSteps); ctx.Err() != nil {
			t.Error("the pause used it up")
		}
		return
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), marker+"=1")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := syscall.Wait4(child.Process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		t.Fatal(err)
	}
	time.Sleep(2 * timeout)
	if err := errors.Join(child.Process.Signal(syscall.SIGCONT), child.Wait()); err != nil {
		t.Errorf("the child: %v", err)
	}
}
