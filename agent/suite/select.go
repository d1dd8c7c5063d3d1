package suite

import (
	"errors"
	"slices"
	"strings"

	"nodevet/agent/config"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

func selectChecks(all []health.Check, c *config.Config, stage health.Stage) ([]health.Check, error) {
	if err := validateSelectors(knownIDs(c, all), slices.Concat(c.Only, c.Skip)); err != nil {
		return nil, err
	}
	selected := slices.DeleteFunc(all, func(p health.Check) bool { return !isSelected(&p, c.Only, c.Skip, stage) })
	if len(selected) == 0 {
		return nil, errors.New("--only and --skip leave no check that this command runs")
	}
	return selected, nil
}

// isSelected reports whether a check belongs to the stage, only names it (if it names any), and skip does not.
func isSelected(p *health.Check, only, skip []string, stage health.Stage) bool {
	return p.RunsAt(stage) && (len(only) == 0 || slices.ContainsFunc(only, p.ID.Within)) && !slices.ContainsFunc(skip, p.ID.Within)
}

func validateSelectors(ids []health.ID, selectors []string) error {
	for _, selector := range selectors {
		if !slices.ContainsFunc(ids, func(id health.ID) bool { return id.Within(selector) }) {
			return words.Unknown("check", selector, validSelectors(ids))
		}
	}
	return nil
}

// validSelectors lists what --only and --skip accept: every id, and every first part of one.
func validSelectors(ids []health.ID) []string {
	var selectors []string
	for _, id := range ids {
		group, _, _ := strings.Cut(string(id), ".")
		selectors = append(selectors, string(id), group)
	}
	slices.Sort(selectors)
	return slices.Compact(selectors)
}
