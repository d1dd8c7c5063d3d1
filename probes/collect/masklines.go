package collect

import (
	"strings"

	"nodevet/probes/words"
	"nodevet/probes/words/redact"
)

// redactLines masks each line by itself, which is far quicker than the whole, and makes it safe to print.
func redactLines(text string) string {
	const longestLine, longestKey = 8 << 10, 100
	var out strings.Builder
	keyLines := 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		body := keyBody().MatchString(line)
		hidden := keyLines > 0 || body
		switch {
		case strings.Contains(line, "-----END "):
			keyLines = 0
		case body && keyLines <= 1:
			keyLines = 1 // The log begins inside a key, whose last line is short.
		case strings.Contains(line, "PRIVATE KEY-----"):
			keyLines = longestKey
		default:
			keyLines--
		}
		if hidden {
			line = redact.Mask
		}
		// The first cut bounds the work, and the second removes whatever secret the first has split.
		line = words.Clip(redact.Text(words.Clip(line, 4*longestLine)), longestLine)
		out.WriteString(words.Printable(strings.ReplaceAll(line, "\t", "    ")) + "\n")
	}
	return out.String()
}
