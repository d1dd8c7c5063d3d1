package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	// npdPrefix starts the id of each check that comes of node-problem-detector's files.
	npdPrefix   = "npd"
	largestFile = 1 << 20
)

// npdFile is what node-problem-detector's log monitors and custom plugin monitors have in common.
type npdFile struct {
	Plugin           string         `json:"plugin"`
	Source           string         `json:"source"`
	MetricsReporting *bool          `json:"metricsReporting"`
	Conditions       []npdCondition `json:"conditions"`

	path string
}

type npdCondition struct {
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type npdRule struct {
	Type      string `json:"type"`
	Condition string `json:"condition"`
	Reason    string `json:"reason"`
}

// temporary reports whether the rule gives an Event. Any other type sets a condition.
func (r npdRule) temporary() bool { return r.Type == "temporary" }

// npdDuration is a duration in a string. An empty one is 0.
type npdDuration struct{ time.Duration }

func (d *npdDuration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(cmp.Or(string(text), "0"))
	return err
}

func (b *builder) note(file *npdFile, format string, args ...any) {
	const mostNotes = 100
	if len(b.notes) >= mostNotes {
		b.notes = append(b.notes[:mostNotes], "more settings are not honoured than can be listed here")
		return
	}
	note := words.Line(filepath.Base(file.path)+": "+fmt.Sprintf(format, args...), 500)
	if !slices.Contains(b.notes, note) {
		b.notes = append(b.notes, note)
	}
}

func (b *builder) addNPDFile(path string) error {
	text, err := (&host.Host{}).ReadText(path)
	if err != nil {
		return err
	}
	if len(text) > largestFile {
		return fmt.Errorf("the file is larger than the limit of %s", words.Bytes(largestFile))
	}
	var kind struct {
		Plugin, InvokeInterval, APIEndpoint, ExportPeriod string
		Rules, Conditions                                 []json.RawMessage
	}
	if err := decodeNPD(text, &kind); err != nil {
		return err
	}
	if err := b.roomFor(max(len(kind.Rules), len(kind.Conditions))); err != nil {
		return err
	}
	before, file := len(b.all), &npdFile{path: path}
	switch kind.Plugin {
	case "kmsg", "journald", "filelog":
		monitor := &logMonitor{npdFile: *file}
		file, err = &monitor.npdFile, b.load(text, monitor, &monitor.npdFile, func() error { return b.addLogMonitor(monitor) })
	case "custom":
		monitor := newPluginMonitor(file)
		file, err = &monitor.npdFile, b.load(text, monitor, &monitor.npdFile, func() error { return b.addPluginMonitor(monitor) })
	case "":
		if kind.InvokeInterval+kind.APIEndpoint+kind.ExportPeriod == "" {
			return errors.New("it has no plugin, so it is not a log monitor or a custom plugin monitor of node-problem-detector")
		}
		b.note(file, "this file is not honoured: nodevet has no system stats monitor and no Stackdriver exporter")
	default:
		return words.Unknown("plugin", kind.Plugin, []string{"kmsg", "journald", "filelog", "custom"})
	}
	if err == nil {
		b.addIdleConditions(file, b.all[before:])
	}
	return err
}

// load decodes a file into a monitor, names the keys that mean nothing, and adds its checks.
func (b *builder) load(text string, monitor any, file *npdFile, add func() error) error {
	if err := decodeNPD(text, monitor); err != nil {
		return err
	}
	for _, key := range unknownKeys(json.RawMessage(text), reflect.TypeOf(monitor).Elem(), "") {
		b.note(file, "the key %s is not known, and is ignored", key)
	}
	file.Source = words.Line(cmp.Or(file.Source, strings.TrimSuffix(filepath.Base(file.path), ".json")), longestName)
	return add()
}

// decodeNPD ignores the case of keys, as node-problem-detector does.
func decodeNPD(text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
		return fmt.Errorf("line %d is not valid JSON: %s", 1+strings.Count(text[:syntax.Offset], "\n"), words.Printable(err.Error()))
	}
	if wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return fmt.Errorf("%s cannot be a JSON %s in a log monitor or a custom plugin monitor", cmp.Or(wrong.Field, "the file"), wrong.Value)
	}
	return err
}

