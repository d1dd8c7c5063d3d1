package cri

import (
	"cmp"
	"context"
	"strings"
)

// ProgramOf tells from a socket's path which runtime serves it.
func ProgramOf(socket string) string {
	for _, program := range []string{"crio", "cri-dockerd", "dockershim"} {
		if strings.Contains(socket, program) {
			return program
		}
	}
	return "containerd"
}

// ServiceOf returns the service that runs the runtime behind a socket.
func (c *Client) ServiceOf(socket string) string {
	program := ProgramOf(socket)
	usual := map[string]string{"cri-dockerd": "cri-docker", "dockershim": "docker"}
	// A distribution that brings a runtime can be pointed at the host's own instead.
	if program == "crio" || strings.HasSuffix(socket, "/run/containerd/containerd.sock") {
		return program
	}
	return cmp.Or(c.profile.Service, usual[program], program)
}

// Service returns the service that runs the runtime.
func (c *Client) Service(ctx context.Context) string { return c.ServiceOf(c.Socket(ctx)) }

// IndependentOfDocker reports whether the node has a runtime that works without Docker.
func (c *Client) IndependentOfDocker(ctx context.Context) bool {
	socket := c.Socket(ctx)
	return c.Absent() || socket != "" && !strings.Contains(ProgramOf(socket), "docker")
}
