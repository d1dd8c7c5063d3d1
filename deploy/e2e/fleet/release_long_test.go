//go:build e2e && long && linux

package fleet

import (
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

func TestUpgradeFromTheFirstReleaseAndBack(t *testing.T) {
	t.Parallel()
	upgradeAndRollBack(t, lab.Released(t, lab.FirstRelease), "", "NodevetHostDiskProblem")
}
