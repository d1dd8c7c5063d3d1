package yamlfile

import (
	"bytes"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestEmptyDocumentsAreLeftOut(t *testing.T) {
	got, err := Documents("---\r\na: 1\r\n---\r\n# nothing\r\n---\r\nb: 2\r\n", yaml.YAMLToJSON)
	if err != nil || string(bytes.Join(got, nil)) != `{"a":1}{"b":2}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	if _, err := Documents(strings.Repeat("#", MaxSize+1), yaml.YAMLToJSON); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}
