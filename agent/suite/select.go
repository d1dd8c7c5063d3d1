package suite

import (
	"errors"
	"slices"
	"strings"

	"nodevet/probes"
	"nodevet/probes/words"
)

// selectProbes keeps the checks that belong to the stage, that only names (if it names any) and that skip does not.
func selectProbes(all []probes.Probe, only, skip []string, stage probes.Stage) ([]probes.Probe, error) {
	for _, selector := range slices.Concat(only, skip) {
		if !slices.ContainsFunc(all, func(p probes.Probe) bool { return matches(p.ID, selector) }) {
			return nil, words.Unknown("check", selector, validSelectors(all))
		}
	}
	selected := slices.DeleteFunc(all, func(p probes.Probe) bool {
		otherStage := stage != probes.Always && p.Stage != probes.Always && p.Stage != stage
		return otherStage || len(only) > 0 && !matches(p.ID, only...) || matches(p.ID, skip...)
	})
	if len(selected) == 0 {
		return nil, errors.New("--only and --skip leave no check that this command runs")
	}
	return selected, nil
}

// matches reports whether a selector is the id or its leading parts: "nodefs" and "nodefs." select nodefs.available.
func matches(id probes.ID, selectors ...string) bool {
	return slices.ContainsFunc(selectors, func(selector string) bool {
		return strings.HasPrefix(string(id)+".", strings.TrimSuffix(strings.TrimSpace(selector), ".")+".")
	})
}

// validSelectors lists what --only and --skip accept: every id, and every first part of one.
func validSelectors(all []probes.Probe) []string {
	var selectors []string
	for _, probe := range all {
		group, _, _ := strings.Cut(string(probe.ID), ".")
		selectors = append(selectors, string(probe.ID), group)
	}
	slices.Sort(selectors)
	return slices.Compact(selectors)
}
