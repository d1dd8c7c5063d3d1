package kubelet

import (
	"os"
	"regexp"
	"strings"

	"nodevet/probes/host"
)

var assignment = regexp.MustCompile(`^(?:export\s+)?\w+=(.*)$`)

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
		for _, word := range host.Words(line) {
			args = append(args, os.Expand(word, func(name string) string { return variables[name] }))
		}
	}
	return args
}
