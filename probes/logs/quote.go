package logs

import (
	"strings"

	"nodevet/probes/words"
	"nodevet/probes/words/lazy"
	"nodevet/probes/words/redact"
)

// maxQuote leaves room in a message for what nodevet says around it.
const maxQuote = 520

var (
	rpcPrefix = lazy.Regexp(`rpc error: code = \w+ desc = `)
	figures   = lazy.Regexp(`\b(?:0x)?[0-9a-f]*\d[0-9a-f-]*|\d+`)
	longID    = lazy.Regexp(`\b([0-9a-f]{12})[0-9a-f]{52}\b`)
)

// Quote is the one way to show a daemon's message: as a bounded line with no secret, no pod's data and no control code.
// Give it a whole error, since what stands before a value tells whose it is. A Go error starts with what was tried and
// ends with why it failed, so it is the middle of a long one that is cut.
func Quote(text string) string {
	text = longID().ReplaceAllString(rpcPrefix().ReplaceAllString(redact.Log(text), ""), "$1")
	text = words.Printable(strings.TrimSuffix(strings.TrimSpace(text), ": unknown"))
	if len(text) <= maxQuote {
		return text
	}
	return words.Clip(text, maxQuote*2/5) + strings.ToValidUTF8(text[len(text)-maxQuote*3/5:], "")
}

// Fingerprint is what two errors have in common if they differ only in ids, times and other figures.
func Fingerprint(quote string) string { return figures().ReplaceAllString(quote, "N") }

// ContainsAny reports whether the text has one of the phrases.
func ContainsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
