package schema

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"nodevet/probes/words"
)

// Mistake is a setting over which a kubelet exits as it starts.
type Mistake struct {
	// Subject is the key, the gate or the flag, with its dashes. Source is the file or the flag that sets it.
	Subject, Source string
	// Unheard marks a name that no kubelet has had, and that a vendor's build may.
	Unheard bool
	text    string
}

func (m Mistake) Error() string { return m.text }

// zeroCounts marks, in the table of keys, one whose zero is not a way to ask for its default.
const zeroCounts = "zero"

// judge collects the mistakes of one version.
type judge struct {
	*Given
	minor    uint
	mistakes []Mistake
}

// Mistakes returns what a kubelet 1.minor refuses. For 0, the unknown version, that is what every kubelet refuses.
func (g *Given) Mistakes(minor uint) []Mistake {
	if minor == 0 {
		newest := g.Mistakes(Newest)
		return slices.DeleteFunc(g.Mistakes(Oldest), func(old Mistake) bool {
			return old.Unheard || !slices.ContainsFunc(newest, func(m Mistake) bool { return m.text == old.text })
		})
	}
	j := &judge{Given: g, minor: minor}
	j.checkFlags()
	j.checkKinds()
	j.checkGates()
	j.checkOverriddenGates()
	j.checkRanges()
	j.checkChoices()
	j.checkFeatures()
	j.checkConflicts()
	j.checkRegistration()
	j.checkCPUOptions()
	return j.mistakes
}

// covered reports whether the tables have every name that this version has.
func (j *judge) covered() bool { return j.minor >= Oldest && j.minor <= Newest }

// wrong blames the file or the flag that last set a key.
func (j *judge) wrong(key, format string, args ...any) { j.blame(j.values[key], format, args...) }

func (j *judge) blame(setting value, format string, args ...any) {
	name := strings.Replace(setting.key, gatePrefix, "the feature gate ", 1)
	text := setting.source + ": " + name + " " + fmt.Sprintf(format, args...)
	if strings.HasPrefix(name, "--") {
		text = setting.source + " " + fmt.Sprintf(format, args...)
	}
	j.mistakes = append(j.mistakes, Mistake{Subject: setting.key, Source: setting.source, text: text})
}

// has reports whether a key is set, and means something to this version. A zero in a file stands for the default.
func (j *judge) has(key string) bool {
	setting, set := j.values[key]
	known, found := lookUp(keyTable, key)
	switch {
	case !set:
		return false
	case setting.ofFlag || !found:
		return true
	case !known.in(j.minor) || misfit(setting.is, known.kind) != "":
		return false
	}
	return known.key == zeroCounts || !slices.Contains([]string{"", "0", "0s", "[]", "map[]"}, fmt.Sprint(setting.is))
}

func (j *judge) checkFlags() {
	for _, given := range j.flags {
		known, found := lookUp(flagTable, given.name)
		subject := value{key: "--" + given.name, source: given.source}
		switch {
		case !found && given.strict && j.covered():
			j.blame(subject, "is not a flag of the kubelet's%s", suggestion(given.name, Flags(j.minor), "--"))
			j.mistakes[len(j.mistakes)-1].Unheard = true
		case !found:
		case known.gone > 0 && j.minor >= known.gone:
			j.blame(subject, "was removed in 1.%d, and this kubelet is 1.%d", known.gone, j.minor)
		case j.minor < known.from && known.from > Oldest:
			j.blame(subject, "came in 1.%d, and this kubelet is 1.%d", known.from, j.minor)
		case given.malformed:
			j.blame(subject, "must be given %s", cmp.Or(wanted(known.kind), "a value"))
		}
	}
}

func suggestion(name string, valid []string, prefix string) string {
	const slip = 3
	if nearest, edits := words.Nearest(name, valid); edits <= slip {
		return "; did you mean " + prefix + nearest + "?"
	}
	return ""
}

func wanted(of kind) string {
	return map[kind]string{
		aSwitch: "true or false", anInteger: "a whole number", aFraction: "a number", aDuration: "a duration such as 1m30s",
		aText: "text, in quotes", aList: "a list", aMap: "names with text for their values", aGroup: "a map", gateMap: "names with true or false for their values",
	}[of]
}

