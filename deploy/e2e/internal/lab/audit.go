//go:build e2e && linux

package lab

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// AgentUser is the identity of the agent's pods.
const AgentUser = "system:serviceaccount:nodevet:nodevet"

// AuditEvent is one request to the API server. A watch appears when it starts and when it ends.
type AuditEvent struct {
	Stage, Verb, RequestURI, UserAgent string

	User           struct{ Username string }
	ObjectRef      struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
	// RequestObject is recorded only for writes to Nodes.
	RequestObject            json.RawMessage
	RequestReceivedTimestamp time.Time
}

// Audit returns the requests that a user has made so far, oldest first.
func (l *Lab) Audit(t testing.TB, user string) []AuditEvent {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(l.Dir, "audit.log"))
	Must(t, err)
	var events []AuditEvent
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(user)) {
			continue
		}
		var event AuditEvent
		Must(t, json.Unmarshal(line, &event))
		if event.User.Username == user {
			events = append(events, event)
		}
	}
	return events
}
