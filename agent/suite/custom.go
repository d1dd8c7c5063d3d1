package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"nodevet/agent/conditions"
	"nodevet/agent/config"
	"nodevet/probes/checks/custom"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// mostConditions bounds what every watcher of Nodes is sent with each write.
const mostConditions = 64

// withCustom adds the user's checks, and names the settings that are not honoured.
func withCustom(c *config.Config, env *node.Env, all []health.Check) ([]health.Check, []string, error) {
	all, notes, err := custom.Attach(all, custom.Declared{
		Host: env.Host, Checks: c.Checks, NPDFiles: c.NPDConfigs, Dir: c.Dir, MaxPrograms: c.MaxPrograms, Continuous: env.Continuous,
		Runs: func(p *health.Check) bool { return isSelected(p, c.Only, c.Skip, env.Stage) },
	})
	if err != nil {
		return nil, nil, err
	}
	var own []string
	for _, p := range all {
		if p.Custom == nil || p.Custom.Condition.Type == "" || slices.Contains(own, p.Custom.Condition.Type) {
			continue
		}
		if err := conditions.CheckCustom(p.Custom.Condition.Type); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", p.ID, err)
		}
		own = append(own, p.Custom.Condition.Type)
	}
	if len(own) > mostConditions {
		return nil, nil, fmt.Errorf("there are %d conditions of your own, and the limit is %d", len(own), mostConditions)
	}
	return all, notes, validateUnfit(c, own, knownIDs(c, all))
}

// knownIDs has the checks of other pools too, which one config may name for all.
func knownIDs(c *config.Config, all []health.Check) []health.ID {
	var ids []health.ID
	for i := range all {
		ids = append(ids, all[i].ID)
	}
	for _, check := range c.EveryCheck() {
		ids = append(ids, health.ID(check.ID))
	}
	return ids
}

func validateUnfit(c *config.Config, own []string, ids []health.ID) error {
	valid := append([]string{conditions.DefaultChoice}, own...)
	for _, entry := range conditions.Table() {
		if entry.Area != health.NextStart { // A repair would be the very thing that breaks such a node.
			valid = append(valid, string(entry.Type))
		}
	}
	for _, check := range c.EveryCheck() {
		valid = append(valid, cmp.Or(check.Condition, conditions.DefaultChoice))
	}
	for _, name := range c.Unfit.Conditions {
		if !slices.Contains(valid, name) {
			return fmt.Errorf("unfit.conditions: %w", words.Unknown("condition", name, slices.Compact(slices.Sorted(slices.Values(valid)))))
		}
	}
	// Reasons start with a capital, and there is no list of them.
	checks := slices.DeleteFunc(slices.Clone(c.Unfit.Ignore), func(name string) bool { return strings.IndexFunc(name, unicode.IsUpper) == 0 })
	if err := validateSelectors(ids, checks); err != nil {
		return fmt.Errorf("unfit.ignore: %w", err)
	}
	return nil
}

// validateOverrides builds each pool's checks, so that a mistake is refused at the start and not when a label changes.
func validateOverrides(c *config.Config) error {
	for i := range c.Overrides {
		pool := c.With(&c.Overrides[i].Settings)
		pool.KubeletConfig = "" // It may be only on that pool's hosts.
		if _, err := assemble(pool, node.Options{}); err != nil {
			return fmt.Errorf("overrides: %s: %w", c.Overrides[i].Title(), err)
		}
	}
	return nil
}
