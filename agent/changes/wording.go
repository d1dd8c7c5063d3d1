package changes

import (
	"cmp"
	"fmt"
	"time"

	"nodevet/probes/description"
	"nodevet/probes/words"
)

// String says what happened, in a clause with no time.
func (c Change) String() string {
	from, to := spell(c.From), spell(c.To)
	switch {
	case c.Kind == Reboot:
		return "the host booted" + map[string]string{"clean": " after a clean shutdown", "unclean": " without a clean shutdown"}[to]
	case c.Kind == Restart && c.Name == string(description.Docker):
		return "Docker restarted"
	case c.Kind == Restart:
		return "the " + c.Name + " restarted"
	case c.Kind == More:
		return fmt.Sprintf("%s changed, in %s", words.Count(c.Count, "more setting"), c.Name)
	case c.From == nil && to == description.Present:
		return c.Key.String() + " appeared"
	case c.To == nil && from == description.Present:
		return c.Key.String() + " disappeared"
	case c.From == nil:
		return fmt.Sprintf("%s was set to %s", c.Key, to)
	case c.To == nil:
		return fmt.Sprintf("%s, which was %s, was removed", c.Key, from)
	default:
		return fmt.Sprintf("%s changed from %s to %s", c.Key, from, to)
	}
}

func spell(value *string) string { return cmp.Or(*cmp.Or(value, new("")), `""`) }

// soon is how long after a change a failure is said to have followed it.
const soon = 15 * time.Minute

// Preceding says which change came shortly before a failure, as in "began 40 seconds after kubelet maxPods changed from
// 110 to 37". Of several it names the latest, or the weightiest of those. It is empty if there was none.
func Preceding(history []Change, began time.Time) string {
	var best *Change
	others := -1
	for i := range history {
		c := &history[i]
		// A daemon's restart is a part of most failures, and a change that may be hours old did not come shortly before.
		earliest := cmp.Or(c.After, c.Time)
		if c.Kind == Restart || c.Kind == More || c.Minor() || earliest.After(began) || began.Sub(earliest) > soon || c.Time.Sub(began) > soon {
			continue
		}
		if others++; best == nil || cmp.Or(earliest.Compare(cmp.Or(best.After, best.Time)), c.weight()-best.weight()) > 0 {
			best = c
		}
	}
	if best == nil {
		return ""
	}
	text := fmt.Sprintf("began %s after %s", words.Span(began.Sub(best.Time)), best)
	if !best.After.IsZero() { // It may even have come a moment after the failure.
		text = fmt.Sprintf("began within %s of when %s", words.Span(max(began.Sub(best.After), best.Time.Sub(began))), best)
	}
	if others > 0 {
		text += " (one of " + words.Count(others+1, "recent change") + ")"
	}
	return text
}
