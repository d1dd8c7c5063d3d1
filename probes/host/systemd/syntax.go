package systemd

import (
	"strconv"
	"strings"
)

const whitespace = " \t\r\n"

type assignment struct{ key, value string }

// parse returns the assignments in one section of a file.
func parse(text, section string) []assignment {
	var found []assignment
	inside := false
	for _, line := range logicalLines(text) {
		if strings.HasPrefix(line, "[") {
			inside = line == "["+section+"]"
		} else if key, value, assigns := strings.Cut(line, "="); assigns && inside {
			found = append(found, assignment{strings.TrimSpace(key), strings.TrimSpace(value)})
		}
	}
	return found
}

// logicalLines joins the lines that end in a backslash. A comment is dropped even from among those.
func logicalLines(text string) []string {
	var lines []string
	var joined strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if isComment(line) {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined.WriteString(line[:len(line)-1] + " ")
			continue
		}
		lines = append(lines, strings.TrimSpace(joined.String()+line))
		joined.Reset()
	}
	return append(lines, strings.TrimSpace(joined.String()))
}

func isComment(line string) bool {
	line = strings.TrimLeft(line, whitespace)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";")
}

func valuesOf(assignments []assignment, key string) []string {
	var values []string
	for _, a := range assignments {
		switch {
		case a.key != key:
		case a.value == "":
			values = nil
		default:
			values = append(values, a.value)
		}
	}
	return values
}

// escapeRule reads what follows a backslash, and returns its meaning and the text after it.
type escapeRule func(text string) (meaning, rest string)

// cEscape is the rule in a unit file, where \x20 and \s are spaces. An unknown escape stays as it is written.
func cEscape(text string) (meaning, rest string) {
	if i := strings.IndexByte(`s"';`, text[0]); i >= 0 {
		return ` "';`[i : i+1], text[1:]
	}
	char, multibyte, rest, err := strconv.UnquoteChar(`\`+text[:min(len(text), len("U0010FFFF"))], 0)
	if err != nil {
		return `\` + text[:1], text[1:]
	}
	rest = text[min(len(text), len("U0010FFFF"))-len(rest):]
	if multibyte {
		return string(char), rest
	}
	return string([]byte{byte(char)}), rest
}

// plainEscape is the rule inside a variable's value, where a backslash only protects the next character.
func plainEscape(text string) (meaning, rest string) { return text[:1], text[1:] }

// words splits text at the spaces outside quotes. Unlike in a shell, # starts no comment.
func words(text string, escape escapeRule) []string {
	var all []string
	for text = strings.TrimLeft(text, whitespace); text != ""; text = strings.TrimLeft(text, whitespace) {
		var word string
		word, text = firstWord(text, escape)
		all = append(all, word)
	}
	return all
}

func firstWord(text string, escape escapeRule) (word, rest string) {
	var out strings.Builder
	var quote byte
	for text != "" {
		char := text[0]
		text = text[1:]
		switch {
		case char == '\\' && text != "":
			var meaning string
			meaning, text = escape(text)
			out.WriteString(meaning)
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote == 0 && strings.IndexByte(whitespace, char) >= 0:
			return out.String(), text
		default:
			out.WriteByte(char)
		}
	}
	return out.String(), ""
}
