package incident

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// generatedSuffix is what controllers add to a workload's name to name a pod: a template hash or a CronJob's minute,
// and five random characters. Kubernetes makes them without vowels.
var generatedSuffix = regexp.MustCompile(`(-[bcdf2456789]{6,10}|-\d{8})?-[bcdfghjklmnpqrstvwxz2456789]{5}$`)

// culpritOf picks who stood out in a shortage. Images are often the largest and never the news, so a pod with a
// good share goes first.
func culpritOf(facts health.Facts) (health.Culprit, bool) {
	const goodShare = 4
	if facts.Usage == nil || len(facts.Usage.Consumers) == 0 {
		return health.Culprit{}, false
	}
	largest := facts.Usage.Consumers[0]
	for _, consumer := range facts.Usage.Consumers {
		if consumer.Kind == health.ConsumerPod && consumer.Amount >= largest.Amount/goodShare {
			return health.Culprit{Kind: consumer.Kind, Name: generatedSuffix.ReplaceAllString(consumer.Name, ""), Count: 1}, true
		}
	}
	return health.Culprit{Kind: largest.Kind, Name: cmp.Or(largest.Name, string(largest.Kind)), Count: 1}, true
}

func tally(culprits []health.Culprit, culprit health.Culprit) []health.Culprit {
	const kept = 3
	culprits = slices.Clone(culprits)
	if i := slices.IndexFunc(culprits, func(c health.Culprit) bool { return c.Kind == culprit.Kind && c.Name == culprit.Name }); i >= 0 {
		culprits[i].Count += culprit.Count
	} else {
		culprits = append(culprits[:min(len(culprits), kept-1)], culprit)
	}
	slices.SortStableFunc(culprits, func(a, b health.Culprit) int { return b.Count - a.Count })
	return culprits
}

// Recurring returns the culprit that has stood out more than once, if one has.
func Recurring(incident health.Incident) (health.Culprit, bool) {
	if len(incident.Culprits) == 0 || incident.Culprits[0].Count < 2 {
		return health.Culprit{}, false
	}
	return incident.Culprits[0], true
}

// Name spells a culprit for a sentence.
func Name(culprit health.Culprit) string {
	if culprit.Kind == health.ConsumerPod {
		return "the workload " + culprit.Name
	}
	return culprit.Name
}

// Relapses says how often a check's latest incident has come back, as a clause to append. It is empty if it has not.
func Relapses(list []health.Incident, check health.ID) string {
	i := Latest(list, check)
	if i < 0 || list[i].Count < 2 {
		return ""
	}
	clause := fmt.Sprintf("; this has happened %d times since %s", list[i].Count, words.Moment(list[i].Since))
	if len(list[i].EarlierCauses) > 0 {
		clause += ", not always for this cause"
	}
	if culprit, found := Recurring(list[i]); found {
		clause += fmt.Sprintf(", and %s keeps coming back (%d times)", Name(culprit), culprit.Count)
	}
	return clause
}
