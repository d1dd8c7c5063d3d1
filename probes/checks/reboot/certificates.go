package reboot

import (
	"context"
	"time"

	"nodevet/probes/checks/controlplane"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonCertificateOver health.Reason = "CertificateWillHaveExpired"

	// maintenanceWindow is how long after the question a reboot may come.
	maintenanceWindow = 24 * time.Hour
)

// Certificates finds those that will be out of date when the connections that rest on them are made anew.
func Certificates(env *node.Env) health.Check {
	reader, ofStaticPods := sharedReader(env), controlplane.StaticPodCertificates(env)
	return check(health.Check{
		ID:    "reboot.certificates",
		Reads: "the certificates in the kubelet's next kubeconfig, and those that the static pods name",
		Why:   "Connections outlast their certificates, so one that has expired may show only at the next start.",
		Run: func(ctx context.Context) health.Result {
			var found obstacles
			if next := reader.read(ctx).kubelet; next.Joined {
				checkClient(env, next.Settings, &found)
			}
			if env.Profile.Kubelet.RancherConfig == "" { // RKE2 issues new ones as it starts.
				files, err := ofStaticPods(ctx)
				if err != nil {
					return found.or(health.Unreadable("the static pods' manifests", err))
				}
				checkStaticPods(files, &found)
			}
			return found.or(health.Passed("no certificate that the next start needs expires within a day, unless it is renewed by itself"))
		},
	}, reasonCertificateOver)
}

func expiry(end time.Time) string {
	if time.Now().After(end) {
		return "expired at " + words.Moment(end)
	}
	return "expires at " + words.Moment(end)
}

func checkClient(env *node.Env, settings kubelet.Settings, found *obstacles) {
	// k3s and RKE2 issue a new one at each start.
	certificate, file, err := kubelet.ClientCertificate(env.Host, settings)
	if err != nil || env.Profile.Kubelet.RancherConfig != "" {
		return
	}
	switch left := time.Until(certificate.NotAfter); {
	case left < 0 || left < maintenanceWindow && !settings.RotateCertificates:
		found.add(reasonCertificateOver, "issue a new one first", "the kubelet's client certificate in %s %s", file, expiry(certificate.NotAfter))
	case kubelet.ExpiredForRestart(env.Host, settings):
		found.add(reasonCertificateOver, "in that file, set client-certificate and client-key to "+file+", and remove their -data forms",
			"the client certificate in %s has expired, so the kubelet would exit although it has rotated to a newer one", settings.Kubeconfig)
	}
}

func checkStaticPods(files []controlplane.CertificateFile, found *obstacles) {
	for _, file := range files {
		if time.Until(file.NotAfter) < maintenanceWindow {
			found.add(reasonCertificateOver, "run `kubeadm certs check-expiration`, and renew what it lists", "%s, which a static pod needs, %s", file.Path, expiry(file.NotAfter))
		}
	}
}