func unknownKeys(value json.RawMessage, t reflect.Type, prefix string) (unknown []string) {
	var (
		items  []json.RawMessage
		object map[string]json.RawMessage
	)
	if t.Kind() == reflect.Slice && json.Unmarshal(value, &items) == nil {
		for _, item := range items {
			unknown = append(unknown, unknownKeys(item, t.Elem(), prefix)...)
		}
	}
	if t.Kind() != reflect.Struct || json.Unmarshal(value, &object) != nil {
		return unknown
	}
	fields := reflect.VisibleFields(t)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.EqualFold(f.Tag.Get("json"), key) }); i >= 0 {
			unknown = append(unknown, unknownKeys(object[key], fields[i].Type, prefix+key+".")...)
		} else {
			unknown = append(unknown, prefix+key)
		}
	}
	return unknown
}

// probeFor starts the check of a rule. It reports false for one that sets a condition that the file does not declare.
func (b *builder) probeFor(file *npdFile, r npdRule) (health.Check, bool) {
	var none time.Duration // node-problem-detector believes each result at once.
	custom := &health.Custom{
		Reason: health.Reason(words.Line(cmp.Or(r.Reason, "NoReasonGiven"), 2*longestName)), Condition: health.Condition{Origin: file.Source},
		FailHold: &none, WarnHold: &none, RecoverHold: &none, ProblemMetrics: file.MetricsReporting == nil || *file.MetricsReporting,
	}
	why := "It gives the Event " + string(custom.Reason)
	if !r.temporary() {
		i := slices.IndexFunc(file.Conditions, func(c npdCondition) bool { return c.Type == r.Condition })
		if i < 0 || r.Condition == "" {
			return health.Check{}, false
		}
		declared := file.Conditions[i]
		custom.Condition = health.Condition{Type: declared.Type, Origin: file.Source, Reason: words.Line(declared.Reason, 2*longestName), Message: words.Line(declared.Message, 1024)}
		why = "It sets " + declared.Type
	}
	base := npdPrefix + "." + idPart(file.Source) + "." + idPart(string(custom.Reason))
	id := health.ID(base)
	for n := 2; b.has(id) && n <= mostChecks+1; n++ {
		id = health.ID(base + "." + strconv.Itoa(n))
	}
	return health.Check{
		ID: id, Area: custom.Condition.Area(), Pace: health.Steady, Stage: health.AfterJoin, Custom: custom,
		Why: words.Printable(why + ", by a rule in " + filepath.Base(file.path) + "."),
	}, true
}

func idPart(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') {
			return r
		}
		return '-'
	}, name)
}

// addIdleConditions keeps a condition that no rule sets False, as node-problem-detector does.
func (b *builder) addIdleConditions(file *npdFile, added []health.Check) {
	for _, c := range file.Conditions {
		if slices.ContainsFunc(added, func(p health.Check) bool { return p.Custom.Condition.Type == c.Type }) {
			continue
		}
		if p, valid := b.probeFor(file, npdRule{Condition: c.Type, Reason: c.Type}); valid {
			p.Reads, p.Custom.Interval, p.Custom.ProblemMetrics = "nothing", time.Hour, false
			p.Why = words.Printable("It keeps " + c.Type + " False, since no rule in " + filepath.Base(file.path) + " sets it.")
			p.Run = func(context.Context) health.Result { return health.Passed("no rule sets %s", c.Type) }
			b.all = append(b.all, p)
		}
	}
}

func (b *builder) addNPD(p health.Check) {
	p.Reads = words.Printable(p.Reads)
	b.all = append(b.all, p)
}
