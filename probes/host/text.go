package host

import (
	"regexp"
	"strings"
)

var (
	// A word runs to the next space that is outside quotes.
	shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	unquote   = strings.NewReplacer(`"`, "", `'`, "")
)

// Words splits a line as a shell or systemd does, up to any comment, and drops the quotes.
func Words(line string) []string {
	var found []string
	for _, word := range shellWord.FindAllString(line, -1) {
		if strings.HasPrefix(word, "#") {
			break
		}
		found = append(found, unquote.Replace(word))
	}
	return found
}

// ConfigLines returns the lines of a file that are neither blank nor comments. One that cannot be read has none,
// and fails the audit.
func (h *Host) ConfigLines(path string) []string {
	text, _ := h.ReadText(path)
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' {
			lines = append(lines, line)
		}
	}
	return lines
}
