package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"nodevet/probes/health"
)

// Status returns the latest results of the agent that listens at an address of this host.
func Status(ctx context.Context, listen string) (found health.Report, err error) {
	err = ask(ctx, http.MethodGet, listen, "/status", func(response *http.Response) error {
		if json.NewDecoder(io.LimitReader(response.Body, 4<<20)).Decode(&found) != nil || found.APIVersion != health.APIVersion {
			return fmt.Errorf("%s gave no results (%s)", listen, response.Status)
		}
		return nil
	})
	return found, err
}

// ask calls from loopback. The agent then trusts the request, and it cannot leave this host even if the address is mistyped.
func ask(ctx context.Context, method, listen, path string, read func(*http.Response) error) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return err
	}
	from, to := net.IPv4(127, 0, 0, 1), net.ParseIP(host)
	if to.IsLoopback() && to.To4() == nil {
		from = to
	} else if to.To4() == nil || to.IsUnspecified() {
		to = from
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	address := net.JoinHostPort(to.String(), port)
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, http.NoBody)
	if err != nil {
		return err
	}
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: from}}
	response, err := (&http.Transport{DisableKeepAlives: true, DialContext: dialer.DialContext}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("none answers at %s", address)
	}
	defer response.Body.Close()
	return read(response)
}
