package render

import (
	"strings"
	"testing"

	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
)

func printed(t *testing.T, answer Report) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, report.Text, &answer, Print); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAGroupSaysWhoseDetailsItShows(t *testing.T) {
	var answer Report
	for _, name := range []string{"w1", "w2"} {
		answer.Nodes = append(answer.Nodes, Node{Name: name, Blockers: []Blocker{{Kind: filter.KindNodeSelector, Message: "the node has hostname=" + name}}})
	}
	if text := printed(t, answer); !strings.Contains(text, "w1 and w2 (details are those of w1)") {
		t.Error(text)
	}
}

func TestASnippetKeepsItsIndentationAroundHiddenCharacters(t *testing.T) {
	text := printed(t, Report{Fixes: []Fix{{Steps: []kubectl.Step{{YAML: "- key: a\n  value: \"\u202e\"\n"}}}}})
	if !strings.Contains(text, "        - key: a\n          value: \"\\u202e\"\n") {
		t.Error(text)
	}
}
