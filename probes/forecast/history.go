package forecast

const (
	// Each of the windows holds the means of so many buckets, and its buckets are ratio times as long as the last one's.
	windows, buckets, ratio = 5, 12, 3
	// grace is for how many steps a forecast outlasts a wobble in its trend.
	grace = 2
)

// point is the headroom above the limit at a time, in seconds.
type point struct{ at, level float64 }

// mean averages times as well as levels, so that it lies on a straight line however unevenly that is sampled.
type mean struct {
	sum   point
	count int
}

func (m *mean) add(p point) {
	m.sum, m.count = point{m.sum.at + p.at, m.sum.level + p.level}, m.count+1
}

func (m *mean) take() point {
	p := point{m.sum.at / float64(m.count), m.sum.level / float64(m.count)}
	*m = mean{}
	return p
}

// window is the latest bucket means at one resolution, oldest first.
type window struct {
	points  [buckets]point
	filled  int
	pending mean
}

func (w *window) push(p point) {
	copy(w.points[:], w.points[1:])
	w.points[buckets-1], w.filled = p, min(buckets, w.filled+1)
}

// history is a signal's past, in about a kilobyte. With a step of a minute, its windows span 12 minutes to 16 hours.
type history struct {
	// step is the length of the shortest bucket, in seconds.
	step     float64
	opened   float64
	windows  [windows]window
	rebounds rebounds

	// belief is the zero value while there is no trend.
	belief belief
	// stopped is when a decline last came to a standstill.
	stopped float64
}

// belief is the decline that the forecast rests on.
type belief struct {
	// rate is the fall each second, and held is how long it has lasted.
	rate, held float64
	// ceiling is the level above which so much has been freed that the decline is over.
	ceiling float64
	// finest is the shortest window that has shown it.
	finest  int
	wobbles int
}

// add costs two additions, except once a step, when it judges the trend again.
func (h *history) add(p point) {
	first := &h.windows[0]
	if first.pending.count > 0 && p.at-h.opened >= h.step {
		h.closeBucket()
	}
	if first.pending.count == 0 {
		h.opened = p.at
	}
	first.pending.add(p)
}

func (h *history) closeBucket() {
	for i := range h.windows {
		w := &h.windows[i]
		closed := w.pending.take()
		w.push(closed)
		if i+1 == windows {
			break
		}
		next := &h.windows[i+1].pending
		if next.add(closed); next.count < ratio {
			break
		}
	}
	latest := h.windows[0].points[buckets-1]
	h.rebounds.add(latest, h.step)
	h.judge(latest)
}

// judge takes the rate from the shortest window with a trend, which is the most recent, and the reach from the longest.
func (h *history) judge(latest point) {
	old := h.belief
	if old.rate > 0 && (h.windows[old.finest].stalled(old.rate) || latest.level > old.ceiling) {
		h.stopped, old = latest.at, belief{}
	}
	var next belief
	for i := range h.windows {
		t, steady := h.windows[i].trend()
		if !steady || !t.beganLastBucketAfter(h.stopped) || !t.continuesTo(latest) || h.rebounds.couldUndo(t, latest) {
			continue
		}
		if next.rate == 0 {
			next = belief{rate: t.rate, ceiling: latest.level + t.rate*t.span/2, finest: i}
		}
		next.held = t.span
	}
	switch {
	case old.rate == 0:
	case next.rate > 0:
		next.held, next.finest = max(next.held, old.held), min(next.finest, old.finest)
	case old.wobbles < grace:
		next = old
		next.wobbles++
	}
	h.belief = next
}

// secondsLeft carries the decline forward by at most reach times its length. It is 0 for no forecast.
func (h *history) secondsLeft(headroom, reach float64) float64 {
	b := h.belief
	if headroom <= 0 || headroom > min(b.ceiling, b.rate*b.held*reach) {
		return 0
	}
	return headroom / b.rate
}
