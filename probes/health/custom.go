package health

import (
	"strings"
	"time"
)

// Custom is what a check that the user declared has beyond the others.
type Custom struct {
	// Reason is the one reason with which it fails.
	Reason Reason
	// Condition is the user's own condition that it feeds. Its Type is empty for none.
	Condition Condition
	// Interval replaces that of the check's pace.
	Interval time.Duration
	// FailHold, WarnHold and RecoverHold, when set, replace the agent's holds.
	FailHold, WarnHold, RecoverHold *time.Duration
	// Mirrors is the check of nodevet's own whose verdict this one repeats, and whose silence it shares.
	Mirrors ID
	// ProblemMetrics counts it in node-problem-detector's metrics.
	ProblemMetrics bool
}

// Condition is a Node condition of the user's own. True is bad.
type Condition struct {
	Type string
	// Origin is the `source` of the node-problem-detector file that declares it, if one does. The condition and its
	// Events are then worded as that program words them, with this Reason and Message while all is well.
	Origin, Reason, Message string
}

// Area is that of the checks that feed the condition. That of the zero Condition feeds none.
func (c Condition) Area() Area { return Area(strings.TrimSuffix("custom/"+c.Type, "/")) }

// Within reports whether a selector is the id or its leading parts: "nodefs" and "nodefs." select nodefs.available.
func (id ID) Within(selector string) bool {
	return strings.HasPrefix(string(id)+".", strings.TrimSuffix(strings.TrimSpace(selector), ".")+".")
}

// Silence is one entry of the Node's nodevet.io/silence annotation.
type Silence struct {
	// Name is a check's id, its leading parts, or a reason.
	Name string `json:"name"`
	// Until is zero for a silence with no end.
	Until time.Time `json:"until,omitzero"`
}
