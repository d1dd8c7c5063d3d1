package cri

import (
	"context"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// askTimeout is short, so that a hung runtime does not hang every check. runtime.health is the one that waits for it.
const askTimeout = 3 * time.Second

// Ask puts a question to the runtime, and gives up soon.
func Ask[T any](ctx context.Context, client *Client, question func(context.Context, *Connection) (T, error)) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := client.Connect(ctx)
	if err != nil {
		return answer, err
	}
	return question(ctx, conn)
}

// Sandboxes lists the pods' sandboxes that pass the filter, which may be nil.
func (c *Client) Sandboxes(ctx context.Context, filter *runtimeapi.PodSandboxFilter) ([]*runtimeapi.PodSandbox, error) {
	return Ask(ctx, c, func(ctx context.Context, conn *Connection) ([]*runtimeapi.PodSandbox, error) {
		list, err := conn.Runtime.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{Filter: filter})
		return list.GetItems(), err
	})
}

// Sandbox returns the status of one.
func (c *Client) Sandbox(ctx context.Context, id string) (*runtimeapi.PodSandboxStatus, error) {
	return Ask(ctx, c, func(ctx context.Context, conn *Connection) (*runtimeapi.PodSandboxStatus, error) {
		answer, err := conn.Runtime.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: id})
		return answer.GetStatus(), err
	})
}
