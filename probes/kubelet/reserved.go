package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// reserve adds up kubeReserved and systemReserved.
func (c *configuration) reserve(s *Settings) error {
	totals := map[health.ID]*int64{"cpu": &s.ReservedMilliCPU, "memory": &s.ReservedMemory, "ephemeral-storage": &s.ReservedStorage, "pid": &s.ReservedPIDs}
	var first error
	for _, reserved := range []Thresholds{c.kubeReserved, c.systemReserved} {
		for _, name := range slices.Sorted(maps.Keys(reserved)) {
			entry := reserved[name]
			amount, err := ParseAmount(entry.Text)
			switch {
			case totals[name] == nil:
				err = fmt.Errorf("kubeReserved or systemReserved: %w", words.Unknown("resource", string(name), slices.Sorted(maps.Keys(totals))))
			case err != nil || strings.HasSuffix(entry.Text, "%"):
				err = fmt.Errorf("the %s in kubeReserved or systemReserved: %q is not a quantity such as 500m or 1Gi", name, entry.Text)
			case name == "cpu":
				quantity, _ := resource.ParseQuantity(entry.Text)
				s.ReservedMilliCPU += quantity.MilliValue()
			default:
				*totals[name] += amount.Quantity
			}
			if err != nil {
				first = cmp.Or(first, fmt.Errorf("%s: %w", entry.Source, err))
			}
		}
	}
	if c.ReservedSystemCPUs != "" { // That list takes the place of both reservations.
		s.ReservedMilliCPU = 0
	}
	return first
}
