package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Given is all that a kubelet's files and flags set, whatever its version. The zero value is empty.
type Given struct {
	// values holds what counts in the end. Keys inside a group are joined by dots, and a flag with no key keeps its dashes.
	values map[string]value
	// written holds every key of every file, since the kubelet decodes them all.
	written []value
	flags   []flag
}

// value is one setting, in JSON's types, and the file or the flag that it came from.
type value struct {
	key    string
	is     any
	source string
	ofFlag bool
}

// flag is one flag on the command line.
type flag struct {
	name, source string
	// strict marks a flag that is certainly meant for the kubelet.
	strict bool
	// malformed marks one whose value is missing or of the wrong kind.
	malformed bool
}

// gatePrefix starts the key of each feature gate. Unlike other maps, theirs merges wherever it comes from.
const gatePrefix = "featureGates."

// AddFile lays a config file or a drop-in, as JSON, over what came before.
func (g *Given) AddFile(path string, document []byte) {
	var keys map[string]any
	if json.Unmarshal(document, &keys) == nil {
		g.addKeys("", keys, path)
	}
}

func (g *Given) addKeys(prefix string, keys map[string]any, path string) {
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		setting := value{key: prefix + name, is: keys[name], source: path}
		known, _ := lookUp(keyTable, setting.key)
		inner, isMap := setting.is.(map[string]any)
		switch {
		case setting.is == nil:
			maps.DeleteFunc(g.values, func(key string, _ value) bool { return key == setting.key || strings.HasPrefix(key, setting.key+".") })
			continue
		case isMap && (known.kind == aGroup || known.kind == gateMap):
			g.addKeys(setting.key+".", inner, path)
		default:
			g.set(setting)
		}
		g.written = append(g.written, setting)
	}
}

func (g *Given) set(setting value) {
	if g.values == nil {
		g.values = map[string]value{}
	}
	g.values[setting.key] = setting
}

// AddFlags lays flags over what came before. name says where a flag is, for people.
func (g *Given) AddFlags(args []string, strict bool, name func(flag string) string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		word, text, attached := strings.Cut(args[i], "=")
		if len(word) < 2 || word[0] != '-' || strings.HasPrefix(word, "-v") && word != "-vmodule" {
			continue
		}
		// With one dash, a long name is a row of short flags that the kubelet does not have.
		given := flag{name: strings.ReplaceAll(strings.TrimPrefix(word, "--"), "_", "-"), source: name(word), strict: strict}
		if known, found := lookUp(flagTable, given.name); found {
			switch {
			case attached:
			case known.kind == aSwitch || known.kind == anything:
				text = "true"
			case i+1 < len(args):
				i++
				text = args[i]
			default:
				given.malformed = true
			}
			given.malformed = given.malformed || !g.setFlag(known, given, text)
		}
		g.flags = append(g.flags, given)
	}
}

func (g *Given) setFlag(known entry, given flag, text string) (valid bool) {
	setting := value{key: known.key, is: text, source: given.source, ofFlag: true}
	if setting.key == "" {
		setting.key = "--" + given.name
	}
	var err error
	switch known.kind {
	case aSwitch:
		setting.is, err = strconv.ParseBool(text)
	case anInteger:
		var n int64
		n, err = strconv.ParseInt(text, 0, 64)
		setting.is = float64(n)
	case aFraction:
		setting.is, err = strconv.ParseFloat(text, 64)
	case aDuration:
		_, err = time.ParseDuration(text)
	case aList:
		var items []any
		if earlier := g.values[setting.key]; earlier.ofFlag {
			items, _ = earlier.is.([]any)
		}
		for _, item := range commaList(text) {
			items = append(items, item)
		}
		setting.is = items
	case aMap, gateMap:
		return g.setPairs(setting, known.kind, text)
	default:
	}
	if err == nil {
		g.set(setting)
	}
	return err == nil
}

func (g *Given) setPairs(setting value, of kind, text string) (valid bool) {
	pairs := map[string]any{}
	if earlier := g.values[setting.key]; earlier.ofFlag {
		pairs, _ = earlier.is.(map[string]any)
	}
	for _, pair := range commaList(text) {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			return false
		}
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		if pairs[name] = text; of == gateMap {
			on, err := strconv.ParseBool(text)
			if err != nil {
				return false
			}
			g.set(value{gatePrefix + name, on, setting.source, true})
		}
	}
	setting.is = pairs
	g.set(setting)
	return true
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// Text returns a key's text, or that of a flag such as "--lock-file", and where it is set. It is empty when not set.
func (g *Given) Text(key string) (text, source string) {
	text, _ = g.values[key].is.(string)
	return text, g.values[key].source
}

// Source names the file or the flag that last set a key. It is empty when none has.
func (g *Given) Source(key string) string { return g.values[key].source }

// On reports whether a switch is set to true.
func (g *Given) On(key string) bool { return g.values[key].is == true }

// Entries returns a map's entries.
func (g *Given) Entries(key string) map[string]string {
	entries := map[string]string{}
	pairs, _ := g.values[key].is.(map[string]any)
	for name, text := range pairs {
		entries[name], _ = text.(string)
	}
	return entries
}

func (g *Given) items(key string) []any {
	items, _ := g.values[key].is.([]any)
	return items
}

func (g *Given) duration(key string) time.Duration {
	text, _ := g.Text(key)
	duration, _ := time.ParseDuration(text)
	return duration
}

// Ignored lists the keys that a kubelet does not know. It logs them, and starts.
func (g *Given) Ignored(minor uint) (keys []string) {
	for _, setting := range g.written {
		known, found := lookUp(keyTable, setting.key)
		if top := !strings.Contains(setting.key, "."); top && minor <= Newest && (!found || !known.in(minor)) {
			keys = append(keys, setting.key)
		}
	}
	return keys
}
