package kube

import (
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Exec returns the credentials and the address with which to run a command in a pod. The streaming is left to the
// caller, so that the agent need not link it.
func (c *Client) Exec(pod *corev1.Pod, container string, command []string) (*rest.Config, *url.URL) {
	request := c.rest.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		Param("container", container).Param("stdout", "true").Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	return c.config, request.URL()
}
