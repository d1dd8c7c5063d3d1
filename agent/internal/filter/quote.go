package filter

import (
	"fmt"
	"strings"

	"nodevet/agent/internal/objects"
	"nodevet/probes/words"
)

// quote adds an Event's message to a clause.
func quote(event *objects.Event) string {
	if event == nil {
		return ""
	}
	return fmt.Sprintf("; its Event %s says: %s", event.Reason, excerpt(strings.TrimRight(event.Message, ". \n"), maxText/2))
}

// excerpt shortens what a container, a kubelet or a controller said, and masks its secrets.
func excerpt(text string, limit int) string {
	return words.Clip(words.WithoutSecrets(words.Clip(text, 4*limit)), limit)
}
