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
		from, to := w.points[i], w.points[i+1]
		rates[i] = (from.level - to.level) / (to.at - from.at)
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

// continuesTo reports whether the level has kept falling since the window's last bucket, which may be hours old.
func (t trend) continuesTo(latest point) bool {
	const slack = 0.25 // of a bucket
	return t.last.level-latest.level >= t.rate*((latest.at-t.last.at)/spread-slack*t.span/buckets)
}

// memorySteps is how long a generation of rebounds lasts: 13 hours at a step of a minute, so that a nightly job is remembered
// for about a day.
const memorySteps = 780

// rebounds remembers how far the signal has recovered by itself, as by log rotation or image garbage collection.
type rebounds struct {
	current, previous generation
	started           float64
	seen              bool
}

// generation holds the largest rise from a low, and the level that such rises started from.
type generation struct{ low, rise, trough float64 }

func (r *rebounds) add(p point, step float64) {
	if !r.seen {
		r.seen, r.started, r.current.low = true, p.at, p.level
	}
	g := &r.current
	g.low = math.Min(g.low, p.level)
	if rise := p.level - g.low; rise > g.rise/2 {
		g.rise, g.trough = max(g.rise, rise), g.low
	}
	if p.at-r.started > memorySteps*step {
		r.previous, r.current, r.started = r.current, generation{low: p.level}, p.at
	}
}

// couldUndo reports whether the trend may be one more tooth of a sawtooth: no larger than a past rise, and no deeper.
func (r *rebounds) couldUndo(t trend, latest point) bool {
	const larger, deeper = 1.5, 0.5
	for _, g := range [...]generation{r.current, r.previous} {
		if t.rate*t.span < larger*g.rise && latest.level > g.trough-deeper*min(g.rise, g.trough) {
			return true
		}
	}
	return false
}
