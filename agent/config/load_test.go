package config

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
)

const (
	header = "apiVersion: nodevet/v1\nkind: Config\n"
	sample = header + "skip: [docker]\nintervals:\n  fast: 1s\nfloors:\n  pid.available: 500\nwarningMargins:\n  nodefs.available: 7.5%\n"
)

func TestAFileLoadsTheSameHoweverItWasSaved(t *testing.T) {
	want := Default()
	want.APIVersion, want.Kind, want.Skip, want.Intervals.Fast.Duration = health.APIVersion, kind, []string{"docker"}, time.Second
	want.Floors = map[health.ID]kubelet.Amount{health.PIDAvailable: {Quantity: 500}}
	want.WarningMargins = map[health.ID]kubelet.Amount{health.NodeFSAvailable: {Percent: 7.5}}

	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, text := range []string{sample, crlf, "\ufeff" + crlf, utf16, "# note\n---\n" + sample + "---\n"} {
		if got, err := parse(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMistakesAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		header + "intervals: {fsat: 1s}":                                  `did you mean "intervals.fast"`,
		header + "Profile: k3s":                                           `did you mean "profile"`,
		header + "taints: [{key: a, klass: role}]":                        `did you mean "taints.class"`,
		header + "floors: {pid.availble: 5%}":                             `did you mean "pid.available"`,
		header + "floors: {pid.available: lots}":                          `"lots"`,
		header + "overrides: [{settings: {}}]":                            "its selector",
		header + "overrides: [{selector: a, settings: {listen: x}}]":      "cannot differ by pool",
		header + "overrides: [{selector: a, settings: {floors: {a: 1}}}]": "overrides: a: floors",
		header + "intervals: {fast: 5}":                                   "not a duration",
		header + "intervals: {fast: 0s}":                                  "at least",
		header + "strict: true\nstrict: false":                            "already set",
		header + "---\n" + header:                                         "several YAML documents",
		header + "#" + strings.Repeat(" ", 2<<20):                         "limit of 1 MiB",
		"apiVersion: nodevet/v2\nkeyOfTheFuture: true":                    `"nodevet/v2"`,
		"profile: k3s": "apiVersion",
	} {
		if _, err := parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheManualShowsEveryKeyWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	got, err := parse(strings.NewReader(example))
	want := Default()
	want.APIVersion, want.Kind = health.APIVersion, kind
	// Printing makes an empty list equal to none.
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, key := range keysOf(reflect.TypeFor[Config](), "") {
		if strings.HasPrefix(key, "checks.") || strings.HasPrefix(key, "overrides.") { // These have tables of their own.
			continue
		}
		if name := key[strings.LastIndex(key, ".")+1:]; !strings.HasPrefix(key, "taints.") && !strings.Contains(example, name+":") {
			t.Errorf("%s is missing", key)
		}
	}
}

func TestAStoredFileOfTheFirstVersionOpens(t *testing.T) {
	got, err := Load("testdata/v1.yaml")
	if err != nil || got.Holds.Recover.Duration != 20*time.Second || len(got.Taints) != 1 || got.Floors[health.PIDAvailable].Quantity != 2000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOverridesApplyInOrderAndLeaveTheConfigAsItWas(t *testing.T) {
	c, err := parse(strings.NewReader(sample + `overrides:
- {name: gpu, selector: pool=gpu, settings: {skip: [], floors: {memory.available: 1}, holds: {fail: 9s}, checks: [{id: a, remedy: old}, {id: b}]}}
- {selector: '!spot', settings: {holds: {fail: 7s}, checks: [{id: a, remedy: new}]}}
- {selector: pool=web, settings: {profile: k3s}}`))
	if err != nil {
		t.Fatal(err)
	}
	pool, applied := c.ForLabels(map[string]string{"pool": "gpu"})
	got := fmt.Sprint(applied, pool.Skip, len(pool.Floors), pool.Holds.Fail, pool.Holds.Warn, len(pool.Checks), pool.Checks[1].Remedy == "new", len(c.Floors), c.Skip)
	if want := "[gpu !spot] [] 2 7s 5s 2 true 1 [docker]"; got != want || pool.Profile != c.Profile {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, applied := c.ForLabels(nil); applied != nil {
		t.Errorf("%v apply to labels that are not known", applied)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sample)
	f.Add(header + "taints: [{key: a*, class: role}]\nchecks: [{id: a, file: {path: /a, equals: 1}}]\noverrides: [{selector: a=b, settings: {holds: {fail: 1s}}}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := parse(strings.NewReader(text))
		if err != nil {
			return
		}
		if applied, _ := config.ForLabels(map[string]string{"a": "b"}); applied.validateSettings() != nil {
			t.Errorf("%q loads, but is not valid with its overrides", text)
		}
	})
}
