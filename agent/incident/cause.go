package incident

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

const mostEarlierCauses = 3

// causeID is empty for a failure whose cause is not known, or not yet.
func causeID(failure health.Result) string {
	culprit, _ := culpritOf(failure.Facts)
	cause := cmp.Or(failure.Cause, string(failure.CausedBy), culprit.Name)
	if cause == "" {
		return ""
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(cause)))
}

// withCause returns the incident with the failure as its latest cause, and the one that this replaces as an earlier one.
func withCause(incident health.Incident, failure health.Result, now time.Time) health.Incident {
	id, earlier := causeID(failure), incident.EarlierCauses
	sameFailure := incident.Until.IsZero() && incident.Reason == failure.Reason
	switch {
	case incident.Reason == "":
	case failure.Reason == health.ReasonBelowMinimumReclaim: // A shortage ends by way of this, which is not what went wrong.
		return incident
	case sameFailure && id == "" && incident.CauseID != "": // The evidence has gone before the failure.
		return incident
	case sameFailure && incident.CauseID == "": // The evidence has come after it.
	default:
		earlier = append(slices.Clip(earlier), replaced(incident, now))
	}
	incident.Reason, incident.CauseID, incident.Message = failure.Reason, id, words.Line(failure.Message, maxMessage)
	incident.EarlierCauses = otherCauses(incident, earlier)
	return incident
}

func replaced(incident health.Incident, at time.Time) health.EarlierCause {
	until := cmp.Or(incident.Until, at).UTC().Truncate(time.Second)
	return health.EarlierCause{Reason: incident.Reason, CauseID: incident.CauseID, Message: incident.Message, Until: until}
}

// otherCauses lists once each cause but the incident's latest. Of too many, it keeps the first and the newest.
func otherCauses(incident health.Incident, causes []health.EarlierCause) (others []health.EarlierCause) {
	for _, cause := range causes {
		same := func(other health.EarlierCause) bool {
			return other.Reason == cause.Reason && other.CauseID == cause.CauseID
		}
		if cause.Reason != incident.Reason || cause.CauseID != incident.CauseID {
			others = append(slices.DeleteFunc(others, same), cause)
		}
	}
	if excess := len(others) - mostEarlierCauses; excess > 0 {
		others = slices.Delete(others, 1, 1+excess)
	}
	return others
}
