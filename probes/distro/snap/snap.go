// Package snap reads the state that the microk8s snap keeps in files.
package snap

import (
	"net/netip"
	"slices"
	"strings"

	"nodevet/probes/distro/launcher"
	"nodevet/probes/host"
)

// Where the snap keeps its settings and state. Data is a link to the directory of one revision.
const (
	revisions = "/var/snap/microk8s"
	Data      = revisions + "/current"
	Common    = revisions + "/common"
	// Backend is dqlite's directory.
	Backend = Data + "/var/kubernetes/backend"
)

// Lock is a file whose presence switches something on.
type Lock string

// The locks.
const (
	// Stopped is left by `microk8s stop`.
	Stopped Lock = "stopped.lock"
	// Worker marks a node that has joined another's cluster and runs no control plane.
	Worker Lock = "clustered.lock"
	// Kubelite marks a node whose components run in one process, as they do from 1.21.
	Kubelite Lock = "lite.lock"
	// Dqlite marks a node whose datastore is dqlite, not etcd.
	Dqlite Lock = "ha-cluster"
	// LowMemoryGuard is left by an install on 512 MiB or less. It keeps the control plane down until it is removed.
	LowMemoryGuard Lock = "low-memory-guard.lock"
	// keepsCertificates is set on both sides of a join, and also by users whose addresses come and go.
	keepsCertificates Lock = "no-cert-reissue"
)

// SwitchedOff is the lock that keeps one of the snap's daemons from running.
func SwitchedOff(daemon string) Lock { return Lock("no-" + daemon) }

// Locked reports whether a lock is there.
func Locked(h *host.Host, lock Lock) bool { return h.Exists(Data + "/var/lock/" + string(lock)) }

// AuthorisesNodes reports whether the API server holds a kubelet to the name in its certificate. By default it does not.
func AuthorisesNodes(h *host.Host) bool {
	return strings.Contains(Arg(h, "kube-apiserver", "--authorization-mode"), "Node")
}

// Arg returns the value of one of a daemon's flags, or nothing.
func Arg(h *host.Host, daemon, flag string) string {
	args := host.Words(strings.Join(h.ConfigLines(Data+"/args/"+daemon), " "))
	for i, arg := range slices.Backward(args) {
		if value, found := strings.CutPrefix(arg, flag+"="); found {
			return value
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// Sanitises reports whether kubelite's wrapper takes a flag out of args/kubelet before each start, as it does from 1.24.
func Sanitises(h *host.Host, flag string) bool {
	dropped := append(launcher.KlogFlags(), strings.Fields(`docker-endpoint image-pull-progress-deadline network-plugin network-plugin-mtu
		cni-conf-dir cni-bin-dir cni-cache-dir experimental-kernel-memcg-notification pod-infra-container-image
		experimental-dockershim-root-directory non-masquerade-cidr container-runtime`)...)
	return slices.Contains(dropped, strings.TrimPrefix(flag, "--")) && !Locked(h, "no-arg-sanitisation")
}

// Unlinked returns the directory of a revision while none is current: snapd removes the link of a snap that it disables or refreshes.
func Unlinked(h *host.Host) string {
	if h.Exists(Data) {
		return ""
	}
	for _, name := range slices.Backward(h.Names(revisions)) {
		if dir := revisions + "/" + name; h.Exists(dir + "/args") {
			return dir
		}
	}
	return ""
}

// RelinkAdvice is the next step for a snap that is Unlinked.
const RelinkAdvice = "if `snap changes microk8s` shows a refresh, wait for it or abort it; otherwise run `snap enable microk8s`"

// RunsDqlite reports whether this node holds a copy of the datastore. Any other keeps the files of its first one, unused.
func RunsDqlite(h *host.Host) bool {
	return Locked(h, Dqlite) && !Locked(h, Worker) && !Locked(h, SwitchedOff("k8s-dqlite"))
}

// Addresses lists those in one of dqlite's files: its own in info.yaml, and every member's in cluster.yaml.
func Addresses(h *host.Host, file string) (addresses []netip.Addr) {
	for _, line := range h.ConfigLines(Backend + "/" + file) {
		_, value, _ := strings.Cut(line, "Address:")
		if bound, err := netip.ParseAddrPort(strings.Trim(value, ` "'`)); err == nil {
			addresses = append(addresses, bound.Addr())
		}
	}
	return addresses
}

// Clustered reports whether the node has joined others, or they it. A fresh snap is a cluster of one, on loopback.
func Clustered(h *host.Host) bool {
	members := Addresses(h, "cluster.yaml")
	reachable := len(members) == 1 && !members[0].IsLoopback() || Locked(h, SwitchedOff("k8s-dqlite"))
	return Locked(h, Worker) || len(members) > 1 || reachable && Locked(h, keepsCertificates)
}

// Restart is the command that restarts every daemon. On a worker, `microk8s stop` and `microk8s start` do nothing.
func Restart(h *host.Host) string {
	if Locked(h, Worker) {
		return "snap restart microk8s"
	}
	return "microk8s stop && microk8s start"
}

// Renewal says how to replace one of the snap's certificates.
func Renewal(h *host.Host, name string) string {
	switch {
	case name == "ca.remote.crt":
		return "run `microk8s refresh-certs --cert ca.crt` on a control plane unless that was done, then `microk8s leave` here, and join again"
	case Locked(h, Worker):
		return "leave the cluster with `microk8s leave` and join it again"
	case name == "ca.crt" || name == "kubelet.crt": // refresh-certs renews the kubelet's only together with the CA.
		return "run `microk8s refresh-certs --cert ca.crt`, which renews them all; other nodes must then join again"
	default:
		return "run `microk8s refresh-certs --cert " + name + "`"
	}
}
