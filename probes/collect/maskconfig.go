package collect

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"nodevet/probes/words/redact"
)

// config masks a file of YAML, TOML, JSON or flags. It goes by lines, since the file that matters may not parse.
func (s *secrets) config(text string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	var (
		out     strings.Builder
		inTable bool
		value   hiddenValue
	)
	for line := range strings.Lines(text) {
		line = withoutComment(strings.TrimRight(line, "\r\n"))
		trimmed := strings.TrimSpace(line)
		parts := setting().FindStringSubmatch(line)
		switch {
		case value.continuesOn(line):
			if parts == nil {
				s.remember(strings.TrimPrefix(trimmed, "- "))
			}
			line = line[:indentOf(line)] + redact.Mask
		case strings.HasPrefix(trimmed, "#"), strings.HasPrefix(trimmed, ";"):
			line = "#" // A comment can say anything. Its line stays, for the errors that give a line's number.
		case strings.HasPrefix(trimmed, "["):
			inTable = tomlTable().MatchString(line)
		case parts != nil && !isSwitch(parts[4]) && (inTable || redact.NamesSecret(parts[3]) || holdsSecret(parts[4])):
			if redact.NamesSecret(parts[3]) {
				s.remember(parts[4])
			}
			value, line = hiddenValueOf(len(parts[1]), parts[4]), parts[1]+parts[2]+redact.Mask
		}
		out.WriteString(line + "\n")
	}
	return redactLines(s.flags(out.String()))
}

// withoutComment leaves only the mark of a comment that ends a line.
func withoutComment(line string) string {
	quoted := false
	for i := range len(line) {
		quoted = quoted != (line[i] == '"')
		if line[i] == '#' && !quoted && i > 0 && strings.ContainsRune(" \t]", rune(line[i-1])) {
			return line[:i+1]
		}
	}
	return line
}

// holdsSecret looks into a value such as {password = "..."}.
func holdsSecret(value string) bool {
	return strings.Contains(value, "{") &&
		slices.ContainsFunc(inlineTable().FindAllStringSubmatch(value, -1), func(match []string) bool { return redact.NamesSecret(match[1]) })
}

// hiddenValue follows a masked value over further lines. The zero value has none.
type hiddenValue struct {
	open   bool
	indent int
	// closer ends the value, where it is not the indentation that does.
	closer string
}

func hiddenValueOf(indent int, start string) hiddenValue {
	value := hiddenValue{open: true, indent: indent}
	for _, quotes := range []string{`"""`, `'''`} {
		if strings.Count(start, quotes) == 1 {
			value.closer = quotes
		}
	}
	if strings.Count(start, "[") > strings.Count(start, "]") && strings.HasPrefix(start, "[") {
		value.closer = "]"
	}
	return value
}

func (v *hiddenValue) continuesOn(line string) bool {
	indent := indentOf(line)
	switch {
	case !v.open, indent == len(line):
		return false
	case v.closer != "":
		v.open = !strings.Contains(line, v.closer)
		return true
	}
	// YAML lets a list stand as far left as its key.
	v.open = indent > v.indent || indent == v.indent && strings.HasPrefix(line[indent:], "- ")
	return v.open
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
