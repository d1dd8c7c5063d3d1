package forecast

import (
	"math"
	"slices"
)

const (
	// spread is the factor by which the rate between two buckets may differ from the typical one.
	spread = 2
	// outliers is how many rates may be further off. One step, such as an image pull, spoils two.
	outliers = 2
)

// trend is a steady decline over one window.
type trend struct {
	// rate is the fall each second, and span the window's length.
	rate, span float64
	last       point
}

// trend reports whether the level fell from each bucket to the next, at much the same rate, up to the end.
func (w *window) trend() (trend, bool) {
	if w.filled < buckets {
		return trend{}, false
	}
	var rates [buckets - 1]float64
	for i := range rates {
		rates[i] = w.rateAfter(i)
	}
	sorted := rates
	slices.Sort(sorted[:])
	typical := sorted[len(sorted)/2]
	if sorted[0] <= 0 || rates[len(rates)-1] < typical/spread {
		return trend{}, false
	}
	var sum, count float64
	for _, rate := range rates {
		if rate >= typical/spread && rate <= typical*spread {
			sum, count = sum+rate, count+1
		}
	}
	first, last := w.points[0], w.points[buckets-1]
	t := trend{rate: sum / count, span: (last.at - first.at) * buckets / (buckets - 1), last: last}
	// A leak that speeds up shows in three rates in a row, which a step cannot.
	t.rate = max(t.rate, slices.Min(rates[len(rates)-outliers-1:]))
	return t, int(count) >= len(rates)-outliers
}

// rateAfter is the fall each second from one bucket to the next.
func (w *window) rateAfter(bucket int) float64 {
	from, to := w.points[bucket], w.points[bucket+1]
	return (from.level - to.level) / (to.at - from.at)
}

// stalled reports whether a decline has come to a standstill, which longer windows would take hours to show.
func (w *window) stalled(rate float64) bool {
	return max(math.Abs(w.rateAfter(buckets-2)), math.Abs(w.rateAfter(buckets-3))) < rate/(2*spread)
}

func (t trend) beganLastBucketAfter(at float64) bool { return t.last.at-t.span/buckets/2 >= at }

// continuesTo reports whether the level has kept falling since the window's last bucket, which may be hours old.
func (t trend) continuesTo(latest point) bool {
	const slack = 0.25 // of a bucket
	return t.last.level-latest.level >= t.rate*((latest.at-t.last.at)/spread-slack*t.span/buckets)
}
