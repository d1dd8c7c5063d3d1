package network

import (
	"nodevet/probes/health"
	"nodevet/probes/logs"
)

// ContactIn judges the last failure to report to the API server in a saved log of the kubelet's, if it has one.
func ContactIn(lines []logs.Line) (health.Result, bool) {
	var c contact
	for _, line := range lines {
		if logs.ContainsAny(line.Text, heartbeats...) {
			c.read(line)
		}
	}
	result := health.Failed(c.current.reason, "the kubelet could not report to the API server: %s", c.current.quote).WithRemedy("%s", c.current.remedy)
	result.ID = contactID
	return result, c.current.quote != ""
}
