package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// event is a row of a table of Events, or a message that someone copied out of one.
type event struct {
	kind, namespace, name string
	warns                 bool
	reason, message       string
	fieldPath, node       string
	// age is since it was last seen, and span since it was first seen.
	age, span time.Duration
	count     int32
	lines     int
}

// Every layout since Kubernetes 1.2 has the type and the reason side by side. The other columns come before or after.
var (
	eventRow  = regexp.MustCompile(`^(.{0,400}?)(?:^|\s)(Normal|Warning) +([A-Z][A-Za-z0-9/.-]+) +(.*)$`)
	eventAges = regexp.MustCompile(`(?:^| )(` + agePattern + `)(?: +\(x(\d+) over (` + agePattern + `)\)| +(` + agePattern + `) +(\d+))?(?: +|$)`)
	// Since 1.14 the object is one column, and until 1.12 its name and kind were two.
	eventObject    = regexp.MustCompile(`^([A-Za-z]+)/(` + namePattern + `) +`)
	oldEventObject = regexp.MustCompile(`(?:^| )(` + namePattern + `?)(?:\.[0-9a-f]{16})? +(Pod|Node|ReplicaSet|DaemonSet|StatefulSet|Job|Deployment|PersistentVolumeClaim)(?: |$)`)
	eventKind      = regexp.MustCompile(`^(Pod|Node|ReplicaSet|DaemonSet|StatefulSet|Job|Deployment|PersistentVolumeClaim) {2,}`)
	eventPart      = regexp.MustCompile(`spec\.\w+\{[\w-]+\} *`)
	eventSource    = regexp.MustCompile(`^\{?(?:kubelet(?:, \S+| \S+\})?|[\w-]*(?:scheduler|controller|autoscaler|multus|karpenter)(?:, \S+| ?\})? |[a-z][\w./-]*(?:, \S+)?  ) *`)
	kubeletOn      = regexp.MustCompile(`kubelet(?:, | )(` + namePattern + `)(?:\}|  |$)|kubelet, (` + namePattern + `)`)
	wideColumns    = regexp.MustCompile(` {2,}` + agePattern + ` +\d+ +\S+\.[0-9a-f]{16}$`)
	eventUID       = regexp.MustCompile(`\.[0-9a-f]{16}$`)
)

func (t *Transcript) addEvent(line string) bool {
	if !strings.Contains(line, "Normal") && !strings.Contains(line, "Warning") {
		return false
	}
	row := eventRow.FindStringSubmatch(line)
	if row == nil {
		return false
	}
	before, after := row[1], row[4]
	e := &event{warns: row[2] == corev1.EventTypeWarning, reason: row[3], age: unknownAge, span: unknownAge, count: 1}
	if at := eventAges.FindStringSubmatchIndex(before); at != nil {
		e.setAges(eventAges.FindStringSubmatch(before))
		if namespace := strings.TrimSpace(before[:at[0]]); isName(namespace) {
			e.namespace = namespace
		}
	} else if ages := eventAges.FindStringSubmatch(after); ages != nil && strings.HasPrefix(after, ages[0]) {
		e.setAges(ages)
		after = after[len(ages[0]):]
	} else if !strings.Contains(e.reason, "Failed") && !strings.HasPrefix(after, " ") && !strings.Contains(line, e.reason+"  ") {
		return false // It is a sentence.
	}
	e.setColumns(before, after)
	if t.open, t.found = e, t.found+1; e.kind == "" {
		t.block.events = append(t.block.events, e)
	} else {
		e.namespace = cmp.Or(e.namespace, t.command.namespace)
		t.fileEvent(e)
	}
	return true
}

func (e *event) setAges(match []string) {
	e.age, e.span, e.count = parseAge(match[1]), parseAge(cmp.Or(match[3], match[4], match[1])), max(1, number(match[2]+match[5]))
	if e.span != unknownAge && e.span < e.age { // `describe` had the first time first.
		e.age, e.span = e.span, e.age
	}
}

// setColumns finds the object, the container and the source, of which the message is what remains.
func (e *event) setColumns(before, after string) {
	take := func(pattern *regexp.Regexp) []string {
		match := pattern.FindStringSubmatch(after)
		if match == nil || !strings.HasPrefix(after, match[0]) {
			return nil
		}
		after = after[len(match[0]):]
		return match
	}
	if object := take(eventObject); object != nil {
		e.kind, e.name = object[1], object[2]
		if kind := objects.Lookup(e.kind); kind != nil {
			e.kind = kind.Name
		}
	} else if object := oldEventObject.FindStringSubmatch(before); object != nil {
		e.kind, e.name = object[2], eventUID.ReplaceAllString(object[1], "")
	} else if kind := take(eventKind); kind != nil && kind[1] != "Pod" {
		e.kind = kind[1]
	}
	e.fieldPath = strings.TrimSpace(eventPart.FindString(before) + strings.Join(take(eventPart), ""))
	if source := kubeletOn.FindStringSubmatch(before + "  " + strings.Join(take(eventSource), "")); source != nil {
		e.node = source[1] + source[2]
	}
	e.message = wideColumns.ReplaceAllString(after, "")
}

