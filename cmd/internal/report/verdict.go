package report

import (
	"fmt"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Occasion is what the checks were run for. Those of preflight are the values of --for.
type Occasion string

// The occasions.
const (
	Now     Occasion = "now"
	Join    Occasion = "join"
	Reboot  Occasion = "reboot"
	Upgrade Occasion = "upgrade"
	Drain   Occasion = "drain"
)

// View is how results are put to the reader.
type View struct {
	Occasion Occasion
	// Partial is true if only some checks were chosen, so that to pass them proves no more than that.
	Partial bool
	Wide    bool
}

// predicate completes a sentence whose subject is one node.
func (v View) predicate(status health.Status) string {
	phrases := map[Occasion]struct{ good, bad string }{
		Now:     {"is healthy", "is failing"},
		Join:    {"is fit to join", "is not fit to join"},
		Reboot:  {"would come back from a reboot", "would not come back from a reboot"},
		Upgrade: {"would survive the upgrade", "would not survive the upgrade"},
	}[v.Occasion]
	switch {
	case status == health.Fail:
		return phrases.bad
	case status == health.Unknown:
		return "could not be fully examined"
	case v.Partial && status == health.Warn:
		return "passed the chosen checks, with warnings"
	case v.Partial:
		return "passed the chosen checks"
	case status == health.Warn && v.Occasion == Now:
		return "is working, with warnings"
	case status == health.Warn:
		return phrases.good + ", with warnings"
	}
	return phrases.good
}

// verdict is the sentence that opens the answer for one node.
func (v View) verdict(node string, status health.Status) string {
	return words.Printable(node) + " " + v.predicate(status) + "."
}

// verdictOfSome is the sentence for count nodes, of total, that have one status.
func (v View) verdictOfSome(count, total int, status health.Status) string {
	predicate := v.predicate(status)
	if rest, found := strings.CutPrefix(predicate, "is "); found && count > 1 {
		predicate = "are " + rest
	}
	if count == total && status != health.Unknown {
		return fmt.Sprintf("All %d nodes %s.", total, predicate)
	}
	return fmt.Sprintf("%d of %d nodes %s.", count, total, predicate)
}
