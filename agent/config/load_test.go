package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"nodevet/probes"
)

const (
	header = "apiVersion: nodevet/v1\nkind: Config\n"
	sample = header + "skip: [docker]\nintervals:\n  fast: 1s\nfloors:\n  pid.available: 500\nwarningMargins:\n  nodefs.available: 7.5%\n"
)

func TestAFileLoadsTheSameHoweverItWasSaved(t *testing.T) {
	want := Default()
	want.APIVersion, want.Kind, want.Skip, want.Intervals.Fast.Duration = probes.APIVersion, kind, []string{"docker"}, time.Second
	want.Floors = map[probes.ID]probes.Amount{probes.PIDAvailable: {Quantity: 500}}
	want.WarningMargins = map[probes.ID]probes.Amount{probes.NodeFSAvailable: {Percent: 7.5}}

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
		header + "intervals: {fsat: 1s}":               `did you mean "intervals.fast"`,
		header + "Profile: k3s":                        `did you mean "profile"`,
		header + "taints: [{key: a, clas: role}]":      `did you mean "taints.class"`,
		header + "floors: {pid.availble: 5%}":          `did you mean "pid.available"`,
		header + "floors: {pid.available: lots}":       `"lots"`,
		header + "intervals: {fast: 5}":                "not a duration",
		header + "intervals: {fast: 0s}":               "at least",
		header + "strict: true\nstrict: false":         "already set",
		header + "---\n" + header:                      "several YAML documents",
		header + "#" + strings.Repeat(" ", 2<<20):      "limit of 1 MiB",
		"apiVersion: nodevet/v2\nkeyOfTheFuture: true": `"nodevet/v2"`,
		"profile: k3s":                                 "apiVersion",
	} {
		if _, err := parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}
