package forecast

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"
)

const horizon = time.Hour

var firstSeed = flag.Uint64("seed", 9000, "the first seed of each family of traces")

// predictor takes each sample in turn, and says how long is left and whether it warns.
type predictor func(at time.Duration, headroom int64) (left time.Duration, warns bool)

func ours() predictor {
	f := newForecaster(horizon)
	return func(at time.Duration, headroom int64) (time.Duration, bool) {
		left := f.observe(at, headroom)
		return left, f.warning
	}
}

// predictLinear is the alert `predict_linear(headroom[window], 1h) < 0` with a `for` clause: a least-squares line.
func predictLinear(window, pending time.Duration) predictor {
	var samples []point
	var n, sumX, sumY, sumXY, sumXX float64
	include := func(p point, sign float64) {
		n, sumX, sumY, sumXY, sumXX = n+sign, sumX+sign*p.at, sumY+sign*p.level, sumXY+sign*p.at*p.level, sumXX+sign*p.at*p.at
	}
	var quietAt time.Duration
	return func(at time.Duration, headroom int64) (time.Duration, bool) {
		samples = append(samples, point{at.Seconds(), float64(headroom)})
		include(samples[len(samples)-1], 1)
		for ; samples[0].at <= (at - window).Seconds(); samples = samples[1:] {
			include(samples[0], -1)
		}
		slope := (sumXY - sumX*sumY/n) / (sumXX - sumX*sumX/n)
		now := sumY/n + slope*(at.Seconds()-sumX/n)
		if n < 2 || now+slope*horizon.Seconds() >= 0 {
			quietAt = at
			return 0, false
		}
		return time.Duration(max(0, now/-slope) * float64(time.Second)), at-quietAt > pending
	}
}

// score is one predictor's record on one family.
type score struct {
	traces, warned int
	// leads are from the first warning to the crossing, and errors are those of the estimates given while warning.
	leads, errors []float64
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func scoreOf(f family, newPredictor func() predictor) (s score) {
	const traces = 100
	for seed := *firstSeed; s.traces < traces; seed++ {
		samples, crossed := f.trace(seed)
		if crossed != f.crosses {
			continue
		}
		s.traces++
		predict := newPredictor()
		var errors []float64
		for i, headroom := range samples {
			if left, warns := predict(time.Duration(i)*sampleEvery, headroom); warns {
				truth := time.Duration(len(samples)-i) * sampleEvery
				if errors == nil {
					s.warned, s.leads = s.warned+1, append(s.leads, truth.Minutes())
				}
				errors = append(errors, math.Abs(float64(left-truth))/float64(truth))
			}
		}
		if errors != nil {
			s.errors = append(s.errors, median(errors))
		}
	}
	return s
}

func (s score) cell(f family) string {
	if !f.crosses {
		return fmt.Sprintf("%d false", s.warned)
	}
	return fmt.Sprintf("%d warned, %.0f min, %.0f%%", s.warned, median(s.leads), 100*median(s.errors))
}

// With -v this prints the table in docs/performance.md.
func TestScoreBesidePredictLinear(t *testing.T) {
	for _, f := range families() {
		got := scoreOf(f, ours)
		quick := scoreOf(f, func() predictor { return predictLinear(10*time.Minute, 5*time.Minute) })
		calm := scoreOf(f, func() predictor { return predictLinear(time.Hour, 10*time.Minute) })
		t.Logf("| %s | %s | %s | %s |", f.name, got.cell(f), quick.cell(f), calm.cell(f))
		switch {
		case f.name == "steady leak" && (got.warned < got.traces || slices.Max(got.errors) > 0.2):
			t.Errorf("%s: %s, and at worst %.0f%%; want all warned of, each within 20%%", f.name, got.cell(f), 100*slices.Max(got.errors))
		case f.crosses && got.warned < got.traces*9/10:
			t.Errorf("%s: %s, want at least 90%% warned of", f.name, got.cell(f))
		case f.name == "image collection": // Until it first turns, an hours-long tooth is a leak to any observer.
			if got.warned > min(quick.warned, calm.warned) {
				t.Errorf("%s: %s, which is more than predict_linear raises", f.name, got.cell(f))
			}
		case !f.crosses && got.warned > 1: // Now and then chance does draw a straight line.
			t.Errorf("%s: %s, want at most one", f.name, got.cell(f))
		}
	}
}
