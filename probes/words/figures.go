package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Bytes spells a size in binary units, such as "3.1 GiB" or "200 MiB".
func Bytes(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for math.Abs(size) >= 1024 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[0]
}

// Span spells a duration in its largest unit that gives at least two, such as "40 minutes".
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	in := func(unit time.Duration, name string) string { return Count(int64(d.Abs().Round(unit)/unit), name) }
	switch length := d.Abs(); {
	case length >= 2*day:
		return in(day, "day")
	case length >= 2*time.Hour:
		return in(time.Hour, "hour")
	case length >= 2*time.Minute:
		return in(time.Minute, "minute")
	default:
		return in(time.Second, "second")
	}
}

// Count spells a number of things whose plural ends in s, such as "1 node" or "3 nodes".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Moment spells a time in UTC, to the second.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
