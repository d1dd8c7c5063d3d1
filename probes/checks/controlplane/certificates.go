package controlplane

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// Certificates is the check controlplane.certificates.
func Certificates(env *node.Env) health.Check {
	c := certificatesCheck{env, staticPodsOf(env)}
	causes, keywords := []health.Effect{{ID: podsID, Reason: reasonRestarting}}, []string{"x509", "certificate", "tls", "deadline exceeded", "unauthorized"}
	return health.Check{
		ID: "controlplane.certificates", Area: health.ControlPlane, Stage: health.AfterJoin, OS: health.Linux,
		Problems: health.Problems{{Reason: expiry.Expired, Causes: causes, Keywords: keywords}, {Reason: expiry.NotYetValid, Causes: causes, Keywords: keywords}},
		Reads:    "the certificates and kubeconfigs that the control plane's manifests name, or those in the data directory of k3s, RKE2 or k0s",
		Why:      "Most last a year and are renewed only by an upgrade or a restart. When one expires, the API server stops.",
		Run:      c.run,
	}
}

type certificatesCheck struct {
	*node.Env
	static *staticPods
}

// CertificateFile is a certificate that is in use.
type CertificateFile struct {
	*x509.Certificate
	Path string
}

func (c certificatesCheck) run(ctx context.Context) health.Result {
	manifests, err := c.static.manifests(ctx)
	if err != nil {
		return health.Unreadable("the static pods' manifests", err)
	}
	all := c.readAll(slices.Concat(filesOf(manifests), c.distributionFiles()))
	if len(all) == 0 {
		return health.Skipped("this host has no control plane whose certificates nodevet can find")
	}
	slices.SortStableFunc(all, func(a, b CertificateFile) int { return a.NotAfter.Compare(b.NotAfter) })
	now := time.Now()
	due := func(f CertificateFile) bool {
		state := expiry.Of(f.Certificate, now, 0)
		return state == expiry.Expired || state == expiry.Expiring
	}
	early := slices.IndexFunc(all, func(f CertificateFile) bool { return now.Before(f.NotBefore) })
	first := all[max(0, slices.IndexFunc(all, due))]
	var result health.Result
	switch {
	case now.After(first.NotAfter):
		result = health.Failed(expiry.Expired, "the control plane's certificate in %s expired %s ago, at %s", first.Path, words.Span(now.Sub(first.NotAfter)), words.Moment(first.NotAfter)).
			WithRemedy("if the clock is right, %s", c.renewal(first))
	case early >= 0:
		return health.Failed(expiry.NotYetValid, "the control plane's certificate in %s is not valid until %s, and the clock says %s",
			all[early].Path, words.Moment(all[early].NotBefore), words.Moment(now)).
			WithRemedy("correct this host's clock, or if that is right, %s", c.renewal(all[early])).WithFacts(health.Facts{Path: all[early].Path})
	case due(first):
		result = health.Warned(expiry.Expiring, "the control plane's certificate in %s expires in %s, at %s", first.Path, words.Span(first.NotAfter.Sub(now)), words.Moment(first.NotAfter)).
			WithRemedy("%s", c.renewal(first)).AsEscalating()
	default:
		result = health.Passed("the control plane has %s, valid for another %s or more", words.Count(len(all), "certificate"), words.Span(first.NotAfter.Sub(now)))
	}
	facts := health.Facts{Path: first.Path, NotAfter: first.NotAfter}
	for _, other := range all {
		if due(other) && other.Path != first.Path {
			facts.Items = append(facts.Items, other.Path)
		}
	}
	if len(facts.Items) > 0 {
		result = result.Noting("also due: %s", words.Few(facts.Items))
	}
	return result.WithFacts(facts)
}

// StaticPodCertificates returns a function that reads those of the control plane's static pods.
func StaticPodCertificates(env *node.Env) func(context.Context) ([]CertificateFile, error) {
	c := certificatesCheck{env, staticPodsOf(env)}
	return func(ctx context.Context) ([]CertificateFile, error) {
		manifests, err := c.static.manifests(ctx)
		return c.readAll(filesOf(manifests)), err
	}
}

// filesOf lists only what is in use, since a backup or an unused file may have expired unharmed. No key file is among them.
func filesOf(manifests []manifest) (files []string) {
	for _, m := range manifests {
		if m.mistake != nil || !m.ofControlPlane() {
			continue
		}
		for flag, value := range m.Spec.Containers[0].flags() {
			names := func(part string) bool { return strings.HasSuffix(flag, part) }
			if slices.ContainsFunc([]string{"cert-file", "certfile", "certificate", "ca-file", "cafile", "kubeconfig"}, names) {
				files = append(files, m.onHost(m.Spec.Containers[0], value))
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

func (c certificatesCheck) distributionFiles() (files []string) {
	if data := c.Profile.Kubelet.DataDir; data != "" {
		for _, dir := range []string{"/server/tls", "/server/tls/etcd", "/server/tls/kube-controller-manager", "/server/tls/kube-scheduler", "/pki", "/pki/etcd"} {
			files = append(files, c.Host.DropIns(".crt", data+dir)...)
		}
	}
	return files
}

func (c certificatesCheck) readAll(files []string) (all []CertificateFile) {
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if certificate := c.read(file); certificate != nil {
			all = append(all, CertificateFile{certificate, file})
		}
	}
	return all
}

// read returns a chain's leaf, a kubeconfig's client certificate, or the longest-lived CA of a bundle, which holds the
// old one too during a rotation. It is nil for a file that has none.
func (c certificatesCheck) read(file string) *x509.Certificate {
	pem, _ := c.Host.ReadFile(file)
	chain, err := cert.ParseCertsPEM(pem)
	switch {
	case err != nil:
		certificate, _, _ := kubelet.ClientCertificate(c.Host, kubelet.Settings{Kubeconfig: file})
		return certificate
	case chain[0].IsCA:
		return slices.MaxFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	default:
		return chain[0]
	}
}

func (c certificatesCheck) renewal(f CertificateFile) string {
	switch {
	case f.IsCA:
		return "follow your distribution's steps for rotating a CA, since renewing the other certificates leaves it as it is"
	case c.Profile.Kubelet.DataDir != "":
		return "run `systemctl restart " + words.Shell(c.Profile.Kubelet.Service) + "`, which issues new certificates, on one server at a time"
	case c.Profile.Name == "kubeadm":
		return "run `kubeadm certs renew all`, then restart each control plane pod by moving its manifest away for 20 seconds"
	default:
		return "issue a new one with the tool that installed the cluster, and restart the component that uses it"
	}
}
