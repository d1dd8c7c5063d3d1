package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	kjson "sigs.k8s.io/json"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const shortestInterval = 50 * time.Millisecond

func (c *Config) validate() error {
	if c.APIVersion != health.APIVersion {
		return fmt.Errorf("apiVersion is %q, and this nodevet reads %q", c.APIVersion, health.APIVersion)
	}
	if c.Kind != "" && c.Kind != kind {
		return fmt.Errorf("kind is %q, and a nodevet config has kind %q", c.Kind, kind)
	}
	if err := c.validateSettings(); err != nil {
		return err
	}
	return c.validateOverrides()
}

func (c *Config) validateSettings() error {
	const mostPrograms = 64
	if c.MaxPrograms < 1 || c.MaxPrograms > mostPrograms {
		return fmt.Errorf("maxPrograms must be from 1 to %d", mostPrograms)
	}
	intervals := c.Intervals
	if min(intervals.Fast.Duration, intervals.Steady.Duration, intervals.Slow.Duration, intervals.Heartbeat.Duration) < shortestInterval {
		return fmt.Errorf("intervals: each must be at least %s", shortestInterval)
	}
	return errors.Join(validateSignals("warningMargins", c.WarningMargins), validateSignals("floors", c.Floors), c.Taints.Validate())
}

func validateSignals(key string, amounts map[health.ID]kubelet.Amount) error {
	for signal := range amounts {
		if valid := append(health.Signals(), health.HandlesAvailable); !slices.Contains(valid, signal) {
			return fmt.Errorf("%s: %w", key, words.Unknown("signal", string(signal), valid))
		}
	}
	return nil
}

// unknownKey rewords the decoder's complaint so that it offers the nearest valid key.
func unknownKey(err error) error {
	var field kjson.FieldError
	if !errors.As(err, &field) {
		return err
	}
	path := regexp.MustCompile(`\[\d+\]`).ReplaceAllString(field.FieldPath(), "")
	if key, inOverride := strings.CutPrefix(path, "overrides.settings."); inOverride && slices.Contains(keysOf(reflect.TypeFor[Config](), ""), key) {
		return fmt.Errorf("overrides: %s cannot differ by pool", key)
	}
	return words.Unknown("key", path, keysOf(reflect.TypeFor[Config](), ""))
}

// keysOf lists the dotted path of every key under a type.
func keysOf(t reflect.Type, prefix string) []string {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" && field.Anonymous {
			keys = append(keys, keysOf(field.Type, prefix)...)
		} else if name != "" && name != "-" {
			keys = append(keys, prefix+name)
			keys = append(keys, keysOf(field.Type, prefix+name+".")...)
		}
	}
	return keys
}
