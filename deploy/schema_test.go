package deploy

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/config"
	"nodevet/agent/suite"
	"nodevet/agent/taints"
	"nodevet/probes/checks/custom"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
)

var rewriteSchema = flag.Bool("rewrite-schema", false, "write the config's part of the chart's schema from the code")

const (
	schemaPath    = "chart/values.schema.json"
	schemaCommand = "go test ./deploy -run Schema -rewrite-schema"
	// generatedFrom starts the last definition in the file. All before it is written by hand.
	generatedFrom = "\n    \"config\": {\n"

	number          = `([0-9]+\.?[0-9]*|\.[0-9]+)`
	durationPattern = `^\+?(0|(` + number + `(ns|us|µs|ms|s|m|h))+)$`
	// tooShortPattern has the usual ways to write less than 50ms.
	tooShortPattern = `^(0|([0.]+[a-z]+)+|[0-4]?[0-9](\.[0-9]*)?ms|0?\.0[0-4][0-9]*s|[0-9]{1,4}(ns|us|µs))$`
	amountPattern   = `^\+?((100(\.0*)?|[0-9]{1,2}(\.[0-9]*)?|\.[0-9]+)%|` + number + `([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?)$`
)

// schema is the part of JSON Schema that the config needs.
type schema struct {
	Comment    string            `json:"$comment,omitempty"`
	Type       []string          `json:"type,omitempty"`
	Enum       []string          `json:"enum,omitempty"`
	Pattern    string            `json:"pattern,omitempty"`
	Minimum    *int              `json:"minimum,omitempty"`
	Maximum    *int              `json:"maximum,omitempty"`
	Not        *schema           `json:"not,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	Required   []string          `json:"required,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Names      *schema           `json:"propertyNames,omitempty"`
	// Others is false, or the schema of a map's values.
	Others any `json:"additionalProperties,omitempty"`
}

func oneOf[S ~string](values ...S) schema {
	var s schema
	for _, value := range values {
		s.Enum = append(s.Enum, string(value))
	}
	return s
}

func matching(pattern string) schema { return schema{Type: []string{"string"}, Pattern: pattern} }

