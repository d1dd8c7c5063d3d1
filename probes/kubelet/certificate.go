package kubelet

import (
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes/host"
)

// ErrNoCertificate means that the kubelet signs in by other means.
var ErrNoCertificate = errors.New("no client certificate")

// ExpiredForRestart reports whether the kubelet will fall back on a bootstrap kubeconfig that is gone. It does so when the
// kubeconfig's own certificate has expired, even though it has rotated to a newer one.
func ExpiredForRestart(h *host.Host, settings Settings) bool {
	certificate, _, err := kubeconfigCertificate(h, settings.Kubeconfig)
	return err == nil && time.Now().After(certificate.NotAfter) && missing(h, settings.bootstrapKubeconfig)
}

// ClientCertificate returns the certificate that the kubelet signs in with, and the file that holds it.
// A kubelet that rotates its certificate prefers the latest one to the kubeconfig's.
func ClientCertificate(h *host.Host, settings Settings) (*x509.Certificate, string, error) {
	certificate, path, err := kubeconfigCertificate(h, settings.Kubeconfig)
	if rotated := filepath.Join(settings.certDir, "kubelet-client-current.pem"); settings.RotateCertificates && path != "" && h.Exists(rotated) {
		return readCertificate(h, rotated)
	}
	return certificate, path, err
}

// kubeconfigCertificate returns the certificate of the kubeconfig's current user, and the file that holds it.
func kubeconfigCertificate(h *host.Host, kubeconfig string) (*x509.Certificate, string, error) {
	config, err := loadKubeconfig(h, kubeconfig)
	if err != nil {
		return nil, "", err
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.AuthInfos[current.AuthInfo] == nil {
		return nil, kubeconfig, fmt.Errorf("%s names no current user", kubeconfig)
	}
	switch user := config.AuthInfos[current.AuthInfo]; {
	case len(user.ClientCertificateData) > 0:
		return parseCertificate(user.ClientCertificateData, kubeconfig)
	case user.ClientCertificate == "":
		return nil, kubeconfig, ErrNoCertificate
	case isRooted(user.ClientCertificate):
		return readCertificate(h, user.ClientCertificate)
	default:
		return readCertificate(h, filepath.Join(filepath.Dir(kubeconfig), user.ClientCertificate))
	}
}

func readCertificate(h *host.Host, path string) (*x509.Certificate, string, error) {
	pem, err := h.ReadFile(path)
	if err != nil {
		return nil, path, err
	}
	return parseCertificate(pem, path)
}

func parseCertificate(pem []byte, path string) (*x509.Certificate, string, error) {
	chain, err := cert.ParseCertsPEM(pem)
	if err != nil {
		return nil, path, fmt.Errorf("%s: %w", path, err)
	}
	return chain[0], path, nil
}

// RotatedServingCertificate returns the last serving certificate that the cluster issued to the kubelet, and its file.
func RotatedServingCertificate(h *host.Host, settings Settings) (*x509.Certificate, string, error) {
	return readCertificate(h, filepath.Join(settings.certDir, "kubelet-server-current.pem"))
}
