package report

import (
	"strings"
	"testing"
)

func TestABriefRowFitsTheTerminal(t *testing.T) {
	for width := 20; width < 200; width++ {
		var out strings.Builder
		page := newPage(&out)
		page.width = width
		page.Table([][]string{{"NODE", "CAUSE"}, {"ip-10-0-0-1.local", strings.Repeat("a long cause ", 40)}}, true)
		_ = page.out.Flush()
		rows := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		if len(rows) != 2 || len(rows[1]) >= width || width > 40 && !strings.HasSuffix(rows[1], "...") {
			t.Errorf("at %d columns:\n%s", width, &out)
		}
	}
}
