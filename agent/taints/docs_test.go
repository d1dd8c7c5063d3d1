package taints

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"nodevet/probes/words"
)

func TestTheManualListsTheCatalogue(t *testing.T) {
	var table strings.Builder
	table.WriteString("|---|---|---|---|---|---|\n")
	for _, e := range known {
		returns, overdue := "no", "-"
		if e.Returns {
			returns = "yes"
		}
		if e.OverdueAfter.Duration > 0 {
			overdue = words.Span(e.OverdueAfter.Duration)
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s | %s |\n", strings.TrimSuffix(e.Key+"="+e.Value, "="), e.Class, e.Owner, e.Meaning, returns, overdue)
	}
	manual, err := os.ReadFile("../../docs/taints.md")
	if err != nil || !strings.Contains(string(manual), table.String()+"\n") {
		t.Errorf("docs/taints.md (%v) should hold this table:\n%s", err, table.String())
	}
}
