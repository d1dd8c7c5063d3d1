package microk8s

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes/distro/snap"
	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonFrontProxy     health.Reason = "FrontProxyCertificateInvalid"
	reasonAddressChanged health.Reason = "AddressChanged"
	reasonNameChanged    health.Reason = "HostNameChanged"
)

// certificates judges those that the node cannot work without. A worker trusts the CA that it was handed as it joined,
// and keeps that of its own first cluster, unused.
func (c *check) certificates() health.Result {
	names := []string{"ca.crt", "kubelet.crt", "server.crt"}
	if c.worker() {
		names = []string{"ca.remote.crt", "kubelet.crt"}
	}
	worst := health.Passed("the certificates are in date")
	for _, name := range names {
		if result := c.certificate(name); result.Status.Severity() > worst.Status.Severity() {
			worst = result
		}
	}
	return worst
}

// frontProxy judges the certificate with which the API server calls aggregated APIs. It stops no daemon.
func (c *check) frontProxy() health.Result {
	if c.worker() {
		return health.Skipped("a worker runs no API server")
	}
	result := c.certificate("front-proxy-client.crt")
	if result.Status == health.Fail {
		result.Status, result.Reason = health.Warn, reasonFrontProxy
	}
	return result.Noting("aggregated APIs need it, such as that of `kubectl top`")
}

func (c *check) certificate(name string) health.Result {
	path := snap.Data + "/certs/" + name
	pem, _ := c.Host.ReadFile(path)
	chain, err := cert.ParseCertsPEM(pem)
	// Not every version has each. Before 1.28 the kubelet signed its own, for its port: nothing verifies that, so it outlives its year unharmed.
	if err != nil || name == "kubelet.crt" && !strings.HasPrefix(chain[0].Subject.CommonName, "system:node:") {
		return health.Skipped("%s is not in use", name)
	}
	from, to := chain[0].NotBefore, chain[0].NotAfter
	facts := health.Facts{Path: path, NotAfter: to}
	switch state := expiry.Of(chain[0], time.Now(), expiry.LongestNotice); {
	case state == expiry.Expired:
		return health.Failed(expiry.Expired, "microk8s's %s expired at %s", name, words.Moment(to)).
			WithRemedy("if the clock is right, %s", snap.Renewal(c.Host, name)).WithFacts(facts).AsEscalating()
	case state == expiry.NotYetValid && c.Host.Booting():
		return health.Warned(health.ReasonStarting, "the host has just booted, and its clock is still behind microk8s's %s", name)
	case state == expiry.NotYetValid:
		return health.Failed(expiry.NotYetValid, "microk8s's %s is not valid until %s, which is after this host's time", name, words.Moment(from)).
			WithRemedy("if the clock is right, it was issued while the clock ran fast, as when a hypervisor keeps local time: %s; "+
				"otherwise set the clock, which a board with no battery loses at each boot, then run `%s`", snap.Renewal(c.Host, name), snap.Restart(c.Host)).
			WithFacts(facts)
	case state == expiry.Expiring:
		return health.Warned(expiry.Expiring, "microk8s's %s expires at %s", name, words.Moment(to)).
			WithRemedy("%s", snap.Renewal(c.Host, name)).WithFacts(facts).AsEscalating()
	default:
		return health.Passed("%s is in date", name)
	}
}

// address looks for the addresses that microk8s wrote down and does not follow.
func (c *check) address(ctx context.Context) health.Result {
	gone := func(address netip.Addr) bool {
		present, err := c.Host.HasAddress(address)
		return err == nil && !present && address.Is4() && !address.IsLoopback() && !address.IsUnspecified() && !c.Host.Booting()
	}
	if bound := snap.Addresses(c.Host, "info.yaml"); len(bound) > 0 && snap.RunsDqlite(c.Host) && gone(bound[0]) {
		return health.Failed(reasonAddressChanged, "microk8s's datastore is bound to %s, which is no longer an address of this host", bound[0]).
			WithRemedy("give the host that address again, and make it static; or leave the cluster and join it again").
			WithFacts(health.Facts{Path: snap.Backend + "/info.yaml", Wanted: bound[0].String()})
	}
	if address, err := netip.ParseAddr(snap.Arg(c.Host, "kube-apiserver", "--bind-address")); err == nil && !c.worker() && gone(address) {
		return health.Failed(reasonAddressChanged, "microk8s's API server has --bind-address %s, which is no longer an address of this host", address).
			WithRemedy("correct it in %s/args/kube-apiserver, then run `%s`", snap.Data, snap.Restart(c.Host)).
			WithFacts(health.Facts{Wanted: address.String()})
	}
	first, _, _ := strings.Cut(c.Kubelet.Look(ctx).Settings.NodeIP, ",")
	if address, err := netip.ParseAddr(first); err == nil && gone(address) {
		return health.Failed(reasonAddressChanged, "microk8s's kubelet has --node-ip %s, which is no longer an address of this host", address).
			WithRemedy("correct it in %s/args/kubelet, then run `%s`", snap.Data, snap.Restart(c.Host)).
			WithFacts(health.Facts{Wanted: first}).Sparing(health.KubeletHealth)
	}
	return health.Passed("the host has the addresses that microk8s uses")
}

func (c *check) name(ctx context.Context) health.Result {
	override := c.Kubelet.Look(ctx).Settings.HostnameOverride
	registered, known := c.Kubelet.CertifiedName(ctx)
	if !known {
		registered, known = c.Cluster.NodeName()
	}
	name := strings.ToLower(cmp.Or(override, c.Host.Name()))
	if !known || name == registered || override == "" && c.Host.Apart("uts") {
		return health.Passed("the host has the name that microk8s knows")
	}
	// Without the Node authoriser the kubelet just registers a second Node, and leaves the first one NotReady.
	refused := snap.AuthorisesNodes(c.Host)
	verdict := health.Warned
	if ready, known := c.Cluster.Ready(); !ready && (known || refused) {
		verdict = health.Failed
	}
	remedy := "run `hostnamectl set-hostname " + words.Shell(registered) + "`, then `" + snap.Restart(c.Host) + "`"
	if override != "" {
		remedy = "set --hostname-override to " + registered + " in " + snap.Data + "/args/kubelet, then run `" + snap.Restart(c.Host) + "`"
	}
	if strings.EqualFold(name, registered) {
		remedy = "give the host its name without capitals, then " + snap.Renewal(c.Host, "kubelet.crt")
	}
	return verdict(reasonNameChanged, "microk8s was set up as the Node %s, and its kubelet now takes the name %s", registered, name).
		WithRemedy("%s", remedy).WithFacts(health.Facts{Found: name, Wanted: registered})
}
