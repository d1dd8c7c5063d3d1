package objects

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodevet/probes/logs"
	"nodevet/probes/words"
)

// Event is an Event of either API group.
type Event struct {
	metav1.ObjectMeta       `json:"metadata"`
	InvolvedObject          corev1.ObjectReference  `json:"involvedObject"`
	Regarding               *corev1.ObjectReference `json:"regarding"`
	Type                    string                  `json:"type"`
	Reason                  string                  `json:"reason"`
	Message                 string                  `json:"message"`
	Note                    string                  `json:"note"`
	Count                   int32                   `json:"count"`
	LastTimestamp           metav1.Time             `json:"lastTimestamp"`
	DeprecatedLastTimestamp metav1.Time             `json:"deprecatedLastTimestamp"`
	// metav1.Time reads an eventTime's microseconds too.
	EventTime metav1.Time `json:"eventTime"`
	Series    struct {
		LastObservedTime metav1.Time `json:"lastObservedTime"`
	} `json:"series"`
}

// EventTarget is the object that Events are about.
type EventTarget struct{ Kind, Namespace, Name string }

// Last is when the Event was last seen.
func (e *Event) Last() time.Time {
	return cmp.Or(e.Series.LastObservedTime, e.LastTimestamp, e.DeprecatedLastTimestamp, e.EventTime, e.CreationTimestamp).Time
}

// Warns reports whether the Event tells of a failure.
func (e *Event) Warns() bool { return e.Type == corev1.EventTypeWarning }

// tellingReasons are those of the Events that tell of no failure, and yet explain a wait or an end.
var tellingReasons = []string{
	"Pulling", "Pulled", "FailedBinding", "TriggeredScaleUp", "NotTriggerScaleUp", "ExternalProvisioning", "SuccessfulAttachVolume",
	"SandboxChanged", "Killing", "Preempted", "TaintManagerEviction", "DeletingNode", "RemovingNode",
}

// addEvent keeps an object's newest few.
func (s *Store) addEvent(e *Event) {
	most := 24
	if e.Regarding != nil {
		e.InvolvedObject, e.Message = *e.Regarding, e.Note
	}
	if e.InvolvedObject.Kind == "Node" {
		most = 256 // Its timeline has them all.
	} else if !e.Warns() && !slices.Contains(tellingReasons, e.Reason) {
		return
	}
	target := EventTarget{e.InvolvedObject.Kind, cmp.Or(e.InvolvedObject.Namespace, e.Namespace), e.InvolvedObject.Name}
	events := slices.Insert(s.events[target], 0, e) // Of two in one second, the later in the input is the newer.
	slices.SortStableFunc(events, func(a, b *Event) int { return b.Last().Compare(a.Last()) })
	s.events[target] = events[:min(len(events), most)]
}

// Events returns what was said of an object, newest first. The UID leaves out an earlier object of the same name.
func (s *Store) Events(target EventTarget, uid types.UID) (events []*Event, known bool) {
	events = slices.DeleteFunc(slices.Clone(s.events[target]), func(e *Event) bool {
		return uid != "" && e.InvolvedObject.UID != "" && e.InvolvedObject.UID != uid
	})
	return events, s.knows(Read{Kind: KindOf[Event](), Namespace: target.Namespace, Name: target.Name})
}

// Newest returns the first of the Events that has one of the reasons, or nil.
func Newest(events []*Event, reasons ...string) *Event {
	if i := slices.IndexFunc(events, func(e *Event) bool { return slices.Contains(reasons, e.Reason) }); i >= 0 {
		return events[i]
	}
	return nil
}

// Quote adds the Event's message to a clause. A nil Event adds nothing.
func (e *Event) Quote() string {
	if e == nil {
		return ""
	}
	return fmt.Sprintf("; its Event %s says: %s", e.Reason, Excerpt(e.Message))
}

// Excerpt shortens what a container, a kubelet or a controller said, and masks its secrets.
func Excerpt(text string) string {
	const longest = 16 << 10
	text = words.Clip(text, longest)
	// A runtime or a hook that fails repeats the variables and arguments that it was given.
	if logs.ContainsAny(text, "OCI runtime", "container process", "container init", "container create", "hcs", " hook ", "nvironment") {
		return strings.TrimRight(logs.Quote(text), ". ")
	}
	const head, tail = 200, 600 // Each layer puts its own words in front of the cause.
	text = strings.TrimRight(containerID.ReplaceAllString(words.WithoutSecrets(text), "$1$2"), ". \n")
	if len(text) > head+tail {
		return words.Clip(text, head) + " " + strings.ToValidUTF8(text[len(text)-tail:], "")
	}
	return text
}

// containerID leaves an image's digest alone.
var containerID = regexp.MustCompile(`(^|[^:])\b([0-9a-f]{12})[0-9a-f]{52}\b`)
