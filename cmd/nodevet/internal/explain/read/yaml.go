package read

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v2"
)

var errAliases = errors.New("its YAML aliases expand past the limit of 32 MiB; write the objects out in full")

type document struct {
	line int
	text []byte
	// unfinished is true for the start of a List.
	unfinished bool
}

// readYAML reads one document. budget is what is left of the file's allowance for aliases.
func (r *Reader) readYAML(doc document, budget *int64) error {
	err := r.readDocument(doc, budget)
	if err == nil {
		return nil
	}
	return cmp.Or(doc.strayText(), err)
}

func (r *Reader) readDocument(doc document, budget *int64) error {
	tree, err := parse(doc.text)
	if err != nil {
		return doc.locate(err)
	}
	if tree == nil {
		return nil
	}
	*budget += int64(len(doc.text)) // Only what aliases add counts.
	tree = withTextKeys(tree, budget)
	if *budget = min(*budget, maxYAML); *budget < 0 {
		return doc.locate(errAliases)
	}
	top, _ := tree.(map[string]any)
	kind, _ := top["kind"].(string)
	if _, isList := top["items"]; isList && kind == "" && !doc.unfinished {
		return cutShort(doc.lastLine(), "before the `kind: List` that closes kubectl's output")
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return doc.locate(err)
	}
	// Keys are now sorted, so a List's kind follows its items.
	_, err = r.readJSON(bytes.NewReader(data), place{line: doc.line, itemKind: strings.TrimSuffix(kind, "List")}, doc.line)
	return err
}

// parse refuses what the library would drop unasked: a key's first value, and whatever follows the document.
func parse(text []byte) (tree any, err error) {
	decoder := yamltree.NewDecoder(bytes.NewReader(text))
	// Strict decoding would also refuse a key that overrides a merged one, which is what merging is for.
	merges := bytes.Contains(text, []byte("<<:"))
	decoder.SetStrict(!merges)
	if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var ordered yamltree.MapSlice
	if merges && yamltree.Unmarshal(text, &ordered) == nil {
		if err := repeatedKey(ordered); err != nil {
			return nil, err
		}
	}
	if err := decoder.Decode(new(any)); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("a second document follows; put `---` on a line of its own between them"))
	}
	return tree, nil
}

func repeatedKey(value any) error {
	var children []any
	switch value := value.(type) {
	case []any:
		children = value
	case yamltree.MapSlice:
		seen := map[string]bool{}
		for _, item := range value {
			key := fmt.Sprint(item.Key)
			if seen[key] {
				return givenTwice(key)
			}
			seen[key], children = true, append(children, item.Value)
		}
	}
	for _, child := range children {
		if err := repeatedKey(child); err != nil {
			return err
		}
	}
	return nil
}

// withTextKeys makes a tree fit for JSON, and takes its size from the budget. The library limits how many
// values aliases may produce, but not how long each is.
func withTextKeys(value any, budget *int64) any {
	*budget--
	switch value := value.(type) {
	case string:
		*budget -= int64(len(value))
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item, budget)
		}
	case map[any]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			name := fmt.Sprint(key)
			*budget -= int64(len(name))
			object[name] = withTextKeys(item, budget)
		}
		return object
	}
	return value
}

func (d document) lastLine() int { return d.line + newlines(bytes.TrimRight(d.text, " \r\n")) }

// locate turns the library's line within the document into a line of the file.
func (d document) locate(err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), d.line
	repeats, repeated := errors.AsType[*yamltree.TypeError](err)
	if repeated {
		message = repeats.Errors[0]
	}
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		digits, rest, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(digits); err == nil {
			message, line = rest, d.line+n-1
		}
	}
	switch {
	case repeated:
		return fmt.Errorf("line %d: a key is given twice (%.200s); keep one", line, message)
	case errors.Is(err, errAliases), strings.Contains(message, "excessive aliasing"):
		return fmt.Errorf("line %d: %w", line, errAliases)
	case strings.Contains(message, "max depth"):
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	case bytes.Contains(d.text, []byte("\u00a0")):
		return fmt.Errorf("line %d: not valid YAML; it has no-break spaces, as when copied from a web page: replace them with plain ones", line)
	case line >= d.lastLine() && line > d.line:
		return cutShort(d.lastLine(), "in the middle of the YAML ("+message+")")
	}
	return fmt.Errorf("line %d: not valid YAML: %.200s", line, message)
}

var (
	kubectlMessage = regexp.MustCompile(`(?m)^(?:Error from server|error: |Warning: |[EWI]\d{4} \d\d:|The connection to the server|Unable to connect to the server|No resources found)[^\r\n]*`)
	helmAction     = regexp.MustCompile(`\{\{-? *(?:\.(?:Values|Release|Chart)|include )`)
)

// strayText names what is mixed into a document that could not be read, if it is a usual suspect.
func (d document) strayText() error {
	lineOf := func(at int) int { return d.line + newlines(d.text[:at]) }
	if at := kubectlMessage.FindIndex(d.text); at != nil {
		return fmt.Errorf("line %d is a message from kubectl, not an object; deal with it, or delete the line: %.200q", lineOf(at[0]), d.text[at[0]:at[1]])
	}
	if at := helmAction.FindIndex(d.text); at != nil {
		return fmt.Errorf("line %d: this is a Helm template; render it first, with `helm template`", lineOf(at[0]))
	}
	return nil
}
