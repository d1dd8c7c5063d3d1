package forecast

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	sampleEvery = 10 * time.Second
	traceLength = 12 * time.Hour
	// startingHeadroom is 20 GiB above the threshold. The traces are written as shares of it.
	startingHeadroom = 20 << 30
)

// shape gives the share of the headroom that is used after so many minutes. It is called with rising times.
type shape func(minutes float64) float64

// family makes traces of one kind.
type family struct {
	name    string
	crosses bool
	make    func(*rand.Rand) shape
}

func between(r *rand.Rand, low, high float64) float64 { return low + r.Float64()*(high-low) }

func sum(shapes ...shape) shape {
	return func(m float64) (total float64) {
		for _, s := range shapes {
			total += s(m)
		}
		return total
	}
}

// leak starts after one to three quiet hours, and would use all of the headroom in the given time.
func leak(r *rand.Rand, minutes, power float64) shape {
	start := between(r, 60, 180)
	return func(m float64) float64 { return math.Pow(max(0, m-start)/minutes, power) }
}

func noise(r *rand.Rand, deviation float64) shape {
	return func(float64) float64 { return r.NormFloat64() * deviation }
}

// sawtooth starts anywhere in a tooth, as an agent does, and varies the teeth by a fifth either way.
func sawtooth(r *rand.Rand, period, height float64) shape {
	begin, length := -r.Float64()*period, period
	return func(m float64) float64 {
		for m >= begin+length {
			begin, length = begin+length, period*between(r, 0.8, 1.2)
		}
		return height * (m - begin) / period
	}
}

// pull is a step that takes up to five minutes.
func pull(r *rand.Rand, height float64) shape {
	start, minutes := between(r, 30, 600), between(r, 0.2, 5)
	return func(m float64) float64 { return height * min(1, max(0, m-start)/minutes) }
}

// wander is a random walk that is drawn back to its start within about half an hour, as memory is.
func wander(r *rand.Rand, deviation float64) shape {
	pullBack, level := sampleEvery.Minutes()/30, 0.0
	return func(float64) float64 {
		level += r.NormFloat64()*deviation*math.Sqrt(2*pullBack) - level*pullBack
		return level
	}
}

func families() []family {
	const hum = 0.0005
	return []family{
		{"steady leak", true, func(r *rand.Rand) shape { return sum(leak(r, between(r, 30, 480), 1), noise(r, hum)) }},
		{"noisy leak", true, func(r *rand.Rand) shape { return sum(leak(r, between(r, 30, 480), 1), noise(r, 0.02)) }},
		{"accelerating leak", true, func(r *rand.Rand) shape { return sum(leak(r, between(r, 60, 480), 2), noise(r, hum)) }},
		{"leak and a pull", true, func(r *rand.Rand) shape {
			return sum(leak(r, between(r, 120, 480), 1), pull(r, between(r, 0.05, 0.2)), noise(r, hum))
		}},
		{"leak and log rotation", true, func(r *rand.Rand) shape {
			return sum(leak(r, between(r, 120, 480), 1), sawtooth(r, between(r, 2, 20), between(r, 0.01, 0.05)), noise(r, hum))
		}},
		{"log rotation", false, func(r *rand.Rand) shape {
			return sum(sawtooth(r, between(r, 2, 60), between(r, 0.02, 0.3)), noise(r, hum))
		}},
		{"image collection", false, func(r *rand.Rand) shape {
			return sum(sawtooth(r, between(r, 60, 240), between(r, 0.3, 0.7)), noise(r, hum))
		}},
		{"image pulls", false, func(r *rand.Rand) shape {
			return sum(pull(r, between(r, 0.2, 0.6)), pull(r, between(r, 0.05, 0.2)), pull(r, between(r, 0.02, 0.1)), noise(r, hum))
		}},
		{"noise", false, func(r *rand.Rand) shape { return noise(r, between(r, 0.01, 0.15)) }},
		{"wandering", false, func(r *rand.Rand) shape { return wander(r, between(r, 0.03, 0.18)) }},
	}
}

// trace returns the headroom at each sample, up to the first that is past the threshold.
func (f family) trace(seed uint64) (samples []int64, crossed bool) {
	used := f.make(rand.New(rand.NewPCG(seed, uint64(len(f.name)))))
	for at := time.Duration(0); at < traceLength; at += sampleEvery {
		headroom := int64(startingHeadroom * (1 - used(at.Minutes())))
		if headroom < 0 {
			return samples, true
		}
		samples = append(samples, headroom)
	}
	return samples, false
}
