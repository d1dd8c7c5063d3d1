// Package report prints results and explanations for people and for programs.
package report

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"
)

// Format is an output format.
type Format string

// The formats.
const (
	Text Format = "text"
	// Wide is text that leaves nothing out.
	Wide Format = "wide"
	JSON Format = "json"
	YAML Format = "yaml"
)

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
