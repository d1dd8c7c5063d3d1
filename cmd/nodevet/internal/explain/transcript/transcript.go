// Package transcript reads what kubectl prints for people: `describe`, the tables of `get`, and single messages, amid
// prompts, prose and the logs of a node's daemons.
//
// They become the same objects that a dump gives, marked with how much of each is known.
//
// Pastes lose their indentation, their headers and their ends, so each line is recognised by its own form.
package transcript

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"nodevet/probes/logs"
)

// Transcript gathers text. The zero value is ready to use.
type Transcript struct {
	pods   []*pod
	byName map[string][]*pod
	nodes  []*node
	// others are the Events of anything but a pod.
	others []*event
	// daemons are the lines of the logs of the kubelet and the runtime, by program.
	daemons map[string][]logs.Line
	// latest is the latest time that the text shows.
	latest time.Time
	found  int

	command command
	block   block
	// open is the Event that the next line may continue.
	open *event
}

// block is the output of `describe` for one object, or the text between two such.
type block struct {
	// name is empty if the block has no head.
	name   string
	indent int
	lines  []string
	events []*event
}

// Found counts what has been recognised so far.
func (t *Transcript) Found() int {
	t.endBlock()
	return t.found
}

// Add reads more text. If it is a damaged manifest or dump, the messages in it are not taken out of their place.
func (t *Transcript) Add(text []byte, damagedObject bool) {
	const longestLine = 16 << 10
	for line := range bytes.Lines(text) {
		for raw := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte("\r")) {
			t.addLine(clean(string(raw[:min(len(raw), longestLine)])), damagedObject)
		}
	}
}

// Break marks a prompt or a code fence, which no output runs across.
func (t *Transcript) Break() {
	if len(t.block.lines) > 0 && t.command.verb == "logs" {
		defer func() { t.command = command{} }()
	}
	t.endBlock()
}

var decoration = regexp.MustCompile("\x1b\\[[0-9;]*m|\\*\\*|^\\s*(?:> ?)+|`+|</?(?:pre|code|b)>")

// clean drops colours and Markdown, and undoes what a web page does to spaces and brackets.
func clean(line string) string {
	if strings.ContainsAny(line, "\x1b*>`") {
		line = decoration.ReplaceAllString(line, "")
	}
	return strings.TrimRightFunc(webText.Replace(line), unicode.IsSpace)
}

var webText = strings.NewReplacer("\t", "  ", "│", " ", "\u00a0", " ", "“", `"`, "”", `"`, "’", "'", "&lt;", "<", "&gt;", ">", "&quot;", `"`)

func (t *Transcript) addLine(line string, damagedObject bool) {
	text := strings.TrimLeft(line, " ")
	indent := len(line) - len(text)
	open := t.open
	t.open = nil
	if text == "" {
		return
	}
	// Deeper in a description, a command is part of some container's script.
	if command, is := parseCommand(text); is && (t.block.name == "" || indent <= t.block.indent) {
		t.endBlock()
		if t.command = command; !damagedObject {
			t.addMessage(text) // A sentence may have both.
		}
		return
	}
	if t.command.verb == "logs" && strings.Contains(text, "journalctl") {
		t.Break()
		t.command = command{}
	}
	switch key, _ := field(text); {
	case !damagedObject && t.command.verb != "logs" && (t.block.name == "" || indent <= t.block.indent) && t.addDaemonLine(text):
	case t.addEvent(text), t.addPodRow(text), t.addNodeRow(text):
	case key == "Namespace" || key == "Roles" || key == "Role" || key == "Selector":
		t.startBlock(indent)
		t.block.lines = append(t.block.lines, text)
	case open != nil && key != "Name" && !isHeader(text) && open.continues(text):
		t.open = open
	default:
		t.block.lines = append(t.block.lines, text)
		if t.block.name == "" && !damagedObject && t.command.verb != "logs" {
			t.addMessage(text)
		}
	}
}

// startBlock begins a description at the line before, if that gave a name. A volume has a name too, but no namespace.
func (t *Transcript) startBlock(indent int) {
	last := len(t.block.lines) - 1
	if last < 0 {
		return
	}
	if key, name := field(t.block.lines[last]); strings.HasSuffix(" "+key, " Name") && isName(name) {
		t.block.lines = t.block.lines[:last]
		t.endBlock()
		t.block = block{name: name, indent: indent}
	}
}

