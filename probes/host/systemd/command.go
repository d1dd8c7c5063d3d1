package systemd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// reference matches what systemd replaces inside a word. There, $NAME without braces is left alone.
var reference = regexp.MustCompile(`\$\$|\$\{\w*\}`)

// Command returns the service's ExecStart as its program will see it, and nil if it has none.
// An error means that a file of variables could not be read, so that words may be missing.
func (s *Service) Command() ([]string, error) {
	commands := s.Settings("ExecStart")
	if len(commands) == 0 {
		return nil, nil
	}
	argv := s.words(commands[0])
	program := strings.TrimLeft(argv[0], "-@:+!|")
	prefixes := strings.TrimSuffix(argv[0], program)
	argv[0] = program
	if strings.Contains(prefixes, "@") && len(argv) > 1 { // The second word is only the name that the program sees.
		argv = slices.Delete(argv, 1, 2)
	}
	if strings.Contains(prefixes, ":") {
		return argv, nil
	}
	variables, err := s.Environment()
	return expand(argv, Values(variables)), err
}

// expand splits $NAME into words, and keeps ${NAME} whole.
func expand(argv []string, values map[string]string) []string {
	var expanded []string
	for _, word := range argv {
		if name, found := strings.CutPrefix(word, "$"); found && !strings.HasPrefix(name, "{") && !strings.HasPrefix(name, "$") {
			expanded = append(expanded, words(values[name], plainEscape)...)
			continue
		}
		expanded = append(expanded, reference.ReplaceAllStringFunc(word, func(match string) string {
			if match == "$$" {
				return "$"
			}
			return values[strings.Trim(match, "${}")]
		}))
	}
	return expanded
}

// words splits a setting's value, and fills in its specifiers.
func (s *Service) words(value string) []string {
	all := words(value, cEscape)
	for i, word := range all {
		all[i] = s.specify(word)
	}
	return all
}

// specify fills in specifiers such as %N. Those that no node's unit has a use for stay as they are written.
func (s *Service) specify(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	prefix, instance, _ := strings.Cut(s.name, "@")
	last := prefix[strings.LastIndexByte(prefix, '-')+1:]
	hostName := s.host.Name()
	shortName, _, _ := strings.Cut(hostName, ".")
	return strings.NewReplacer(
		"%%", "%", "%n", s.name+".service", "%N", s.name, "%H", hostName, "%l", shortName,
		"%p", prefix, "%P", unit.UnitNameUnescape(prefix), "%i", instance, "%I", unit.UnitNameUnescape(instance),
		"%j", last, "%J", unit.UnitNameUnescape(last),
		"%E", "/etc", "%S", "/var/lib", "%t", "/run", "%C", "/var/cache", "%L", "/var/log", "%T", "/tmp", "%V", "/var/tmp",
		"%h", "/root", "%u", "root", "%U", "0", "%g", "root", "%G", "0",
	).Replace(text)
}
