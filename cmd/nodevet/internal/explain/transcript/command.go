package transcript

import (
	"regexp"
	"slices"
	"strings"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// command is the kubectl command that the output follows. It names what a fragment does not.
type command struct{ verb, kind, name, namespace, container string }

var kubectlLine = regexp.MustCompile(`(?:^|[\s$#>.])(?:kubectl(?:\.exe)?|oc|k|kc) +((?:\S+ +){0,4}?(?:get|describe|logs|events)\b[^|;&>]*)`)

func parseCommand(line string) (c command, is bool) {
	if !strings.Contains(line, "get") && !strings.Contains(line, "describe") && !strings.Contains(line, "logs") && !strings.Contains(line, "events") {
		return c, false
	}
	match := kubectlLine.FindStringSubmatch(line)
	if match == nil {
		return c, false
	}
	var operands []string
	flag := ""
	for word := range strings.FieldsSeq(strings.NewReplacer("--namespace=", "-n ", "--namespace", "-n", "-n=", "-n ").Replace(match[1])) {
		switch {
		case flag == "-n" && isName(word):
			c.namespace = word
		case strings.HasPrefix(word, "-n") && isName(word[2:]):
			c.namespace = word[2:]
		case flag == "-c" && isName(word):
			c.container = word
		case flag == "" && !strings.HasPrefix(word, "-"):
			operands = append(operands, strings.Split(strings.TrimRight(word, ":,."), "/")...)
		}
		if flag = ""; slices.Contains([]string{"-n", "-c", "-o", "-l", "--context", "--kubeconfig"}, word) {
			flag = word
		}
	}
	operands = append(operands, "", "", "")
	if c.verb = operands[0]; c.verb == "logs" && objects.Lookup(operands[1]) == nil {
		operands = slices.Insert(operands, 1, "pod")
	}
	if kind := objects.Lookup(operands[1]); kind != nil {
		c.kind = kind.Name
	}
	// In a sentence the next word is no name, and a real pod's name nearly always ends the command or has a dash.
	if name := operands[2]; isName(name) && (operands[3] == "" || strings.Contains(name, "-")) {
		c.name = name
	}
	return c, true
}

// nameOf is the name that the command gives, if it is about that kind.
func (c command) nameOf(kind string) string {
	if c.kind == kind {
		return c.name
	}
	return ""
}
