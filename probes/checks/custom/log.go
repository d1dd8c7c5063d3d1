package custom

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/words"
)

const (
	defaultWindow = 10 * time.Minute
	// longestLookback bounds the first reading for a rule that time never clears.
	longestLookback = 24 * time.Hour
)

// LogSpec looks for a pattern in one log: the kernel's, a unit's or an identifier's in the journal, or a file.
type LogSpec struct {
	Kernel     bool   `json:"kernel"`
	Unit       string `json:"unit"`
	Identifier string `json:"identifier"`
	File       string `json:"file"`

	Pattern string `json:"pattern"`
	// Count matches within Window make the check fail.
	Count  int              `json:"count"`
	Window *metav1.Duration `json:"window"`
	// A line that matches ClearPattern ends the failure, and so does ClearAfter with no match. 0s means never.
	ClearPattern string           `json:"clearPattern"`
	ClearAfter   *metav1.Duration `json:"clearAfter"`
}

func (s *LogSpec) location() (logs.Location, health.OS, error) {
	given := slices.DeleteFunc([]logs.Location{
		{Kind: logs.Unit, Name: strings.TrimSuffix(s.Unit, ".service")}, {Kind: logs.Identifier, Name: s.Identifier}, {Kind: logs.File, Name: s.File},
	}, func(at logs.Location) bool { return at.Name == "" })
	if s.Kernel {
		given = append(given, kernelLog)
	}
	switch {
	case len(given) != 1:
		return logs.Location{}, "", errors.New("log needs exactly one of kernel, unit, identifier and file")
	case s.File != "" && osOf(s.File) == "":
		return logs.Location{}, "", errors.New("log.file must be an absolute path on the host")
	case s.Kernel:
		return kernelLog, "", nil
	}
	return given[0], cmp.Or(osOf(s.File), health.Linux), nil
}

func (b *builder) ownLog(p *health.Check, spec *Spec) error {
	s := spec.Log
	at, os, whereErr := s.location()
	match, matchErr := compile("log.pattern", s.Pattern)
	clearing, clearErr := compile("log.clearPattern", s.ClearPattern)
	r := &rule{
		pattern: pattern{Regexp: match}, clear: pattern{Regexp: clearing}, effect: untilCleared,
		count: cmp.Or(s.Count, 1), window: durationOr(s.Window, defaultWindow),
		occurrence: health.Occurrence{Reason: p.Custom.Reason, Subject: spec.ID, Check: p.ID},
		describe:   func(line string) string { return fmt.Sprintf("%s says: %s", at, logs.Quote(line)) },
	}
	if r.clearAfter = durationOr(s.ClearAfter, r.window); s.ClearAfter == nil && clearing != nil {
		r.clearAfter = 0
	}
	switch err := errors.Join(whereErr, matchErr, clearErr); {
	case err != nil:
		return err
	case match == nil:
		return errors.New("log needs a pattern")
	case r.count < 1 || r.count > mostCounted:
		return fmt.Errorf("log.count must be from 1 to %d", mostCounted)
	case r.window <= 0 || r.clearAfter < 0:
		return errors.New("log.window must be above 0s, and log.clearAfter cannot be negative")
	case spec.Interval != nil || spec.Timeout != nil:
		return errors.New("a log is followed, so it takes no interval or timeout")
	case spec.Severity == severityEvent && (r.count > 1 || clearing != nil || s.ClearAfter != nil):
		return errors.New("with the severity event each line is an Event, so there is nothing to count or clear")
	case spec.Severity == severityEvent:
		r.effect = noEffect
	case r.count > 1: // Fewer are no news.
		r.occurrence = health.Occurrence{}
		r.describe = func(line string) string {
			return fmt.Sprintf("%s had %d matches within %s; the last says: %s", at, r.count, words.Span(r.window), logs.Quote(line))
		}
	}
	lookback := r.window + r.clearAfter
	if r.clearAfter == 0 {
		lookback = max(lookback, longestLookback)
	}
	p.OS = cmp.Or(p.OS, os)
	b.watch(p, feedKey{Location: at}, newScanner(1, lookback, 0), r)
	return nil
}
