package describe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	"nodevet/probes/description"
	"nodevet/probes/words"
	"nodevet/probes/yamlfile"
)

// file reads a config file, and reports whether it is there.
func (s *sheet) file(name string) (text string, from origin, found bool) {
	info, err := s.host.Stat(name)
	if !s.ok(err) {
		return "", from, false
	}
	if info.Size() > yamlfile.MaxSize {
		s.fail(fmt.Errorf("%s is larger than the limit of %s", name, words.Bytes(yamlfile.MaxSize)))
		return "", from, false
	}
	text, err = s.host.ReadText(name)
	return text, origin{name, info.ModTime()}, s.ok(err)
}

// word reads one of the kernel's files. It is empty if there is none.
func (s *sheet) word(name string) string {
	data, err := s.host.ReadFile(name)
	s.ok(err)
	return strings.TrimSpace(string(data))
}

// list returns the paths in a directory that have one of the suffixes, or with none all of them, in order.
func (s *sheet) list(dir string, suffixes ...string) (paths []string) {
	entries, err := s.host.ReadDir(dir)
	s.ok(err)
	for _, entry := range entries {
		if suffixes == nil || slices.Contains(suffixes, path.Ext(entry.Name())) {
			paths = append(paths, strings.TrimRight(dir, `/\`)+"/"+entry.Name())
		}
	}
	return paths
}

// eachLine visits the lines of a file that are neither blank nor comments.
func (s *sheet) eachLine(name string, visit func(line string, from origin)) {
	text, from, _ := s.file(name)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' {
			visit(line, from)
		}
	}
}

// dropIns lists *.conf files as systemd orders them.
func (s *sheet) dropIns(dirs ...string) []string {
	audited, audit := s.host.Audited()
	files := audited.DropIns(".conf", dirs...)
	s.ok(audit.Take())
	return files
}

// tree is a parsed config file.
type tree = map[string]any

type parser func(text string, into *tree) error

func parseTOML(text string, into *tree) error { return toml.Unmarshal([]byte(text), into) }

func parseJSON(text string, into *tree) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), into)
}

// parseYAML takes the first document, as the kubelet does.
func parseYAML(text string, into *tree) error {
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil || len(documents) == 0 {
		return err
	}
	return json.Unmarshal(documents[0], into)
}

// parse returns nil for a file that is absent. The parser's own words are left out, since they may quote a secret.
func (s *sheet) parse(name string, parse parser) (parsed tree, from origin) {
	text, from, found := s.file(name)
	if found && parse(text, &parsed) != nil {
		s.setAside(description.Key{Section: description.Syntax, Name: name}, description.Present, origin{modified: from.modified})
		s.fail(fmt.Errorf("%s has a syntax error", name))
		return nil, from
	}
	return parsed, from
}

// flatten visits each value of a tree under its dotted path. A list of plain values is one value, and a null is nil.
func flatten(prefix string, node any, visit func(name string, value *string)) {
	join := func(key string) string { return strings.TrimPrefix(prefix+"."+key, ".") }
	switch node := node.(type) {
	case nil:
		visit(prefix, nil)
	case tree:
		for key, child := range node {
			flatten(join(key), child, visit)
		}
	case []any:
		var plain []string
		for i, child := range node {
			switch child := child.(type) {
			case tree: // A CNI plugin goes by its type, so that one more in the chain does not rename the rest.
				kind, _ := child["type"].(string)
				flatten(join(cmp.Or(kind, strconv.Itoa(i))), child, visit)
			case []any:
				flatten(join(strconv.Itoa(i)), child, visit)
			default:
				plain = append(plain, spell(child))
			}
		}
		if len(plain) > 0 || len(node) == 0 {
			visit(prefix, new(strings.Join(plain, ",")))
		}
	default:
		visit(prefix, new(spell(node)))
	}
}

func spell(value any) string {
	if number, is := value.(float64); is {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// setTree records a parsed file. An empty value is how generated configs spell a default, so it is left out.
func (s *sheet) setTree(prefix string, parsed tree, from origin) {
	flatten("", parsed, func(name string, value *string) {
		if value != nil && *value != "" {
			s.set(prefix+pluginNames.Replace(name), *value, from)
		}
	})
}

var pluginNames = strings.NewReplacer("plugins.io.containerd.grpc.v1.cri.", "cri.", "plugins.io.containerd.cri.v1.", "cri.", "plugins.io.containerd.", "")

// eachFlag visits the flags of a command line, without their dashes. A switch has the value true.
func eachFlag(args []string, visit func(name, value string)) {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, inline := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !inline {
			if value = "true"; i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				value = args[i+1]
			}
		}
		visit(name, value)
	}
}

// add appends to a setting that may be given more than once.
func (s *sheet) add(name, value string, from origin) {
	value = masked(name, value)
	if before, repeat := s.settings[name]; repeat {
		value = before.Value + "," + value
	}
	s.setPlain(name, value, from)
}
