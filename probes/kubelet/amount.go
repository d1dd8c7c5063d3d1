package kubelet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// hugeExponent matches quantities such as 1e999999999, which take minutes to expand.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// Amount is a quantity, such as 100Mi, or a share of capacity, such as 10%. The zero value is none.
type Amount struct {
	Quantity int64
	Percent  float64
}

// ParseAmount reads an amount as the kubelet reads a threshold.
func ParseAmount(text string) (Amount, error) {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil || math.IsNaN(percent) || percent < 0 || percent > 100 {
			return Amount{}, fmt.Errorf("%q is not a percentage from 0%% to 100%%", text)
		}
		return Amount{Percent: percent}, nil
	}
	if !hugeExponent.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil && quantity.Sign() >= 0 && quantity.Value() >= 0 {
			return Amount{Quantity: quantity.Value()}, nil
		}
	}
	return Amount{}, fmt.Errorf("%q is neither a quantity such as 100Mi nor a percentage such as 10%%", text)
}

// Of resolves the amount against a capacity. The kubelet keeps a share in a float32, so this does too.
func (a Amount) Of(capacity int64) int64 {
	if a.Percent > 0 {
		return int64(float64(capacity) * float64(float32(a.Percent)/100))
	}
	return a.Quantity
}

// UnmarshalJSON accepts a string or a bare number.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	*a, err = ParseAmount(strings.Trim(string(data), `"`))
	return err
}
