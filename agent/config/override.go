package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"nodevet/probes/checks/custom"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// Override is settings for the nodes whose labels a selector matches.
type Override struct {
	// Name is what /status calls it. Without one, that is the selector.
	Name string `json:"name"`
	// Selector is written as for kubectl --selector.
	Selector string           `json:"selector"`
	Settings OverrideSettings `json:"settings"`
}

// OverrideSettings are those that can differ by pool. A list replaces the earlier one, but checks are added, or
// replaced by their id. A map is merged key by key.
type OverrideSettings struct {
	Profile        *string           `json:"profile"`
	Only           []string          `json:"only"`
	Skip           []string          `json:"skip"`
	KubeletConfig  *string           `json:"kubeletConfig"`
	KubeletVersion *string           `json:"kubeletVersion"`
	CRIEndpoint    *string           `json:"criEndpoint"`
	DockerHost     *string           `json:"dockerHost"`
	DockerEditions []string          `json:"dockerEditions"`
	Logs           node.LogLocations `json:"logs"`
	Role           *string           `json:"role"`

	Intervals struct {
		Fast   *Duration `json:"fast"`
		Steady *Duration `json:"steady"`
		Slow   *Duration `json:"slow"`
	} `json:"intervals"`
	Holds struct {
		Fail    *Duration `json:"fail"`
		Daemon  *Duration `json:"daemon"`
		Warn    *Duration `json:"warn"`
		Recover *Duration `json:"recover"`
	} `json:"holds"`
	WarningMargins  map[health.ID]kubelet.Amount `json:"warningMargins"`
	Floors          map[health.ID]kubelet.Amount `json:"floors"`
	ForecastHorizon *Duration                    `json:"forecastHorizon"`

	Checks      []custom.Spec `json:"checks"`
	MaxPrograms *int          `json:"maxPrograms"`
	Unfit       Unfit         `json:"unfit"`
}

// Title is how the override is named to people.
func (o *Override) Title() string { return words.Line(cmp.Or(o.Name, o.Selector), 100) }

// ForLabels returns the settings for a node with these labels, and names the overrides that apply, in order.
func (c *Config) ForLabels(nodeLabels map[string]string) (*Config, []string) {
	var applied []string
	for i, all := 0, c.Overrides; i < len(all); i++ {
		if c.selects(&all[i], nodeLabels) {
			c, applied = c.With(&all[i].Settings), append(applied, all[i].Title())
		}
	}
	return c, applied
}

func (c *Config) selects(o *Override, nodeLabels map[string]string) bool {
	if c.Applied != nil {
		return slices.Contains(c.Applied, o.Title())
	}
	selector, err := labels.Parse(o.Selector)
	return err == nil && nodeLabels != nil && selector.Matches(labels.Set(nodeLabels))
}

// Pin sets a field of the config, and takes that key out of the overrides, which are only part of the file.
func Pin[T any](c *Config, setting *T, value T) {
	*setting = value
	for field, own := range reflect.ValueOf(c).Elem().Fields() {
		if own.Addr().Interface() != any(setting) {
			continue
		}
		for i := range c.Overrides {
			if twin := reflect.ValueOf(&c.Overrides[i].Settings).Elem().FieldByName(field.Name); twin.IsValid() {
				twin.SetZero()
			}
		}
	}
}

// With returns a copy of the config with the settings laid over it.
func (c *Config) With(s *OverrideSettings) *Config {
	next := *c
	replace(&next.Profile, s.Profile)
	replace(&next.KubeletConfig, s.KubeletConfig)
	replace(&next.KubeletVersion, s.KubeletVersion)
	replace(&next.CRIEndpoint, s.CRIEndpoint)
	replace(&next.DockerHost, s.DockerHost)
	replace(&next.Role, s.Role)
	replace(&next.Intervals.Fast, s.Intervals.Fast)
	replace(&next.Intervals.Steady, s.Intervals.Steady)
	replace(&next.Intervals.Slow, s.Intervals.Slow)
	replace(&next.Holds.Fail, s.Holds.Fail)
	replace(&next.Holds.Daemon, s.Holds.Daemon)
	replace(&next.Holds.Warn, s.Holds.Warn)
	replace(&next.Holds.Recover, s.Holds.Recover)
	replace(&next.ForecastHorizon, s.ForecastHorizon)
	replace(&next.MaxPrograms, s.MaxPrograms)
	replaceList(&next.Only, s.Only)
	replaceList(&next.Skip, s.Skip)
	replaceList(&next.DockerEditions, s.DockerEditions)
	replaceList(&next.Unfit.Conditions, s.Unfit.Conditions)
	replaceList(&next.Unfit.Ignore, s.Unfit.Ignore)
	next.Logs = node.LogLocations{
		Kubelet: cmp.Or(s.Logs.Kubelet, c.Logs.Kubelet), Runtime: cmp.Or(s.Logs.Runtime, c.Logs.Runtime), Docker: cmp.Or(s.Logs.Docker, c.Logs.Docker),
	}
	next.WarningMargins, next.Floors = merged(c.WarningMargins, s.WarningMargins), merged(c.Floors, s.Floors)
	next.Checks = append(slices.DeleteFunc(slices.Clone(c.Checks), func(earlier custom.Spec) bool {
		return slices.ContainsFunc(s.Checks, func(later custom.Spec) bool { return later.ID == earlier.ID })
	}), s.Checks...)
	return &next
}

func replace[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

func replaceList(setting *[]string, given []string) {
	if given != nil {
		*setting = given
	}
}

func merged(earlier, later map[health.ID]kubelet.Amount) map[health.ID]kubelet.Amount {
	all := map[health.ID]kubelet.Amount{}
	maps.Copy(all, earlier)
	maps.Copy(all, later)
	return all
}

// EveryCheck lists the user's checks of every pool.
func (c *Config) EveryCheck() []custom.Spec {
	all := slices.Clone(c.Checks)
	for i := range c.Overrides {
		all = append(all, c.Overrides[i].Settings.Checks...)
	}
	return all
}

func (c *Config) validateOverrides() error {
	const most = 64
	if len(c.Overrides) > most {
		return fmt.Errorf("overrides: there are %d, and the limit is %d", len(c.Overrides), most)
	}
	for i := range c.Overrides {
		o := &c.Overrides[i]
		selector, err := labels.Parse(o.Selector)
		switch {
		case err != nil || selector.Empty():
			err = errors.New("its selector must be one such as pool=gpu or `zone in (a,b),!spot`")
		case o.Name != "" && slices.ContainsFunc(c.Overrides[:i], func(earlier Override) bool { return earlier.Name == o.Name }):
			err = errors.New("an earlier override has that name")
		default:
			err = c.With(&o.Settings).validateSettings()
		}
		if err != nil {
			return fmt.Errorf("overrides: %s: %w", cmp.Or(o.Title(), fmt.Sprint("entry ", i+1)), err)
		}
	}
	return nil
}
