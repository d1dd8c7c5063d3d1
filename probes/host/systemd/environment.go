package systemd

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Values maps NAME=VALUE pairs by name. Of two with one name, the later wins.
func Values(variables []string) map[string]string {
	values := map[string]string{}
	for _, variable := range variables {
		if name, value, found := strings.Cut(variable, "="); found {
			values[name] = value
		}
	}
	return values
}

// Environment returns the variables that the service is given: the whole host's, then its own, then those of its files.
// The error is for the first file that is there and cannot be read.
func (s *Service) Environment() (variables []string, unread error) {
	variables = hostEnvironment(s.host)
	for _, line := range s.Settings("Environment") {
		variables = append(variables, s.words(line)...)
	}
	for _, file := range s.EnvironmentFiles() {
		text, err := s.host.ReadText(file)
		if !errors.Is(err, fs.ErrNotExist) {
			unread = cmp.Or(unread, err)
		}
		variables = append(variables, ParseEnvironmentFile(text)...)
	}
	unset := s.words(strings.Join(s.Settings("UnsetEnvironment"), " "))
	return slices.DeleteFunc(variables, func(variable string) bool {
		name, _, assigns := strings.Cut(variable, "=")
		return !assigns || slices.Contains(unset, name) || slices.Contains(unset, variable)
	}), unread
}

// EnvironmentFiles lists the service's files of variables. A wildcard is followed in a file's name, but not in its directory's.
func (s *Service) EnvironmentFiles() []string {
	var files []string
	for _, setting := range s.Settings("EnvironmentFile") {
		file := s.specify(strings.TrimPrefix(setting, "-"))
		dir, pattern := path.Split(file)
		if !strings.ContainsAny(pattern, "*?[") {
			files = append(files, file)
			continue
		}
		for _, name := range s.host.Names(dir) {
			if matches, _ := path.Match(pattern, name); matches && name[0] != '.' {
				files = append(files, dir+name)
			}
		}
	}
	return files
}

// hostEnvironment returns what systemd gives every service: its DefaultEnvironment, and the kernel's systemd.setenv.
func hostEnvironment(h Host) []string {
	var main string
	var dropInDirs, variables []string
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		if main == "" {
			main, _ = h.ReadText(dir + "/systemd/system.conf")
		}
		dropInDirs = append(dropInDirs, dir+"/systemd/system.conf.d")
	}
	assignments := parse(main, "Manager")
	for _, file := range h.DropIns(".conf", dropInDirs...) {
		text, _ := h.ReadText(file)
		assignments = append(assignments, parse(text, "Manager")...)
	}
	for _, line := range valuesOf(assignments, "DefaultEnvironment") {
		variables = append(variables, (&Service{host: h}).words(line)...)
	}
	kernelArgs, _ := h.ReadText("/proc/cmdline")
	for _, arg := range words(kernelArgs, plainEscape) {
		if variable, found := strings.CutPrefix(arg, "systemd.setenv="); found {
			variables = append(variables, variable)
		}
	}
	return variables
}

// ParseEnvironmentFile returns a file's NAME=VALUE pairs. It is no shell script: a line with `export` is ignored.
func ParseEnvironmentFile(text string) []string {
	var variables []string
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		name, _, assigns := strings.Cut(line, "=")
		if !assigns || isComment(line) {
			text = rest
			continue
		}
		var value string
		value, text = readValue(text[len(name)+1:])
		if name = strings.TrimSpace(name); variableName.MatchString(name) {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

// readValue reads up to the end of a value, which may span lines. Quotes count only before its first plain character.
func readValue(text string) (value, rest string) {
	var out strings.Builder
	for text = strings.TrimLeft(text, " \t"); text != "" && (text[0] == '"' || text[0] == '\''); text = strings.TrimLeft(text, " \t") {
		var quoted string
		if text[0] == '"' {
			quoted, text = readUntil(text[1:], '"', "\"\\`$")
		} else {
			quoted, text, _ = strings.Cut(text[1:], "'")
		}
		out.WriteString(quoted)
	}
	plain, rest := readUntil(text, '\n', "")
	return out.String() + strings.TrimRight(plain, " \t"), rest
}

// readUntil reads up to a character. A backslash joins lines, and protects the characters given, or any if none is.
func readUntil(text string, end byte, protectable string) (read, rest string) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == end:
			return out.String(), text[i+1:]
		case text[i] != '\\' || i+1 == len(text):
			out.WriteByte(text[i])
		case text[i+1] == '\n':
			i++
		case protectable == "" || strings.IndexByte(protectable, text[i+1]) >= 0:
			i++
			out.WriteByte(text[i])
		default:
			out.WriteByte('\\')
		}
	}
	return out.String(), ""
}
