package assess

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const mostSilences, longestSilenceName = 32, 128

// silenceEntry is a silence as the operator wrote it.
type silenceEntry struct {
	health.Silence
	// lasts is set in place of Until for an end such as 2h.
	lasts model.Duration
}

// parseSilences reads "swap.active, kubelet=2h, RuntimeDown=2026-03-01T08:00:00Z".
func parseSilences(text string) ([]silenceEntry, error) {
	var entries []silenceEntry
	for field := range strings.SplitSeq(text, ",") {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		name, end, ends := strings.Cut(field, "=")
		entry := silenceEntry{Silence: health.Silence{Name: strings.TrimSpace(name)}}
		if strings.IndexFunc(entry.Name, unicode.IsLetter) != 0 || len(name) > longestSilenceName || strings.ContainsFunc(entry.Name, notInName) {
			return nil, fmt.Errorf("%q is not a check or a reason with an optional end, such as swap.active=2h", words.Clip(field, 100))
		}
		if ends && !entry.parseEnd(strings.TrimSpace(end)) {
			return nil, fmt.Errorf("the end of %q is not a time such as 2030-01-31T08:00:00Z, or a duration such as 1h30m or 3d", words.Clip(field, 200))
		}
		if entries = append(entries, entry); len(entries) > mostSilences {
			return nil, fmt.Errorf("it has more than %d entries", mostSilences)
		}
	}
	return entries, nil
}

func (e *silenceEntry) parseEnd(text string) (valid bool) {
	if lasts, err := model.ParseDuration(text); err == nil {
		e.lasts = lasts
		return lasts > 0
	}
	until, err := time.Parse(time.RFC3339, text)
	e.Until = until.UTC()
	return err == nil && !until.IsZero() && e.Until.Year() <= 9999
}

func notInName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
}

// silencesOn also returns the latest time at which they can have been set.
func silencesOn(node *corev1.Node, now time.Time) (entries []silenceEntry, setBy time.Time, err error) {
	if node == nil || node.Annotations[findings.SilenceAnnotation] == "" {
		return nil, now, nil
	}
	setBy = now
	for _, writer := range node.ManagedFields {
		switch {
		case writer.FieldsV1 == nil || !bytes.Contains(writer.FieldsV1.GetRawBytes(), []byte(`"f:`+findings.SilenceAnnotation+`"`)):
		case writer.Subresource == "status": // Where no admission policy confines the agents, any of them could do this.
			return nil, now, errors.New("it was written through nodes/status, as an agent's token could; remove it, and set it with kubectl annotate")
		case writer.Time != nil && writer.Time.Time.Before(setBy):
			setBy = writer.Time.Time
		}
	}
	entries, err = parseSilences(node.Annotations[findings.SilenceAnnotation])
	return entries, setBy, err
}

// fixEnds turns each duration into a time. One that has been fixed before can only come sooner, since a writer's time
// also moves when it changes something else.
func fixEnds(entries []silenceEntry, setBy time.Time, known map[string]time.Time) (silences []health.Silence, ends map[string]time.Time) {
	for _, entry := range entries {
		if entry.lasts > 0 {
			key := entry.Name + "=" + entry.lasts.String()
			entry.Until = setBy.Add(time.Duration(entry.lasts)).UTC().Truncate(time.Second)
			if end, found := known[key]; found && end.Before(entry.Until) {
				entry.Until = end.UTC()
			}
			ends = copyOf(ends)
			ends[key] = entry.Until
		}
		silences = append(silences, entry.Silence)
	}
	return silences, ends
}

// readSilences takes the silences from the Node, and says once what is wrong with them.
func (s *Snapshot) readSilences(now time.Time) {
	entries, setBy, err := silencesOn(s.Node, now)
	silences, ends := fixEnds(entries, setBy, s.Findings.SilenceEnds)
	if err == nil { // A slip in one entry does not start the others again.
		s.Findings.SilenceEnds = ends
	}
	complaint := ""
	if err != nil {
		complaint = findings.SilenceAnnotation + " silences nothing: " + words.Printable(err.Error())
	} else if err := s.unknownCheck(silences); err != nil {
		complaint = "an entry of " + findings.SilenceAnnotation + " silences nothing: " + err.Error()
	}
	if complaint != "" && complaint != s.Findings.SilenceError {
		s.Events = append(s.Events, Event{Warning: true, Reason: "SilenceInvalid", Message: complaint, Count: 1, At: now})
	}
	s.Findings.Silences, s.Findings.SilenceError = silences, complaint
}

// unknownCheck finds a mistyped id. Reasons start with a capital, and there is no list of them.
func (s *Snapshot) unknownCheck(silences []health.Silence) error {
	for _, silence := range silences {
		if slices.ContainsFunc(s.checks, func(d *debouncer) bool { return names(silence.Name, d.ID, d.Custom.Reason) }) {
			continue
		}
		if slices.ContainsFunc(s.rules.fed, func(c fedCondition) bool { return string(c.Type) == silence.Name }) {
			return fmt.Errorf("%s is a condition; name its check or its reason", silence.Name)
		}
		if !unicode.IsUpper(rune(silence.Name[0])) {
			var ids []health.ID
			for _, d := range s.checks {
				ids = append(ids, d.ID)
			}
			nearest, _ := words.Nearest(silence.Name, ids)
			return fmt.Errorf("this node runs no check %s; the nearest is %s", silence.Name, nearest)
		}
	}
	return nil
}

// endSilences drops those whose time is up, and reports whether there were any.
func (s *Snapshot) endSilences(now time.Time) bool {
	over := func(silence health.Silence) bool { return !silence.Until.IsZero() && !now.Before(silence.Until) }
	if !slices.ContainsFunc(s.Findings.Silences, over) {
		return false
	}
	s.Findings.Silences = slices.DeleteFunc(slices.Clone(s.Findings.Silences), over)
	return true
}

// Silenced reports whether a silence names the check or the reason.
func (s *Snapshot) Silenced(id health.ID, reason health.Reason) bool {
	return slices.ContainsFunc(s.Findings.Silences, func(silence health.Silence) bool {
		return names(silence.Name, id, reason) || slices.ContainsFunc(s.checks, func(d *debouncer) bool {
			return d.ID == id && d.Custom.Mirrors != "" && d.Custom.Mirrors.Within(silence.Name)
		})
	})
}

// diagnosed marks the silenced results in place, and returns them all with their causes, as they are shown.
func (s *Snapshot) diagnosed(results []health.Result) []health.Result {
	for i := range results {
		results[i].Silenced = s.Silenced(results[i].ID, results[i].Reason)
	}
	return health.RenderAll(health.Diagnose(results))
}
