package filter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nodevet/cmd/nodevet/internal/explain/filter"
)

func TestTheSchedulersMessageIsReadInEveryReleasesWords(t *testing.T) {
	for message, want := range map[string]string{
		"0/6 nodes are available: 1 node(s) had untolerated taint {pool: gpu}, 5 Insufficient nvidia.com/gpu. preemption: 0/6 nodes are available: 6 No preemption victims found.": "6: 1 pool, 5 nvidia.com/gpu",
		"0/3 nodes are available: 1 node(s) had taint {node-role.kubernetes.io/master: }, that the pod didn't tolerate, 2 Insufficient cpu.":                                       "3: 1 node-role.kubernetes.io/master, 2 cpu",
		"0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient memory. no new claims to deallocate, preemption: 0/3 nodes are available":                     "3: 1 , 2 memory",
		`0/2 nodes are available: persistentvolumeclaim "data" not found. preemption: not eligible`:                                                                                "2: 0 data",
		"No nodes are available that match all of the predicates: Insufficient cpu (2), PodToleratesNodeTaints (1).":                                                               "-1: 2 cpu, 1 ",
		"0/4 nodes are available": "4: ",
	} {
		refusal := filter.ParseRefusal(message, time.Time{})
		var counts []string
		for _, count := range refusal.Counts {
			counts = append(counts, fmt.Sprint(count.Nodes, " ", count.Key))
		}
		if got := fmt.Sprint(refusal.Nodes, ": ", strings.Join(counts, ", ")); got != want {
			t.Errorf("%s: %q, want %q", message, got, want)
		}
	}
}
