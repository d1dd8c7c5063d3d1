package config

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"nodevet/probes/words"
)

const maxFileSize = 1 << 20

// Load reads a config file over the defaults. It refuses whatever it does not understand.
func Load(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	defer file.Close()
	config, err := parse(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func parse(file io.Reader) (Config, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return Config{}, err
	}
	if len(text) > maxFileSize {
		return Config{}, fmt.Errorf("the file is larger than the limit of %s", words.Bytes(maxFileSize))
	}
	config := Default()
	document, err := onlyDocument(text)
	if err != nil || document == nil {
		return config, err
	}
	strictErrors, err := kjson.UnmarshalStrict(document, &config)
	if err != nil {
		return Config{}, err
	}
	if len(strictErrors) > 0 {
		return Config{}, unknownKey(strictErrors[0])
	}
	return config, config.validate()
}

// onlyDocument returns the file's one YAML document as JSON, or nil when it holds only comments.
func onlyDocument(text []byte) ([]byte, error) {
	var only []byte
	for documents := kyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return only, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		switch {
		case err != nil:
			return nil, err
		case string(document) == "null":
		case only != nil:
			return nil, errors.New("the file holds several YAML documents, and a config is one: remove the --- between them")
		default:
			only = document
		}
	}
}
