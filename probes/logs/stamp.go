package logs

import (
	"strings"
	"time"
)

// TimeOf returns the time that a line gives as klog, logrus, syslog or ISO 8601 write it, or else zero.
func TimeOf(text string, zone *time.Location) time.Time {
	if at := ownTime(text); !at.IsZero() {
		return at
	}
	if isKlog(text) {
		at, _ := time.ParseInLocation(klogTime, text[1:1+len(klogTime)], zone)
		return WithYear(at)
	}
	text = strings.TrimPrefix(text, "[")
	word, _, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339, strings.TrimSuffix(word, "]")); err == nil {
		return at
	}
	for _, layout := range []string{time.Stamp, time.DateTime, "2006-01-02T15:04:05", "2006/01/02 15:04:05"} {
		if at, err := time.ParseInLocation(layout, text[:min(len(text), len(layout))], zone); err == nil {
			return WithYear(at)
		}
	}
	return time.Time{}
}

// WithYear gives a time that has no year the last one that does not put it after tomorrow.
func WithYear(at time.Time) time.Time {
	if at.Year() != 0 {
		return at
	}
	year := time.Now().Year() + 1
	for time.Until(at.AddDate(year, 0, 0)) > 24*time.Hour {
		year--
	}
	return at.AddDate(year, 0, 0)
}
