package nodereport

import (
	"strings"
	"testing"

	"nodevet/agent/taints"
	"nodevet/cmd/internal/report"
)

func TestNodesAreGroupedByCauseWhateverTheirNames(t *testing.T) {
	var answer Report
	// The names of the first two are parts of the cause.
	for _, node := range [][2]string{{"a", "the disk is nearly full"}, {"is", "the disk is nearly full"}, {"w3", "the disk has no inodes"}} {
		answer.Nodes = append(answer.Nodes, taints.NodeReport{Name: node[0], Taints: []taints.Explanation{{Key: "k", Cause: node[1], Remedy: "look at " + node[0]}}})
	}
	var out strings.Builder
	if err := report.Write(&out, report.Text, answer, Print); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); !strings.Contains(text, "\na and is (details are those of a)\n") || !strings.Contains(text, "\nw3\n") {
		t.Errorf("got:\n%s", text)
	}
}
