package host_test

import (
	"slices"
	"strings"
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestAStampIsFoundOnceWhereverItLies(t *testing.T) {
	const block = 64 << 10
	for offset := block - 12; offset < block+4; offset++ {
		h := hosttest.New(t, hosttest.Files{"/p": strings.Repeat("x", offset) + "\x00v1.34.3+k3s1\x00see v1.2.3\x00"})
		if got, err := h.ProgramVersions("/p"); err != nil || !slices.Equal(got, []string{"v1.34.3+k3s1"}) {
			t.Errorf("at %d: got %q, %v", offset, got, err)
		}
		if holds, _ := h.ProgramHolds("/p", "k3s1\x00see"); !holds {
			t.Errorf("at %d: the text was not found", offset)
		}
	}
}
