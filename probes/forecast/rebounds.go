package forecast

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
	g.low = min(g.low, p.level)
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
