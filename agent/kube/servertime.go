package kube

import (
	"net/http"
	"time"
)

// dateReader passes on the Date header of each prompt response.
type dateReader struct {
	next   http.RoundTripper
	report func(time.Time)
}

func (d dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	const prompt = 2 * time.Second
	sent := time.Now()
	response, err := d.next.RoundTrip(request)
	if err == nil && time.Since(sent) < prompt {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			d.report(date.Add(time.Second / 2)) // The header is cut to the second.
		}
	}
	return response, err
}

// reportServerTime must be called before the client is used.
func (c *Client) reportServerTime(report func(time.Time)) {
	c.rest.Client.Transport = dateReader{c.rest.Client.Transport, report}
}
