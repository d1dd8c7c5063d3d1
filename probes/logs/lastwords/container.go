package lastwords

import (
	"cmp"

	"nodevet/probes/logs"
)

// OfContainer picks from the log of one run of a container the line that says why it ended. It is fit to show, or empty.
func OfContainer(lines []logs.Line) string {
	var only run
	for _, line := range lines {
		only.add(line, logs.Parse(line.Text))
	}
	return logs.Quote(cmp.Or(only.said(), only.lastError))
}
