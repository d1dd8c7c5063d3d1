package config

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a length of time written as Go and Kubernetes write it: 500ms, 10s or 5m.
type Duration struct{ time.Duration }

// UnmarshalJSON refuses a bare number, whose unit would be a guess.
func (d *Duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(data), `"`))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%s is not a duration such as 500ms, 10s or 5m", data)
	}
	d.Duration = parsed
	return nil
}