// misfit returns what a file's value must be, unless it is that.
func misfit(is any, of kind) string {
	fits := of == anything
	isNotText := func(item any) bool { _, text := item.(string); return !text && item != nil }
	switch is := is.(type) {
	case bool:
		fits = fits || of == aSwitch
	case float64:
		fits = fits || of == aFraction || of == anInteger && is == math.Trunc(is)
	case string:
		_, err := time.ParseDuration(is)
		fits = fits || of == aText || of == aDuration && err == nil
	case []any:
		fits = fits || of == aList
	case map[string]any:
		fits = fits || of == aGroup || of == gateMap || of == aMap && !slices.ContainsFunc(slices.Collect(maps.Values(is)), isNotText)
	}
	if fits {
		return ""
	}
	return wanted(of)
}

func (j *judge) checkKinds() {
	for _, setting := range j.written {
		if known, found := lookUp(keyTable, setting.key); found && known.in(max(j.minor, Oldest)) && misfit(setting.is, known.kind) != "" {
			j.blame(setting, "must hold %s", wanted(known.kind))
		}
	}
}

// enabled reports whether a gate is on, or may be. One that this version lacks guards nothing.
func (j *judge) enabled(name string) bool {
	if on, set := j.values[gatePrefix+name].is.(bool); set {
		return on
	}
	gate := GateIn(name, j.minor)
	return gate.Default || !gate.Known || j.On(gatePrefix+"AllAlpha") || j.On(gatePrefix+"AllBeta") || !j.covered()
}

func (j *judge) checkGates() {
	var switchedOff []string
	for _, key := range slices.Sorted(maps.Keys(j.values)) {
		name, isGate := strings.CutPrefix(key, gatePrefix)
		if !isGate {
			continue
		}
		switch gate, on := GateIn(name, j.minor), j.On(key); {
		case !gate.Known && gate.Since > 0:
			j.wrong(key, "was removed by 1.%d, and this kubelet is 1.%d", gate.Since, j.minor)
		case !j.covered():
		case !gate.Known && row(gateTable, name) != nil:
			j.wrong(key, "is newer than this kubelet, which is 1.%d", j.minor)
		case !gate.Known:
			j.wrong(key, "is not one of the kubelet's%s", suggestion(name, Gates(), ""))
			j.mistakes[len(j.mistakes)-1].Unheard = true
		case gate.Locked && on != gate.Default:
			j.wrong(key, "is locked to %t in 1.%d", gate.Default, j.minor)
		case on:
			if off := slices.DeleteFunc(gate.Needs, j.enabled); len(off) > 0 {
				j.wrong(key, "needs %s, which is off", words.List(off))
			}
		default:
			switchedOff = append(switchedOff, name)
		}
	}
	j.checkDependents(switchedOff)
}

// checkOverriddenGates finds a locked gate in a file, which the kubelet applies before it comes to the flag that corrects it.
func (j *judge) checkOverriddenGates() {
	for _, setting := range j.written {
		name, isGate := strings.CutPrefix(setting.key, gatePrefix)
		if gate := GateIn(name, j.minor); isGate && j.minor >= 34 && gate.Locked && setting.is == any(!gate.Default) && j.On(setting.key) == gate.Default {
			j.blame(setting, "is locked to %t in 1.%d", gate.Default, j.minor)
		}
	}
}

// checkDependents finds the gates that are on by default, and need one that the user has switched off.
func (j *judge) checkDependents(switchedOff []string) {
	_, wholesale := j.values[gatePrefix+"AllBeta"]
	for _, off := range switchedOff {
		dependents := slices.DeleteFunc(Gates(), func(name string) bool {
			_, set := j.values[gatePrefix+name]
			gate := GateIn(name, j.minor)
			return set || !gate.Default || !slices.Contains(gate.Needs, off)
		})
		if len(dependents) > 0 && !wholesale {
			j.wrong(gatePrefix+off, "is off, so in 1.%d %s must be off too", j.minor, words.List(dependents))
		}
	}
}
