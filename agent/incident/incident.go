// Package incident keeps the list of spans during which a check failed. No function changes the list that it is given.
package incident

import (
	"reflect"
	"slices"
	"time"

	"nodevet/probes/health"
)

const (
	// RelapseWindow is how soon a check must fail again for that to be the same incident.
	RelapseWindow = 30 * time.Minute

	most       = 16
	maxMessage = 512
)

// Latest returns the index of a check's newest incident, or -1.
func Latest(list []health.Incident, check health.ID) int {
	for i := len(list) - 1; i >= 0; i-- { //nolint:modernize,nolintlint // slices.Backward would copy each of hundreds, for each of hundreds.
		if list[i].Check == check {
			return i
		}
	}
	return -1
}

// Current reports whether an incident is open, or would be continued by a failure now.
func Current(incident health.Incident, now time.Time) bool {
	return incident.Until.IsZero() || now.Sub(incident.Until) < RelapseWindow
}

// Failing records that a check fails now, and has since the given time.
func Failing(list []health.Incident, failure health.Result, since, now time.Time) []health.Incident {
	i := Latest(list, failure.ID)
	if i < 0 || !Current(list[i], since) {
		return bounded(append(slices.Clone(list), withCause(health.Incident{Check: failure.ID, Count: 1, Since: since}, failure, now)))
	}
	incident := withCause(list[i], failure, now)
	if !incident.Until.IsZero() {
		incident.Count, incident.Until = incident.Count+1, time.Time{}
	}
	if reflect.DeepEqual(incident, list[i]) { // As it nearly always is, for each of what may be hundreds of checks.
		return list
	}
	list = slices.Clone(list)
	list[i] = incident
	return list
}

// Ended closes the open incident of a check, if it has one. last is its last failing result.
func Ended(list []health.Incident, last health.Result, until time.Time) []health.Incident {
	i := Latest(list, last.ID)
	if i < 0 || !list[i].Until.IsZero() {
		return list
	}
	list = slices.Clone(list)
	list[i].Until = until
	if culprit, found := culpritOf(last.Facts); found {
		list[i].Culprits = tally(list[i].Culprits, culprit)
	}
	return list
}

// Joined puts an earlier agent's incidents before those that this one has seen by itself.
func Joined(earlier, own []health.Incident) []health.Incident {
	list := slices.Clone(earlier)
	for _, later := range own {
		i := Latest(list, later.Check)
		if i < 0 || !Current(list[i], later.Since) {
			list = append(list, later)
			continue
		}
		first := list[i]
		later.EarlierCauses = otherCauses(later, slices.Concat(first.EarlierCauses, []health.EarlierCause{replaced(first, later.Since)}, later.EarlierCauses))
		later.Since, later.Count = first.Since, later.Count+first.Count
		if first.Until.IsZero() { // Both saw the failure that spanned the restart.
			later.Count--
		}
		for _, culprit := range first.Culprits {
			later.Culprits = tally(later.Culprits, culprit)
		}
		list[i] = later
	}
	return bounded(list)
}

// bounded drops the oldest incidents that are over. Open ones are bounded by the number of checks.
func bounded(list []health.Incident) []health.Incident {
	excess := len(list) - most
	return slices.DeleteFunc(list, func(incident health.Incident) bool {
		if excess <= 0 || incident.Until.IsZero() {
			return false
		}
		excess--
		return true
	})
}
