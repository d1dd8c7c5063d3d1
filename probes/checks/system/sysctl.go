package system

import (
	"fmt"

	"nodevet/probes/health"
)

// sysctl is a kernel setting and a value for it.
type sysctl struct {
	name  string
	value int64
}

func (s sysctl) String() string { return fmt.Sprintf("%s=%d", s.name, s.value) }

// judgeTable holds a kernel table to its limit. Entries come and go, so a table that overflows reads as just short of full.
func (s checks) judgeTable(reason health.Reason, table string, used int64, limit sysctl) health.Result {
	const nearlyFull, full = 0.9, 0.99
	share := float64(used) / float64(limit.value)
	if limit.value <= 0 || share < nearlyFull {
		return health.Passed("%s has %d entries, well within %s", table, used, limit.name).WithFacts(measured(used, limit.value))
	}
	return failIf(share >= full)(reason, "%s has %d entries, and %s is %d", table, used, limit.name, limit.value).
		WithRemedy("find what holds them, or %s", s.Advice().Sysctls(sysctl{limit.name, max(4*used, 1<<17)}.String())).
		WithFacts(measured(used, limit.value))
}
