// Package report prints results and explanations for people and for programs.
package report

import (
	"encoding/json"
	"io"
	"slices"

	"sigs.k8s.io/yaml"

	"nodevet/probes/words"
)

// Format is an output format. It is also a flag value.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
	YAML Format = "yaml"
)

// Formats lists every format.
func Formats() []Format { return []Format{Text, JSON, YAML} }

// Set parses a flag's value.
func (f *Format) Set(name string) error {
	if !slices.Contains(Formats(), Format(name)) {
		return words.Unknown("format", name, Formats())
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the value in a flag's help.
func (*Format) Type() string { return "format" }

// Write prints a document as JSON or YAML, or as text by the given function.
func Write[D any](out io.Writer, format Format, document D, text func(*Page, D)) error {
	switch format {
	case JSON:
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(document)
	case YAML:
		encoded, err := yaml.Marshal(document)
		if err == nil {
			_, err = out.Write(encoded)
		}
		return err
	default:
		page := newPage(out)
		text(page, document)
		return page.out.Flush()
	}
}
