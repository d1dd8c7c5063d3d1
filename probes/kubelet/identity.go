package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/host"
)

// CertifiedName returns the Node that the kubelet's client certificate was issued for.
func (f *Finder) CertifiedName(ctx context.Context) (string, bool) {
	h, settings := f.resolver.host, f.Look(ctx).Settings
	certificate, _, err := ClientCertificate(h, settings)
	// microk8s names the certificate after the host, whatever the Node is called, and by default lets that pass.
	if err != nil || f.resolver.profile.Name == distro.MicroK8s && settings.HostnameOverride != "" && !snap.AuthorisesNodes(h) {
		return "", false
	}
	return strings.CutPrefix(certificate.Subject.CommonName, "system:node:")
}

// Server returns the API server in the kubelet's kubeconfig.
func (f *Finder) Server(ctx context.Context) (*url.URL, bool) {
	config, err := loadKubeconfig(f.resolver.host, f.Look(ctx).Settings.Kubeconfig)
	if err != nil {
		return nil, false
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil {
		return nil, false
	}
	server, err := url.Parse(config.Clusters[current.Cluster].Server)
	return server, err == nil && server.Host != ""
}

func loadKubeconfig(h *host.Host, path string) (*clientcmdapi.Config, error) {
	text, err := h.ReadText(path)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		// The decoder may quote the file, which holds a private key.
		return nil, fmt.Errorf("%s is not a valid kubeconfig", path)
	}
	return config, nil
}

// NodeName returns the name of the kubelet's Node. Its certificate comes first, since that shows even while it is down.
func (f *Finder) NodeName(ctx context.Context) string {
	if name, certified := f.CertifiedName(ctx); certified {
		return name
	}
	return strings.ToLower(cmp.Or(f.Look(ctx).Settings.HostnameOverride, f.resolver.host.Name()))
}
