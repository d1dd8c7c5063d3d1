package kubelet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"nodevet/probes/bounded"
)

const maxHealthzBody = 512

// unhealthyError is the kubelet's own answer that it is not well.
type unhealthyError struct {
	status int
	body   string
}

func (e unhealthyError) Error() string { return fmt.Sprintf("answers %d: %s", e.status, e.body) }

func (c *healthCheck) ping(ctx context.Context, address string) error {
	_, err := bounded.AskTwice(ctx, healthzTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.getHealthz(ctx, address)
	})
	return err
}

func (c *healthCheck) getHealthz(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", http.NoBody)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxHealthzBody))
	if err == nil && response.StatusCode != http.StatusOK {
		return unhealthyError{response.StatusCode, strings.TrimSpace(string(body))}
	}
	return err
}
