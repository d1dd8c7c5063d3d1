package kube

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// InPod reports whether this process runs in a pod that has a service account token.
func InPod() bool {
	_, err := os.Stat(filepath.Join(credentialsDir(), "token"))
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" && err == nil
}

// credentialsDir allows for a Windows HostProcess container, which under containerd 1.6 has its volumes only below
// its sandbox. rest.InClusterConfig does not.
func credentialsDir() string {
	return filepath.Join(os.Getenv("CONTAINER_SANDBOX_MOUNT_POINT"), serviceAccountDir)
}

// connectInPod builds a client from the pod's service account.
func connectInPod(access Access) (*Client, error) {
	service := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443"))
	client, err := newClient(&rest.Config{
		Host:            cmp.Or(access.Server, service),
		BearerTokenFile: filepath.Join(credentialsDir(), "token"),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(credentialsDir(), "ca.crt")},
	})
	if err != nil {
		return nil, fmt.Errorf("using the pod's service account: %w", err)
	}
	if access.Server == "" && access.KubeletServer != nil {
		client.rest.Client.Transport = &failover{next: client.rest.Client.Transport, kubeletServer: access.KubeletServer}
	}
	return client, nil
}
