package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// mostChecks keeps the annotation and the metrics of a size that a Node and Prometheus can bear.
const mostChecks = 256

// Declared is all that the user has declared, and what its checks need.
type Declared struct {
	Host     *host.Host
	Checks   []Spec
	NPDFiles []string
	// Dir is what a program's relative path starts from.
	Dir string
	// MaxPrograms is how many of the Checks' programs may run at once.
	MaxPrograms int
	// Continuous marks the agent's checks, whose logs are followed and not read once.
	Continuous bool
	// Runs says whether a check is selected. One that is not must not report through a log that it shares.
	Runs func(*health.Check) bool
}

type builder struct {
	Declared
	all []health.Check
	// builtIn is how many of all are nodevet's own.
	builtIn int
	notes   []string
	feeds   map[feedKey]*feed
	// pools says which programs wait for each other, by the index of their checks.
	pools map[*pool][]int
	own   *pool
}

// Attach returns the checks with the user's checks after them, and a sentence for each setting that is not honoured.
func Attach(all []health.Check, d Declared) (attached []health.Check, notes []string, err error) {
	b := &builder{Declared: d, all: slices.Clone(all), builtIn: len(all), feeds: map[feedKey]*feed{}, pools: map[*pool][]int{}, own: newPool(d.MaxPrograms)}
	if err := b.roomFor(len(d.Checks)); err != nil {
		return nil, nil, err
	}
	for i := range d.Checks {
		if err := b.addOwn(&d.Checks[i]); err != nil {
			return nil, nil, fmt.Errorf("checks: %s: %w", cmp.Or(words.Line(d.Checks[i].ID, 100), fmt.Sprint("entry ", i+1)), err)
		}
	}
	for i, path := range d.NPDFiles {
		if slices.Index(d.NPDFiles, path) < i {
			continue
		}
		if err := b.addNPDFile(path); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", words.Printable(path), err)
		}
	}
	if err := b.roomFor(0); err != nil {
		return nil, nil, err
	}
	b.allowForQueues()
	return b.all, b.notes, nil
}

// roomFor refuses too many checks before they are built, which would take long.
func (b *builder) roomFor(more int) error {
	if count := len(b.all) - b.builtIn + more; count > mostChecks {
		return fmt.Errorf("there are %d checks and rules of your own, and the limit is %d", count, mostChecks)
	}
	return nil
}

// allowForQueues gives each program's check the time to wait for all the others of its pool, should they all hang.
func (b *builder) allowForQueues() {
	for pool, members := range b.pools {
		var queue time.Duration
		for _, i := range members {
			queue += b.all[i].Timeout
		}
		for _, i := range members {
			if len(members) > cap(pool.slots) {
				b.all[i].Timeout += queue / time.Duration(cap(pool.slots))
			}
		}
	}
}

func (b *builder) has(id health.ID) bool {
	return slices.ContainsFunc(b.all, func(p health.Check) bool { return p.ID == id })
}

func (b *builder) addOwn(spec *Spec) error {
	if err := spec.validate(); err != nil {
		return err
	}
	if b.has(health.ID(spec.ID)) || health.ID(spec.ID).Within(npdPrefix) {
		return errors.New("that id is taken: choose another")
	}
	p := health.Check{
		ID: health.ID(spec.ID), Area: health.Precondition, Pace: health.Steady, Stage: stages[spec.Stage], OS: health.OS(spec.OS),
		Why: words.Printable(cmp.Or(spec.Description, "It is one of your own checks.")), Timeout: durationOr(spec.Timeout, defaultTimeout) + slack,
		Custom: &health.Custom{
			Reason: spec.reason(), Condition: health.Condition{Type: spec.Condition}, Interval: durationOr(spec.Interval, defaultInterval),
			FailHold: holdOf(spec.Holds.Fail), RecoverHold: holdOf(spec.Holds.Recover),
		},
	}
	if spec.Condition != "" || spec.Severity == severityEvent {
		p.Area = p.Custom.Condition.Area()
	}
	if err := b.giveKind(&p, spec); err != nil {
		return err
	}
	examine := p.Run
	p.Reads, p.Run = words.Printable(p.Reads), func(ctx context.Context) health.Result {
		result := examine(ctx)
		if result.Status == health.Fail {
			result.Reason, result.Remedy = spec.reason(), strings.TrimSpace(spec.Remedy)
			if spec.Severity == severityWarn {
				result.Status = health.Warn
			}
		}
		return result
	}
	b.all = append(b.all, p)
	return nil
}

// slack is the time between a check's own timeout and its check's, in which it says what timed out.
const slack = 3 * time.Second

func (b *builder) giveKind(p *health.Check, spec *Spec) error {
	timeout := durationOr(spec.Timeout, defaultTimeout)
	switch {
	case spec.Program != nil:
		return b.ownProgram(p, spec.Program, timeout)
	case spec.Log != nil:
		return b.ownLog(p, spec)
	case spec.File != nil:
		return spec.File.attach(p, b.Host)
	case spec.Sysctl != nil:
		return spec.Sysctl.attach(p, b.Host)
	case spec.Service != nil:
		return spec.Service.attach(p, b.Host)
	case spec.HTTP != nil:
		return spec.HTTP.attach(p, b.Host, timeout)
	default:
		return spec.TCP.attach(p, timeout)
	}
}

// failing is a failure that is given its reason and remedy by whoever declared the check.
func failing(format string, args ...any) health.Result { return health.Failed("", format, args...) }
