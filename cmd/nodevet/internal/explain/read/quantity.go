package read

import (
	"bytes"
	"errors"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A quantity such as 1e-999999999 is valid, and takes Kubernetes' parser minutes to expand.
var errQuantity = errors.New("a quantity is past the limit of 64 characters or a two-digit exponent")

const (
	longestQuantity = 64
	longestExponent = 2
)

// quantity is a resource.Quantity that is quick to parse, or refused.
type quantity struct{ resource.Quantity }

func (q *quantity) UnmarshalJSON(data []byte) error {
	_, exponent, _ := bytes.Cut(bytes.ToLower(data), []byte("e"))
	if len(data) > longestQuantity || len(bytes.Trim(exponent, `"+- `)) > longestExponent {
		return errQuantity
	}
	return q.Quantity.UnmarshalJSON(data)
}

type quantities map[corev1.ResourceName]quantity

func (q quantities) list() corev1.ResourceList {
	if q == nil {
		return nil
	}
	list := make(corev1.ResourceList, len(q))
	for name, amount := range q {
		list[name] = amount.Quantity
	}
	return list
}

type requirements struct {
	Requests quantities `json:"requests"`
}

func (r *requirements) full() *corev1.ResourceRequirements {
	if r == nil {
		return nil
	}
	return &corev1.ResourceRequirements{Requests: r.Requests.list()}
}

// holdsSlowQuantity finds such a quantity in an object, before it is decoded into Kubernetes' own types.
func (r *Reader) holdsSlowQuantity(data []byte) bool {
	if !hasLongNumber(data) {
		return false
	}
	if r.slow == nil {
		const slow = `:\s*"?\s*[-+]?([\d.]*e[-+]?\d{3}|[\d.]{64})`
		const lists = `requests|limits|overhead|allocatedResources|capacity|hard|used|max|min|default|defaultRequest|maxLimitRequestRatio|podFixed`
		r.slow = regexp.MustCompile(`(?i)"(` + lists + `)"\s*:\s*\{[^{}]*` + slow + `|"(sizeLimit|divisor|capacity|maximumVolumeSize)"\s*` + slow)
	}
	return r.slow.Match(data)
}

// hasLongNumber spares nearly every object the regular expression, which is slower than decoding it.
func hasLongNumber(data []byte) bool {
	for value := range bytes.SplitSeq(data, []byte(":")) {
		value = bytes.TrimLeft(value, "\" \t\r\n+-")
		rest := bytes.TrimLeft(value, "0123456789.")
		if len(value)-len(rest) >= longestQuantity {
			return true
		}
		if len(rest) > 0 && rest[0]|' ' == 'e' {
			exponent := bytes.TrimLeft(rest[1:], "+-")
			if len(exponent)-len(bytes.TrimLeft(exponent, "0123456789")) > longestExponent {
				return true
			}
		}
	}
	return false
}
