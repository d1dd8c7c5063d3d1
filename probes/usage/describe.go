package usage

import (
	"fmt"
	"strings"

	"nodevet/probes"
	"nodevet/probes/words"
)

// longestName lets three consumers fit in a message, whatever they are called. The facts hold more of a name.
const longestName = 100

// describe adds the consumers to a result's message, remedy and facts.
func describe(result probes.Result, area probes.Area, usage *probes.Usage) probes.Result {
	if usage == nil {
		return result
	}
	result.Facts.Usage = usage
	if len(usage.Consumers) == 0 {
		return result
	}
	result.Message += "; " + summary(usage)
	if advice := adviceFor(area, usage); advice != "" {
		result.Remedy = strings.TrimPrefix(result.Remedy+"; "+advice, "; ")
	}
	return result
}

func summary(usage *probes.Usage) string {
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
func significant(amount int64, usage *probes.Usage) bool {
	total := usage.Others + usage.Unaccounted
	for _, consumer := range usage.Consumers {
		if !consumer.Earlier {
			total += consumer.Amount
		}
	}
	return amount > total/20
}

// phrase is such as "pod web/cache (3 GiB in emptyDir scratch)".
func phrase(c probes.Consumer, unit probes.Unit) string {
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
func mainPart(c probes.Consumer) (probes.Part, bool) {
	if len(c.Parts) == 0 || c.Parts[0].Amount < c.Amount/5 {
		return probes.Part{}, false
	}
	return c.Parts[0], true
}

func label(c probes.Consumer) string {
	name := words.Line(c.Name, longestName)
	switch c.Kind {
	case probes.ConsumerPath, probes.ConsumerUnit:
		return name
	case probes.ConsumerImages:
		return "images"
	case probes.ConsumerJournal:
		return "the journal"
	case probes.ConsumerLogs:
		return "logs in " + name
	case probes.ConsumerCoreDumps:
		return "core dumps in " + name
	case probes.ConsumerReserved:
		return "space reserved for root"
	case probes.ConsumerKernel:
		return "the kernel"
	default:
		return string(c.Kind) + " " + name
	}
}

func form(part probes.Part) string {
	name := words.Line(part.Name, longestName)
	switch part.Kind {
	case probes.PartEmptyDir:
		return "in emptyDir " + name
	case probes.PartWritableLayer:
		return "in writable layers"
	case probes.PartDeletedFile:
		return fmt.Sprintf("in the deleted file %s, held open by %s", name, part.Process)
	case probes.PartUnused:
		return "unused"
	case probes.PartZombies:
		return fmt.Sprintf("as zombies that %s does not reap", part.Process)
	default:
		return "in " + string(part.Kind)
	}
}

func spell(amount int64, unit probes.Unit) string {
	switch unit {
	case probes.Bytes:
		return words.Bytes(amount)
	case probes.InotifyInstances:
		return words.Count(amount, "instance")
	default:
		return words.Count(amount, strings.TrimSuffix(string(unit), "s"))
	}
}