// continues adds a further line to a message that may have one: a command's output, or a line that a terminal wrapped.
func (e *event) continues(line string) bool {
	const mostLines = 12
	if !e.warns || e.reason == "BackOff" || e.lines == mostLines || strings.HasPrefix(line, "#") {
		return false
	}
	e.message, e.lines = e.message+"\n"+line, e.lines+1
	return true
}

// AddEvents takes the Events of a dump that has no pods.
func (t *Transcript) AddEvents(events []*objects.Event) {
	for _, e := range events {
		t.observe(e.Last())
	}
	for _, e := range events {
		if about := e.InvolvedObject; about.Kind == "Pod" && isName(about.Name) {
			t.found++
			t.fileEvent(&event{
				kind: about.Kind, namespace: about.Namespace, name: about.Name, fieldPath: about.FieldPath, warns: e.Type != corev1.EventTypeNormal,
				reason: e.Reason, message: e.Message, count: e.Count, age: t.latest.Sub(e.Last()), span: unknownAge,
			})
		}
	}
}

// fileEvent takes an Event that names its object.
func (t *Transcript) fileEvent(e *event) {
	if e.kind != "Pod" {
		t.others = append(t.others, e)
		return
	}
	p := t.pod(e.namespace, e.name)
	p.events = append(p.events, e)
}

// bareMessages are the starts of the messages that people copy without their row, and the reasons of their Events.
var bareMessages = []struct {
	start  *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`0/\d+ nodes are available|no nodes available to schedule|No nodes are available that match|pod has unbound (?:immediate )?PersistentVolumeClaims`), "FailedScheduling"},
	{regexp.MustCompile(`(?i:failed (?:to )?create pod sandbox)|failed to setup network for sandbox|failed to set up sandbox container|(?:unable to pull|failed to get) sandbox image`), "FailedCreatePodSandBox"},
	{regexp.MustCompile(`Multi-Attach error|AttachVolume\.Attach failed`), "FailedAttachVolume"},
	{regexp.MustCompile(`MountVolume\.\w+ failed|Unable to (?:attach or )?mount volumes`), "FailedMount"},
	{regexp.MustCompile(`Failed to pull image "|Error: (?:failed to (?:create|start) container|container has runAsNonRoot|(?:secret|configmap)s? "|couldn't find key)`), "Failed"},
	{regexp.MustCompile(`(?:secret|configmap)s? "[\w.-]+" not found`), "FailedMount"},
	{regexp.MustCompile(`The node was low on resource|The node had condition:|Pod ephemeral local storage usage exceeds|Usage of EmptyDir volume`), "Evicted"},
	{regexp.MustCompile(`(?:Liveness|Readiness|Startup) probe failed`), "Unhealthy"},
	{regexp.MustCompile(`Back-off restarting failed container|Back-off pulling image`), "BackOff"},
	{regexp.MustCompile(`error killing pod: failed to`), "FailedKillPod"},
}

func (t *Transcript) addMessage(line string) {
	for _, known := range bareMessages {
		if at := known.start.FindStringIndex(line); at != nil {
			message := strings.ReplaceAll(line[at[0]:], `\"`, `"`)
			t.block.events, t.found = append(t.block.events, &event{warns: true, reason: known.reason, message: message, span: unknownAge, count: 1}), t.found+1
			if strings.HasPrefix(message, "MountVolume") { // The output of mount follows.
				t.open = t.block.events[len(t.block.events)-1]
			}
			return
		}
	}
}

var (
	assigned = regexp.MustCompile(`^Successfully assigned (?:(` + namePattern + `)/)?(` + namePattern + `) to (` + namePattern + `)`)
	// The kubelet writes a pod as NAME_NAMESPACE.
	kubeletPod = regexp.MustCompile(`pod[ =]"?([a-z0-9][a-z0-9.-]*)_([a-z0-9][a-z0-9-]*)["(]`)
	loggedPod  = regexp.MustCompile(`pod="([a-z0-9][a-z0-9-]*)/(` + namePattern + `)"`)
)

// podNamedBy returns the pod that some Events name in their messages, if they do.
func podNamedBy(events []*event) (namespace, name string) {
	for _, e := range events {
		if match := assigned.FindStringSubmatch(e.message); match != nil {
			return match[1], match[2]
		}
		if match := kubeletPod.FindStringSubmatch(e.message); match != nil {
			return match[2], match[1]
		}
		if match := loggedPod.FindStringSubmatch(e.message); match != nil {
			return match[1], match[2]
		}
	}
	return "", ""
}

// oldestFirst orders Events by their age. Those that show none are the scheduler's, which come first.
func oldestFirst(events []*event) {
	oldest := time.Duration(0)
	for _, e := range events {
		oldest = max(oldest, e.age)
	}
	for _, e := range events {
		if e.age == unknownAge {
			e.age = oldest + time.Second
		}
	}
	slices.SortStableFunc(events, func(a, b *event) int { return cmp.Compare(b.age, a.age) })
}

func (e *event) object(now time.Time) *objects.Event {
	object := &objects.Event{
		InvolvedObject: corev1.ObjectReference{Kind: e.kind, Namespace: e.namespace, Name: e.name, FieldPath: e.fieldPath},
		Type:           corev1.EventTypeNormal, Reason: e.reason, Message: e.message, Count: e.count, LastTimestamp: metav1.NewTime(now.Add(-max(0, e.age))),
	}
	if e.warns {
		object.Type = corev1.EventTypeWarning
	}
	return object
}
