package findings

import (
	"encoding/json"
	"slices"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Omitted counts what did not fit in the annotation.
type Omitted struct {
	// Checks are current problems, none of them worse than those that are listed.
	Checks int `json:"checks,omitempty"`
	// History is incidents, occurrences and changes.
	History int `json:"history,omitempty"`
}

// Bounded returns what the annotation will hold: the least useful parts are left out until the rest fits.
func (f *Findings) Bounded() Findings {
	const roomForOmitted = 80
	rest := *f
	rest.Version = formatVersion
	if excess := encodedSize(rest) - maxEncoded; excess > 0 {
		rest.trim(&trimmer{excess + roomForOmitted})
	}
	return rest
}

// trim is the order in which parts go. Each step stops, or does nothing, once enough has gone.
func (f *Findings) trim(t *trimmer) {
	const latest, worst = 4, 4
	shorten(t, &f.Recovered, withoutFacts)
	shorten(t, &f.Checks, withoutFacts)

	f.Omitted.History += dropOldest(t, &f.History, latest)
	f.Omitted.History += dropOldest(t, &f.Occurrences, latest)
	f.Omitted.History += dropOldest(t, &f.Changes, 2*latest)
	dropWhere(t, &f.Incidents, repeatsItsCheck)
	f.Omitted.History += dropOldest(t, &f.Incidents, 0)
	f.Omitted.History += dropOldest(t, &f.History, 0)
	f.Omitted.History += dropOldest(t, &f.Occurrences, 0)
	dropOldest(t, &f.Recovered, 0)
	f.Omitted.History += dropOldest(t, &f.Changes, 0)
	dropLast(t, &f.Taints, 0) // A reader can derive these again from the Node and the checks.
	dropWhole(t, &f.Description)
	dropWhole(t, &f.Worked)

	shorten(t, &f.Checks, func(f *Finding) { f.AfterChange = "" })
	shorten(t, &f.Checks, withShortMessage)
	f.Omitted.Checks += dropWhere(t, &f.Checks, func(c Finding) bool { return c.Silenced && c.ID != f.Checks[0].ID })
	f.Omitted.Checks += dropLast(t, &f.Checks, worst)
	dropWhole(t, &f.Checkpoints)
	dropWhole(t, &f.OccurrenceTotals)
	f.Omitted.Checks += dropLast(t, &f.Checks, 1)
	if t.excess > 0 {
		*f = Findings{Version: f.Version, Time: f.Time, HeartbeatSeconds: f.HeartbeatSeconds, Omitted: Omitted{f.Omitted.Checks + len(f.Checks), f.Omitted.History}}
	}
}

func repeatsItsCheck(i health.Incident) bool {
	return i.Count == 1 && i.Until.IsZero() && len(i.EarlierCauses) == 0
}

func withoutFacts(f *Finding) { f.Facts = health.Facts{} }

// withShortMessage leaves the remedy whole, since half a command is worse than none.
func withShortMessage(f *Finding) {
	const short = 160
	f.Message, f.Cause = words.Clip(f.Message, short), words.Clip(f.Cause, short)
}

// trimmer counts the bytes that have yet to go, so that the whole is encoded only once. Its functions replace a list,
// and never change one in place.
type trimmer struct{ excess int }

func encodedSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // Encode reports any error.
	return len(encoded)
}

// shorten edits entries, from the last.
func shorten[T any](t *trimmer, list *[]T, edit func(*T)) {
	*list = slices.Clone(*list)
	for i := len(*list) - 1; i >= 0 && t.excess > 0; i-- {
		before := encodedSize((*list)[i])
		edit(&(*list)[i])
		t.excess -= before - encodedSize((*list)[i])
	}
}

// dropWhere drops the chosen entries, from the first, and returns how many.
func dropWhere[T any](t *trimmer, list *[]T, chosen func(T) bool) (dropped int) {
	*list = slices.DeleteFunc(slices.Clone(*list), func(entry T) bool {
		if t.excess <= 0 || !chosen(entry) {
			return false
		}
		t.excess -= encodedSize(entry) + len(",")
		dropped++
		return true
	})
	return dropped
}

func dropOldest[T any](t *trimmer, list *[]T, keep int) (dropped int) {
	for ; t.excess > 0 && len(*list) > keep; dropped++ {
		t.excess -= encodedSize((*list)[0]) + len(",")
		*list = (*list)[1:]
	}
	return dropped
}

func dropLast[T any](t *trimmer, list *[]T, keep int) (dropped int) {
	for ; t.excess > 0 && len(*list) > keep; dropped++ {
		last := len(*list) - 1
		t.excess -= encodedSize((*list)[last]) + len(",")
		*list = (*list)[:last:last]
	}
	return dropped
}

func dropWhole[T any](t *trimmer, field *T) {
	if t.excess > 0 {
		var none T
		t.excess -= encodedSize(*field) - encodedSize(none)
		*field = none
	}
}
