// Package yamlfile splits a small YAML or JSON file into its documents.
package yamlfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	kyaml "k8s.io/apimachinery/pkg/util/yaml"

	"nodevet/probes/words"
)

// MaxSize is the largest file that is read. Config files are a few KiB.
const MaxSize = 1 << 20

// Documents returns each document that is not empty, converted by sigs.k8s.io/yaml's YAMLToJSON or its strict twin.
func Documents(text string, toJSON func([]byte) ([]byte, error)) ([][]byte, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the file is larger than the limit of %s", words.Bytes(MaxSize))
	}
	var documents [][]byte
	for reader := kyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			document, err = toJSON(document)
		}
		if err != nil {
			return nil, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
}
