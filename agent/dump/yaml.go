package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

var errAliases = errors.New("its YAML aliases expand past the limit of 32 MiB; write the objects out in full")

type document struct {
	line int
	text []byte
}

func (r *Reader) readYAML(in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(in, maxYAML+1))
	if err != nil {
		return err
	}
	if len(text) > maxYAML {
		return fmt.Errorf("YAML larger than the limit of 32 MiB; use `%s`, which is read as a stream", command)
	}
	budget := 2 * maxYAML // the text itself, and as much again for aliases
	for _, doc := range split(text) {
		if err := r.readDocument(doc, &budget); err != nil {
			if format := humanFormat(doc.text); format != "" {
				return fmt.Errorf("this is %s, which leaves out what is needed; use `%s`", format, command)
			}
			if stray := doc.strayText(); stray != nil {
				return stray
			}
			return err
		}
	}
	return nil
}

func (r *Reader) readDocument(doc document, budget *int) error {
	err := spendOnAliases(doc.text, budget)
	var data []byte
	if err == nil {
		data, err = yaml.YAMLToJSON(doc.text)
	}
	if err != nil {
		return doc.locate(err)
	}
	if string(data) == "null" {
		return nil
	}
	// Keys are now sorted, so a List's kind follows its items.
	var list struct {
		Kind  string          `json:"kind"`
		Items json.RawMessage `json:"items"`
	}
	if json.Unmarshal(data, &list) == nil && list.Items != nil && list.Kind == "" {
		return cutShort(doc.lastLine(), "before the `kind: List` that closes kubectl's output")
	}
	return r.readJSON(bytes.NewReader(data), place{line: doc.line, itemKind: strings.TrimSuffix(list.Kind, "List")})
}

// split cuts text at `---`, at the fences and prompts of a paste, and where a second top-level
// apiVersion shows that two outputs were appended: YAML would silently keep only the last.
func split(text []byte) []document {
	var docs []document
	prompt := regexp.MustCompile(`^(?:\$|PS [^>]*>|(?:\(\S+\) )?\[?[\w.-]+@[\w.-]+[^$#]*[$#])(?:\s|$)`)
	start, startLine, at, number, versioned := 0, 1, 0, 0, false
	for line := range bytes.Lines(text) {
		number++
		version := bytes.HasPrefix(line, []byte("apiVersion:"))
		if separates(line) || line[0] != ' ' && prompt.Match(line) {
			docs = append(docs, document{startLine, text[start:at]})
			start, startLine, versioned = at+len(line), number+1, false
		} else if version && versioned {
			docs = append(docs, document{startLine, text[start:at]})
			start, startLine = at, number
		}
		versioned = versioned || version
		at += len(line)
	}
	return append(docs, document{startLine, text[start:]})
}

func separates(line []byte) bool {
	if rest, ok := bytes.CutPrefix(line, []byte("---")); ok {
		rest = bytes.TrimSpace(rest)
		return len(rest) == 0 || rest[0] == '#'
	}
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("%YAML"))
}

func (d document) lastLine() int { return d.line + newlines(bytes.TrimRight(d.text, " \r\n")) }

// locate turns the library's line within the document into a line of the file.
func (d document) locate(err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), d.line
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		digits, rest, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(digits); err == nil {
			message, line = rest, d.line+n-1
		}
	}
	switch {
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

// spendOnAliases measures a document that has anchors before it is expanded. The library
// limits how many values aliases may produce, but not how long each is.
func spendOnAliases(text []byte, budget *int) error {
	if !bytes.Contains(text, []byte("*")) || !regexp.MustCompile(`(?:^|[\s\[{,:?])&[\w-]`).Match(text) {
		return nil
	}
	var tree any
	if err := yamltree.Unmarshal(text, &tree); err != nil {
		return err
	}
	if *budget -= weigh(tree); *budget < 0 {
		return errAliases
	}
	return nil
}

func weigh(value any) int {
	size := 4
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += weigh(item)
		}
	case map[any]any:
		for key, item := range value {
			size += weigh(key) + weigh(item)
		}
	}
	return size
}

// strayText names what is mixed into a document that could not be read, if it is a usual suspect.
func (d document) strayText() error {
	lineOf := func(at int) int { return d.line + newlines(d.text[:at]) }
	kubectl := regexp.MustCompile(`(?m)^(?:Error from server|error: |Warning: |[EWI]\d{4} \d\d:|The connection to the server|Unable to connect to the server|No resources found)[^\r\n]*`)
	if at := kubectl.FindIndex(d.text); at != nil {
		return fmt.Errorf("line %d is a message from kubectl, not an object; deal with it, or delete the line: %.200q", lineOf(at[0]), d.text[at[0]:at[1]])
	}
	if at := regexp.MustCompile(`\{\{-? *(?:\.(?:Values|Release|Chart)|include )`).FindIndex(d.text); at != nil {
		return fmt.Errorf("line %d: this is a Helm template; render it first, with `helm template`", lineOf(at[0]))
	}
	return nil
}

// humanFormat recognises what kubectl prints for people rather than programs.
func humanFormat(text []byte) string {
	head := text[:min(len(text), 4096)]
	switch {
	case regexp.MustCompile(`(?m)^\s*Name: {2,}\S`).Match(head):
		return "the output of `kubectl describe`"
	case regexp.MustCompile(`(?m)^\s*(NAMESPACE\s+)?NAME\s+[A-Z]{3}`).Match(head):
		return "a table from `kubectl get`"
	}
	return ""
}