func (t *Transcript) endBlock() {
	b := t.block
	t.block, t.open = block{}, nil
	switch kind := b.kind(); {
	case b.name == "" && t.command.verb == "logs" && len(b.events) == 0 && kind == "":
		t.addLog(b.lines)
	case kind == "Node" || kind == "" && b.name == "" && t.command.kind == "Node" && t.command.verb == "describe":
		// With no head, the Events may as well be a pod's that was pasted beside it.
		if t.addNodeBlock(b); b.name == "" && slices.ContainsFunc(b.events, isPodFailure) {
			t.addPodBlock(block{events: b.events})
		}
	case kind == "Pod" || kind == "" && b.name == "" && len(b.events) > 0:
		t.addPodBlock(b)
	case kind != "":
		for _, e := range b.events {
			e.kind, e.namespace, e.name = kind, b.value("Namespace"), b.name
			t.fileEvent(e)
		}
	}
}

// kind tells what a block describes by the fields that only one kind has. It is empty for any other text.
func (b *block) kind() string {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(b.lines, func(line string) bool {
			key, _ := field(line)
			return slices.Contains(keys, key)
		})
	}
	switch state := b.value("State"); {
	case b.name != "" && has("Pod Template"):
		return b.workloadKind(has)
	case has("Unschedulable", "Allocatable", "Non-terminated Pods"), b.name != "" && has("Roles"), slices.ContainsFunc(b.lines, nodeCondition.MatchString):
		return "Node"
	case b.name != "" && has("Node", "Containers", "Init Containers"), state == "Waiting", state == "Terminated", has("Last State"), isFailure(b.value("Reason")) && has("Message"), b.value("Status") == "Failed" && has("Reason"):
		return "Pod"
	case b.name != "" && has("StorageClass") && has("Namespace"):
		return "PersistentVolumeClaim"
	}
	return ""
}

func (b *block) workloadKind(has func(...string) bool) string {
	switch {
	case has("Desired Number of Nodes Scheduled"):
		return "DaemonSet"
	case has("StrategyType"):
		return "Deployment"
	case has("Schedule"):
		return "CronJob"
	case has("Parallelism"):
		return "Job"
	case has("Update Strategy", "Volume Claims"):
		return "StatefulSet"
	}
	return "ReplicaSet"
}

// value returns that of the first field with the key.
func (b *block) value(key string) string {
	for _, line := range b.lines {
		if k, value := field(line); k == key {
			return value
		}
	}
	return ""
}

// field splits "Key:  value". The key is empty for a line of another form.
func field(line string) (key, value string) {
	key, value, found := strings.Cut(line, ":")
	if !found || value != "" && value[0] != ' ' {
		return "", line
	}
	return key, strings.TrimSpace(value)
}

const namePattern = `[a-z0-9](?:[\w.-]*[a-z0-9])?`

var (
	isName   = regexp.MustCompile(`^(?i:` + namePattern + `)$`).MatchString
	isHeader = regexp.MustCompile(`^(?:NAME|NAMESPACE|LAST ?SEEN|Events:)(?:\s|$)`).MatchString
)

// time reads a time of `describe`, and remembers the latest. It is zero for anything else.
func (t *Transcript) time(text string) time.Time {
	parsed, _ := time.Parse("Mon, 2 Jan 2006 15:04:05 -0700", strings.Join(strings.Fields(text), " "))
	t.observe(parsed)
	return parsed.UTC()
}

func (t *Transcript) observe(moment time.Time) {
	if moment.After(t.latest) {
		t.latest = moment.UTC()
	}
}

const (
	agePattern = `(?:(?:\d{1,5}[smhdy]){1,3}|<unknown>|<invalid>)`
	// unknownAge is that of a thing that shows none.
	unknownAge time.Duration = -1
)

var (
	isAge   = regexp.MustCompile(`^` + agePattern + `$`).MatchString
	agePart = regexp.MustCompile(`(\d{1,5})([smhdy])`)
)

// parseAge reads kubectl's "3d4h". It writes <invalid> for a time that has yet to come.
func parseAge(text string) (age time.Duration) {
	const day, mostYears = 24 * time.Hour, 50
	if text == "<unknown>" || !isAge(text) {
		return unknownAge
	}
	for _, part := range agePart.FindAllStringSubmatch(text, -1) {
		n := number(part[1])
		if part[2] == "y" {
			n = min(n, mostYears)
		}
		age += time.Duration(n) * map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "y": 365 * day}[part[2]]
	}
	return max(0, age)
}

// number is zero for anything but a number.
func number(text string) int32 {
	n, _ := strconv.ParseInt(text, 10, 32)
	return int32(n)
}