// selectors lists what only and skip accept: each id and its leading parts.
func selectors(t *testing.T) []string {
	t.Helper()
	c := config.Default()
	c.HostRoot = t.TempDir()
	all, err := suite.New(&c, health.Always)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	for _, check := range all.Checks {
		id := string(check.ID)
		found[id] = true
		for i, letter := range id {
			if letter == '.' {
				found[id[:i]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// generator turns Go types into schemas, and narrows them where the type alone allows too much.
type generator struct {
	*testing.T
	// byType has the types that decode themselves or have a fixed set of values.
	byType map[reflect.Type]schema
	// byKey has single keys, as TYPE.KEY. It applies to each item of a list.
	byKey map[string]schema
	// required has the keys that an entry of a list cannot do without.
	required map[reflect.Type][]string
}

func newGenerator(t *testing.T) generator {
	t.Helper()
	var editions []string
	for _, edition := range docker.Editions() {
		upper := strings.ToUpper(string(edition))
		editions = append(editions, string(edition), upper[:1]+string(edition[1:]), upper)
	}
	interval, scalar := matching(durationPattern), schema{Type: []string{"string", "number"}}
	interval.Not = new(matching(tooShortPattern))
	return generator{
		T: t,
		byType: map[reflect.Type]schema{
			// The number 0 needs no unit.
			reflect.TypeFor[config.Duration](): {Pattern: durationPattern, Type: []string{"string", "integer"}, Minimum: new(0), Maximum: new(0)},
			reflect.TypeFor[metav1.Duration](): matching(durationPattern),
			reflect.TypeFor[kubelet.Amount]():  {Type: []string{"string", "number"}, Pattern: amountPattern, Minimum: new(0)},
			reflect.TypeFor[health.ID]():       oneOf(append(health.Signals(), health.HandlesAvailable)...),
			reflect.TypeFor[taints.Class]():    oneOf(taints.Fault, taints.Startup, taints.Lifecycle, taints.Role, taints.Dedicated, taints.Custom),
		},
		byKey: map[string]schema{
			"Config.apiVersion":     oneOf(health.APIVersion),
			"Config.kind":           oneOf("Config"),
			"Config.profile":        oneOf(append(distro.Names(), "")...),
			"Config.role":           oneOf(append(distro.Roles(), "")...),
			"Wanted.equals":         scalar,
			"Spec.severity":         oneOf("fail", "warn", "event"),
			"Spec.os":               oneOf(health.Linux, health.Windows),
			"Spec.stage":            oneOf("always", "beforeJoin", "afterJoin"),
			"Config.dockerEditions": oneOf(editions...),
			"Config.kubeletVersion": matching(`^(v?1\.[1-9].*)?$`),
			"Config.criEndpoint":    {Type: []string{"string"}, Not: &schema{Pattern: `^(tcp|https?)://`}},
			"Config.dockerHost":     {Type: []string{"string"}, Not: &schema{Pattern: `^(ssh|fd|https?)://`}},
			"Intervals.fast":        interval,
			"Intervals.steady":      interval,
			"Intervals.slow":        interval,
			"Intervals.heartbeat":   interval,
			"Entry.key":             {Type: []string{"string"}, Pattern: `^[^*=: ]*\*?[^*=: ]*$`, Not: new(oneOf("", "*"))},
		},
		required: map[reflect.Type][]string{
			reflect.TypeFor[taints.Entry](): {"key", "class"}, reflect.TypeFor[custom.Spec](): {"id"}, reflect.TypeFor[config.Override](): {"selector"},
		},
	}
}

func (g generator) of(t reflect.Type, key string) schema {
	if s, found := g.byKey[key]; found && t.Kind() != reflect.Slice {
		return s
	}
	if s, found := g.byType[t]; found {
		return s
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		g.Fatalf("%s decodes itself, so give it a schema in newGenerator", t)
	}
	orNull := func(name string) []string { return []string{name, "null"} }
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return g.of(t.Elem(), key)
	case kind == reflect.String:
		return schema{Type: orNull("string")}
	case kind == reflect.Bool:
		return schema{Type: orNull("boolean")}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return schema{Type: orNull("integer")}
	case kind == reflect.Float64:
		return schema{Type: orNull("number")}
	case kind == reflect.Slice:
		return schema{Type: orNull("array"), Items: new(g.of(t.Elem(), key))}
	case kind == reflect.Map:
		return schema{Type: orNull("object"), Names: new(g.of(t.Key(), "")), Others: g.of(t.Elem(), "")}
	case kind == reflect.Struct:
		return schema{Type: orNull("object"), Properties: g.keysOf(t), Required: g.required[t], Others: false}
	}
	g.Fatalf("%s has no schema", t)
	return schema{}
}

func (g generator) keysOf(t reflect.Type) map[string]schema {
	keys := map[string]schema{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(keys, g.keysOf(field.Type))
		case name != "" && name != "-":
			keys[name] = g.of(field.Type, t.Name()+"."+name)
		}
	}
	return keys
}

func TestSchemaIsCurrent(t *testing.T) {
	root := newGenerator(t).of(reflect.TypeFor[config.Config](), "")
	root.Comment = "Generated: " + schemaCommand
	generated, err := json.MarshalIndent(root, "    ", "  ")
	if err != nil {
		t.Fatal(err)
	}
	saved := strings.ReplaceAll(read(t, schemaPath), "\r\n", "\n")
	byHand, _, _ := strings.Cut(saved, generatedFrom)
	want := byHand + generatedFrom + strings.TrimPrefix(withShortLists(string(generated)), "{\n") + "\n  }\n}\n"
	keepCurrent(t, schemaPath, want)
	keepCurrent(t, "chart/files/checks.txt", strings.Join(selectors(t), "\n")+"\n")
}

func keepCurrent(t *testing.T, path, want string) {
	t.Helper()
	if *rewriteSchema {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if strings.ReplaceAll(read(t, path), "\r\n", "\n") != want {
		t.Errorf("%s is out of date; run: %s", path, schemaCommand)
	}
}

// withShortLists puts each short list of words on one line. Long ones keep a line for each, so that they merge well.
func withShortLists(text string) string {
	return regexp.MustCompile(`\[(\s+"[^"]*",?){1,3}\s+\]`).ReplaceAllStringFunc(text, func(list string) string {
		return "[" + strings.Join(strings.Fields(list[1:len(list)-1]), " ") + "]"
	})
}

func TestSchemaPatternsAgreeWithTheParsers(t *testing.T) {
	for _, text := range []string{"0", "0s", "1h30m", "1.5s", ".5s", "49ms", "50ms", "0.04s", "0.05s", "2", "-1s", "1d", "2 h", "", "10%", "100%", "101%", "0.5%", "1Gi", "1GB", "1gi", "2k", "1e3", "-1"} {
		var duration config.Duration
		isDuration := duration.UnmarshalJSON([]byte(text)) == nil
		_, amountErr := kubelet.ParseAmount(text)
		for pattern, want := range map[string]bool{
			durationPattern: isDuration, tooShortPattern: isDuration && duration.Milliseconds() < 50, amountPattern: amountErr == nil,
		} {
			if regexp.MustCompile(pattern).MatchString(text) != want {
				t.Errorf("%q matches %s: want %t", text, pattern, want)
			}
		}
	}
}
