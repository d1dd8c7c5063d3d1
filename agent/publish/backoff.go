package publish

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/probes/words"
)

// Failure is a kind of failed request, fit for a metric label.
type Failure string

const (
	denied      Failure = "denied"
	notFound    Failure = "not_found"
	throttled   Failure = "throttled"
	unreachable Failure = "unreachable"
	other       Failure = "other"

	firstRetry   = 4 * time.Second
	longestRetry = 30 * time.Second
)

func failureKinds() []Failure { return []Failure{denied, notFound, throttled, unreachable, other} }

func classify(err error) Failure {
	var network net.Error
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return denied
	case apierrors.IsNotFound(err):
		return notFound
	case apierrors.IsTooManyRequests(err):
		return throttled
	case errors.As(err, &network), errors.Is(err, errWatchCut), apierrors.IsTimeout(err), apierrors.IsServiceUnavailable(err):
		return unreachable
	default:
		return other
	}
}

// backoff follows the failures of one kind of request: it paces the retries, and logs each kind of failure once.
// Only failing is safe for concurrent use.
type backoff struct {
	log *slog.Logger
	// action completes "cannot ...", and needs is the permission for it.
	action, needs string
	counts        map[Failure]*atomic.Int64

	failing atomic.Bool
	ceiling time.Duration
	logged  map[Failure]bool
}

// failed records a failure and returns how long to wait. The wait is random, so that a fleet does not return at once.
func (b *backoff) failed(ctx context.Context, err error) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	failure := classify(err)
	b.counts[failure].Add(1)
	b.failing.Store(true)
	if !b.logged[failure] {
		const longest = 600
		attributes := []slog.Attr{slog.String("error", words.Line(err.Error(), longest))}
		if apierrors.IsForbidden(err) {
			attributes = append(attributes, slog.String("needs", b.needs))
		}
		b.log.LogAttrs(ctx, slog.LevelError, "cannot "+b.action+"; will keep trying", attributes...)
		b.logged[failure] = true
	}
	b.ceiling = min(max(2*b.ceiling, firstRetry), longestRetry)
	wait := b.ceiling/4 + rand.N(b.ceiling*3/4)
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
		wait = max(wait, min(time.Duration(seconds)*time.Second, 2*longestRetry))
	}
	return wait
}

func (b *backoff) succeeded() {
	if b.failing.Swap(false) {
		b.log.Info("can " + b.action + " again")
		b.ceiling = 0
		clear(b.logged)
	}
}
