package words

import (
	"strings"

	"nodevet/probes/words/redact"
)

// WithoutSecrets masks the tokens and passwords in each line of a text.
func WithoutSecrets(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(redact.Text(line))
	}
	return out.String()
}
