package usage

import (
	"cmp"
	"maps"
	"slices"

	"nodevet/probes/health"
)

const (
	// maxOwners bounds a scan's memory. It is many times the pods and units of the largest node.
	maxOwners = 4096
	maxParts  = 3
)

// owner identifies a consumer.
type owner struct {
	kind health.ConsumerKind
	name string
}

// totals adds up amounts by owner.
type totals struct {
	accounts map[owner]*health.Consumer
	// total is everything that was added, listed or not.
	total int64
}

// add credits an owner, and returns its account. When there are too many, it first forgets the smaller half.
func (l *totals) add(who owner, amount int64) *health.Consumer {
	l.total += amount
	account := l.accounts[who]
	if account == nil {
		if len(l.accounts) == maxOwners {
			for _, small := range l.ranked()[maxOwners/2:] {
				delete(l.accounts, ownerOf(*small))
			}
		}
		account = &health.Consumer{Kind: who.kind, Name: who.name}
		l.accounts[who] = account
	}
	account.Amount += amount
	return account
}

// addPart credits an owner with an amount whose form is known.
func (l *totals) addPart(who owner, part health.Part) { note(l.add(who, part.Amount), part) }

// note records a share of what an account already holds.
func note(account *health.Consumer, part health.Part) {
	if part.Amount <= 0 {
		return
	}
	parts := account.Parts
	if i := slices.IndexFunc(parts, func(p health.Part) bool {
		return p.Kind == part.Kind && p.Name == part.Name && p.Process == part.Process
	}); i >= 0 {
		parts[i].Amount += part.Amount
	} else {
		parts = append(parts, part)
	}
	slices.SortStableFunc(parts, func(a, b health.Part) int { return cmp.Compare(b.Amount, a.Amount) })
	account.Parts = parts[:min(maxParts, len(parts))]
}

func (l *totals) ranked() []*health.Consumer {
	return slices.SortedFunc(maps.Values(l.accounts), func(a, b *health.Consumer) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}

// largest copies out the consumers that are worth listing.
func (l *totals) largest() []health.Consumer {
	consumers := []health.Consumer{}
	for _, account := range l.ranked() {
		if len(consumers) == listed || account.Amount <= 0 {
			break
		}
		consumer := *account
		consumer.Parts = slices.Clone(account.Parts)
		consumers = append(consumers, consumer)
	}
	return consumers
}
