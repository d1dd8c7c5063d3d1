package kubelet

import (
	"os"
	"regexp"
	"strings"
)

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?\w+=(.*)$`)
	// A word runs to the next space that is outside quotes.
	shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	unquote   = strings.NewReplacer(`"`, "", `'`, "")
)

// parseArgsFile reads flags from lines such as `--a="b"` (microk8s) or `KUBELET_ARGS="--a=b --c"` (systemd).
func parseArgsFile(text string, variables map[string]string) []string {
	var args []string
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		line = strings.TrimSpace(line)
		if match := assignment.FindStringSubmatch(line); match != nil {
			line = match[1]
			if quote := line[:min(1, len(line))]; quote == `"` || quote == `'` {
				line = strings.TrimSuffix(line[1:], quote)
			}
		}
		for _, word := range shellWord.FindAllString(line, -1) {
			if strings.HasPrefix(word, "#") {
				break
			}
			args = append(args, os.Expand(unquote.Replace(word), func(name string) string { return variables[name] }))
		}
	}
	return args
}
