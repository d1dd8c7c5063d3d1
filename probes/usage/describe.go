package usage

import (
	"fmt"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// longestName lets three consumers fit in a message, whatever they are called. The facts hold more of a name.
const longestName = 100

// describe adds the consumers to a result's evidence, remedy and facts.
func describe(result health.Result, area health.Area, usage *health.Usage) health.Result {
	if usage == nil {
		return result
	}
	result.Facts.Usage = usage
	if len(usage.Consumers) == 0 {
		return result
	}
	result = result.Noting("%s", summary(usage))
	if advice := adviceFor(area, usage); advice != "" {
		result.Remedy = strings.TrimPrefix(result.Remedy+"; "+advice, "; ")
	}
	return result
}

func summary(usage *health.Usage) string {
	var phrases []string
	for i, consumer := range usage.Consumers[:min(named, len(usage.Consumers))] {
		// Beside the first, a consumer a hundred times smaller is no part of the story.
		if i == 0 || consumer.Amount > usage.Consumers[0].Amount/100 {
			phrases = append(phrases, phrase(consumer, usage.Unit))
		}
	}
	text := "largest: " + strings.Join(phrases, ", ")
	if killed := usage.OOMKilled; len(killed) > 0 {
		text += "; OOM-killed in the last hour: " + words.Clip(strings.Join(killed, ", "), longestName)
	}
	if significant(usage.Unaccounted, usage) {
		text += fmt.Sprintf("; %s unaccounted for", spell(usage.Unaccounted, usage.Unit))
	}
	if usage.Incomplete != "" {
		text += "; these are lower bounds, since " + usage.Incomplete
	}
	return text
}

// significant reports whether an amount is over 5% of all that is in use.
func significant(amount int64, usage *health.Usage) bool {
	total := usage.Others + usage.Unaccounted
	for _, consumer := range usage.Consumers {
		if !consumer.Earlier {
			total += consumer.Amount
		}
	}
	return amount > total/20
}

// phrase is such as "pod web/cache (3 GiB in emptyDir scratch)".
func phrase(c health.Consumer, unit health.Unit) string {
	amount := spell(c.Amount, unit)
	if c.Earlier {
		amount = "had " + amount
	}
	if part, found := mainPart(c); found {
		if part.Amount < c.Amount-c.Amount/20 {
			amount += ", with " + spell(part.Amount, unit)
		}
		amount += " " + form(part)
	}
	if c.OOMKills > 0 {
		amount += ", " + words.Count(c.OOMKills, "OOM kill")
	}
	return fmt.Sprintf("%s (%s)", label(c), amount)
}

// mainPart returns the largest part, if that is a fifth or more of the whole.
func mainPart(c health.Consumer) (health.Part, bool) {
	if len(c.Parts) == 0 || c.Parts[0].Amount < c.Amount/5 {
		return health.Part{}, false
	}
	return c.Parts[0], true
}

func label(c health.Consumer) string {
	name := words.Line(c.Name, longestName)
	switch c.Kind {
	case health.ConsumerPath, health.ConsumerUnit:
		return name
	case health.ConsumerImages:
		return "images"
	case health.ConsumerJournal:
		return "the journal"
	case health.ConsumerLogs:
		return "logs in " + name
	case health.ConsumerCoreDumps:
		return "core dumps in " + name
	case health.ConsumerReserved:
		return "space reserved for root"
	case health.ConsumerKernel:
		return "the kernel"
	default:
		return string(c.Kind) + " " + name
	}
}

func form(part health.Part) string {
	name := words.Line(part.Name, longestName)
	switch part.Kind {
	case health.PartEmptyDir:
		return "in emptyDir " + name
	case health.PartWritableLayer:
		return "in writable layers"
	case health.PartDeletedFile:
		return fmt.Sprintf("in the deleted file %s, held open by %s", name, part.Process)
	case health.PartUnused:
		return "unused"
	case health.PartZombies:
		return fmt.Sprintf("as zombies that %s does not reap", part.Process)
	default:
		return "in " + string(part.Kind)
	}
}

func spell(amount int64, unit health.Unit) string {
	switch unit {
	case health.Bytes:
		return words.Bytes(amount)
	case health.InotifyInstances:
		return words.Count(amount, "instance")
	default:
		return words.Count(amount, strings.TrimSuffix(string(unit), "s"))
	}
}
